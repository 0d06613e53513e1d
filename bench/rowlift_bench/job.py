"""What a contestant is asked to do. These are only descriptions: the lab makes them when they are needed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Snapshot:
    """The database as a contestant finds it."""

    script: str
    locale: str = ""
    """Options of CREATE DATABASE."""


@dataclass(frozen=True)
class File:
    """A CSV file that PostgreSQL writes."""

    query: str
    dialect: str = ""
    """Further options of COPY."""
    as_workbook: bool = False
    """Converted to xlsx afterwards."""


@dataclass(frozen=True)
class Job:
    start: Snapshot
    file: File
    rows: int
    target: str
    by_hand: str
    """A psql script that does the job, with `{file}` for the file's path."""
    result: str
    """A query for the rows that the job leaves, without generated ids and times."""
    expected: str | None = None
    """A query for what `result` must give. Without one, it must give what it does for the race's other contestants."""
    options: tuple[str, ...] = ()
    """Options of `rowlift import`."""
    config: str = ""
    """The text of rowlift.toml."""
    has_bad_rows: bool = False
    delay_ms: float = 0
    """How far away PostgreSQL is, each way."""
