"""The figures of the explore experiment that sum over seeds."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from jaxtv.experiments.explore.failures import VERDICTS
from jaxtv.experiments.explore.maps import kernel_figure, walk_figure
from jaxtv.reports.drawing import (
    COLOURS,
    INCHES_PER_CHARACTER,
    MAX_PANELS,
    Plot,
    add_legend,
    draw_against,
    draw_curve,
    label_option_axis,
    noted,
    panels,
)
from jaxtv.reports.tables import first_groups, point_text
from jaxtv.sweeps.rows import NONE
from jaxtv.sweeps.statistics import axes_of, groups_of

_WORLD_OPTIONS = ("world", "size", "steps")
_MAX_VERDICT_ROWS = 32


def figures(table: pd.DataFrame, folder: Path) -> Iterator[Plot]:
    axes = axes_of(table)
    yield _coverage(table, axes)
    yield from walk_figure(table, axes, folder)
    yield from kernel_figure(table, folder)
    yield _failure_modes(table, axes)
    if table["tv_weight"].notna().any():
        yield _capture(table[table["tv"] != NONE], axes)


def _coverage(table: pd.DataFrame, axes: list[str]) -> Plot:
    panel_axes = [name for name in axes if name in _WORLD_OPTIONS]
    line_axes = [name for name in axes if name not in panel_axes]
    table, line_note = first_groups(table, line_axes, len(COLOURS))
    table, note = first_groups(table, panel_axes, MAX_PANELS)
    names = [point_text(line) for line, _ in groups_of(table, line_axes)]
    groups = list(groups_of(table, panel_axes))
    figure, grid = panels([point_text(point) for point, _ in groups])
    for panel, (_, rows) in zip(grid, groups, strict=True):
        for line, runs in groups_of(rows, line_axes):
            name = point_text(line)
            draw_curve(panel, runs, "coverage_curve", color=COLOURS[names.index(name)], label=name)
        panel.axhline(
            0.9 * rows["reachable_cells"].mean(), color="grey", linestyle=":", linewidth=1
        )
        panel.set(
            xlabel="step", ylabel="cells seen", ylim=(0, 1.04 * rows["reachable_cells"].max())
        )
    grid[-1].plot([], [], ":", color="grey", linewidth=1, label="90% of the cells")
    add_legend(figure)
    caption = "Cells seen, the start included. Means with 95% intervals."
    return noted("coverage", caption, figure, line_note, note)


def _failure_modes(table: pd.DataFrame, axes: list[str]) -> Plot:
    table, note = first_groups(table.filter([*axes, *VERDICTS]), axes, _MAX_VERDICT_ROWS)
    groups = list(groups_of(table, axes))
    names = [point_text(point) for point, _ in groups]
    shares = np.array(
        [rows.reindex(columns=[*VERDICTS]).astype(float).mean() for _, rows in groups]
    )
    figure, (panel,) = panels([""])
    figure.set_size_inches(
        7.6 + INCHES_PER_CHARACTER * max(map(len, names)), 0.9 + 0.3 * len(groups)
    )
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1.3, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        text = "–" if np.isnan(share) else f"{share:.0%}"
        panel.text(column, row, text, ha="center", va="center", color="w" if share > 0.7 else "k")
    panel.set_xticks(range(len(VERDICTS)), list(VERDICTS.values()), fontsize="small")
    panel.set_yticks(range(len(names)), names)
    panel.tick_params(length=0, labeltop=True, labelbottom=False)
    panel.spines[:].set_visible(False)
    caption = (
        "Why coverage stalled: the share of runs that show each failure mode. Mapped: every "
        "cell was seen. Saturated: the memory evicted entries, is overloaded, or calls an unseen "
        "cell familiar. Orbit: the last quarter of the path is periodic. Novelty stays: cells "
        "entered before still read as novel, or a visit raises no neighbour above crosstalk. No "
        "end: the last quarter found nothing and the agent walked on."
    )
    return noted("failure_modes", caption, figure, note)


def _capture(table: pd.DataFrame, axes: list[str]) -> Plot:
    line_axes = ["tv", *(name for name in axes if name not in ("tv", "tv_weight"))]
    table, note = first_groups(table, line_axes, len(COLOURS))
    figure, grid = panels(["share of steps that are presses", "cells seen"])
    for colour, (line, rows) in zip(COLOURS, groups_of(table, line_axes), strict=False):
        for panel, metric in zip(grid, ("press_rate", "coverage"), strict=True):
            draw_against(panel, rows, "tv_weight", metric, color=colour, label=point_text(line))
    for panel in grid:
        label_option_axis(panel, "tv_weight", table["tv_weight"])
        panel.set_ylim(bottom=0)
    add_legend(figure)
    caption = (
        "The button against an explorer that has no gradient, by the weight of the screen in its "
        "state. Means with 95% intervals; a dashed line is a policy without a memory."
    )
    return noted("capture", caption, figure, note)
