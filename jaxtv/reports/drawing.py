"""The pieces that figures are made of. None touches pyplot or its global state."""

import itertools
import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from jaxtv.reports.marks import NO_RUNS, Mark, draw_band, draw_bars, few
from jaxtv.reports.tables import sound, value_text
from jaxtv.sweeps.intervals import Statistic, interval
from jaxtv.sweeps.outputs import CURVE, CURVE_X
from jaxtv.sweeps.statistics import usual_statistic

# Okabe and Ito's palette, which readers with any colour vision can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MAX_PANELS = 12
STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a user's $ is a dollar sign
}
INCHES_PER_CHARACTER = 0.07
_MAX_CURVE_POINTS = 100
_MAX_LEGEND_INCHES = 12


class Plot(NamedTuple):
    """A figure for the report, saved as NAME.png and NAME.pdf."""

    name: str
    caption: str
    figure: Figure


def noted(name: str, caption: str, figure: Figure, *notes: str) -> Plot:
    """A plot that says what it leaves out, in its caption and in the picture itself."""
    add_note(figure, " ".join(filter(None, notes)))
    return Plot(name, " ".join(filter(None, [caption, *notes])), figure)


def add_note(figure: Figure, note: str) -> None:
    if note:
        lines = textwrap.wrap(note, int(figure.get_figwidth() / INCHES_PER_CHARACTER))
        figure.suptitle("\n".join(filter(None, [figure.get_suptitle(), *lines])), fontsize="medium")
        figure.set_figheight(figure.get_figheight() + 0.15 * len(lines))


def panels(titles: Sequence[str], share: bool = False) -> tuple[Figure, list[Axes]]:
    """A figure with a panel for each title, up to four to a row."""
    rows = math.ceil(len(titles) / 4)
    columns = math.ceil(len(titles) / rows)
    figure = Figure((max(2.8 * columns, 5), 2.5 * rows + 0.6), layout="constrained")
    grid = list(figure.subplots(rows, columns, sharey=share, squeeze=False).flat)
    for axes, title in itertools.zip_longest(grid, titles):
        if title is None:
            axes.remove()
        else:
            axes.set_title(textwrap.fill(title, 34))
    return figure, grid[: len(titles)]


def add_legend(figure: Figure) -> None:
    """One legend under the figure, with each label once."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= {name: h for name, h in zip(labels, handles, strict=True) if name not in entries}
    if entries:
        entry_width = INCHES_PER_CHARACTER * max(map(len, entries)) + 0.7
        figure.set_figwidth(max(figure.get_figwidth(), min(entry_width, _MAX_LEGEND_INCHES)))
        columns = max(min(len(entries), int(figure.get_figwidth() / entry_width)), 1)
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)
        figure.set_figheight(figure.get_figheight() + 0.2 * (math.ceil(len(entries) / columns) - 1))


def mark_of(rows: pd.DataFrame, metric: str) -> Mark:
    """What the tables say of one setting."""
    values = sound(rows)[metric].dropna()
    statistic, runs = usual_statistic(values), values.to_numpy(float)
    shown = NO_RUNS if statistic == "proportion" else few(runs)
    return Mark(*interval(runs, statistic), shown).drawable()


def draw_curve(axes: Axes, rows: pd.DataFrame, curve: str, **style: Any) -> None:
    """The mean of one point's curves, in a band of its interval."""
    x_name = curve.removesuffix(CURVE) + CURVE_X
    rows = sound(rows[[curve, x_name, "diverged"]]).dropna()
    if rows.empty:
        return
    length = min(map(len, rows[curve]))
    shown = np.unique(np.linspace(0, length - 1, _MAX_CURVE_POINTS).round().astype(int))
    runs = np.stack([run[shown] for run in rows[curve]])
    statistic: Statistic = "proportion" if runs.dtype == bool else "mean"
    x = np.mean([run[shown] for run in rows[x_name]], axis=0)
    ends = np.array([interval(at[~np.isnan(at)], statistic) for at in runs.astype(float).T]).T
    axes.plot(x, ends[0], marker="o" if length == 1 else None, **style)
    mark = Mark._make([*ends, NO_RUNS if runs.dtype == bool else few(runs)])
    draw_band(axes, x, mark, style["color"])
    if (x % 1 == 0).all():
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def draw_against(
    axes: Axes,
    rows: pd.DataFrame,
    x: str,
    metric: str,
    intervals: bool = True,
    **style: Any,
) -> None:
    """A metric's estimate at each value of an option; a level line for runs that have none."""
    if metric not in rows or sound(rows)[metric].isna().all():
        return
    rows = rows[[metric, "diverged"]].assign(**{x: pd.to_numeric(rows[x], errors="coerce")})
    if rows[x].hasnans:
        level = mark_of(rows[rows[x].isna()], metric).value
        axes.axhline(level, **style).set_linestyle("--")
    if not (groups := list(rows.groupby(x))):
        return
    at = np.array([value for value, _ in groups], float)
    marks = [mark_of(group, metric) for _, group in groups]
    ends, is_sparse = np.array([mark[:3] for mark in marks]).T, len(at) <= 20
    style = {"marker": "o" if is_sparse else "", "markersize": 4} | style
    axes.plot(at, ends[0], **style)
    if intervals and is_sparse:
        draw_bars(axes, at.tolist(), marks, style["color"])
    elif intervals:
        draw_band(axes, at, Mark(*ends), style["color"])


def use_log_scale(axes: Axes) -> None:
    """On the y axis, after drawing. Its usual labels are math text, which the style turns off."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    steps = (1,) if high > 300 * low else (1, 2, 5) if high > 5 * low else (1, 1.5, 2, 3, 5, 7)
    axes.yaxis.set_major_locator(LogLocator(subs=steps))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def label_option_axis(axes: Axes, name: str, values: pd.Series) -> None:
    """Logarithmic where the values are spaced more evenly that way."""
    levels = np.sort(pd.to_numeric(values, errors="coerce").dropna().unique().astype(float))
    levels = levels[np.isfinite(levels)]
    if len(levels) > 2 and levels[0] > 0:
        middle = np.median(levels)
        linear = (middle - levels[0]) / np.ptp(levels)
        logarithmic = np.log(middle / levels[0]) / np.ptp(np.log(levels))
        if abs(logarithmic - 0.5) < abs(linear - 0.5):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())
    if len(levels) <= 7:
        axes.set_xticks(levels, [value_text(float(f"{level:.3g}")) for level in levels])
        axes.set_xticks([], minor=True)
    axes.set_xlabel(name)
