"""The figures of the stopping experiment."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from jaxtv.experiments.stopping.protocol import THRESHOLDS, threshold_column
from jaxtv.reports.drawing import (
    COLOURS,
    MAX_PANELS,
    Plot,
    add_legend,
    mark_of,
    noted,
    panels,
)
from jaxtv.reports.figures import curve_figures
from jaxtv.reports.marks import draw_bars
from jaxtv.reports.tables import first_groups, point_text
from jaxtv.sweeps.statistics import axes_of, groups_of

_RULE_OPTIONS = ("recurrence", "sample")  # they do not change what a threshold costs


def figures(table: pd.DataFrame, folder: Path) -> Iterator[Plot]:
    axes = axes_of(table)
    yield _description_length(table, axes)
    for plot in curve_figures(table, axes, {"frontier_curve": "encounter"}):
        caption = "States that the rule would store and has not met yet"
        yield plot._replace(name="frontier", caption=f"{caption}; {plot.caption}")


def _description_length(table: pd.DataFrame, axes: list[str]) -> Plot:
    line_axes = ["recurrence", *(["sample"] if "sample" in axes else [])]
    panel_axes = [name for name in axes if name not in _RULE_OPTIONS]
    table, line_note = first_groups(table, line_axes, len(COLOURS))
    table, note = first_groups(table, panel_axes, MAX_PANELS)
    names = [point_text(line) for line, _ in groups_of(table, line_axes)]
    groups = list(groups_of(table, panel_axes))
    figure, grid = panels([point_text(point) for point, _ in groups], share=True)
    for panel, (_, rows) in zip(grid, groups, strict=True):
        streams = rows.drop_duplicates("seed")
        totals = [mark_of(streams, threshold_column(bar)) for bar in THRESHOLDS]
        mean = [total.value for total in totals]
        places = range(len(THRESHOLDS))
        panel.plot(places, mean, "o-", color="grey", markersize=4, label="fixed threshold")
        draw_bars(panel, places, totals, "grey")
        for line, runs in groups_of(rows, line_axes):
            colour = COLOURS[names.index(point_text(line))]
            level, low, high, _ = mark_of(runs, "bits_rule")
            panel.axhline(level, color=colour, label=f"rule, {point_text(line)}")
            panel.axhspan(low, high, color=colour, alpha=0.2, linewidth=0)
        panel.set_xticks(places, [f"{bar:g}" for bar in THRESHOLDS])
        panel.set_xlabel("threshold, in bits of surprise")
    grid[0].set_ylim(bottom=0)
    figure.supylabel("description length, in bits", fontsize="medium")
    add_legend(figure)
    caption = "The rule against six thresholds. Means with 95% intervals."
    return noted("description_length", caption, figure, line_note, note)
