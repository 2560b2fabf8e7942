"""Figures for print, in the shape that their author asks for."""

import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from math import ceil
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from jaxtv.config.options import Option
from jaxtv.errors import InputError, OptionError
from jaxtv.reports.drawing import (
    INCHES_PER_CHARACTER,
    STYLE,
    add_legend,
    label_every_axis,
    label_option_axis,
)
from jaxtv.reports.estimated import select
from jaxtv.reports.labels import for_figure
from jaxtv.reports.marks import Mark, draw_curve, draw_series
from jaxtv.reports.palette import COLOURS, colours_of
from jaxtv.reports.selecting import Estimate, Selection
from jaxtv.reports.tables import MATHS, value_text
from jaxtv.stats.aggregates import Names, Normalize, performance_profile
from jaxtv.stats.columns import CURVE
from jaxtv.stats.summaries import CODE, TASKS, groups_of, holds_numbers

_LOOKS: list[dict[str, Any]] = [
    {"linestyle": line, "marker": marker}
    for line, marker in (("-", "o"), ("-.", "s"), (":", "^"))
    for _ in COLOURS
]
_MAX_PANELS, _MAX_CATEGORIES = 24, 48


class PrintFigure(Figure):
    """Keeps jaxtv's style when it is saved later, and shows itself in a notebook."""

    def savefig(self, *arguments: Any, **keywords: Any) -> None:
        with matplotlib.rc_context(STYLE):
            super().savefig(*arguments, **keywords)

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png", dpi=110)
        return buffer.getvalue()


def plot(
    table: pd.DataFrame,
    metric: Names,
    *,
    x: str | None = None,
    color: Names | None = None,
    panels: Names | None = None,
    where: Mapping[str, Any] | None = None,
    pool: Names | None = None,
    tasks: Names | None = None,
    normalize: Normalize = None,
    statistic: str | None = None,
    labels: Mapping[Any, str] | None = None,
    size: Sequence[float] | None = None,
    share_y: bool = True,
    math: bool = False,
    smooth: int = 1,
) -> Figure:
    """A Matplotlib figure of some metrics, with 95% intervals over seeds.

    Every option that varies gets a place. Those that you do not place go to `x`, `color` or
    `panels`, whichever you left open, so nothing is dropped or averaged unless you ask.

    Args:
        table: From `sweep` or `load`, or any table with a row per run.
        metric: One column or several. A column `NAME_curve` is drawn over time.
        x: The option along the horizontal axis. Numbers are joined by lines, and words are not.
        color: The options that the colours show.
        panels: The options that have a panel for each of their values.
        where: For some options, the value or list of values to keep, in the order to show them.
            Runs to which an option does not apply stay.
        pool: Options to average over. Each of their values weighs the same.
        tasks: Options to `aggregate` over, such as "world".
        normalize: With `tasks`, as in `aggregate`.
        statistic: "mean", "median" or "iqm", and with `tasks` also "optimality_gap". By default
            the mean, the median if some runs never reached a threshold, and with `tasks` the IQM.
        labels: What to print for a column or a value, such as `{"icm": "ICM"}`. The key
            `"bonus=none"` names a value of one column alone.
        size: The width and the height, in inches.
        share_y: Whether the panels of a metric have one vertical scale.
        math: In `labels`, what stands between two dollar signs is LaTeX maths.
        smooth: Each run's curve becomes its moving mean over this odd number of points.
    """
    chosen = select(table, where, labels, pool, tasks, normalize, statistic, math)
    metrics = chosen.columns(metric)
    if len(kinds := {name.endswith(CURVE) for name in metrics}) != 1:
        raise InputError("a figure needs a metric, and shows either curves or single numbers")
    if (over_time := kinds.pop()) and x is not None:
        raise OptionError("x", x, "a curve is drawn over its own steps: use color or panels")
    smooth = Option(int, minimum=1).read("smooth", smooth)
    if smooth % 2 == 0 or (smooth > 1 and not over_time):
        raise OptionError("smooth", smooth, "must be an odd number of points, for a NAME_curve")
    across, lines, facets = _places(chosen, x, color, panels, over_time)
    looks, groups = _looks(chosen, lines), [point for point, _ in groups_of(chosen.table, facets)]
    with matplotlib.rc_context(STYLE):
        figure, grid = _grid(len(metrics), len(groups), size, Option(bool).read("share_y", share_y))
        for name, row in zip(metrics, grid, strict=True):
            by_panel = {
                _key(point, facets): panel for point, panel in zip(groups, row, strict=True)
            }
            if over_time:
                for point, steps, curve in chosen.curves([*facets, *lines], name, smooth):
                    panel, look = by_panel[_key(point, facets)], looks[_key(point, lines)]
                    draw_curve(panel, steps, curve, **look)
            else:
                found = chosen.estimates([*facets, *lines, *across], name)
                _warn_of_gaps(chosen, found, name)
                for key, panel in by_panel.items():
                    own = [each for each in found if _key(each.point, facets) == key]
                    _draw_estimates(panel, chosen, own, across, lines, looks)
            x_label = chosen.table.attrs.get("curve_labels", {}).get(name, "step")
            for point, panel in zip(groups, row, strict=True):
                panel.set_title(_filled(chosen.label.of_point(point), 34))
                panel.set_xlabel(chosen.label(x_label if over_time else "".join(across)))
                if panel is row[0] or panel.get_subplotspec().is_first_col():  # type: ignore[union-attr]
                    panel.set_ylabel(_filled(chosen.metric_label(name, smooth), 30))
        _finish(figure, keeps_size=size is not None)
    return figure


