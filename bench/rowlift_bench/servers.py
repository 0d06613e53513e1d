"""Throwaway servers on loopback: PostgreSQL, Redis and the delaying proxy."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from .processes import BenchError, background, free_port, is_listening, script

PSQL = ("psql", "-XqAt", "-v", "ON_ERROR_STOP=1")
SETTINGS = ("shared_buffers=1GB", "max_wal_size=8GB")
"""All else is PostgreSQL's default, `fsync` and `synchronous_commit` included."""
LIBC_LOCALE = "en_US.UTF-8"


def database_url(port: int, database: str) -> str:
    return f"postgres://postgres@127.0.0.1:{port}/{database}"


@dataclass(frozen=True)
class Postgres:
    port: int
    locales: Path

    def sql(self, database: str, statements: str, into: BinaryIO | None = None) -> str:
        done = subprocess.run(
            [*PSQL, database_url(self.port, database)],
            input=f"SET jit = off; {statements}".encode(),
            stdout=into or subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"PGCLIENTENCODING": "UTF8"},
            check=False,
        )
        if done.returncode:
            raise BenchError(f"psql: {done.stderr.decode().strip()}")
        return "" if into else done.stdout.decode().strip()

    def compile_libc_locale(self) -> None:
        """Few servers have en_US installed, so this one gets a copy of its own, from Debian's `locales`."""
        language, encoding = LIBC_LOCALE.split(".")
        subprocess.run(["localedef", "-i", language, "-f", encoding, self.locales / LIBC_LOCALE], check=True)


@contextlib.contextmanager
def postgres(settings: Sequence[str]) -> Iterator[Postgres]:
    programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="rowlift-bench-postgres-") as name:
        home = Path(name)
        server = Postgres(free_port(), home / "locales")
        server.locales.mkdir()
        if owner:
            shutil.chown(home, owner)

        def tool(program: str, *arguments: str) -> None:
            command = [str(programs / program), "-D", "data", *arguments]
            env = os.environ | {"LOCPATH": str(server.locales), "LC_ALL": "C"}
            subprocess.run(command, user=owner, cwd=home, env=env, stdout=subprocess.DEVNULL, check=True)

        tool("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync")
        address = ("listen_addresses='127.0.0.1'", f"port={server.port}", "unix_socket_directories=''")
        with (home / "data/postgresql.conf").open("a") as configuration:
            print(*address, *SETTINGS, *settings, sep="\n", file=configuration)
        try:
            tool("pg_ctl", "-w", "-l", "log", "start")
        except subprocess.CalledProcessError:
            raise BenchError(f"PostgreSQL did not start:\n{(home / 'log').read_text()}") from None
        try:
            yield server
        finally:
            tool("pg_ctl", "-w", "-m", "immediate", "stop")


@contextlib.contextmanager
def redis(folder: Path) -> Iterator[str]:
    """Yields its URL."""
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with background(command, os.environ, folder, lambda _: is_listening(port)):
        yield f"redis://127.0.0.1:{port}"


@contextlib.contextmanager
def delaying_proxy(behind: int, milliseconds: float, folder: Path) -> Iterator[int]:
    """Yields a port that leads to the port `behind`, with this delay each way."""
    port = free_port()
    with background(script("proxy.py", port, behind, milliseconds), os.environ, folder, lambda _: is_listening(port)):
        yield port
