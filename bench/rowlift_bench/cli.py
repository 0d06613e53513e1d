"""Times rowlift and other ways to do the same job, in turns, on a PostgreSQL of its own.

Every turn starts from a copy of the same database and must leave the right table.
Shapes: fresh (an empty table), same (the file again), mixed (10% new, 10% changed), changed (every row).
It runs target/release/rowlift, or the binary that ROWLIFT names.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path

from . import PROJECT, peers, race, report, servers
from .keep import keep
from .lab import Lab
from .processes import BenchError
from .race import Race
from .suites import SUITES


def main() -> int:
    arguments = _parser().parse_args()
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    try:
        _benchmark(arguments)
    except (BenchError, OSError, subprocess.CalledProcessError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description=__doc__,
        epilog="suites:\n" + "\n".join(f"  {name:12}{suite.__doc__}" for name, suite in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="+", choices=SUITES, metavar="SUITE")
    add("--rows", type=count, default=1_000_000, metavar="N", help="rows in a file (default: a million)")
    add("--runs", type=count, default=3, metavar="N", help="turns for each contestant (default: 3)")
    add("--only", default="", metavar="NAME,...", help="only these tables, shapes or contestants")
    add("--keep", action="store_true", help="time nothing: set the races up, print their commands and wait")
    add("--install", action="store_true", help="first install the peers that are missing, with apt-get and pip")
    add("--setting", action="append", default=[], metavar="NAME=VALUE", help="a line for postgresql.conf")
    return parser


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _benchmark(arguments: argparse.Namespace) -> None:
    suites = {name: list(SUITES[name](arguments.rows)) for name in arguments.suites}
    suites = _narrowed(suites, set(filter(None, arguments.only.split(","))))
    if "peers" in suites:
        suites["peers"] = peers.those_installed(suites["peers"], install=arguments.install)
    to_come = [each for races in suites.values() for each in races]
    rowlift = Path(os.environ.get("ROWLIFT", PROJECT / "target/release/rowlift")).absolute()
    if not rowlift.is_file():
        raise BenchError(f"there is no {rowlift}. Run `cargo build --release`, or set ROWLIFT to the binary.")

    with tempfile.TemporaryDirectory(prefix="rowlift-bench-") as folder, servers.postgres(arguments.setting) as server:
        lab = Lab(server, Path(folder), rowlift)
        if arguments.keep:
            keep(to_come, lab)
            return
        print(report.conditions(lab, arguments.runs))
        for name, races in suites.items():
            print(f"\n## {name}\n\n{report.header()}", flush=True)
            for each in races:
                lab.keep_only([entry.job for later in to_come for entry in later.entries])
                print(report.results(each, race.run(each, lab, arguments.runs)), flush=True)
                to_come.remove(each)


def _narrowed(suites: dict[str, list[Race]], only: Collection[str]) -> dict[str, list[Race]]:
    """Tables, shapes and contestants are each narrowed if `only` names some of them, and otherwise left whole."""
    everything = [each for races in suites.values() for each in races]
    known: list[str] = []

    def chosen(names: Iterable[str]) -> set[str]:
        distinct = dict.fromkeys(names)
        known.extend(distinct)
        return distinct.keys() & only or set(distinct)

    tables = chosen(each.table for each in everything)
    shapes = chosen(each.shape for each in everything)
    contestants = chosen(entry.name for each in everything for entry in each.entries)
    if unknown := sorted(set(only).difference(known)):
        raise BenchError(f"these suites have no {', '.join(unknown)}. They have: {', '.join(known)}.")

    narrowed: dict[str, list[Race]] = {}
    for name, races in suites.items():
        for each in (whole.among(lambda entry: entry.name in contestants) for whole in races):
            if each.entries and each.table in tables and each.shape in shapes:
                narrowed.setdefault(name, []).append(each)
    if not narrowed:
        raise BenchError(f"no race has {' and '.join(sorted(only))} together. Name fewer in --only.")
    return narrowed