def plot_profile(
    table: pd.DataFrame,
    metric: Names,
    *,
    by: Names | None = None,
    tasks: Names = TASKS,
    where: Mapping[str, Any] | None = None,
    pool: Names | None = None,
    normalize: Normalize = None,
    labels: Mapping[Any, str] | None = None,
    size: Sequence[float] | None = None,
    math: bool = False,
) -> Figure:
    """The `performance_profile` of each setting, as a Matplotlib figure. See `plot`."""
    chosen = Selection(table, where, labels, pool, tasks, normalize, math=math)
    lines, metrics = chosen.columns(by), chosen.columns(metric)
    lines += chosen.other_axes(lines)
    looks = _looks(chosen, lines)
    with matplotlib.rc_context(STYLE):
        figure, grid = _grid(len(metrics), 1, size)
        for name, (panel,) in zip(metrics, grid, strict=True):
            given: dict[str, Any] = {"by": lines, "tasks": chosen.tasks}
            profile = performance_profile(chosen.pooled, name, normalize=chosen.normalize, **given)
            curves = profile[["threshold", "estimate", "low", "high"]].to_numpy(float)
            for look, curve in zip(looks.values(), np.split(curves, len(looks)), strict=True):
                draw_curve(panel, curve[:, 0], Mark(*curve[:, 1:].T), **look)
            is_plain = chosen.normalize is False or chosen.label(name) != name
            panel.set_xlabel(chosen.label(name) + ("" if is_plain else ", normalised"))
            panel.set(ylabel="share of runs above", ylim=(-0.02, 1.02))
        _finish(figure, keeps_size=size is not None)
    return figure


def _filled(text: str, width: int) -> str:
    return text if MATHS in text else textwrap.fill(text, width)


def _finish(figure: Figure, keeps_size: bool) -> None:
    add_legend(figure, keeps_size)
    for text in figure.findobj(Text):
        if MATHS in text.get_text():
            text.set(text=for_figure(text.get_text())[0], parse_math=True)
    label_every_axis(figure)


def _places(
    chosen: Selection, x: str | None, color: Names | None, panels: Names | None, over_time: bool
) -> tuple[list[str], list[str], list[str]]:
    across, lines, facets = map(chosen.columns, (x, color, panels))
    rest = chosen.other_axes([*across, *lines, *facets])
    if rest and x is None and not over_time:
        across = [max(rest, key=lambda name: _is_scale(chosen.table[name]))]
        rest.remove(across[0])
    if color is None:
        lines = sorted(rest, key=lambda name: name == TASKS)[: 1 if panels is None else None]
        rest = [name for name in rest if name not in lines]
    if panels is None:
        facets, rest = rest, []
    if rest:
        raise InputError(
            f"{rest[0]} varies too: give it a place, pool it, or keep one value with where"
        )
    for names, limit, what in ((lines, len(_LOOKS), "colours"), (facets, _MAX_PANELS, "panels")):
        if names and (count := len(chosen.table[names].drop_duplicates())) > limit:
            raise InputError(
                f"{', '.join(names)} would need {count:,} {what}: the limit is {limit}"
            )
    return across, lines, facets


def _key(point: Mapping[str, Any], names: list[str]) -> tuple[Any, ...]:
    return tuple(None if pd.isna(point[name]) else point[name] for name in names)


