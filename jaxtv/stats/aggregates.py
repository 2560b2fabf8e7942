"""Scores pooled over tasks.

The statistics are those of Agarwal et al. 2021, "Deep Reinforcement Learning at the Edge of the
Statistical Precipice". The intervals are analytic, as their bootstrap is too narrow for few seeds.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from jaxtv.config.options import Option
from jaxtv.config.schema import stored_form
from jaxtv.errors import InputError
from jaxtv.stats.short_names import with_short_names
from jaxtv.stats.strata import Ends, Strata
from jaxtv.stats.summaries import (
    SETTING,
    TASKS,
    checked_columns,
    diverged_of,
    groups_of,
    is_cost,
    is_level,
    kept_apart_by_code,
    numbers_of,
    read_confidence,
    settings_and_seeds,
    strata_of,
    unplaced_axes,
    usual_statistic,
)
from jaxtv.stats.task_statistics import (
    chance_above,
    interquartile_mean,
    median_of_means,
    optimality_gap,
)

Aggregate = Literal["iqm", "mean", "median", "optimality_gap"]
Names = str | Sequence[str]
Normalize = bool | Mapping[Any, tuple[float, float]] | None

_SCORE = "__score"
_PROFILE_POINTS = 51
_ROUNDING = 8 * np.finfo(np.float32).eps  # runs that differ by less are all at 0


def aggregate(
    table: pd.DataFrame,
    metric: str,
    *,
    by: Names | None = None,
    tasks: Names = TASKS,
    statistic: Aggregate = "iqm",
    normalize: Normalize = None,
    target: float = 1.0,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """One number for each group over all tasks, each of which weighs the same.

    >>> table = pd.DataFrame({"world": list("aaaabbbb"), "score": [0, 1, 2, 3, 4, 5, 6, 99]})
    >>> float(aggregate(table, "score", normalize=False)["estimate"][0])
    3.5

    Args:
        table: Any table with a row per run. Runs of a group that share a task and a `seed` are
            averaged first. One that has `diverged` counts as the worst run of its task, and one
            that lacks the metric is left out.
        metric: The column of scores. Higher is better, unless the experiment says otherwise.
        by: The columns that make a group. By default, the options of a sweep and the columns of
            text that vary within a task. Every group must have a run in every task.
        tasks: The column, or columns, that name a task.
        statistic: "iqm" is the mean of the middle half of all runs. "mean" and "median" are those
            of the tasks' means. "optimality_gap" is the mean shortfall from `target`.
        normalize: True, the default for several tasks, puts each task's lowest run in the table
            at 0 and its highest at 1. A dict gives each task's own pair of scores for 0 and 1, such
            as chance and a human's. False is for scores that share a scale already, as a boolean
            always does.
        target: Of the optimality gap, after normalising.
        confidence: The level of the interval.

    Returns:
        The group's columns, then `estimate`, `low`, `high`, the numbers of `tasks`, of `runs` that
        were used, of those that `diverged` and of those `left_out`, and whether the scores were
        `normalized`. Where the seeds allow no interval, both ends are NaN.
    """
    scores, rows = _Scores(table, metric, by, tasks, normalize), []
    if statistic == "optimality_gap" and scores.falls.any():
        problem = f"lower is better in {metric}, so its optimality gap needs normalize"
        raise InputError(f"{problem} to give each task's worst and best, as in (10, 0)")
    estimators: dict[str, Callable[[Strata, float], Ends]] = {
        "iqm": interquartile_mean,
        "mean": Strata.share if scores.is_share else Strata.mean,
        "median": median_of_means,
        "optimality_gap": functools.partial(optimality_gap, target=target),
    }
    estimator = estimators[Option(Aggregate).read("statistic", statistic)]
    for group, runs in groups_of(scores.table, scores.by):
        ends = estimator(scores.strata(runs, group), read_confidence(confidence))
        rows.append((*group.values(), *ends, *scores.counts(runs)))
    return scores.frame(rows)


def performance_profile(
    table: pd.DataFrame,
    metric: str,
    *,
    by: Names | None = None,
    tasks: Names = TASKS,
    thresholds: Sequence[float] | None = None,
    normalize: Normalize = None,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """For each group and `threshold`, the share of runs that score above it.

    The arguments and the other columns are those of `aggregate`. By default the thresholds are
    evenly spaced from the lowest score to the highest. An interval holds at its own threshold.
    """
    scores, rows = _Scores(table, metric, by, tasks, normalize), []
    spaced = np.linspace(scores.table[_SCORE].min(), scores.table[_SCORE].max(), _PROFILE_POINTS)
    levels = spaced if thresholds is None else np.ravel(thresholds)
    for group, runs in groups_of(scores.table, scores.by):
        strata, counts = scores.strata(runs, group), scores.counts(runs)
        for level in levels:
            above = strata._replace(values=1.0 * (strata.values > level))
            rows.append(
                (*group.values(), level, *above.share(read_confidence(confidence)), *counts)
            )
    return scores.frame(rows, "threshold")


def probability_of_improvement(
    table: pd.DataFrame,
    option: str,
    value: Any,
    baseline: Any,
    metric: str,
    *,
    by: Names | None = None,
    tasks: Names = TASKS,
    confidence: float = 0.95,
) -> pd.DataFrame:
    """How likely a run with `option` at `value` scores higher than one at `baseline`.

    It is the mean over tasks, with a tie counting as half, so no unit matters. A column of `by`
    that applies to one side only is compared with the whole of the other. The other arguments and
    the columns are those of `aggregate`.
    """
    table = with_short_names(table, option, by, tasks)
    column, sides = table[checked_columns(table, option)[0]], []
    for level in (value, baseline):
        sides.append(is_level(column, stored_form(option, level)))
        if not sides[-1].any():
            raise InputError(f"no row has {option}={level!r}: it takes {column.unique().tolist()}")
    scores = _Scores(table[sides[0] | sides[1]], metric, by, tasks, False, option)
    worst = np.inf if is_cost(table, metric) else -np.inf  # not even a tie
    scores.table.loc[scores.table["__diverged"], _SCORE] = worst
    left, right = (scores.table[side[sides[0] | sides[1]].to_numpy()] for side in sides)
    rows = []
    for group, runs in groups_of(left, scores.by):
        shared = [n for n in scores.by if runs[n].notna().any() and right[n].notna().any()]
        rivals = right[(right[shared] == runs[shared].iloc[0]).all(axis=1)]
        for rival_group, others in groups_of(rivals, scores.by) if len(rivals) else ():
            named = {n: rival_group[n] if pd.isna(x) else x for n, x in group.items()}
            pair = scores.strata(runs, group), scores.strata(others, rival_group)
            ends = chance_above(*pair, read_confidence(confidence))
            rows.append((*named.values(), *ends, *scores.counts(pd.concat([runs, others]))))
    if not rows:
        raise InputError(f"{value!r} and {baseline!r} share no {', '.join(scores.by)}: pass by=[]")
    return scores.frame(rows)


def _with_failures_last(
    merits: np.ndarray, diverged: np.ndarray, tasks: np.ndarray, floor: np.ndarray
) -> np.ndarray:
    """A diverged run gets the least of the `floor`, its task's worst run and what it recorded."""
    worst = pd.Series(merits).mask(diverged).groupby(tasks).transform("min").to_numpy()
    worst = np.fmin(worst, floor)
    recorded = np.where(np.isfinite(merits), merits, np.inf)
    return np.where(diverged, np.minimum(worst, recorded), merits)


