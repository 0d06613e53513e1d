"""Where races are run: one PostgreSQL, the files and snapshots made so far, and a clean site for each turn."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from . import processes, servers
from .job import File, Job, Snapshot
from .processes import Command, Finished
from .servers import LIBC_LOCALE, Postgres, database_url

DATABASE = "app"


@dataclass(frozen=True)
class Site:
    """What a contestant is given for one turn."""

    job: Job
    file: Path
    folder: Path
    env: dict[str, str]
    rowlift: Path
    postgres: Postgres

    def run(self, command: Command, *, stdin: str = "", statuses: tuple[int, ...] = (0,)) -> Finished:
        return processes.run(command, self.env, self.folder, stdin=stdin, statuses=statuses)

    def background(self, command: Command, is_ready: Callable[[str], bool]) -> contextlib.AbstractContextManager[None]:
        return processes.background(command, self.env, self.folder, is_ready)

    def with_env(self, **variables: str) -> "Site":
        return replace(self, env=self.env | variables)

    def sql(self, script: str) -> str:
        return self.postgres.sql(DATABASE, script)


class Lab:
    def __init__(self, postgres: Postgres, folder: Path, rowlift: Path) -> None:
        self.postgres, self.folder, self.rowlift = postgres, folder, rowlift
        self._serial = itertools.count(1)
        self._files: dict[File, Path] = {}
        self._snapshots: dict[Snapshot, str] = {}
        self._checksums: dict[str, str] = {}

    @contextlib.contextmanager
    def site(self, job: Job) -> Iterator[Site]:
        with contextlib.ExitStack() as stack:
            folder = self.folder / f"site-{next(self._serial)}"
            folder.mkdir()
            stack.callback(shutil.rmtree, folder)
            (folder / "rowlift.toml").write_text(job.config)
            port = self.postgres.port
            if job.delay_ms:
                port = stack.enter_context(servers.delaying_proxy(port, job.delay_ms, folder))
            env = {name: value for name, value in os.environ.items() if not name.startswith(("ROWLIFT_", "REDIS_"))}
            env |= {
                "DATABASE_URL": database_url(port, DATABASE),
                "ROWLIFT_CONFIG": str(folder / "rowlift.toml"),
                "ROWLIFT_FILES": str(folder / "files"),
                "PGCLIENTENCODING": "UTF8",
            }
            yield Site(job, self._file(job.file), folder, env, self.rowlift, self.postgres)

    def reset_command(self, job: Job) -> Command:
        """Puts the job's snapshot in place, and leaves PostgreSQL nothing to flush during the turn."""
        statements = (
            f"DROP DATABASE IF EXISTS {DATABASE} WITH (FORCE)",
            f"CREATE DATABASE {DATABASE} TEMPLATE {self._snapshot(job.start)}",
            "CHECKPOINT",
        )
        return [*servers.PSQL, database_url(self.postgres.port, "postgres"), *(f"-c{each}" for each in statements)]

    def checksum(self, query: str, database: str = DATABASE) -> str:
        return self.postgres.sql(database, f"SELECT count(*), sum(hashtextextended(q::text, 0)) FROM ({query}) q")

    def expected_checksum(self, query: str) -> str:
        if query not in self._checksums:
            self._checksums[query] = self.checksum(query, "postgres")
        return self._checksums[query]

    def keep_only(self, jobs: Collection[Job]) -> None:
        """Free the disk of what these jobs do not need."""
        for file in self._files.keys() - {job.file for job in jobs}:
            self._files.pop(file).unlink()
        for snapshot in self._snapshots.keys() - {job.start for job in jobs}:
            self.postgres.sql("postgres", f"DROP DATABASE {self._snapshots.pop(snapshot)}")

    def _file(self, file: File) -> Path:
        if file not in self._files:
            path = self.folder / f"file-{next(self._serial)}.csv"
            options = ", ".join(filter(None, ("FORMAT csv, HEADER", file.dialect)))
            with path.open("wb") as out:
                self.postgres.sql("postgres", f"COPY ({file.query}) TO STDOUT ({options})", into=out)
            if file.as_workbook:
                text, path = path, path.with_suffix(".xlsx")
                processes.run(processes.script("workbook.py", text, path), os.environ, self.folder)
                text.unlink()
            with path.open("rb") as written:
                os.fsync(written)  # Or the kernel would write it out during somebody's turn.
            self._files[file] = path
        return self._files[file]

    def _snapshot(self, snapshot: Snapshot) -> str:
        if snapshot not in self._snapshots:
            name = f"snapshot_{next(self._serial)}"
            if LIBC_LOCALE in snapshot.locale:
                self.postgres.compile_libc_locale()
            self.postgres.sql("postgres", f"CREATE DATABASE {name} TEMPLATE template0 {snapshot.locale}")
            self.postgres.sql(name, snapshot.script)
            # As in any database that has seen an import before.
            migrate = [str(self.rowlift), "migrate"]
            processes.run(migrate, {"DATABASE_URL": database_url(self.postgres.port, name)}, self.folder)
            self._snapshots[snapshot] = name
        return self._snapshots[snapshot]
