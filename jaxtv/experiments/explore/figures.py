"""The figures of the explore experiment that sum over seeds."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from jaxtv.experiments.explore.failures import VERDICTS
from jaxtv.experiments.explore.maps import kernel_figure, walk_figure
from jaxtv.reports.drawing import INCHES_PER_CHARACTER, Layout, Plot, noted, panels
from jaxtv.reports.tables import first_groups, point_text
from jaxtv.stats.columns import NONE
from jaxtv.stats.summaries import axes_of, groups_of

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
    layout = Layout(table, [name for name in axes if name not in panel_axes], panel_axes)
    layout.draw_curves("coverage_curve")
    for panel, rows in layout.panels:
        cells = rows["reachable_cells"]
        panel.axhline(0.9 * cells.mean(), color="grey", ls=":", lw=1, label="90% of the cells")
        panel.set(xlabel="step", ylabel="cells seen", ylim=(0, 1.04 * cells.max()))
    return layout.plot("coverage", "Cells seen, the start included. Means with 95% intervals.")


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
    layout = Layout(table, line_axes, titles=["share of steps that are presses", "cells seen"])
    layout.draw_against("tv_weight", ["press_rate", "coverage"])
    for panel in layout.grid:
        panel.set_ylim(bottom=0)
    caption = (
        "The button against an explorer that has no gradient, by the weight of the screen in its "
        "state. Means with 95% intervals; a dashed line is a policy without a memory."
    )
    return layout.plot("capture", caption)
