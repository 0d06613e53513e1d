"""rowlift's benchmark: `suites` names the races, `race` runs them in a `lab`, and `report` prints them."""

from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
