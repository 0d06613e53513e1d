"""Importers of `products` made with other tools. Their code is in bench/peers; here they are installed and started.

Celery's, Laravel's and dlt's time themselves, which leaves the start-up of interpreters and workers out.
"""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import PROJECT
from .contestants import Contestant, Timing
from .lab import Site
from .processes import BenchError, Command
from .race import Race
from .servers import redis

SOURCES = PROJECT / "bench/peers"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "rowlift/bench")


@dataclass(frozen=True)
class Virtualenv:
    name: str

    @property
    def python(self) -> Path:
        return CACHE / self.name / "bin/python"

    @property
    def _requirements(self) -> Path:
        return SOURCES / self.name / "requirements.txt"

    @property
    def _installed(self) -> Path:
        return CACHE / self.name / "installed.txt"

    def is_installed(self) -> bool:
        return self._installed.exists() and self._installed.read_text() == self._requirements.read_text()

    def install(self) -> None:
        _set_up([sys.executable, "-m", "venv", "--clear", CACHE / self.name])
        _set_up([self.python, "-m", "pip", "install", "--quiet", "--requirement", self._requirements])
        shutil.copyfile(self._requirements, self._installed)


@dataclass(frozen=True)
class DebianPackages:
    names: tuple[str, ...]

    def is_installed(self) -> bool:
        query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ", *self.names]
        states = subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()
        return states == ["installed"] * len(self.names)

    def install(self) -> None:
        install = 'source scripts/setup.sh && missing=("$@") && install_missing'
        _set_up(["bash", "-euc", install, "bash", *self.names])


@dataclass(frozen=True)
class Peer:
    name: str
    needs: Virtualenv | DebianPackages
    contestant: Contestant

    def __call__(self, site: Site) -> Timing:
        return self.contestant(site.with_env(TMPDIR=str(site.folder), PYTHONDONTWRITEBYTECODE="1"))


def celery(site: Site) -> Timing:
    """1,000-row tasks on Redis, two worker processes, pydantic and psycopg."""
    python = Virtualenv("celery").python
    with redis(site.folder) as url:
        site = site.with_env(REDIS_URL=url, PYTHONPATH=str(SOURCES / "celery"))
        site.sql((SOURCES / "celery/schema.sql").read_text())
        options = ("--concurrency=2", "--without-gossip", "--without-mingle", "--without-heartbeat")
        with site.background([python, "-m", "celery", "--app=importer", "worker", *options], _says_ready):
            return _self_timed(site, [python, "-m", "importer", site.file])


def laravel(site: Site) -> Timing:
    """A batch of 1,000-row jobs on the Redis queue, and two `queue:work` processes."""
    jit = ("-dopcache.enable_cli=1", "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=64M")
    artisan: Command = ["php", *jit, SOURCES / "laravel/artisan"]
    with contextlib.ExitStack() as running:
        site = site.with_env(
            REDIS_URL=running.enter_context(redis(site.folder)),
            APP_SERVICES_CACHE=str(site.folder / "services.php"),
            APP_PACKAGES_CACHE=str(site.folder / "packages.php"),
        )
        site.sql((SOURCES / "laravel/schema.sql").read_text())
        worker = [*artisan, "queue:work", "--sleep=0", "--tries=3", "--quiet"]
        for _ in range(2):
            running.enter_context(site.background(worker, _says_ready))
        return _self_timed(site, [*artisan, "import:products", site.file])


def dlt(site: Site) -> Timing:
    """Arrow batches, CSV load files and a merge on the key."""
    site = site.with_env(DLT_DATA_DIR=str(site.folder), RUNTIME__DLTHUB_TELEMETRY="false", RUNTIME__LOG_LEVEL="ERROR")
    return _self_timed(site, [Virtualenv("dlt").python, SOURCES / "dlt/load.py", site.file])


def pgloader(site: Site) -> Timing:
    """It cannot upsert, so it fills an unlogged table and then runs one MERGE."""
    command: Command = ["pgloader", "--root-dir", f"{site.folder}/", SOURCES / "pgloader/products.load"]
    done = site.with_env(FILE=str(site.file)).run(command)
    if re.search(" (ERROR|FATAL) ", printed := done.output + done.errors):  # It can exit with 0 all the same.
        raise BenchError(f"pgloader failed:\n{printed[-2000:]}")
    return Timing(done.seconds)


PEERS = (
    Peer("celery", Virtualenv("celery"), celery),
    Peer("laravel", DebianPackages(("php-cli", "php-laravel-framework", "php-pgsql", "php-redis")), laravel),
    Peer("dlt", Virtualenv("dlt"), dlt),
    Peer("pgloader", DebianPackages(("pgloader",)), pgloader),
)


def those_installed(races: Sequence[Race], *, install: bool) -> list[Race]:
    """The races without the peers that are missing, unless these are to be installed first."""
    entered = {entry.name for race in races for entry in race.entries}
    missing = [peer for peer in PEERS if peer.name in entered and not peer.needs.is_installed()]
    while install and missing:
        print(f"Installing {missing[0].name}", file=sys.stderr)
        missing.pop(0).needs.install()
    if missing:
        print(f"Left out: {', '.join(peer.name for peer in missing)}. Add --install to get them.", file=sys.stderr)
    remaining = (race.among(lambda entry: entry.contestant not in missing) for race in races)
    return [race for race in remaining if race.entries]


def _set_up(command: Command) -> None:
    subprocess.run(command, cwd=PROJECT, stdout=sys.stderr, check=True)


def _says_ready(log: str) -> bool:
    return "ready for work" in log


def _self_timed(site: Site, command: Command) -> Timing:
    return Timing(float(site.run(command).output.split()[-1]))
