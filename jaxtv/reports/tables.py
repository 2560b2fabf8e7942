"""Summaries as rows of text, for the page and the terminal alike."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxtv.stats.columns import CURVE, CURVE_X
from jaxtv.stats.intervals import interval
from jaxtv.stats.summaries import groups_of, is_level, paired_rows, usual_statistic

MAX_ROWS = 64
MISSING = "–"
MATHS = "\ue000"  # stands for a dollar sign that opens or closes maths, which only a label may hold


class Cell(NamedTuple):
    """Text, with smaller lines under it."""

    value: str
    details: tuple[str, ...] = ()
    is_bold: bool = False


class TextTable(NamedTuple):
    """A table for the report's page and for the terminal."""

    title: str
    labels: list[str]  # the leading columns, which say what a row is
    metrics: list[str]
    rows: list[list[Cell]]
    note: str = ""


def value_text(value: Any) -> str:
    if pd.isna(value):
        return MISSING
    return f"{value:.12g}" if isinstance(value, float) else str(value).replace(MATHS, "")


def estimate_cell(ends: Sequence[float], text: Callable[[float], str], *remarks: str) -> Cell:
    """A value over its interval, if it has one."""
    value, low, high = ends
    bounds = [] if np.isnan([low, high]).any() else [f"[{text(low)}, {text(high)}]"]
    return Cell(MISSING if math.isnan(value) else text(value), (*bounds, *remarks))


def to_places(places: int) -> Callable[[float], str]:
    return lambda number: f"{number:z.{places}f}"


def point_text(point: Mapping[str, Any]) -> str:
    applying = {n: v for n, v in point.items() if not pd.isna(v)}
    return ", ".join(f"{name}={value_text(value)}" for name, value in applying.items())


def sound(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows that may be averaged."""
    return rows[~rows["diverged"]]


def first_groups(table: pd.DataFrame, by: Sequence[str], limit: int) -> tuple[pd.DataFrame, str]:
    """The rows of at most `limit` groups, and a sentence that says so if there are more."""
    numbers = table.groupby(list(by), sort=False, dropna=False).ngroup() if by else pd.Series([0])
    if (count := numbers.max() + 1) <= limit:
        return table, ""
    shown = np.linspace(0, count - 1, limit).round()
    note = f"{limit} of {count:,} settings are shown, evenly spaced; runs.parquet has all."
    note = f"Of {', '.join(by)}: {note}"
    return table[numbers.isin(shown)], note


def summary_table(
    title: str,
    table: pd.DataFrame,
    axes: list[str],
    metrics: Sequence[str],
    curve_labels: Mapping[str, str],
) -> TextTable:
    usable = sound(table)
    statistics = {name: usual_statistic(usable[name]) for name in metrics}
    censored = {name for name in metrics if statistics[name] == "median"}
    # A time counts whole steps. Any other metric that is infinite has overflowed.
    times = {name for name in censored if not (usable[name] % 1 > 0).any()}
    counts = ["runs", "diverged"] if table["diverged"].any() else ["runs"]
    shown, note = first_groups(table, axes, MAX_ROWS)
    rows = []
    for point, group in groups_of(shown, axes):
        labels = [
            *map(value_text, point.values()),
            f"{len(group):,}",
            f"{group['diverged'].sum():,}",
        ]
        never, usable = _never_text(group, curve_labels), sound(group)
        cells = [
            _cell(usable[name], statistics[name], never if name in times else "infinite")
            for name in metrics
        ]
        rows.append([*map(Cell, labels[: len(axes) + len(counts)]), *cells])
    headers = [f"{name} (median)" if name in censored else name for name in metrics]
    return TextTable(title, [*axes, *counts], headers, rows, note)


def difference_table(
    table: pd.DataFrame, axes: list[str], metrics: Sequence[str], compare: Sequence[Any] | None
) -> TextTable | None:
    """Value − baseline, paired by seed; None if the table lacks either side."""
    if compare is None or compare[0] not in axes:
        return None
    option, value, baseline = compare
    if not all(is_level(table[option], level).any() for level in (value, baseline)):
        return None
    by = [axis for axis in axes if axis != option]
    comparable = [name for name in metrics if not table[name].isin([np.inf, -np.inf]).any()]
    pairs = paired_rows(table, option, value, baseline, comparable, by)
    if pairs.empty:
        return None
    names = ("none" if level is None else level for level in (value, baseline))
    title = "{} − {}, paired by seed".format(*names)
    by = [axis for axis in by if pairs[axis].notna().any()]
    return summary_table(title, pairs, by, [m for m in comparable if pairs[m].notna().any()], {})


def _never_text(rows: pd.DataFrame, curve_labels: Mapping[str, str]) -> str:
    """How long the runs were watched, where their curves agree on it."""
    first = rows.iloc[0]
    ends = {
        f"not by {label} {value_text(x[-1].item())}"
        for name, label in curve_labels.items()
        if isinstance(x := first.get(name.removesuffix(CURVE) + CURVE_X), np.ndarray)
    }
    return ends.pop() if len(ends) == 1 else "not reached"


def _cell(column: pd.Series, statistic: Any, never: str) -> Cell:
    values = column.dropna().to_numpy(float)
    if not len(values):
        return Cell(MISSING)
    estimate, low, high = interval(values, statistic)
    finite = [abs(number) for number in (estimate, low, high) if math.isfinite(number)]
    scale = max(finite, default=0)

    def text(number: float) -> str:
        return never if number == np.inf else _number_text(number, scale, high - low)

    details = []
    if 0 < (unreached := int((values == np.inf).sum())) < len(values):
        details.append(f"{unreached:,} of {len(values):,} {never}")
    if len(values) < len(column):
        details.append(f"from {len(values):,} run{'' if len(values) == 1 else 's'}")
    return estimate_cell((estimate, np.nan if low == np.inf else low, high), text, *details)


def _number_text(number: float, scale: float, width: float) -> str:
    """Three digits, and more where the interval's ends would otherwise look alike."""
    if scale == 0 or not math.isfinite(number):
        return f"{number:g}"
    magnitude = math.floor(math.log10(scale))
    resolves = magnitude - math.floor(math.log10(width)) if 0 < width < math.inf else 0
    places = min(max(2, resolves), 6)
    if not -4 <= magnitude < 7:
        return f"{number:.{places}e}"
    return f"{number:z.{max(places - min(magnitude, -1 if scale <= 1 else magnitude), 0)}f}"
