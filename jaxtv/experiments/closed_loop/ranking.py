"""Which seed of a setting did worst, and which is typical."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from jaxtv.reports.tables import point_text

_MERITS = "result", "score", "goal_rate", "episode_return", "coverage"  # a later one breaks ties


def merits_of(rows: pd.DataFrame) -> list[str]:
    return [name for name in _MERITS if name in rows and rows[name].notna().any()]


def median_and_worst(rows: pd.DataFrame) -> list[tuple[str, pd.Series]]:
    """Each with its name. Of two in the middle, the worse counts as the median."""
    names = ["diverged", *merits_of(rows), "seed"]
    rising = [name != "diverged" for name in names]
    ranked = rows.sort_values(names, ascending=rising, na_position="first")
    if len(rows) == 1:
        return [("seed", ranked.iloc[0])]
    middle = ranked.iloc[max((len(rows) - 1) // 2, 1)]
    return [
        ("median seed" if len(rows) > 2 else "better seed", middle),
        ("worst seed", ranked.iloc[0]),
    ]


def run_title(point: Mapping[str, Any], role: str, row: pd.Series) -> str:
    parts = point_text(point), f"{role} {row['seed']}", "diverged" if row["diverged"] else ""
    return ", ".join(filter(None, parts))
