"""Summaries of a table of runs, over seeds."""

import json
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from jaxtv.config.options import Option
from jaxtv.config.parts import part_of
from jaxtv.config.schema import RESERVED_COLUMNS, stored_form
from jaxtv.errors import InputError, unknown_name
from jaxtv.stats.columns import CURVE, CURVE_X, LOSS, NONE
from jaxtv.stats.intervals import Statistic, check_values, pooled_interval
from jaxtv.stats.short_names import with_short_names
from jaxtv.stats.strata import Strata

CODE = "code_version"
TASKS = "world"  # the column that names a task, unless another is given
SETTING = "__setting"  # a column that numbers the settings to pool, where the options do not
_WORDS = "string", "categorical"


def axes_of(table: pd.DataFrame) -> list[str]:
    """The options that take more than one value. Being missing is not a value.

    The option of a part is left out where it follows from the choice of that part, and from the
    option that gives its default. So is an option that takes its default from a part. The version
    of the code counts as an option where one setting has runs from several.
    """
    if "options" not in table.attrs:
        raise InputError("this table does not say which columns are options: pass by=[...]")
    options = [name for name in table.attrs["options"] if name in table]
    varied = [name for name in options if table[name].nunique() > 1]
    axes = [name for name in varied if not _follows(table, name, varied)]
    # An option that is missing in some rows may be all that tells two points apart.
    gaps = [name for name in options if table[name].nunique() == 1 and table[name].hasnans]
    for name in (name for name in (*varied, *gaps, CODE) if name in table):
        axes += [name] if name not in axes and tells_apart(table, name, axes) else []
    return axes


def holds_numbers(column: pd.Series) -> bool:
    """Whether an option's values are numbers, but for those that are `None`."""
    given = column[column != NONE].infer_objects() if column.dtype == object else column
    return given.dtype.kind in "iuf"


def tells_apart(table: pd.DataFrame, name: str, known: list[str]) -> bool:
    """Whether rows that agree in the columns `known` differ in this one."""
    kinds = len(table[known].drop_duplicates()) if known else 1
    return len(table[[*known, name]].drop_duplicates()) > kinds


def telling_axes(table: pd.DataFrame, axes: Sequence[str], known: Sequence[str] = ()) -> list[str]:
    """Without those that follow from the `known` and the others, as a tuned coefficient does.

    A word, such as a method's name, never counts as following from a float.
    """
    kinds, kept = {name: table[name].dtype.kind for name in (*axes, *known)}, list(known)
    for name in sorted(axes, key=lambda name: kinds[name] in "iuf"):
        causes = [each for each in kept if kinds[name] in "iuf" or kinds[each] != "f"]
        kept += [name] if name not in kept and tells_apart(table, name, causes) else []
    return [name for name in axes if name in kept[len(known) :]]


def unplaced_axes(table: pd.DataFrame, known: Sequence[str]) -> list[str]:
    """The columns beside the `known` that tell settings apart, in a sweep's table or any other."""
    options = table.attrs.get("options", ())
    others = [name for name in table if name not in (*options, *known, "seed", "diverged")]
    words = _holding_text(table, others)
    declared = axes_of(table) if options else [CODE] if CODE in table else []
    axes = telling_axes(table, [*words, *declared], known)
    keys = [*known, *axes]
    numbers = [name for name in others if table[name].dtype.kind in "iuf"]
    if "seed" in table and "seed" not in keys and table.duplicated([*keys, "seed"]).any():
        fewest = sorted(numbers, key=lambda name: table[name].nunique())
        suspects = [name for name in fewest if tells_apart(table, name, [*keys, "seed"])][:1]
        problem = f"runs of one seed differ in {suspects[0]}" if suspects else "a run is repeated"
        raise InputError(f"{problem}: say which columns tell the settings apart")
    for name in () if options else numbers:
        sizes = table.groupby([*keys, name], dropna=False, observed=True).size()
        if sizes.min() > 1 and tells_apart(table, name, keys):
            warnings.warn(f"runs are averaged over {name}, which may be a setting", stacklevel=4)
    return axes


def _follows(table: pd.DataFrame, name: str, varied: list[str]) -> bool:
    options, sources = table.attrs["options"], table.attrs.get("follows", {}).get(name, ())
    # A source that is a part counts with all its options.
    known = [each for each in varied if each in sources or part_of(each, options) in sources]
    known += [choice for choice in varied if choice == part_of(name, options)]
    return not tells_apart(table.dropna(subset=[name]), name, [n for n in known if n != name])


def metrics_of(table: pd.DataFrame) -> list[str]:
    """The scalar metrics."""
    others = {*RESERVED_COLUMNS, SETTING, *table.attrs.get("options", ())}
    return [name for name in table if name not in others and not name.endswith((CURVE, CURVE_X))]


def groups_of(table: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[dict[str, Any], Any]]:
    """Each combination of the columns `by`, in order of appearance, with its rows."""
    if not by:
        yield {}, table
        return
    for values, rows in table.groupby(list(by), sort=False, dropna=False):
        yield dict(zip(by, values, strict=True)), rows


