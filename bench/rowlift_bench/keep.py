"""`--keep`: set races up and leave them to somebody with a profiler."""

import contextlib
import os
import signal
from collections.abc import Sequence

from .contestants import ByHand, Import
from .lab import Lab
from .processes import spelt
from .race import Race

VARIABLES = ("DATABASE_URL", "ROWLIFT_CONFIG", "ROWLIFT_FILES")


def keep(races: Sequence[Race], lab: Lab) -> None:
    with contextlib.ExitStack() as sites:
        for race in races:
            for entry in race.entries:
                site = sites.enter_context(lab.site(entry.job))
                print(f"\n# {race.table}, {race.shape}: {entry.name}")
                print(spelt(["export", *(f"{name}={site.env[name]}" for name in VARIABLES)]))
                print(spelt(lab.reset_command(entry.job)))
                if isinstance(entry.contestant, Import | ByHand):
                    print(spelt(entry.contestant.command(site)))
                else:
                    print(f"# This takes more than one command. Its file is {site.file}")
        print(f"\n# Ready. To stop and delete it all, press Ctrl-C or run: kill {os.getpid()}", flush=True)
        signal.pause()
