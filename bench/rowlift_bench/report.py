"""Results as a Markdown table, printed race by race."""

import os
import platform
import statistics
from collections.abc import Sequence
from pathlib import Path

from .contestants import Timing
from .lab import Lab
from .race import Entry, Race

TEXT_COLUMNS = {"Table": 12, "Shape": 7, "Contestant": 22}
NUMBER_COLUMNS = {"Rows": 10, "Median s": 8, "Range s": 15, "Speed": 6, "Time": 6, "Peak MiB": 8}


def conditions(lab: Lab, runs: int) -> str:
    models = (line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name"))
    processor = next(models, platform.machine()).split(": ")[-1]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    version = lab.postgres.sql("postgres", "SHOW server_version").split()[0]
    return (
        f"{len(os.sched_getaffinity(0))} cores ({processor}), {memory:.0f} GiB, PostgreSQL {version}; "
        f"runs of each: {runs}.\nSpeed and Time are multiples of those of a race's first contestant."
    )


def header() -> str:
    rules = ["-" * width for width in TEXT_COLUMNS.values()] + [":".rjust(n, "-") for n in NUMBER_COLUMNS.values()]
    return "\n".join(map(_line, ([*TEXT_COLUMNS, *NUMBER_COLUMNS], rules)))


def results(race: Race, timings: dict[Entry, list[Timing]]) -> str:
    seconds = {entry.name: [timing.seconds for timing in turns] for entry, turns in timings.items()}
    lines = []
    for entry, turns in timings.items():
        own = seconds[entry.name]
        median = statistics.median(own)
        ratios = ["", ""]
        if race.baseline in seconds:
            time = median / statistics.median(seconds[race.baseline])
            ratios = [f"{1 / time:.2f}x", f"{time:.2f}x"]
        peak = max(timing.peak_bytes or 0 for timing in turns)
        figures = [f"{entry.job.rows:,}", _seconds(median), f"{_seconds(min(own))}-{_seconds(max(own))}", *ratios]
        lines.append(_line([race.table, race.shape, entry.name, *figures, f"{peak / 2**20:.0f}" if peak else ""]))
    return "\n".join(lines)


def _seconds(seconds: float) -> str:
    return f"{seconds:.3f}" if seconds < 1 else f"{seconds:.2f}"


def _line(cells: Sequence[str]) -> str:
    formats = [f"<{width}" for width in TEXT_COLUMNS.values()] + [f">{width}" for width in NUMBER_COLUMNS.values()]
    return f"| {' | '.join(format(cell, spec) for cell, spec in zip(cells, formats, strict=True))} |"