def kept_apart_by_code(table: pd.DataFrame, by: list[str], known: Sequence[str] = ()) -> list[str]:
    """`by`, with the version of the code if that would otherwise be averaged over."""
    if CODE not in table or CODE in by:
        return by
    options = [name for name in table.attrs.get("options", ()) if name in table]
    is_mixed = SETTING not in table and tells_apart(table, CODE, [*{*by, *known, *options}])
    return [*by, CODE] if is_mixed else by


def settings_and_seeds(table: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Both as whole numbers from 0. Without a column of seeds, every run has its own."""
    names = [SETTING] if SETTING in table else table.attrs.get("options")
    names = _undeclared_settings(table, by) if names is None else names
    names = [name for name in names if name in table]
    settings = table.groupby(names, dropna=False, sort=False).ngroup() if names else 0
    seeds = (
        table["seed"].factorize(use_na_sentinel=False)[0] if "seed" in table else range(len(table))
    )
    return table.assign(**{SETTING: settings}, __seed=seeds)


def _undeclared_settings(table: pd.DataFrame, by: Sequence[str]) -> list[str]:
    """In a table of the user's, the text in which runs of one seed differ, but for a run's name."""
    if "seed" not in table:
        return []
    known = list({*by, "seed"})
    words = _holding_text(table, [name for name in table if name not in known])
    return [n for n in words if table[n].duplicated().any() and tells_apart(table, n, known)]


def _holding_text(table: pd.DataFrame, names: Sequence[str]) -> list[str]:
    return [name for name in names if pd.api.types.infer_dtype(table[name]) in _WORDS]


def is_cost(table: pd.DataFrame, metric: str) -> bool:
    """Whether lower is better, in a metric or a curve."""
    declared = table.attrs.get("lower_is_better", ())
    return metric.removesuffix(CURVE) in declared or bool(LOSS.fullmatch(metric))


def usual_statistic(values: pd.Series) -> Statistic:
    """What both tables and figures show of a metric."""
    if pd.api.types.infer_dtype(values) == "boolean":
        return "proportion"
    # With one run that never reached its threshold, a mean is infinite.
    return "median" if values.isin([np.inf]).any() else "mean"


def summarize(
    table: pd.DataFrame,
    metrics: str | Sequence[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    statistic: Statistic = "mean",
    confidence: float = 0.95,
) -> pd.DataFrame:
    """One row for each group and metric, with an interval over seeds.

    Args:
        table: From `sweep` or `load`.
        metrics: By default, every scalar metric.
        by: The columns that make a group. By default, every option that varies. The settings
            within a group weigh the same, and runs from different code are kept apart.
        statistic: "mean", "median", "iqm" (the interquartile mean), or "proportion" for a metric
            that is 0 or 1. The mean of a boolean metric is its proportion.
        confidence: The interval's level.

    Returns:
        The group's columns, then `metric`, `estimate`, `low`, `high` and four counts: the `runs`
        that the estimate rests on, those of them that are infinite (`unreached`), and those left
        out as `missing` or `diverged`. Where the seeds allow no interval, both ends are NaN.
    """
    statistic = Option(Statistic).read("statistic", statistic)
    confidence, table = read_confidence(confidence), with_short_names(table, by)
    by = axes_of(table) if by is None else kept_apart_by_code(table, checked_columns(table, by))
    names = [m for m in metrics_of(table) if m not in by] if metrics is None else metrics
    names = checked_columns(table, names)
    summary = []
    is_mean = statistic == "mean"
    shares = {name for name in names if is_mean and usual_statistic(table[name]) == "proportion"}
    for group, rows in groups_of(settings_and_seeds(table, by), by):
        if TASKS in rows and rows[TASKS].nunique() > 1:
            raise InputError(f"worlds differ in their units: add {TASKS} to by, or use aggregate")
        diverged = diverged_of(rows)
        # Without one of its settings, a pool would be of another, and maybe easier, set.
        lost_a_setting = not np.isin(rows[SETTING], rows[SETTING][~diverged]).all()
        for name in names:
            values = numbers_of(rows, name)
            used = ~np.isnan(values) & (~diverged | (name == "diverged"))
            left_out = int((~used & ~diverged).sum()), int(diverged.sum())
            counts = int(used.sum()), int(np.isinf(values[used]).sum()), *left_out
            check_values(values[used], statistic)
            runs = strata_of(rows, values, used & (name == "diverged" or not lost_a_setting))
            ends = pooled_interval(runs, "proportion" if name in shares else statistic, confidence)
            summary.append((*group.values(), name, *ends, *counts))
    labels = ["metric", "estimate", "low", "high", "runs", "unreached", "missing", "diverged"]
    groups = [f"{name}_option" if name in labels else name for name in by]
    return pd.DataFrame(summary, columns=[*groups, *labels])


def read_confidence(confidence: float) -> float:
    return Option(float, minimum=0.5, maximum=0.999).read("confidence", confidence)


def strata_of(rows: pd.DataFrame, values: np.ndarray, used: np.ndarray) -> Strata:
    """For rows with `settings_and_seeds`."""
    return Strata.of(values[used], *(rows[name].to_numpy()[used] for name in (SETTING, "__seed")))


def paired_difference(
    table: pd.DataFrame,
    option: str,
    value: Any,
    baseline: Any,
    metrics: str | Sequence[str] | None = None,
    *,
    by: str | Sequence[str] | None = None,
    statistic: Statistic = "mean",
    confidence: float = 0.95,
) -> pd.DataFrame:
    """`summarize` of the rows where `option` is `value`, minus their twins at `baseline`.

    Twins share their seed and the columns `by`, which default to the other options that vary. An
    option that applies to one side only is matched with the other side's single row. A pair in
    which neither run reached a threshold has no difference, and counts as `missing`.
    """
    table = with_short_names(table, option, by)
    given = axes_of(table) if by is None else kept_apart_by_code(table, checked_columns(table, by))
    by = [name for name in given if name != option]
    names = [m for m in metrics_of(table) if m not in (*by, option)] if metrics is None else metrics
    differences = paired_rows(table, option, value, baseline, checked_columns(table, names), by)
    if differences.empty:
        raise InputError(_why_no_twins(table, option, value, baseline, by))
    if alone := differences.attrs["without_twin"]:
        warnings.warn(f"{alone:,} runs have no twin, and are left out", stacklevel=2)
    return summarize(differences, names, by=by, statistic=statistic, confidence=confidence)


def _why_no_twins(
    table: pd.DataFrame, option: str, value: Any, baseline: Any, by: list[str]
) -> str:
    sides = [table[is_level(table[option], stored_form(option, x))] for x in (value, baseline)]
    problem = f"no run at {option}={value!r} has a twin at {baseline!r}"
    for name in ("seed", *by):
        left, right = (set(side[name].dropna()) for side in sides)
        if left and right and left.isdisjoint(right):
            remedy = "run both on the same seeds" if name == "seed" else "leave it out of by"
            return f"{problem}, since they share no value of {name}: {remedy}"
    return f"{problem}, since they share no combination of {', '.join(['seed', *by])}"


def paired_rows(
    table: pd.DataFrame, option: str, value: Any, baseline: Any, metrics: list[str], by: list[str]
) -> pd.DataFrame:
    """One row for each pair of twins, with the difference in each metric."""
    column = table[checked_columns(table, option)[0]]
    sides = []
    for level in (stored_form(option, value), stored_form(option, baseline)):
        sides.append(table[is_level(column, level)])
        if sides[-1].empty:
            raise InputError(f"no row has {option}={level!r}: it takes {column.unique().tolist()}")
    one_sided = [name for name in by if sum(side[name].isna().all() for side in sides) == 1]
    keys = ["seed", *(name for name in by if name not in one_sided)]
    if any(side.duplicated(["seed", *by]).any() for side in sides):
        raise InputError(f"seed and {by} do not single out a row: add the other axes to by")
    places = [side[keys].assign(**{f"__{i}": range(len(side))}) for i, side in enumerate(sides)]
    pairs = places[0].merge(places[1], on=keys)
    left, right = (
        side.iloc[pairs[f"__{i}"]].reset_index(drop=True) for i, side in enumerate(sides)
    )
    with np.errstate(invalid="ignore"):  # two thresholds never reached have no difference
        differences = {name: numbers_of(left, name) - numbers_of(right, name) for name in metrics}
    options = {name: right[name] if left[name].isna().all() else left[name] for name in by}
    rows = pd.DataFrame(
        {**options, **differences, "diverged": diverged_of(left) | diverged_of(right)}
    )
    rows.attrs["without_twin"] = sum(
        len(s) - pairs[f"__{i}"].nunique() for i, s in enumerate(sides)
    )
    return rows


def is_level(column: pd.Series, level: Any) -> pd.Series:
    """Where an option has this stored value, which a column of mixed kinds holds as JSON."""
    if level is None:
        return column.isin([NONE]) if column.isin([NONE]).any() else column.isna()
    as_json = column.isin([json.dumps(level)])
    return as_json if as_json.any() or isinstance(level, list) else column.isin([level])


def checked_columns(table: pd.DataFrame, names: str | Sequence[str]) -> list[str]:
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        if name not in table:
            raise unknown_name("column", name, table.columns)
    return listed


def numbers_of(rows: pd.DataFrame, name: str) -> np.ndarray:
    try:
        return rows[name].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InputError(f"column {name!r} does not hold one number per run") from None


def diverged_of(rows: pd.DataFrame) -> np.ndarray:
    return (
        rows["diverged"].isin([True]).to_numpy()
        if "diverged" in rows
        else np.zeros(len(rows), bool)
    )
