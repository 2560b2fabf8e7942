"""Figures that suit any grid. Runs of different settings are never averaged together."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxtv.errors import InputError
from jaxtv.reports.drawing import (
    INCHES_PER_CHARACTER,
    MAX_PANELS,
    Layout,
    Plot,
    label_option_axis,
    mark_of,
    noted,
    panels,
)
from jaxtv.reports.marks import draw_bars
from jaxtv.reports.palette import COLOURS, has_colour_each
from jaxtv.reports.tables import first_groups, point_text, sound
from jaxtv.stats.columns import CURVE
from jaxtv.stats.summaries import CODE, groups_of, holds_numbers
from jaxtv.sweeps.store.artifacts import load_artifacts

_MAX_LINE_POINTS = 100
_MAX_DOTS = 2000
_MAX_SETTINGS, _MAX_TICKS = 24, 64
MEANS_AND_TICKS = f"means with 95% intervals, and a tick for each of up to {_MAX_TICKS} seeds."
_MAX_LABEL_LENGTH = 120


def metric_figures(table: pd.DataFrame, axes: list[str], metrics: Sequence[str]) -> Iterator[Plot]:
    """The metrics against each swept number; failing that, by setting or by seed."""
    finite = [name for name in metrics if not sound(table)[name].isin([np.inf, -np.inf]).any()]
    if not (drawn := finite[:MAX_PANELS]):
        return
    others = ", ".join(name for name in metrics if name not in drawn)
    kinds = _kinds(table, axes)
    # A number that only follows the kind, as each bonus's best weight does, shows no trend.
    kind_count = len(table[kinds].drop_duplicates()) if kinds else 1
    numbers = [
        name
        for name in axes
        if name not in kinds and len(table[[*kinds, name]].drop_duplicates()) > kind_count
    ]
    plots: Iterable[Plot] = (
        _against_number(table, name, [axis for axis in axes if axis != name], drawn)
        for name in numbers
    )
    if not axes:
        plots = [_over_seeds(table, drawn)]
    elif not numbers:
        layout, _, note = by_setting(table, axes, [], {name: name for name in drawn})
        plots = [layout.plot("metrics", f"The main metrics: {MEANS_AND_TICKS}", note)]
    for plot in plots:
        yield noted(*plot, others and f"Only the tables have {others}.")


def curve_figures(
    table: pd.DataFrame, axes: list[str], labels: Mapping[str, str]
) -> Iterator[Plot]:
    curves = [name for name in labels if name in table]
    more = f"{MAX_PANELS} of {len(curves):,} curves have a figure." if curves[MAX_PANELS:] else ""
    for curve in curves[:MAX_PANELS]:
        layout = Layout(table, axes, titles=[name := curve.removesuffix(CURVE)])
        layout.draw_curves(curve)
        layout.grid[0].set_xlabel(labels[curve])
        yield layout.plot(curve, f"{name} by {labels[curve]}: means with 95% intervals.", more)


def by_setting(
    table: pd.DataFrame, row_axes: list[str], colour_axes: list[str], titles: Mapping[str, str]
) -> tuple[Layout, list[pd.DataFrame], str]:
    """A panel for each metric of `titles`, with the runs of each row, and a note on the rest."""
    if is_each := has_colour_each(table, [*row_axes, *colour_axes]):  # as in the other figures
        row_axes = colour_axes = [*row_axes, *colour_axes]
    table, note = first_groups(table, row_axes, _MAX_SETTINGS)
    layout = Layout(table, colour_axes, titles=list(titles.values()), share=True)
    groups, colours = (
        list(groups_of(layout.table, row_axes)),
        [""] if is_each else list(layout.colours),
    )
    names = [point_text(point)[:_MAX_LABEL_LENGTH] for point, _ in groups]
    width, height = layout.figure.get_size_inches()
    height *= (1.1 + len(groups) * (0.15 + 0.12 * len(colours))) / 2.9
    layout.figure.set_size_inches(width + INCHES_PER_CHARACTER * max(map(len, names)), height)
    for panel, metric in zip(layout.grid, titles, strict=True):
        for place, (_, rows) in enumerate(groups):
            panel.axhspan(place - 0.5, place + 0.5, color="0.95" if place % 2 else "1", linewidth=0)
            for runs, style in layout.lines(rows):
                style |= {"label": ""} if is_each else {}  # its row names it
                y = place + 0.8 * ((colours.index(style["label"]) + 0.5) / len(colours) - 0.5)
                mark = mark_of(runs, metric, _MAX_TICKS)
                panel.plot(mark.value, y, "o", markersize=4, **style)
                draw_bars(panel, [y], [mark], style["color"], sideways=True)
        panel.set_yticks(range(len(groups)), names)
        panel.set_ylim(len(groups) - 0.5, -0.5)
    return layout, [rows for _, rows in groups], note


def first_artifacts(
    table: pd.DataFrame, axes: list[str], folder: Path, limit: int
) -> tuple[list[tuple[str, pd.Series, Any]], str]:
    """A title, first row and artifacts for up to `limit` settings, and a note on the rest."""
    shown, note = first_groups(table, axes, limit)
    found, groups = [], list(groups_of(shown, axes))
    for point, rows in groups:
        row = rows.iloc[0]
        with contextlib.suppress(InputError):  # a sweep need not keep artifacts
            kept = load_artifacts(folder, row)
            found.append((point_text(point | {"seed": row["seed"]}), row, kept))
    lacking = len(groups) - len(found)
    return found, f"{note} {lacking} settings kept no artifacts.".strip() if lacking else note


def _against_number(table: pd.DataFrame, x: str, others: list[str], metrics: list[str]) -> Plot:
    table = table[[*others, *metrics, "diverged"]].assign(**{x: pd.to_numeric(table[x], "coerce")})
    if first_groups(table, others, len(COLOURS))[1]:
        layout, note = _dots(table, x, others, metrics)
        caption = "Each dot is the mean of one setting."
    else:
        shown, note = first_groups(table.sort_values(x, kind="stable"), [x], _MAX_LINE_POINTS)
        layout = Layout(shown.sort_index(), others, titles=metrics)
        layout.draw_against(x, metrics)
        caption = "Means with 95% intervals."
        caption += f" A dashed line is a setting without a {x}." if table[x].hasnans else ""
    return layout.plot(f"metrics_by_{x}", f"The main metrics against {x}. {caption}", note.strip())


def _kinds(table: pd.DataFrame, axes: list[str]) -> list[str]:
    return [name for name in axes if name == CODE or not holds_numbers(table[name])]


def _dots(table: pd.DataFrame, x: str, others: list[str], metrics: list[str]) -> tuple[Layout, str]:
    """A dot for each setting, in the colour of its kind, and what the picture does not show."""
    shown, note = first_groups(sound(table).dropna(subset=x), [x, *others], _MAX_DOTS)
    kinds = _kinds(table, others)
    if first_groups(table, kinds, len(COLOURS))[1]:
        kinds = []
    layout = Layout(shown, kinds, titles=metrics)
    for panel, metric in zip(layout.grid, metrics, strict=True):
        for runs, style in layout.lines(shown.astype({metric: float})):
            means = runs.groupby([x, *others], dropna=False)[metric].mean()
            panel.scatter(means.index.get_level_values(x), means, 12, alpha=0.7, **style)
        label_option_axis(panel, x, table[x])
    if unmarked := [name for name in others if name not in kinds]:
        note += f" Dots also differ in {', '.join(unmarked)}."
    return layout, f"{note} Settings without a {x} are not drawn." if table[x].hasnans else note


def _over_seeds(table: pd.DataFrame, metrics: list[str]) -> Plot:
    figure, grid = panels(metrics)
    for panel, metric in zip(grid, metrics, strict=True):
        values = sound(table)[metric].dropna().to_numpy(float)
        panel.hist(values, bins=int(np.clip(np.sqrt(len(values)), 5, 60)), color=COLOURS[0])
        panel.set_ylabel("runs")
    return Plot("metrics", "How the main metrics spread over seeds.", figure)