class _Scores:
    """A table's metric, checked and normalised, and its tasks by number."""

    def __init__(
        self,
        table: pd.DataFrame,
        metric: str,
        by: Names | None,
        tasks: Names,
        normalize: Normalize,
        *compared: str,
    ) -> None:
        table = with_short_names(table, by, tasks)
        self._tasks, self._metric = checked_columns(table, tasks), metric
        self.by = (
            unplaced_axes(table, [*self._tasks, *compared])
            if by is None
            else kept_apart_by_code(table, checked_columns(table, by), [*self._tasks, *compared])
        )
        if table.empty or not self._tasks:
            raise InputError("an aggregate needs some runs, and a column that names their tasks")
        if both := set(self.by) & set(self._tasks):
            raise InputError(f"{both.pop()} cannot name both the groups and the tasks")
        stored, diverged = numbers_of(table, checked_columns(table, metric)[0]), diverged_of(table)
        values = np.where(diverged, np.nan, stored)
        if np.isinf(values).any():
            raise InputError(f"{metric} is infinite in some runs: cap it first, as with clip")
        by_task = table[self._tasks].groupby(self._tasks, dropna=False)  # sorted, for any row order
        self._names = [dict(zip(self._tasks, task, strict=True)) for task, _ in by_task]
        numbers = by_task.ngroup().to_numpy()
        is_boolean = usual_statistic(table[metric][~diverged]) == "proportion"
        self.is_share = is_boolean and not isinstance(normalize, Mapping)  # a scale for all tasks
        normalize = len(self._names) > 1 if normalize is None else normalize
        normalize = False if self.is_share else normalize
        self._is_normalized = bool(normalize)
        low, high = self._scale(values, numbers, normalize)[:, numbers]
        scores = (stored - low) / (high - low)
        self.falls = is_cost(table, metric) & (high > low)  # where a lower score is better
        sign = np.where(self.falls, -1, 1)
        has_ends = self.is_share or isinstance(normalize, Mapping)
        floor = np.where(self.falls, -1, 0) if has_ends else np.full(len(scores), np.nan)
        scores = sign * _with_failures_last(sign * scores, diverged, numbers, floor)
        kept = settings_and_seeds(table, [*self.by, *self._tasks, *compared])[
            list(dict.fromkeys([*self.by, SETTING, "__seed"]))
        ]
        columns = {_SCORE: scores, "__task": numbers, "__diverged": diverged}
        self.table = kept.reset_index(drop=True).assign(**columns)

    def strata(self, runs: pd.DataFrame, group: Mapping[str, Any]) -> Strata:
        values, tasks = runs[_SCORE].to_numpy(), runs["__task"].to_numpy()
        found = []
        for task, name in enumerate(self._names):
            settings = strata_of(runs, values, (tasks == task) & ~np.isnan(values))
            if not len(settings.values):
                problem = f"{dict(group) or 'the table'} has no {self._metric} in {name}"
                raise InputError(f"{problem}: keep only the tasks that every group has")
            seeds, means = settings.common_seeds()
            if not len(seeds):
                raise InputError(f"the settings that are pooled share no seed in {name}")
            found.append((means, np.full(len(seeds), task), seeds))
        return Strata(*map(np.concatenate, zip(*found, strict=True)))

    def counts(self, runs: pd.DataFrame) -> tuple[int, ...]:
        scores = runs[_SCORE]
        return len(self._names), scores.count(), runs["__diverged"].sum(), scores.isna().sum()

    def frame(self, rows: list[tuple[Any, ...]], *first: str) -> pd.DataFrame:
        labels = [*first, "estimate", "low", "high", "tasks", "runs", "diverged", "left_out"]
        groups = [f"{name}_option" if name in (*labels, "normalized") else name for name in self.by]
        return pd.DataFrame(rows, columns=[*groups, *labels]).assign(normalized=self._is_normalized)

    def _scale(self, values: np.ndarray, numbers: np.ndarray, normalize: Normalize) -> np.ndarray:
        """`[2, tasks]`: the scores that become 0 and 1."""
        if not isinstance(normalize, Mapping):
            if not Option(bool).read("normalize", normalize):
                return np.array([[0.0], [1.0]]).repeat(len(self._names), axis=1)
            low, high = pd.Series(values).groupby(numbers).agg(["min", "max"]).to_numpy().T
            is_spread = high - low > _ROUNDING * np.maximum(abs(low), abs(high))
            return np.stack([low, np.where(is_spread, high, np.inf)])
        keys = [tuple(t.values()) if len(t) > 1 else next(iter(t.values())) for t in self._names]
        for key in keys:
            ends = np.ravel(normalize.get(key, ()))
            if len(ends) != 2 or not np.isfinite(ends).all() or ends[0] == ends[1]:
                raise InputError(f"normalize needs two different scores for the task {key!r}")
        return np.array([normalize[key] for key in keys], float).T
