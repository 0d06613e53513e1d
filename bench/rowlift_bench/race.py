"""A race: contestants take turns, each from a clean start, and must leave the right table."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace

from .contestants import Contestant, Timing
from .job import Job
from .lab import Lab
from .processes import BenchError


@dataclass(frozen=True)
class Entry:
    name: str
    contestant: Contestant
    job: Job


@dataclass(frozen=True)
class Race:
    table: str
    shape: str
    entries: tuple[Entry, ...]
    baseline: str
    """The entry that the others are compared with."""

    @classmethod
    def of(cls, table: str, shape: str, baseline: Entry, *others: Entry) -> "Race":
        return cls(table, shape, (baseline, *others), baseline.name)

    def among(self, takes_part: Callable[[Entry], bool]) -> "Race":
        return replace(self, entries=tuple(filter(takes_part, self.entries)))


def run(race: Race, lab: Lab, runs: int) -> dict[Entry, list[Timing]]:
    timings: dict[Entry, list[Timing]] = {entry: [] for entry in race.entries}
    first: tuple[str, str] | None = None
    for entry in race.entries * runs:
        with lab.site(entry.job) as site:
            site.run(lab.reset_command(entry.job))
            timing = entry.contestant(site)
        left = lab.checksum(entry.job.result)
        if entry.job.expected:
            source, wanted = "the file", lab.expected_checksum(entry.job.expected)
        else:
            source, wanted = first = first or (entry.name, left)
        turn = f"{race.table}, {race.shape}: {entry.name}"
        if left != wanted:
            raise BenchError(f"{turn} left the wrong table. Its rows|checksum are {left}; by {source}, {wanted}.")
        if sys.stderr.isatty():
            print(f"{turn} took {timing.seconds:.3f} s\x1b[K", end="\r", file=sys.stderr)
        timings[entry].append(timing)
    if sys.stderr.isatty():
        print(end="\x1b[K", file=sys.stderr, flush=True)
    return timings
