"""The trade between coverage and starvation."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from jaxtv.reports.drawing import Layout, Plot, mark_of
from jaxtv.reports.figures import curve_figures
from jaxtv.reports.marks import draw_bars
from jaxtv.reports.tables import value_text
from jaxtv.stats.summaries import axes_of, groups_of

_MAX_LABELLED_POINTS = 12


def figures(table: pd.DataFrame, folder: Path) -> Iterator[Plot]:
    axes = axes_of(table)
    line_axes = ["policy", *(name for name in axes if name not in ("policy", "curiosity"))]
    layout = Layout(table, line_axes, titles=[""])
    (panel,) = layout.grid
    layout.figure.set_figheight(3.6)
    for rows, style in layout.lines(layout.table):
        points = list(groups_of(rows.sort_values("curiosity"), ["curiosity"]))
        seen, starved = (
            [mark_of(runs, metric) for _, runs in points] for metric in ("coverage", "starvations")
        )
        x, y = ([mark.value for mark in marks] for marks in (seen, starved))
        panel.plot(x, y, "o-", markersize=4, **style)
        draw_bars(panel, y, seen, style["color"], sideways=True)
        draw_bars(panel, x, starved, style["color"])
        if rows["policy"].iloc[0] == "curious" and len(points) <= _MAX_LABELLED_POINTS:
            for (point, _), at in zip(points, zip(x, y, strict=True), strict=True):
                text = value_text(point["curiosity"])
                panel.annotate(text, at, (-4, 4), textcoords="offset points", ha="right")
    panel.set(xlabel="cells seen", ylabel="starvations", ylim=(0, None))
    caption = "Curiosity, written beside each point, buys coverage with starvations."
    yield layout.plot("trade", f"{caption} Means with 95% intervals.")
    yield from curve_figures(table, axes, {"coverage_curve": "step"})
