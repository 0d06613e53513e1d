"""A Celery application that imports a product file in chunks.

usage: python -m importer FILE    (prints the seconds that it took)
"""

import csv
import os
import sys
import time
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from functools import cache
from itertools import islice
from typing import Annotated

import psycopg
from celery import Celery, signals
from celery.result import ResultSet
from pydantic import Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

CHUNK_ROWS = 1000
DATABASE_URL, REDIS_URL = os.environ["DATABASE_URL"], os.environ["REDIS_URL"]


class Product(TypedDict):
    """A row of the file. A TypedDict and a pattern are much quicker than a model and EmailStr."""

    sku: str
    name: Annotated[str, Field(max_length=200)]
    category: str
    price: Annotated[Decimal, Field(ge=0)]
    quantity: Annotated[int, Field(ge=-(2**31), lt=2**31)]
    active: bool
    released_on: date | None
    supplier_email: Annotated[str, Field(pattern=r"^[^@\s]+@[^@\s]+\.[^@\s]+$")] | None


validate = TypeAdapter(Product).validate_python
COLUMNS = list(Product.__annotations__)
TYPES = ["text", "varchar", "text", "numeric", "int4", "bool", "date", "text"]
OLD, NEW = (", ".join(f"{row}.{c}" for c in COLUMNS[1:]) for row in ("products", "excluded"))
UPSERT = f"""
    INSERT INTO products ({", ".join(COLUMNS)}) SELECT * FROM chunk ORDER BY sku
    ON CONFLICT (sku) DO UPDATE SET ({", ".join(COLUMNS[1:])}) = ({NEW})
    WHERE ({OLD}) IS DISTINCT FROM ({NEW})
"""

app = Celery("importer", broker=REDIS_URL, backend=REDIS_URL)
app.conf.task_acks_late = True


@cache
def database() -> psycopg.Connection:
    """This process's connection, with an empty temporary table for a chunk."""
    connection = psycopg.connect(DATABASE_URL, autocommit=True)
    connection.execute(
        f"CREATE TEMP TABLE chunk ON COMMIT DELETE ROWS AS SELECT {', '.join(COLUMNS)} FROM products WITH NO DATA"
    )
    return connection


@signals.worker_process_init.connect
def connect(**_) -> None:
    database()


@signals.worker_ready.connect
def announce(**_) -> None:
    print("ready for work", file=sys.__stderr__, flush=True)


@app.task(name="import_chunk", autoretry_for=(psycopg.errors.DeadlockDetected,))
def import_chunk(path: str, offset: int, first_row: int) -> int:
    """Validate and upsert the chunk that starts at a byte offset. Return the rows rejected."""
    valid, rejected = {}, []
    with open(path, encoding="utf-8", newline="") as file:
        file.seek(offset)
        for number, fields in enumerate(islice(csv.reader(file), CHUNK_ROWS), first_row):
            try:
                product = validate({c: field or None for c, field in zip(COLUMNS, fields, strict=False)})
            except ValidationError as error:
                rejected.append((number, error.json(include_url=False)))
            else:
                valid[product["sku"]] = tuple(product.values())  # The later of two rows wins.

    with database().transaction(), database().cursor() as cursor:
        cursor.execute(
            "INSERT INTO peer_celery.finished_chunks VALUES (%s, %s) ON CONFLICT DO NOTHING",
            (first_row, len(valid)),
        )
        if cursor.rowcount:
            with cursor.copy("COPY chunk FROM STDIN (FORMAT binary)") as copy:
                copy.set_types(TYPES)
                for row in valid.values():
                    copy.write_row(row)
            cursor.execute(UPSERT)
            if rejected:
                cursor.executemany("INSERT INTO peer_celery.rejected_rows VALUES (%s, %s)", rejected)
    return len(rejected)


def chunks(path: str) -> Iterator[tuple[int, int]]:
    """Each chunk's byte offset and first row. Counting quotes finds rows without parsing them."""
    with open(path, "rb") as file:
        offset, rows, quotes = len(file.readline()), 0, 0
        for line in file:
            if quotes % 2 == 0:
                if rows % CHUNK_ROWS == 0:
                    yield offset, rows + 1
                rows += 1
            quotes += line.count(b'"')
            offset += len(line)


def run(path: str) -> None:
    start = time.perf_counter()
    results = ResultSet([import_chunk.delay(path, *chunk) for chunk in chunks(path)])
    results.join_native(interval=0.02)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    run(sys.argv[1])
