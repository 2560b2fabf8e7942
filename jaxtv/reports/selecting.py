"""What a figure or a table for print shows: which runs, pooled how, and under which names."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxtv.config.options import Option
from jaxtv.config.schema import spelled, stored_form
from jaxtv.errors import InputError, OptionError, unknown_name
from jaxtv.reports.labels import Labels
from jaxtv.reports.marks import FEW_SEEDS, NO_RUNS, Mark, few, points_to_draw
from jaxtv.reports.tables import value_text
from jaxtv.stats.aggregates import Names, Normalize, aggregate
from jaxtv.stats.columns import CURVE, CURVE_X
from jaxtv.stats.short_names import with_short_names
from jaxtv.stats.summaries import (
    CODE,
    SETTING,
    TASKS,
    diverged_of,
    groups_of,
    is_level,
    numbers_of,
    settings_and_seeds,
    strata_of,
    summarize,
    unplaced_axes,
    usual_statistic,
)

_STATISTIC_NAMES = {"iqm": "IQM", "optimality_gap": "optimality gap"}


class Estimate(NamedTuple):
    point: dict[str, Any]
    mark: Mark
    diverged: int  # runs
    is_exact: bool = False  # its seeds agree, which is why it has no interval


class Selection:
    """The arguments are those that `plot` and `tabulate` share."""

    def __init__(
        self,
        table: pd.DataFrame,
        where: Mapping[str, Any] | None,
        labels: Mapping[Any, str] | None,
        pool: Names | None = None,
        tasks: Names | None = None,
        normalize: Normalize = None,
        statistic: str | None = None,
        math: bool = False,
    ) -> None:
        self.table = kept_where(table, where)
        self.label = Labels(table, labels, Option(bool).read("math", math))
        self.pool, self.tasks, self.normalize = self.columns(pool), self.columns(tasks), normalize
        if normalize is None:
            self.normalize = bool(self.tasks) and len(self.table[self.tasks].drop_duplicates()) > 1
        elif normalize and not self.tasks:
            raise InputError("normalize goes with tasks, the column that names them")
        if TASKS in self.pool and self.table[TASKS].nunique() > 1:
            raise InputError(f"worlds differ in their units: give {TASKS} as tasks, not as pool")
        self._statistic = statistic
        if diverged := diverged_of(self.table).sum():
            fate = "count as the worst of their task" if self.tasks else "are left out"
            warnings.warn(f"{diverged:,} runs diverged, and {fate}", stacklevel=3)
        if CODE in self.table and (versions := self.table[CODE].nunique()) > 1:
            warnings.warn(f"these runs come from {versions} versions of the code", stacklevel=3)

    @property
    def pooled(self) -> pd.DataFrame:
        """The table, with a number for each combination of the options to average over."""
        options = [name for name in self.pool if name != CODE]  # versions hold more of one setting
        groups = self.table.groupby(options, dropna=False, sort=False) if options else None
        return self.table.assign(**{SETTING: groups.ngroup() if groups else 0})

    def statistic_of(self, metric: str) -> Any:
        if self._statistic:
            return self._statistic
        values = self.table[metric][~diverged_of(self.table)]
        usual = "mean" if metric.endswith(CURVE) else usual_statistic(values)
        if usual == "proportion":
            return "mean"
        return "iqm" if self.tasks else usual

    def columns(self, names: Names | None) -> list[str]:
        """In any spelling."""
        listed = [] if names is None else [names] if isinstance(names, str) else list(names)
        self.table, names = _with_columns(self.table, listed)
        return names

    def other_axes(self, placed: Sequence[str]) -> list[str]:
        """Those that still tell runs apart, and that would otherwise be pooled."""
        self.require_one_place(placed)
        return unplaced_axes(self.table, [*placed, *self.pool, *self.tasks])

    def require_one_place(self, placed: Sequence[str]) -> None:
        known = [*placed, *self.pool, *self.tasks]
        if twice := [name for name in known if known.count(name) > 1]:
            raise InputError(f"{twice[0]} is given two places: keep one")

    def warn_of_gaps(self, by: list[str], metric: str) -> None:
        """Of those that would make two estimates mean different things."""
        usable = self.table[~diverged_of(self.table)]
        groups = [runs for _, runs in groups_of(usable, by) if runs[metric].notna().any()]
        if lacking := sum(runs[metric].isna().sum() for runs in groups):
            warnings.warn(f"{lacking:,} runs have no {metric}, and are left out", stacklevel=4)
        for name in self.pool:
            values = {frozenset(runs[name][runs[metric].notna()].dropna()) for runs in groups}
            if len(values - {frozenset()}) > 1:
                warnings.warn(f"settings are pooled over different values of {name}", stacklevel=4)

    def estimates(self, by: list[str], metric: str) -> list[Estimate]:
        table = self.pooled
        found = self._estimates(table, by, metric)
        self.warn_of_gaps(by, metric)
        return [
            Estimate(
                point,
                Mark._make([*ends, self._few_runs(runs, metric)]),
                diverged_of(runs).sum(),
                self._agree(runs, metric),
            )
            for (point, runs), ends in zip(groups_of(table, by), found, strict=True)
        ]

    def standard_errors(self, by: list[str], metric: str) -> list[float]:
        """Of each of `estimates`, over seeds. It is NaN where a setting has only one."""
        if self.statistic_of(metric) != "mean" or self.normalize:
            wanted = "statistic mean" + (", without normalize" if self.normalize else "")
            raise OptionError("error", "se", f"is that of a plain mean: give {wanted}")
        errors, pooled = [], self.pooled
        pooled[SETTING] = pooled.groupby([SETTING, *self.tasks], dropna=False).ngroup()
        for _, runs in groups_of(settings_and_seeds(pooled, by), by):
            values = numbers_of(runs, metric)
            is_failure = diverged_of(runs).any() and self.tasks  # which the mean counts as a worst
            used = np.isfinite(values) & ~diverged_of(runs)
            errors.append(np.nan if is_failure else strata_of(runs, values, used).standard_error())
        return errors

    def curves(
        self, by: list[str], curve: str, smooth: int = 1
    ) -> list[tuple[dict[str, Any], np.ndarray, Mark]]:
        """For each group that has it, its x values and its estimates."""
        x_name = self.columns(curve.removesuffix(CURVE) + CURVE_X)[0]
        table = self.pooled
        table = table[table[curve].notna() & (~diverged_of(table) | bool(self.tasks))]
        self.warn_of_gaps(by, curve)
        groups, parts, places = list(groups_of(table, by)), [], []
        for number, (point, runs) in enumerate(groups):
            xs, is_pooled = list(map(np.asarray, runs[x_name])), bool(self.pool or self.tasks)
            if any(len(x) != len(xs[0]) or (is_pooled and (x != xs[0]).any()) for x in xs):
                raise InputError(f"the curves of {point} are over different steps: keep them apart")
            shown = points_to_draw(len(xs[0]))
            places.append(np.mean([x[shown] for x in xs], axis=0))
            long = runs.filter([*self.tasks, "seed", "diverged", SETTING])
            long = long.loc[runs.index.repeat(len(shown))]
            each = (
                _smoothed(run, smooth) if smooth > 1 else run
                for run in map(np.asarray, runs[curve])
            )
            values = np.concatenate([run[shown] for run in each])
            at = np.tile(range(len(shown)), len(runs))
            parts.append(long.assign(__group=number, __at=at, **{curve: values}))
        long = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
        if parts and self.tasks:  # a point counts once every task has a value there
            task = long.groupby(self.tasks, dropna=False).ngroup()
            has_value = long[curve].notna() | diverged_of(long)
            seen = task.where(has_value).groupby([long["__group"], long["__at"]])
            long = long[seen.transform("nunique") == task.nunique()]
        if not groups or long["__group"].nunique() < len(groups):
            raise InputError(f"some settings have no {curve}, in one task or in all")
        long.attrs = {"lower_is_better": table.attrs.get("lower_is_better", ())}
        keys = long[["__group", "__at"]].drop_duplicates().to_numpy()
        found, curves = self._estimates(long, ["__group", "__at"], curve), []
        for number, (point, _) in enumerate(groups):
            runs, own = self._few_runs(long[long["__group"] == number], curve), keys[:, 0] == number
            curves.append((point, places[number][keys[own, 1]], Mark._make([*found[own].T, runs])))
        return curves

    def metric_label(self, metric: str, smooth: int = 1) -> str:
        """With how it was pooled, unless it was given a label."""
        name = metric.removesuffix(CURVE)
        if (given := self.label.given_to(metric, name)) is not None:
            return given
        is_share = usual_statistic(self.table[metric]) == "proportion"
        name = name if self.normalize is False or is_share else f"normalised {name}"
        statistic = _STATISTIC_NAMES.get(self.statistic_of(metric), self.statistic_of(metric))
        words = [statistic] if statistic != "mean" or self.tasks else []
        if self.tasks:
            words[0] += f" over {', '.join(map(self.label, self.tasks))}"
        words += [f"averaged over {', '.join(map(self.label, self.pool))}"] if self.pool else []
        words += [f"smoothed over {smooth:,} points"] if smooth > 1 else []
        return f"{name} ({', '.join(words)})" if words else name

    def _estimates(self, table: pd.DataFrame, by: list[str], metric: str) -> np.ndarray:
        given: dict[str, Any] = {"by": by, "statistic": self.statistic_of(metric)}
        if self.tasks:
            found = aggregate(table, metric, tasks=self.tasks, normalize=self.normalize, **given)
        else:
            found = summarize(table, metric, **given)
        return found[["estimate", "low", "high"]].to_numpy(float)

    def _agree(self, runs: pd.DataFrame, metric: str) -> bool:
        values = runs[~diverged_of(runs)].groupby([SETTING, *self.tasks], dropna=False)[metric]
        return bool(((values.count() > 1) & (values.nunique() == 1)).all())

    def _few_runs(self, runs: pd.DataFrame, metric: str) -> np.ndarray:
        """Each seed's value, or curve. An aggregate has none, and a proportion says it all."""
        at = runs.get("__at", 0 * runs[SETTING])
        seeds = runs["seed"] if "seed" in runs else runs.groupby([at, runs[SETTING]]).cumcount()
        is_share = usual_statistic(runs[metric]) == "proportion"
        if self.tasks or is_share or seeds.nunique() > FEW_SEEDS:
            return NO_RUNS
        values = runs[metric].astype(float).mask(diverged_of(runs))
        by_seed = values.groupby([seeds, at])
        whole = by_seed.mean().where(by_seed.count() == by_seed.count().max())
        found = few(whole.unstack().dropna(how="all").to_numpy())
        return found if "__at" in runs else found.ravel()


