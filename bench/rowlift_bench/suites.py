"""The suites. Each takes `--rows` and names its races; its docstring is its line in `--help`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from . import journal
from .contestants import ByHand, Import, detached, undo
from .job import Job
from .peers import PEERS
from .race import Entry, Race
from .table import SHAPES, Rows, Table, chance, rows_before, rows_of
from .tables import GUARDED, PRODUCTS, SUPPLIERS, TABLES
from .upload import preview, start_button, upload, watched


def shapes(rows: int) -> Iterator[Race]:
    """a product file in each shape, against COPY + MERGE and plain COPY"""
    for shape in SHAPES:
        job = PRODUCTS.job(shape, rows)
        copy = [Entry("copy", ByHand(), replace(job, by_hand=PRODUCTS.copy()))] if shape == "fresh" else []
        yield Race.of("products", shape, *_merges(PRODUCTS, job), *copy, Entry("rowlift", Import(), job))


def interfaces(rows: int) -> Iterator[Race]:
    """the command against --detach to two workers on Redis, and an HTTP upload"""
    for shape in SHAPES:
        job = PRODUCTS.job(shape, rows)
        others = Entry("redis", detached, job), Entry("http", upload, job)
        yield Race.of("products", shape, Entry("rowlift", Import(), job), *others)


def dashboard(rows: int) -> Iterator[Race]:
    """an upload with 100 people watching; Start to the result page for 200 rows; the preview of a 1 GB file"""
    job, short = PRODUCTS.job("fresh", rows), PRODUCTS.job("fresh", 200)
    yield Race.of("products", "fresh", Entry("http", upload, job), Entry("watched", watched, job))
    yield Race.of("200-rows", "fresh", Entry("start", start_button, short))
    yield Race.of("1-GB", "fresh", Entry("preview", preview, replace(short, expected=PRODUCTS.typed(Rows(0)))))


def tables(rows: int) -> Iterator[Race]:
    """other keys, collations, columns and indexes, each against its own COPY + MERGE"""
    for name, table in TABLES.items():
        # With a fifth of the rows, the wide file is still twice the size of the others.
        count = max(rows // 5, 1) if name == "wide" else rows
        for shape in SHAPES if table.key else ("fresh", "same"):
            job = table.job(shape, count)
            by_hand = _merges(table, job) if table.key else [Entry("copy", ByHand(), job)]
            yield Race.of(name, shape, *by_hand, Entry("rowlift", Import(), job))


def small(_rows: int) -> Iterator[Race]:
    """200 rows, from command to exit and from upload to result"""
    for shape in ("fresh", "mixed"):
        job = PRODUCTS.job(shape, 200)
        ours = Entry("rowlift", Import(), job), Entry("http", upload, job)
        yield Race.of("products", shape, Entry("merge", ByHand(), job), *ours)


def scattered(rows: int) -> Iterator[Race]:
    """1,000 changed rows into a table of a tenth of N rows, and one of ten times N"""

    def into(size: int) -> Entry:
        count = min(1000, size)
        step = size // count
        file = Rows(count, number=f"i * {step}", is_changed="true")
        left = Rows(size, is_changed=f"i % {step} = 0 AND i <= {count * step}")
        return Entry(f"table-of-{size}", Import(), PRODUCTS.checked_job(file, Rows(size), left))

    yield Race.of("products", "changed", into(max(rows // 10, 1)), into(rows * 10))


def scale(rows: int) -> Iterator[Race]:
    """ten times N rows against N"""

    def sized(name: str, shape: str, count: int) -> Entry:
        file = rows_of(shape, count)
        return Entry(name, Import(), PRODUCTS.checked_job(file, rows_before(shape, count), file))

    for shape in ("fresh", "same", "changed"):
        yield Race.of("products", shape, sized("rowlift", shape, rows), sized("tenfold", shape, rows * 10))


def bad(rows: int) -> Iterator[Race]:
    """10% of the rows bad by their cells, by a foreign key or by a check, against the clean file"""
    faults = {
        "bad-cells": ("price", "'tbd'"),
        "bad-foreign-key": ("supplier_id", f"{{}} + {SUPPLIERS}"),
        "bad-check": ("cost", "{} + 10000"),
    }
    is_bad, is_good = f"{chance(20, 10)} = 0", f"{chance(20, 10, of='i')} > 0"
    for shape, left in (("fresh", Rows(rows, where=is_good)), ("changed", Rows(rows, is_changed=is_good))):
        file, stored = rows_of(shape, rows), rows_before(shape, rows)
        job = replace(GUARDED.checked_job(file, stored, left), has_bad_rows=True)
        entries = []
        for name, (column, value) in faults.items():
            spoilt = GUARDED.with_values({column: f"CASE WHEN {is_bad} THEN ({value})::text ELSE {{}}::text END"})
            entries.append(Entry(name, Import(), replace(job, file=spoilt.file(file))))
        yield Race.of("guarded", shape, Entry("clean", Import(), GUARDED.checked_job(file, stored, file)), *entries)


def distant(rows: int) -> Iterator[Race]:
    """PostgreSQL 5 ms away in each direction, against COPY + MERGE from as far"""
    for shape in SHAPES:
        job = replace(PRODUCTS.job(shape, rows), delay_ms=5)
        yield Race.of("products", shape, Entry("merge", ByHand(), job), Entry("rowlift", Import(), job))


def endings(rows: int) -> Iterator[Race]:
    """--check and undo against the import"""
    for shape in SHAPES:
        job = PRODUCTS.job(shape, rows)
        no_trace = replace(job, expected=PRODUCTS.typed(rows_before(shape, rows)))
        check = Entry("check", Import(("--check",)), no_trace)
        taken_back = [] if shape == "same" else [Entry("undo", undo, no_trace)]
        yield Race.of("products", shape, Entry("rowlift", Import(), job), check, *taken_back)


def ledger(rows: int) -> Iterator[Race]:
    """documents with a lookup, all or nothing, against COPY and two INSERT ... SELECT"""
    job = journal.job(rows)
    yield Race.of("journal", "fresh", Entry("by-hand", ByHand(), job), Entry("rowlift", Import(), job))


def dialect(rows: int) -> Iterator[Race]:
    """a copy with semicolons, decimal commas and Windows-1252, and one as xlsx, against the plain file"""
    with_commas = PRODUCTS.with_values({"price": "replace({}::text, '.', ',')"})
    for shape in ("fresh", "same"):
        job = PRODUCTS.job(shape, rows)
        copies = {
            "semicolons": replace(with_commas.file(rows_of(shape, rows)), dialect="DELIMITER ';', ENCODING 'WIN1252'"),
            "xlsx": replace(job.file, as_workbook=True),
        }
        others = (Entry(name, Import(), replace(job, file=file)) for name, file in copies.items())
        yield Race.of("products", shape, Entry("plain", Import(), job), *others)


def peers(rows: int) -> Iterator[Race]:
    """importers made with Celery, Laravel, dlt and pgloader, where installed (see --install)"""
    for shape in SHAPES:
        job = PRODUCTS.job(shape, rows)
        others = (Entry(peer.name, peer, job) for peer in PEERS)
        yield Race.of("products", shape, Entry("rowlift", Import(), job), *others)


def _merges(table: Table, job: Job) -> list[Entry]:
    """Sorting by key costs time and saves some in the index, so either of the two may be the quicker."""
    in_key_order = replace(job, by_hand=table.merge(in_key_order=True))
    return [Entry("merge", ByHand(), job), Entry("merge-sorted", ByHand(), in_key_order)]


SUITES: dict[str, Callable[[int], Iterator[Race]]] = {
    suite.__name__: suite
    for suite in (
        shapes,
        interfaces,
        dashboard,
        tables,
        small,
        scattered,
        scale,
        bad,
        distant,
        endings,
        ledger,
        dialect,
        peers,
    )
}
