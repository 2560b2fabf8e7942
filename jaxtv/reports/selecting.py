"""What a figure or a table for print shows: which runs, pooled how, and under which names."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxtv.config.schema import spelled, stored_form
from jaxtv.errors import InputError, OptionError, unknown_name
from jaxtv.reports.marks import FEW_SEEDS, NO_RUNS, Mark, few, points_to_draw
from jaxtv.reports.tables import MISSING, value_text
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
    summarize,
    unplaced_axes,
    usual_statistic,
)

_MAX_LABELLED_VALUES = 1000
_STATISTIC_NAMES = {"iqm": "IQM", "optimality_gap": "optimality gap"}


class Estimate(NamedTuple):
    point: dict[str, Any]
    mark: Mark
    diverged: int  # runs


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
    ) -> None:
        self.table = table.reset_index(drop=True)
        known = {spelled(_text(each)) for each in _names_and_values(self.table)} if labels else ()
        wanted = {self.columns(name)[0]: values for name, values in (where or {}).items()}
        places = [_places_in(self.table, name, values) for name, values in wanted.items()]
        order = np.lexsort([self.table.index, *places[::-1]])
        self.table = self.table.iloc[order[~np.isnan(sum(places, 0.0 * order))[order]]]
        if self.table.empty:
            raise InputError("no run has all the values that where asks for")
        self.pool, self.tasks, self.normalize = self.columns(pool), self.columns(tasks), normalize
        if normalize is None:
            self.normalize = bool(self.tasks) and len(self.table[self.tasks].drop_duplicates()) > 1
        elif normalize and not self.tasks:
            raise InputError("normalize goes with tasks, the column that names them")
        if TASKS in self.pool and self.table[TASKS].nunique() > 1:
            raise InputError(f"worlds differ in their units: give {TASKS} as tasks, not as pool")
        self._statistic = statistic
        self._labels = {spelled(_text(name)): text for name, text in (labels or {}).items()}
        if unused := [name for name in self._labels if name not in known]:
            warnings.warn(
                f"no column or value is named {unused[0]}: its label is unused", stacklevel=3
            )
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
        self.table = with_short_names(self.table, map(spelled, map(str, listed)))
        known = {spelled(str(name)): name for name in self.table} | {n: n for n in self.table}
        for name in (n for n in listed if n not in known and spelled(n) not in known):
            raise unknown_name("column", name, map(str, self.table.columns))
        return [known.get(name) or known[spelled(name)] for name in listed]

    def other_axes(self, placed: Sequence[str]) -> list[str]:
        """Those that still tell runs apart, and that would otherwise be pooled."""
        known = [*placed, *self.pool, *self.tasks]
        if twice := [name for name in known if known.count(name) > 1]:
            raise InputError(f"{twice[0]} is given two places: keep one")
        return unplaced_axes(self.table, known)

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
                point, Mark._make([*ends, self._few_runs(runs, metric)]), diverged_of(runs).sum()
            )
            for (point, runs), ends in zip(groups_of(table, by), found, strict=True)
        ]

    def curves(self, by: list[str], curve: str) -> list[tuple[dict[str, Any], np.ndarray, Mark]]:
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
            values = np.concatenate([np.asarray(run)[shown] for run in runs[curve]])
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

    def label(self, name: Any) -> str:
        """For a column or a value."""
        return self._labels.get(spelled(_text(name)), _text(name))

    def point_label(self, point: Mapping[str, Any]) -> str:
        """A word stands for itself, and a number needs its option's name."""
        texts = {name: (value, self.label(value)) for name, value in point.items()}
        return ", ".join(
            text if text != _text(value) or _is_word(value) else f"{self.label(name)}={text}"
            for name, (value, text) in texts.items()
            if text != MISSING
        )

    def metric_label(self, metric: str) -> str:
        """With how it was pooled, unless it was given a label."""
        name = metric.removesuffix(CURVE)
        for key in (spelled(each) for each in (metric, name) if spelled(each) in self._labels):
            return self._labels[key]
        is_share = usual_statistic(self.table[metric]) == "proportion"
        name = name if self.normalize is False or is_share else f"normalised {name}"
        statistic = _STATISTIC_NAMES.get(self.statistic_of(metric), self.statistic_of(metric))
        words = [statistic] if statistic != "mean" or self.tasks else []
        if self.tasks:
            words[0] += f" over {', '.join(map(self.label, self.tasks))}"
        words += [f"averaged over {', '.join(map(self.label, self.pool))}"] if self.pool else []
        return f"{name} ({', '.join(words)})" if words else name

    def _estimates(self, table: pd.DataFrame, by: list[str], metric: str) -> np.ndarray:
        given: dict[str, Any] = {"by": by, "statistic": self.statistic_of(metric)}
        if self.tasks:
            found = aggregate(table, metric, tasks=self.tasks, normalize=self.normalize, **given)
        else:
            found = summarize(table, metric, **given)
        return found[["estimate", "low", "high"]].to_numpy(float)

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


def _names_and_values(table: pd.DataFrame) -> Iterator[Any]:
    yield from (None, "step", *table.attrs.get("curve_labels", {}).values())
    yield from table.attrs.get("short_names", ())
    for name in table:
        yield from (name, str(name).removesuffix(CURVE))
        if not str(name).endswith((CURVE, CURVE_X)):
            yield from table[name].drop_duplicates().head(_MAX_LABELLED_VALUES)


def _is_word(value: Any) -> bool:
    return isinstance(value, str) and value[:1].isalpha()


def _text(value: Any) -> str:
    return "none" if value is None else value_text(value)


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
