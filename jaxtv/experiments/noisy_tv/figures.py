"""The figures of the noisy-TV experiment."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from jaxtv.reports.drawing import (
    MAX_PANELS,
    Layout,
    Plot,
    draw_against,
    label_option_axis,
    noted,
    panels,
)
from jaxtv.reports.figures import curve_figures, first_artifacts
from jaxtv.reports.palette import COLOURS
from jaxtv.reports.tables import sound
from jaxtv.stats.summaries import axes_of

_PROBE_OPTIONS = ("probes", "probe_data")  # they do not change the training
_PROBES = {
    "change": "change (was it a press?)",
    "change_control": "change control (redrawn or not?)",
    "content_mlp": "content, MLP",
    "content_linear": "content, linear",
}
# Both pair probes sit near 1, where one would hide the other.
_MARKS: dict[str, dict[str, Any]] = {
    "change_control": {"marker": "x", "markersize": 8, "linewidth": 1}
}


def figures(table: pd.DataFrame, folder: Path) -> Iterator[Plot]:
    training_axes = [name for name in axes_of(table) if name not in _PROBE_OPTIONS]
    trainings = table.drop_duplicates(["seed", *training_axes])
    inverse = sound(trainings[trainings["objective"] == "inverse"])
    if len(inverse):
        yield _wall_accuracy(inverse, training_axes)
    if len(probed := sound(table[table["probes"] == "full"])):
        yield _detection_and_content(probed)
    yield from _features(sound(trainings[trainings["d"] == 2]), training_axes, folder)
    if len(inverse) < len(sound(trainings)):
        autoencoders = trainings[trainings["objective"] == "reconstruct"]
        yield from curve_figures(autoencoders, axes_of(autoencoders), {"loss_curve": "epoch"})


def _wall_accuracy(table: pd.DataFrame, axes: list[str]) -> Plot:
    line_axes = ["tv", *(["redraw"] if "redraw" in axes else [])]
    panel_axes = [name for name in axes if name not in (*line_axes, "objective")]
    layout = Layout(table, line_axes, panel_axes, share=True)
    layout.draw_curves("wall_accuracy_curve")
    for panel, rows in layout.panels:
        for runs, style in layout.lines(rows):
            panel.axhline(runs["wall_ceiling"].iloc[0], color=style["color"], ls=":", linewidth=1)
        panel.set_xlabel("epoch")
    layout.grid[0].plot([], [], ":", color="grey", label="ceiling")
    layout.figure.supylabel("accuracy on wall transitions", fontsize="medium")
    caption = (
        "At a wall, only the TV can tell a press from a bump. Means with 95% intervals; a dotted "
        "line is the best that any model can do in that arm."
    )
    return layout.plot("wall_accuracy", caption)


def _detection_and_content(table: pd.DataFrame) -> Plot:
    layout = Layout(table, [], [name for name in axes_of(table) if name != "d"], share=True)
    figure, grid = layout.figure, layout.grid
    figure.set_size_inches(figure.get_size_inches() * (1.25, 1.2))
    untrained: dict[str, Any] = {"linestyle": "--", "linewidth": 1, "markerfacecolor": "white"}
    for panel, rows in layout.panels:
        for colour, (probe, label) in zip(COLOURS, _PROBES.items(), strict=False):
            draw_against(
                panel, rows, "d", probe, color=colour, label=label, **_MARKS.get(probe, {})
            )
            draw_against(panel, rows, "d", f"{probe}_untrained", False, color=colour, **untrained)
            if rows[f"{probe}_chance"].notna().any():
                panel.axhline(rows[f"{probe}_chance"].mean(), color=colour, ls=":", linewidth=1)
        label_option_axis(panel, "d", table["d"])
    grid[-1].plot([], [], color="grey", marker="o", markersize=4, label="untrained", **untrained)
    grid[-1].plot([], [], ":", color="grey", linewidth=1, label="chance")
    figure.supylabel("held-out accuracy", fontsize="medium")
    caption = (
        "Detecting that the TV changed, against reading what it shows. Means with 95% intervals. "
        "Dashed lines are the same probes on the encoder before training."
    )
    return layout.plot("detection_and_content", caption)


def _features(table: pd.DataFrame, axes: list[str], folder: Path) -> Iterator[Plot]:
    if table.empty:
        return
    clouds, note = first_artifacts(table, [n for n in axes if n != "d"], folder, MAX_PANELS)
    if not clouds:
        return
    figure, grid = panels([title for title, _, _ in clouds])
    figure.set_size_inches(figure.get_size_inches() * (1.25, 1.1))
    cells = int(table["cells"].max())
    colours, scale = colormaps["viridis"].resampled(cells), Normalize(-0.5, cells - 0.5)
    for panel, (_, _, kept) in zip(grid, clouds, strict=True):
        for cell in np.unique(kept["position"]):  # a PDF takes dots of one colour far faster
            x, y = kept["features"][kept["position"] == cell].T
            panel.plot(x, y, "o", markersize=2.2, color=colours(cell))
        panel.set(xlabel="φ₁", ylabel="φ₂")
    key = ScalarMappable(scale, colours)
    figure.colorbar(key, ax=grid, label="position", ticks=MaxNLocator(8, integer=True))
    caption = "φ at d = 2, for uniform states. The spread within a colour is the TV."
    yield noted("features", caption, figure, note)
