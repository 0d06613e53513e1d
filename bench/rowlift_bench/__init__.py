"""rowlift's benchmark: `suites` names the races, `race` runs them in a `lab`, and `report` prints them."""
