"""The trade between coverage and starvation."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from jaxtv.reports.drawing import COLOURS, Plot, add_legend, mark_of, noted, panels
from jaxtv.reports.figures import curve_figures
from jaxtv.reports.marks import draw_bars
from jaxtv.reports.tables import first_groups, point_text, value_text
from jaxtv.sweeps.statistics import axes_of, groups_of

_MAX_LABELLED_POINTS = 12


def figures(table: pd.DataFrame, folder: Path) -> Iterator[Plot]:
    axes = axes_of(table)
    line_axes = ["policy", *(name for name in axes if name not in ("policy", "curiosity"))]
    shown, note = first_groups(table, line_axes, len(COLOURS))
    figure, (panel,) = panels([""])
    figure.set_figheight(3.8)
    for colour, (line, rows) in zip(COLOURS, groups_of(shown, line_axes), strict=False):
        points = list(groups_of(rows.sort_values("curiosity"), ["curiosity"]))
        seen, starved = (
            [mark_of(runs, metric) for _, runs in points] for metric in ("coverage", "starvations")
        )
        x, y = ([mark.value for mark in marks] for marks in (seen, starved))
        panel.plot(x, y, "o-", color=colour, markersize=4, label=point_text(line))
        draw_bars(panel, y, seen, colour, sideways=True)
        draw_bars(panel, x, starved, colour)
        if line["policy"] == "curious" and len(points) <= _MAX_LABELLED_POINTS:
            for (point, _), at in zip(points, zip(x, y, strict=True), strict=True):
                text = value_text(point["curiosity"])
                panel.annotate(text, at, (-4, 4), textcoords="offset points", ha="right")
    panel.set(xlabel="cells seen", ylabel="starvations", ylim=(0, None))
    add_legend(figure)
    caption = "Curiosity, written beside each point, buys coverage with starvations."
    yield noted("trade", f"{caption} Means with 95% intervals.", figure, note)
    yield from curve_figures(table, axes, {"coverage_curve": "step"})