def _looks(chosen: Selection, lines: list[str]) -> dict[tuple[Any, ...], dict[str, Any]]:
    points, runs = zip(*groups_of(chosen.table, lines), strict=True)
    if len(points) > len(_LOOKS):
        raise InputError(f"there are {len(points):,} settings: a figure takes {len(_LOOKS)}")
    # The space keeps Matplotlib from hiding a label that starts with an underscore.
    return {
        _key(point, lines): look
        | {"color": colour, "label": f" {chosen.label.of_point(point) or '–'}" if lines else ""}
        for point, look, colour in zip(points, _LOOKS, colours_of(runs), strict=False)
    }


def _grid(
    metrics: int, groups: int, size: Sequence[float] | None, share_y: bool = True
) -> tuple[Figure, list[list[Axes]]]:
    """The panels of each metric."""
    along = groups if groups > 1 else metrics
    columns = ceil(along / ceil(along / 4))
    taken = ceil(groups / columns) * columns if groups > 1 else 1
    rows = ceil(metrics * taken / columns)
    if size is not None and len(size) != 2:
        raise OptionError("size", size, "must be a width and a height, in inches")
    wanted = (max(2.4 * columns + 0.5, 3.6), 2.2 * rows + 0.4) if size is None else size
    width, height = (Option(float, minimum=1, maximum=50).read("size", each) for each in wanted)
    figure, grid = PrintFigure((width, height), layout="constrained"), []
    for first in range(1, metrics * taken + 1, taken):
        grid.append([figure.add_subplot(rows, columns, first)])
        for place in range(1, groups):
            shared = grid[-1][0] if share_y else None
            grid[-1].append(figure.add_subplot(rows, columns, first + place, sharey=shared))
            grid[-1][-1].tick_params(labelleft=place % columns == 0 or not share_y)
    return figure, grid


def _is_scale(column: pd.Series) -> bool:
    return (
        column.name != CODE and holds_numbers(column) and not column.isin([np.inf, -np.inf]).any()
    )


def _draw_estimates(
    panel: Axes,
    chosen: Selection,
    found: list[Estimate],
    across: list[str],
    lines: list[str],
    looks: dict[tuple[Any, ...], dict[str, Any]],
) -> None:
    column = chosen.table[across[0]] if across else None
    is_scale = column is not None and _is_scale(column)
    levels = {_key(each.point, across): each.point for each in found}
    if not is_scale and len(levels) > _MAX_CATEGORIES:
        raise OptionError(
            "x", across[0], f"has {len(levels):,} values: the limit is {_MAX_CATEGORIES}"
        )
    for number, (key, look) in enumerate(looks.items()):
        own = [each for each in found if _key(each.point, lines) == key]
        if is_scale:
            at = pd.to_numeric([each.point[across[0]] for each in own], errors="coerce")
        else:
            shift = 0.7 * ((number + 0.5) / len(looks) - 0.5)
            at = [list(levels).index(_key(each.point, across)) + shift for each in own]
            look = look | {"linestyle": ""}
        draw_series(panel, [(x, y.mark.drawable()) for x, y in zip(at, own, strict=True)], **look)
    if is_scale:
        label_option_axis(panel, across[0], column)
        values = [point[across[0]] for point in levels.values() if _is_number(point[across[0]])]
        names = [chosen.label(value, across[0]) for value in values]
        if names != list(map(value_text, values)):
            _set_ticks(panel, values, names)
        return
    names = [
        chosen.label(point[across[0]], across[0]) if across else "" for point in levels.values()
    ]
    room = panel.get_position().width * panel.figure.get_figwidth() / len(names)  # type: ignore[union-attr]
    is_tight = INCHES_PER_CHARACTER * max(map(len, names)) > room
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}
    _set_ticks(panel, range(len(names)), names, **slant if is_tight else {})
    panel.set_xlim(-0.5, len(names) - 0.5)


def _is_number(value: Any) -> bool:
    return not (isinstance(value, str) or pd.isna(value))


def _set_ticks(panel: Axes, places: Sequence[float], names: list[str], **look: Any) -> None:
    texts, has_maths = zip(*map(for_figure, names), strict=True)
    panel.set_xticks(places, texts, **look)
    for tick, is_parsed in zip(panel.get_xticklabels(), has_maths, strict=True):
        tick.set_parse_math(is_parsed)


def _warn_of_gaps(chosen: Selection, found: list[Estimate], metric: str) -> None:
    if gaps := [each.point for each in found if not np.isfinite(each.mark.value)]:
        where = f"{len(gaps):,} settings, such as {chosen.label.of_point(gaps[0]) or 'this one'}"
        warnings.warn(
            f"{metric} is missing or infinite at {where}: they are not drawn", stacklevel=3
        )
