"""Which runs the page shows."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from jaxtv.errors import OptionError
from jaxtv.experiments.closed_loop.ranking import median_and_worst, merits_of, run_title
from jaxtv.reports.selecting import kept_where
from jaxtv.reports.tables import point_text
from jaxtv.stats.summaries import axes_of, groups_of, telling_axes

_NAMED = "task", "world", "tv", "agent", "bonus"


class Chosen(NamedTuple):
    title: str
    row: pd.Series
    setting: int  # its number
    turn: int  # among that setting's runs


def choose_runs(
    table: pd.DataFrame, where: Mapping[str, Any] | None, seeds: Sequence[int], limit: int
) -> tuple[list[Chosen], str]:
    """With a sentence on how. Every setting gets one run before any gets a second."""
    axes = telling_axes(table, axes_of(table))
    table = table.iloc[kept_where(table, where).index]  # which would rename a short name's column
    for seed in (seed for seed in seeds if not table["seed"].eq(seed).any()):
        known = f"{table['seed'].min()} to {table['seed'].max()}"
        raise OptionError("seed", seed, f"no such run is stored: the seeds are from {known}")
    wanted = []
    for number, (point, rows) in enumerate(groups_of(table, axes)):
        named = [
            ("seed", row) for seed in seeds for _, row in rows[rows["seed"] == seed].iterrows()
        ]
        for turn, (role, row) in enumerate(named if seeds else median_and_worst(rows)):
            wanted.append(Chosen(run_title(point, role, row), row, number, turn))
    first = sorted(wanted, key=lambda each: (each.turn, each.setting))[:limit]
    merits = ", then ".join(merits_of(table))
    shared = {
        name: table[name].iloc[0] for name in _NAMED if name in table and table[name].nunique() == 1
    }
    notes = [f"In every run {point_text(shared)}."] if shared else []
    notes += [f"Seeds are ranked by {merits}."] if merits and not seeds else []
    if len(wanted) > limit:
        notes.append(f"{limit} of {len(wanted):,} runs are shown: use --where, or raise --runs.")
    return sorted(first, key=lambda each: (each.setting, each.turn)), " ".join(notes)
