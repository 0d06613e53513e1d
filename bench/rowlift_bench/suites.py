"""The suites. Each takes `--rows` and names its races; its docstring is its line in `--help`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from .contestants import ByHand, Import
from .race import Entry, Race
from .table import SHAPES
from .tables import PRODUCTS, TABLES


def shapes(rows: int) -> Iterator[Race]:
    """a product file in each shape, against COPY + MERGE and plain COPY"""
    for shape in SHAPES:
        job = PRODUCTS.job(shape, rows)
        copy = [Entry("copy", ByHand(), replace(job, by_hand=PRODUCTS.copy()))] if shape == "fresh" else []
        yield Race.of("products", shape, Entry("merge", ByHand(), job), *copy, Entry("rowlift", Import(), job))


def tables(rows: int) -> Iterator[Race]:
    """other keys, collations, columns and indexes, each against its own COPY + MERGE"""
    for name, table in TABLES.items():
        # With a fifth of the rows, the wide file is still twice the size of the others.
        count = max(rows // 5, 1) if name == "wide" else rows
        for shape in SHAPES if table.key else ("fresh", "same"):
            job = table.job(shape, count)
            by_hand = Entry("merge" if table.key else "copy", ByHand(), job)
            yield Race.of(name, shape, by_hand, Entry("rowlift", Import(), job))


SUITES: dict[str, Callable[[int], Iterator[Race]]] = {suite.__name__: suite for suite in (shapes, tables)}
