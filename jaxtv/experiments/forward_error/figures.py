"""The figures of the forward-error experiment. The ratio is skewed, so they show medians."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from jaxtv.reports.drawing import (
    COLOURS,
    MAX_PANELS,
    Plot,
    add_legend,
    draw_against,
    draw_curve,
    label_option_axis,
    noted,
    panels,
    use_log_scale,
)
from jaxtv.reports.tables import first_groups, point_text, sound
from jaxtv.sweeps.statistics import axes_of, groups_of


def figures(table: pd.DataFrame, folder: Path) -> Iterator[Plot]:
    axes = axes_of(table)
    if len(table := sound(table)):
        yield _by_width(table, ["tv", *(name for name in axes if name not in ("tv", "d"))])
        yield _by_epoch(table, axes)


def _by_width(table: pd.DataFrame, line_axes: list[str]) -> Plot:
    table, note = first_groups(table, line_axes, len(COLOURS))
    metrics = ["press_ratio", "press_error", "move_error"]
    figure, grid = panels(metrics)
    for colour, (line, rows) in zip(COLOURS, groups_of(table, line_axes), strict=False):
        for panel, metric in zip(grid, metrics, strict=True):
            draw_against(panel, rows, "d", metric, color=colour, label=point_text(line))
        if (rows["irreducible_press_error"] > 0).any():
            floor = {"color": colour, "linestyle": ":", "marker": "_", "markersize": 12}
            draw_against(grid[1], rows, "d", "irreducible_press_error", False, **floor)
    for panel in grid:
        use_log_scale(panel)
        label_option_axis(panel, "d", table["d"])
    grid[0].axhline(1, color="grey", linewidth=1)
    grid[-1].plot([], [], ":", color="grey", label="irreducible")
    add_legend(figure)
    caption = (
        "A forward model's error on a press and on a move, over the variance of φ. Means with "
        "95% intervals. No model can go under a dotted line; where there is none, that floor is "
        "0."
    )
    return noted("press_ratio", caption, figure, note)


def _by_epoch(table: pd.DataFrame, axes: list[str]) -> Plot:
    panel_axes = [name for name in axes if name != "tv"]
    table, note = first_groups(table, panel_axes, MAX_PANELS)
    groups, arms = list(groups_of(table, panel_axes)), list(table["tv"].unique())
    figure, grid = panels([point_text(point) for point, _ in groups], share=True)
    for panel, (_, rows) in zip(grid, groups, strict=True):
        for line, runs in groups_of(rows, ["tv"]):
            colour = COLOURS[arms.index(line["tv"])]
            draw_curve(panel, runs, "press_ratio_curve", color=colour, label=point_text(line))
        panel.axhline(1, color="grey", linewidth=1)
        panel.set_xlabel("forward epoch")
        use_log_scale(panel)
    figure.supylabel("press_ratio", fontsize="medium")
    add_legend(figure)
    caption = "The ratio as the forward model trains. Means with 95% intervals."
    return noted("press_ratio_by_epoch", caption, figure, note)
