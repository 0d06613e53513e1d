"""The ways to do a job. Each takes a site, does the job there and says how long that took."""

import contextlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass

from .lab import Site
from .processes import Command
from .servers import PSQL, redis

DONE_WITH_REJECTS = 3


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int | None = None


Contestant = Callable[[Site], Timing]


@dataclass(frozen=True)
class Import:
    """`rowlift import`, from command to exit."""

    options: tuple[str, ...] = ()

    def command(self, site: Site) -> Command:
        return [site.rowlift, "import", site.file, "--into", site.job.target, *site.job.options, *self.options]

    def __call__(self, site: Site) -> Timing:
        done = site.run(self.command(site), statuses=(DONE_WITH_REJECTS if site.job.has_bad_rows else 0,))
        return Timing(done.seconds, done.peak_bytes)


@dataclass(frozen=True)
class ByHand:
    """The job's own SQL in psql. Its memory is in the server, and is not counted."""

    def command(self, site: Site) -> Command:
        script = site.folder / "by-hand.sql"
        script.write_text(site.job.by_hand.replace("{file}", str(site.file).replace("'", "''")))
        return [*PSQL, site.env["DATABASE_URL"], "-f", script]

    def __call__(self, site: Site) -> Timing:
        return Timing(site.run(self.command(site)).seconds)


def detached(site: Site) -> Timing:
    """`import --detach` and `wait`, with two workers and a scheduler already running on Redis."""
    with contextlib.ExitStack() as running:
        site = site.with_env(REDIS_URL=running.enter_context(redis(site.folder)))
        for role in ("worker", "worker", "scheduler"):
            running.enter_context(site.background([site.rowlift, role], lambda log: "has started" in log))
        start = time.perf_counter()
        site.run([site.rowlift, "wait", _import_id(site, "--detach")])
        return Timing(time.perf_counter() - start)


def undo(site: Site) -> Timing:
    """`rowlift undo` of an import that has just ended. The import is not timed."""
    import_id = _import_id(site)
    site.sql("CHECKPOINT")
    done = site.run([site.rowlift, "undo", import_id])
    return Timing(done.seconds, done.peak_bytes)


def _import_id(site: Site, *options: str) -> str:
    return str(json.loads(site.run(Import((*options, "--json")).command(site)).output)["id"])
