"""The figures of the stopping experiment."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from jaxtv.experiments.stopping.protocol import THRESHOLDS, threshold_column
from jaxtv.reports.drawing import Layout, Plot, mark_of
from jaxtv.reports.figures import curve_figures
from jaxtv.reports.marks import draw_series
from jaxtv.stats.summaries import axes_of

_RULE_OPTIONS = ("recurrence", "sample")  # they do not change what a threshold costs


def figures(table: pd.DataFrame, folder: Path) -> Iterator[Plot]:
    axes = axes_of(table)
    yield _description_length(table, axes)
    for plot in curve_figures(table, axes, {"frontier_curve": "encounter"}):
        caption = "States that the rule would store and has not met yet"
        yield plot._replace(name="frontier", caption=f"{caption}; {plot.caption}")


def _description_length(table: pd.DataFrame, axes: list[str]) -> Plot:
    line_axes = ["recurrence", *(["sample"] if "sample" in axes else [])]
    layout = Layout(table, line_axes, [n for n in axes if n not in _RULE_OPTIONS], share=True)
    for panel, rows in layout.panels:
        streams = rows.drop_duplicates("seed")
        totals = [mark_of(streams, threshold_column(bar)) for bar in THRESHOLDS]
        draw_series(panel, list(enumerate(totals)), color="grey", label="fixed threshold")
        for runs, style in layout.lines(rows):
            level, low, high, _ = mark_of(runs, "bits_rule")
            panel.axhline(level, color=style["color"], label=f"rule, {style['label']}")
            panel.axhspan(low, high, color=style["color"], alpha=0.2, linewidth=0)
        panel.set_xticks(range(len(THRESHOLDS)), [f"{bar:g}" for bar in THRESHOLDS])
        panel.set_xlabel("threshold, in bits of surprise")
    layout.grid[0].set_ylim(bottom=0)
    layout.figure.supylabel("description length, in bits", fontsize="medium")
    caption = "The rule against six thresholds. Means with 95% intervals."
    return layout.plot("description_length", caption)
