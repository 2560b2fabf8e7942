"""Which seed of a setting did worst, and which is typical."""

import pandas as pd

_MERITS = "result", "score", "goal_rate", "episode_return", "coverage"  # a later one breaks ties


def merits_of(rows: pd.DataFrame) -> list[str]:
    return [name for name in _MERITS if name in rows and rows[name].notna().any()]


def by_merit(rows: pd.DataFrame) -> pd.DataFrame:
    """Worst first. The median is at `len // 2`."""
    names = ["diverged", *merits_of(rows), "seed"]
    rising = [name != "diverged" for name in names]
    return rows.sort_values(names, ascending=rising, na_position="first")
