"""The figures of the explore experiment that show one seed on its grid."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from jaxtv.reports.drawing import MAX_PANELS, Plot, add_legend, noted, panels
from jaxtv.reports.figures import first_artifacts
from jaxtv.reports.palette import COLOURS
from jaxtv.stats.summaries import axes_of
from jaxtv.vsa.encoders import expected_similarity

_ENCODER_OPTIONS = ("encoding", "kernel", "length_scale", "dim", "size")


def walk_figure(table: pd.DataFrame, axes: list[str], folder: Path) -> Iterator[Plot]:
    walks, note = first_artifacts(table, axes, folder, MAX_PANELS)
    if not walks:
        return
    figure, grid = panels([title for title, _, _ in walks])
    figure.set_size_inches(figure.get_size_inches() * (1.15, 1))
    for panel, (_, _, kept) in zip(grid, walks, strict=True):
        shape = kept["successors"].shape[:2]
        field = kept.get("field", np.full(shape, np.nan)).reshape(shape)
        image = panel.imshow(field, cmap="Blues", vmin=0, vmax=1)
        _draw_walls(panel, kept["successors"])
        rows, columns = np.divmod(kept["path"], shape[1])
        panel.plot(columns, rows, color=COLOURS[4], linewidth=1.5)
        panel.plot(columns[0], rows[0], "o", color=COLOURS[4], label="start")
        panel.plot(columns[-1], rows[-1], "*", color=COLOURS[4], markersize=11, label="now")
        panel.set(xticks=[], yticks=[])
        panel.spines[:].set_visible(True)
    if any("field" in kept for _, _, kept in walks):
        figure.colorbar(image, ax=grid, label="familiarity", shrink=0.8)
    add_legend(figure)
    caption = (
        "One walk, for as many steps as a third of the cells, on the familiarity that its memory "
        "gave each cell then. A policy without a memory has no field."
    )
    yield noted("walk", caption, figure, note)


def _draw_walls(panel: Axes, successors: np.ndarray) -> None:
    cells = np.arange(successors[..., 0].size).reshape(successors.shape[:2])
    below, beside = (np.argwhere(successors[..., action] == cells) for action in (0, 2))
    walls = [[(x - 0.5, y + 0.5), (x + 0.5, y + 0.5)] for y, x in below]
    walls += [[(x + 0.5, y - 0.5), (x + 0.5, y + 0.5)] for y, x in beside]
    panel.add_collection(LineCollection(walls, colors="black", linewidths=1), autolim=False)


def kernel_figure(table: pd.DataFrame, folder: Path) -> Iterator[Plot]:
    table = table[table["encoding"].notna()]
    axes = ["encoding", *(n for n in axes_of(table) if n in _ENCODER_OPTIONS and n != "encoding")]
    kernels, note = first_artifacts(table, axes, folder, MAX_PANELS) if len(table) else ([], "")
    if not kernels:
        return
    figure, grid = panels([title for title, _, _ in kernels], share=True)
    for panel, (_, row, kept) in zip(grid, kernels, strict=True):
        _draw_kernel(panel, row, kept)
    figure.supylabel("cosine with the start cell", fontsize="medium")
    add_legend(figure)
    caption = "The encoder's kernel. Dots are one seed's vectors and lines the formula."
    yield noted("kernel", caption, figure, note)


def _draw_kernel(panel: Axes, row: pd.Series, kept: dict[str, Any]) -> None:
    shape = kept["successors"].shape[:2]
    down, across = (
        np.indices(shape).reshape(2, -1) - np.array(divmod(kept["path"][0], shape[1]))[:, None]
    )
    for colour, name, slope in ((COLOURS[0], "in its row", 0), (COLOURS[1], "on its diagonal", 1)):
        on_line = down == slope * across
        offsets = np.linspace(across[on_line].min(), across[on_line].max(), 400)
        scaled = np.stack([slope * offsets, offsets], axis=-1) / row["length_scale"]
        expected = expected_similarity(scaled, row["encoding"], row["kernel"])
        panel.plot(offsets, expected, color=colour, linewidth=1)
        panel.plot(across[on_line], kept["kernel"][on_line], "o", color=colour, ms=4, label=name)
    panel.set_xlabel("columns from the start")
    panel.xaxis.set_major_locator(MaxNLocator(7, integer=True))
