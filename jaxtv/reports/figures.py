"""Figures that suit any grid. Runs of different settings are never averaged together."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from jaxtv.errors import InputError
from jaxtv.reports.drawing import (
    COLOURS,
    INCHES_PER_CHARACTER,
    MAX_PANELS,
    Plot,
    add_legend,
    draw_against,
    draw_curve,
    label_option_axis,
    mark_of,
    noted,
    panels,
)
from jaxtv.reports.marks import draw_bars
from jaxtv.reports.tables import first_groups, point_text, sound
from jaxtv.sweeps.artifacts import load_artifacts
from jaxtv.sweeps.outputs import CURVE
from jaxtv.sweeps.statistics import CODE, groups_of, holds_numbers

_MAX_LINE_POINTS = 100
_MAX_DOTS = 2000
_MAX_SETTINGS = 24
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
    if not numbers:
        plots = [_by_setting(table, axes, drawn) if axes else _over_seeds(table, drawn)]
    for plot in plots:
        yield noted(*plot, others and f"Only the tables have {others}.")


def curve_figures(
    table: pd.DataFrame, axes: list[str], labels: Mapping[str, str]
) -> Iterator[Plot]:
    shown, note = first_groups(table, axes, len(COLOURS))
    curves = [name for name in labels if name in table]
    more = f"{MAX_PANELS} of {len(curves):,} curves have a figure." * (len(curves) > MAX_PANELS)
    for curve in curves[:MAX_PANELS]:
        name = curve.removesuffix(CURVE)
        figure, (panel,) = panels([name])
        for colour, (point, rows) in zip(COLOURS, groups_of(shown, axes), strict=False):
            draw_curve(panel, rows, curve, color=colour, label=point_text(point))
        panel.set_xlabel(labels[curve])
        add_legend(figure)
        yield noted(
            curve, f"{name} by {labels[curve]}: means with 95% intervals.", figure, note, more
        )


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
    lacking = f"{len(groups) - len(found)} settings kept no artifacts." * (len(found) < len(groups))
    return found, f"{note} {lacking}".strip()


def _against_number(table: pd.DataFrame, x: str, others: list[str], metrics: list[str]) -> Plot:
    figure, grid = panels(metrics)
    table = table.assign(**{x: pd.to_numeric(table[x], errors="coerce")})
    narrow = table[[x, *others, *metrics, "diverged"]]
    if first_groups(narrow, others, len(COLOURS))[1]:
        note = _draw_dots(dict(zip(metrics, grid, strict=True)), narrow, x, others)
        caption = "Each dot is the mean of one setting."
    else:
        shown, note = first_groups(narrow.sort_values(x, kind="stable"), [x], _MAX_LINE_POINTS)
        for colour, (point, rows) in zip(
            COLOURS, groups_of(shown.sort_index(), others), strict=False
        ):
            for panel, metric in zip(grid, metrics, strict=True):
                draw_against(panel, rows, x, metric, color=colour, label=point_text(point))
        dashed = f"A dashed line is a setting without a {x}." * table[x].hasnans
        caption = f"Means with 95% intervals. {dashed}".strip()
    for panel in grid:
        label_option_axis(panel, x, table[x])
    add_legend(figure)
    return noted(
        f"metrics_by_{x}", f"The main metrics against {x}. {caption}", figure, note.strip()
    )


def _kinds(table: pd.DataFrame, axes: list[str]) -> list[str]:
    return [name for name in axes if name == CODE or not holds_numbers(table[name])]


def _draw_dots(grid: Mapping[str, Axes], table: pd.DataFrame, x: str, others: list[str]) -> str:
    """A dot for each setting, in the colour of its kind. Returns what the picture does not show."""
    shown, note = first_groups(sound(table).dropna(subset=x), [x, *others], _MAX_DOTS)
    kinds = _kinds(table, others)
    if first_groups(table, kinds, len(COLOURS))[1]:
        kinds = []
    for colour, (point, rows) in zip(COLOURS, groups_of(shown, kinds), strict=False):
        means = rows.astype(dict.fromkeys(grid, float)).groupby([x, *others], dropna=False).mean()
        for metric, panel in grid.items():
            at = means.index.get_level_values(x)
            panel.scatter(at, means[metric], 12, colour, alpha=0.7, label=point_text(point))
    if unmarked := [name for name in others if name not in kinds]:
        note += f" Dots also differ in {', '.join(unmarked)}."
    return note + f" Settings without a {x} are not drawn." * table[x].hasnans


def _by_setting(table: pd.DataFrame, axes: list[str], metrics: list[str]) -> Plot:
    shown, note = first_groups(table, axes, _MAX_SETTINGS)
    groups = list(groups_of(shown, axes))
    figure, grid = panels(metrics, share=True)
    figure.set_figheight(figure.get_figheight() * max(len(groups) / 12, 1))
    names = [point_text(point)[:_MAX_LABEL_LENGTH] for point, _ in groups]
    figure.set_figwidth(figure.get_figwidth() + INCHES_PER_CHARACTER * max(map(len, names)))
    places = range(len(groups))
    for panel, metric in zip(grid, metrics, strict=True):
        marks = [mark_of(rows, metric) for _, rows in groups]
        panel.plot([mark.value for mark in marks], places, "o", color=COLOURS[0])
        draw_bars(panel, places, marks, COLOURS[0], sideways=True)
        panel.set_yticks(places, names)
        panel.set_ylim(len(groups) - 0.5, -0.5)
    return noted("metrics", "The main metrics: means with 95% intervals.", figure, note)


def _over_seeds(table: pd.DataFrame, metrics: list[str]) -> Plot:
    figure, grid = panels(metrics)
    for panel, metric in zip(grid, metrics, strict=True):
        values = sound(table)[metric].dropna().to_numpy(float)
        panel.hist(values, bins=int(np.clip(np.sqrt(len(values)), 5, 60)), color=COLOURS[0])
        panel.set_ylabel("runs")
    return Plot("metrics", "How the main metrics spread over seeds.", figure)
