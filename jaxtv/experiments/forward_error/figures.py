"""The figures of the forward-error experiment."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from jaxtv.reports.drawing import Layout, Plot, draw_against, use_log_scale
from jaxtv.reports.tables import sound
from jaxtv.stats.summaries import axes_of


def figures(table: pd.DataFrame, folder: Path) -> Iterator[Plot]:
    axes = axes_of(table)
    if len(table := sound(table)):
        yield _by_width(table, ["tv", *(name for name in axes if name not in ("tv", "d"))])
        yield _by_epoch(table, axes)


def _by_width(table: pd.DataFrame, line_axes: list[str]) -> Plot:
    metrics = ["press_ratio", "press_error", "move_error"]
    layout = Layout(table, line_axes, titles=metrics)
    for rows, style in layout.lines(layout.table):
        if (rows["irreducible_press_error"] > 0).any():
            floor = {"color": style["color"], "linestyle": ":", "marker": "_", "markersize": 12}
            draw_against(layout.grid[1], rows, "d", "irreducible_press_error", False, **floor)
    layout.draw_against("d", metrics)
    for panel in layout.grid:
        use_log_scale(panel)
    layout.grid[0].axhline(1, color="grey", linewidth=1)
    layout.grid[-1].plot([], [], ":", color="grey", label="irreducible")
    caption = (
        "A forward model's error on a press and on a move, over the variance of φ. Means with "
        "95% intervals. No model can go under a dotted line; where there is none, that floor is "
        "0."
    )
    return layout.plot("press_ratio", caption)


def _by_epoch(table: pd.DataFrame, axes: list[str]) -> Plot:
    layout = Layout(table, ["tv"], [name for name in axes if name != "tv"], share=True)
    layout.draw_curves("press_ratio_curve")
    for panel in layout.grid:
        panel.axhline(1, color="grey", linewidth=1)
        panel.set_xlabel("forward epoch")
        use_log_scale(panel)
    layout.figure.supylabel("press_ratio", fontsize="medium")
    caption = "The ratio as the forward model trains. Means with 95% intervals."
    return layout.plot("press_ratio_by_epoch", caption)
