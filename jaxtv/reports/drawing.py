"""The pieces that figures are made of. None touches pyplot or its global state."""

import itertools
import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import (
    FixedLocator,
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    NullLocator,
)

from jaxtv.reports.marks import (
    FEW_SEEDS,
    NO_RUNS,
    Mark,
    draw_curve,
    draw_series,
    few,
    points_to_draw,
)
from jaxtv.reports.palette import COLOURS, colours_of
from jaxtv.reports.tables import first_groups, point_text, sound, value_text
from jaxtv.stats.columns import CURVE, CURVE_X
from jaxtv.stats.intervals import Statistic, interval
from jaxtv.stats.summaries import groups_of, usual_statistic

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
_MAX_LEGEND_INCHES = 12


class Plot(NamedTuple):
    """A figure for the report, saved as NAME.png and NAME.pdf."""

    name: str
    caption: str
    figure: Figure


class Layout:
    """A figure with a colour for each setting of some options, and with panels.

    The panels are those of `titles`, or else one for each setting of `panel_axes`. Settings beyond
    the colours or the panels are left out, and the figure says so.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        colour_axes: Sequence[str] = (),
        panel_axes: Sequence[str] = (),
        titles: Sequence[str] = (),
        share: bool = False,
    ) -> None:
        table, colour_note = first_groups(table, colour_axes, len(COLOURS))
        self.table, panel_note = first_groups(table, panel_axes, MAX_PANELS)
        self._notes, self._colour_axes = [colour_note, panel_note], colour_axes
        lines = {point_text(point): rows for point, rows in groups_of(self.table, colour_axes)}
        self.colours = dict(zip(lines, colours_of(list(lines.values())), strict=True))
        groups = [(point_text(point), rows) for point, rows in groups_of(self.table, panel_axes)]
        groups = [(title, self.table) for title in titles] or groups
        self.figure, self.grid = panels([title for title, _ in groups], share)
        self.panels = list(zip(self.grid, [rows for _, rows in groups], strict=True))

    def lines(self, rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
        """The runs of each colour, with the keywords that draw them."""
        for point, runs in groups_of(rows, self._colour_axes):
            name = point_text(point)
            yield runs, {"color": self.colours[name], "label": name}

    def draw_curves(self, *curves: str) -> None:
        """One in all panels, or one for each."""
        for (panel, rows), curve in zip(self.panels, itertools.cycle(curves), strict=False):
            for runs, style in self.lines(rows):
                draw_mean_curve(panel, runs, curve, **style)

    def draw_against(self, x: str, metrics: Sequence[str]) -> None:
        for (panel, rows), metric in zip(self.panels, metrics, strict=True):
            for runs, style in self.lines(rows):
                draw_against(panel, runs, x, metric, **style)
            label_option_axis(panel, x, rows[x])

    def plot(self, name: str, caption: str, *notes: str) -> Plot:
        add_legend(self.figure)
        return noted(name, caption, self.figure, *self._notes, *notes)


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
    figure = Figure((max(2.8 * columns, 5), 2.5 * rows + 0.4), layout="constrained")
    grid = list(figure.subplots(rows, columns, sharey=share, squeeze=False).flat)
    for axes, title in itertools.zip_longest(grid, titles):
        if title is None:
            axes.remove()
        else:
            axes.set_title(textwrap.fill(title, 34), y=1)  # or each draw works out its place
    return figure, grid[: len(titles)]


def add_legend(figure: Figure, keeps_size: bool = False) -> None:
    """One legend under the figure, with each entry once."""
    pairs = (zip(*panel.get_legend_handles_labels(), strict=True) for panel in figure.axes)
    entries: dict[tuple[str, Any], Any] = {}
    for mark, label in itertools.chain(*pairs):
        entries.setdefault((label, mark.get_color() if isinstance(mark, Line2D) else None), mark)
    if not (texts := [label for label, _ in entries]):
        return
    width = INCHES_PER_CHARACTER * max(map(len, texts)) + 0.5
    if not keeps_size:
        figure.set_figwidth(max(figure.get_figwidth(), min(width + 0.2, _MAX_LEGEND_INCHES)))
    rows = math.ceil(len(texts) / max(int(figure.get_figwidth() / width), 1))
    look = {"ncols": math.ceil(len(texts) / rows), "columnspacing": 1, "handletextpad": 0.3}
    figure.legend(entries.values(), texts, loc="outside lower center", **look)
    if not keeps_size:
        figure.set_figheight(figure.get_figheight() + 0.2 * rows)


def mark_of(rows: pd.DataFrame, metric: str, most_runs: int = FEW_SEEDS) -> Mark:
    """What the tables say of one setting."""
    values = sound(rows)[metric].dropna()
    statistic, runs = usual_statistic(values), values.to_numpy(float)
    shown = NO_RUNS if statistic == "proportion" else few(runs, most_runs)
    return Mark(*interval(runs, statistic), shown).drawable()


def draw_mean_curve(axes: Axes, rows: pd.DataFrame, curve: str, **style: Any) -> None:
    """The mean of one point's curves, in a band of its interval."""
    x_name = curve.removesuffix(CURVE) + CURVE_X
    rows = sound(rows[[curve, x_name, "diverged"]]).dropna()
    if rows.empty:
        return
    shown = points_to_draw(min(map(len, rows[curve])))
    runs = np.stack([run[shown] for run in rows[curve]])
    statistic: Statistic = "proportion" if runs.dtype == bool else "mean"
    x = np.mean([run[shown] for run in rows[x_name]], axis=0)
    ends = np.array([interval(at[~np.isnan(at)], statistic) for at in runs.astype(float).T]).T
    draw_curve(axes, x, Mark._make([*ends, NO_RUNS if runs.dtype == bool else few(runs)]), **style)


def draw_against(
    axes: Axes, rows: pd.DataFrame, x: str, metric: str, intervals: bool = True, **style: Any
) -> None:
    """A metric's estimate at each value of an option."""
    if metric in rows and sound(rows)[metric].notna().any():
        at = pd.to_numeric(rows[x], errors="coerce")
        groups = rows[[metric, "diverged"]].groupby(at, dropna=False)
        marks = [(place, mark_of(runs, metric)) for place, runs in groups]
        bare = [(place, Mark(mark.value, np.nan, np.nan)) for place, mark in marks]
        draw_series(axes, marks if intervals else bare, **style)


def use_log_scale(axes: Axes) -> None:
    """On the y axis, after drawing. Its usual labels are math text, which the style turns off."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    steps = (1,) if high > 300 * low else (1, 2, 5) if high > 5 * low else (1, 1.5, 2, 3, 5, 7)
    axes.yaxis.set_major_locator(LogLocator(subs=steps))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.yaxis.set_minor_formatter(NullFormatter())


def label_every_axis(figure: Figure) -> None:
    """A scale with under two labels in view, such as a narrow logarithmic one, gets even ones."""
    for axis in (axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)):
        locator, (low, high) = axis.get_major_locator(), sorted(axis.get_view_interval())
        if isinstance(locator, FixedLocator | NullLocator):  # names, or a picture
            continue
        if sum(low <= tick <= high for tick in locator()) < 2:
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=2))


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