def kept_where(table: pd.DataFrame, where: Mapping[str, Any] | None) -> pd.DataFrame:
    """The rows that have these values, in their order."""
    table, names = _with_columns(table.reset_index(drop=True), list(where or {}))
    wanted = zip(names, (where or {}).values(), strict=True)
    places = [_places_in(table, name, values) for name, values in wanted]
    order = np.lexsort([table.index, *places[::-1]])
    table = table.iloc[order[~np.isnan(sum(places, 0.0 * order))[order]]]
    if table.empty:
        raise InputError("no run has all the values that where asks for")
    return table


def _with_columns(table: pd.DataFrame, listed: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The table with a column for any short name, and the columns that these names spell."""
    table = with_short_names(table, map(spelled, map(str, listed)))
    known = {spelled(str(name)): name for name in table} | {n: n for n in table}
    for name in (n for n in listed if n not in known and spelled(n) not in known):
        raise unknown_name("column", name, map(str, table.columns))
    return table, [known.get(name) or known[spelled(name)] for name in listed]


def _smoothed(curve: np.ndarray, width: int) -> np.ndarray:
    """A centred moving mean. It narrows towards the ends, which so keep their level."""
    at, is_known = np.arange(len(curve)), np.isfinite(curve)
    reach = np.minimum(np.minimum(at, at[::-1]), width // 2)
    sums, counts = (
        np.append(0, np.cumsum(x, dtype=float)) for x in (np.where(is_known, curve, 0), is_known)
    )
    total, count = (each[at + reach + 1] - each[at - reach] for each in (sums, counts))
    return np.where(count > 0, total / np.maximum(count, 1), curve)


def _places_in(table: pd.DataFrame, name: str, wanted: Any) -> np.ndarray:
    """Which of the values each run has, or NaN. A baseline without the option comes last."""
    column = table[name]
    values = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]
    stays = column.isna() & (name in table.attrs.get("options", ()))
    places = np.where(stays, len(values), np.nan)
    for place, value in enumerate(values):
        found = is_level(column, stored_form(name, value))
        if isinstance(value, str) and not found.any():  # as typed
            texts = column.astype(object).fillna("none").map(value_text).str.lower()
            found = (texts == value.lower()) | column.isin(
                [pd.to_numeric(value, errors="coerce")]
            ) & column.notna()
        if not found.any():
            raise OptionError(
                "where", f"{name}={value}", f"it takes {column.unique().tolist()[:20]}"
            )
        places[found.to_numpy(bool)] = place
    return places
