"""A table's description, and what follows from it: its schema, its files and the SQL that loads them by hand."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from .job import File, Job, Snapshot

SESSION_BY_HAND = "SET temp_buffers = '512MB';\nSET work_mem = '512MB';\nSET jit = off;"
"""Keeps the temporary table and the join in memory."""


def chance(salt: int, below: int, of: str = "n") -> str:
    """SQL for a number from 0 up to `below` that looks random and depends only on the row and the salt."""
    return f"((hashint8extended({of}, {salt}) & 2147483647) % {below})::int"


def one_of(salt: int, *words: str) -> str:
    return f"(ARRAY[{listed(f'$${word}$$' for word in words)}])[1 + {chance(salt, len(words))}]"


def money(cents: str) -> str:
    return f"(({cents}) * 0.01)"


def scattered(modulus: int, of: str = "n") -> str:
    """SQL that gives each row its own number, in no order. The multiplier is a prime."""
    return f"({of} * 2654435761 % {modulus})"


def listed(items: Iterable[str], prefix: str = "") -> str:
    return ", ".join(prefix + item for item in items)


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    value: str
    """SQL in terms of `n`, the row's number, and `edit`, which is 1 in a changed row and otherwise 0."""
    constraints: str = "NOT NULL"


@dataclass(frozen=True)
class Rows:
    """Which rows a file or a table holds. The fields are SQL in terms of `i`, which runs from 1 to `count`."""

    count: int
    number: str = "i"
    is_changed: str = "false"
    where: str = "true"

    def select(self, values: Iterable[str]) -> str:
        # OFFSET 0 keeps PostgreSQL from working `n` out again for each column.
        return f"""SELECT {listed(values)} FROM (
            SELECT {self.number} AS n, ({self.is_changed})::int AS edit
            FROM (SELECT generate_series(1, {self.count}::bigint) AS i) series WHERE {self.where} OFFSET 0) numbered"""


SHAPES = ("fresh", "same", "mixed", "changed")


def rows_of(shape: str, count: int) -> Rows:
    fate = chance(0, 10, of="i")
    return {
        "fresh": Rows(count),
        "same": Rows(count),
        "mixed": Rows(count, number=f"CASE {fate} WHEN 0 THEN i + {count} ELSE i END", is_changed=f"{fate} = 1"),
        "changed": Rows(count, is_changed="true"),
    }[shape]


def rows_before(shape: str, count: int) -> Rows:
    return Rows(0 if shape == "fresh" else count)


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple[Column, ...]
    """Those that the file has."""
    key: tuple[str, ...]
    """Empty for a table that is only appended to."""
    first: tuple[str, ...] = ()
    last: tuple[str, ...] = ()
    """The rest of CREATE TABLE's list, before and after the file's columns."""
    partitioning: str = ""
    before: str = ""
    after: str = ""
    """Statements around CREATE TABLE."""
    locale: str = ""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def job(self, shape: str, count: int) -> Job:
        return self.job_of(rows_of(shape, count), rows_before(shape, count))

    def job_of(self, rows: Rows, stored: Rows) -> Job:
        config = f"[targets.{self.name}]\ncolumns = {self.names}\n"
        return Job(
            start=self.snapshot(stored),
            file=self.file(rows),
            rows=rows.count,
            target=self.name,
            by_hand=self.merge() if self.key else self.copy(),
            result=f"SELECT {listed(self.names)} FROM {self.name}",
            config=config + (f"key = {list(self.key)}" if self.key else "mode = 'append'"),
        )

    def checked_job(self, rows: Rows, stored: Rows, left: Rows) -> Job:
        """For a race whose contestants do different jobs, and so cannot be checked against each other."""
        return replace(self.job_of(rows, stored), expected=self.typed(left))

    def with_values(self, values: Mapping[str, str]) -> "Table":
        """The same table, with these columns written otherwise. `{}` stands for the usual value."""
        columns = (replace(c, value=values.get(c.name, "{}").replace("{}", f"({c.value})")) for c in self.columns)
        return replace(self, columns=tuple(columns))

    def file(self, rows: Rows) -> File:
        return File(rows.select(f"({column.value})::text AS {column.name}" for column in self.columns))

    def typed(self, rows: Rows) -> str:
        return rows.select(f"({column.value})::{column.type} AS {column.name}" for column in self.columns)

    def snapshot(self, stored: Rows) -> Snapshot:
        parts = (*self.first, *(f"{c.name} {c.type} {c.constraints}" for c in self.columns), *self.last)
        script = f"{self.before}; CREATE TABLE {self.name} ({listed(parts)}) {self.partitioning}; {self.after};"
        if stored.count:
            script += f"INSERT INTO {self.name} ({listed(self.names)}) {self.typed(stored)}; VACUUM ANALYZE;"
        return Snapshot(script, self.locale)

    def copy(self, into: str | None = None) -> str:
        return f"\\copy {into or self.name} ({listed(self.names)}) FROM '{{file}}' (FORMAT csv, HEADER)"

    def merge(self, *, in_key_order: bool = False) -> str:
        """An upsert by hand. One bad row fails it all; no progress, no undo."""
        others = [name for name in self.names if name not in self.key]
        source = f"(SELECT * FROM incoming ORDER BY {listed(self.key)})" if in_key_order else "incoming"
        return f"""{SESSION_BY_HAND}
BEGIN;
CREATE TEMP TABLE incoming ON COMMIT DROP AS SELECT {listed(self.names)} FROM {self.name} LIMIT 0;
{self.copy(into="incoming")}
ANALYZE incoming;
MERGE INTO {self.name} t USING {source} i ON ({listed(self.key, "t.")}) = ({listed(self.key, "i.")})
WHEN MATCHED AND ({listed(others, "t.")}) IS DISTINCT FROM ({listed(others, "i.")})
    THEN UPDATE SET {listed(f"{name} = i.{name}" for name in others)}
WHEN NOT MATCHED THEN INSERT ({listed(self.names)}) VALUES ({listed(self.names, "i.")});
COMMIT;
"""
