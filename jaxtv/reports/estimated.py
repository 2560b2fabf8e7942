"""For print, a table that holds estimates already, as the gauntlet's scores do."""

from typing import Any

import numpy as np
import pandas as pd

from jaxtv.errors import InputError, OptionError
from jaxtv.reports.marks import Mark
from jaxtv.reports.selecting import Estimate, Selection
from jaxtv.stats.summaries import groups_of, numbers_of, telling_axes

_ENDS = ["low", "high"]


def select(table: pd.DataFrame, *arguments: Any) -> Selection:
    """With the arguments of a `Selection`."""
    return (Estimated if _settings_of(table) else Selection)(table, *arguments)


def _settings_of(table: pd.DataFrame) -> list[str]:
    """Such a table has no seeds. Its columns are the settings, an estimate, `low` and `high`."""
    names = list(table)
    at = names.index("low") if "low" in names else 0
    if at < 2 or names[at : at + 2] != _ENDS or "seed" in names or "options" in table.attrs:
        return []
    return [] if table.duplicated(names[: at - 1]).any() else names[: at - 1]


class Estimated(Selection):
    def __init__(self, table: pd.DataFrame, *arguments: Any) -> None:
        self._settings = _settings_of(table)
        self._estimate = list(table)[len(self._settings)]
        super().__init__(table.drop(columns="diverged", errors="ignore"), *arguments)
        if self.tasks or self._statistic not in (None, "mean"):
            raise InputError("these are estimates, and not runs: pool is the one way to join them")

    def other_axes(self, placed: Any) -> list[str]:
        self.require_one_place(placed)
        if len(self.table) == 1:  # which would otherwise have no name
            return [name for name in self._settings if name not in (*placed, *self.pool)]
        return telling_axes(self.table, self._settings, [*placed, *self.pool])

    def estimates(self, by: list[str], metric: str) -> list[Estimate]:
        """A mean gets the means of the ends, which holds however the estimates go together."""
        self.warn_of_gaps(by, metric)
        found, is_bounded = [], metric == self._estimate
        for point, rows in groups_of(self.table, by):
            rows = rows.dropna(subset=metric) if rows[metric].notna().any() else rows
            ends = [numbers_of(rows, name).mean() if is_bounded else np.nan for name in _ENDS]
            found.append(
                Estimate(point, Mark(numbers_of(rows, metric).mean(), ends[0], ends[1]), 0)
            )
        return found

    def standard_errors(self, by: list[str], metric: str) -> list[float]:
        raise OptionError("error", "se", "these estimates come with intervals only")
