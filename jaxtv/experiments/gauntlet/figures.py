"""The gauntlet's heat map, and how each cell was learned."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from jaxtv.experiments.closed_loop.figures import TITLES
from jaxtv.experiments.gauntlet.course import TASKS, TVS
from jaxtv.experiments.gauntlet.scoring import BASELINE, ORACLE, labelled, worst_cells
from jaxtv.reports.drawing import (
    INCHES_PER_CHARACTER,
    Plot,
    add_legend,
    draw_mean_curve,
    noted,
    panels,
)
from jaxtv.reports.palette import COLOURS
from jaxtv.reports.tables import first_groups

_MAX_BONUSES, _MAX_CURVES = 48, 6
_REFERENCES: dict[str, dict[str, Any]] = {
    BASELINE: {"color": "grey", "linestyle": "--", "linewidth": 1},
    ORACLE: {"color": "black", "linestyle": ":", "linewidth": 1},
}
_LETTERS = "Under 0.75 the agent (p)ressed, (w)atched, (s)talled or (d)iverged."


def heat_map(cells: pd.DataFrame, title: str) -> Figure:
    """One bonus has a row per task. Several have a row each, and a panel per task."""
    cells, note = first_groups(cells, ["bonus"], _MAX_BONUSES)
    worst = worst_cells(cells)
    cells, ranked = cells.assign(is_worst=cells.index.isin(worst.index)), list(worst["bonus"])
    tasks = [task for task in TASKS if task in set(cells["task"])]
    tvs = [tv for tv in TVS if tv in set(cells["tv"])]
    is_alone = len(ranked) == 1
    rows, blocks = (tasks, ranked) if is_alone else (ranked, tasks)
    width, height = (0.85, 0.65) if is_alone else (0.4, 0.3)
    margin = 0.6 + INCHES_PER_CHARACTER * max(map(len, rows))
    size = max(margin + width * len(tvs) * len(blocks), 6), 1.7 + height * len(rows)
    figure = Figure(size, layout="constrained")
    grid = figure.subplots(1, len(blocks), sharey=True, squeeze=False)[0]
    row_name, block_name = ("task", "bonus") if is_alone else ("bonus", "task")
    for panel, block in zip(grid, blocks, strict=True):
        own = cells[cells[block_name] == block].set_index([row_name, "tv"])
        _draw_cells(panel, own, rows, tvs, is_alone)
        panel.set_title(block)
    figure.suptitle(title)
    key = "A frame marks the worst cell." + ("" if is_alone else f" {_LETTERS}")
    figure.supxlabel(f"{key} {note}", fontsize="small")
    return figure


def _draw_cells(
    panel: Axes, cells: pd.DataFrame, rows: list[str], tvs: list[str], in_full: bool
) -> None:
    levels = cells["score"].unstack().reindex(index=rows, columns=tvs)
    panel.imshow(levels.to_numpy(float), cmap="RdBu", vmin=-0.1, vmax=1.25, aspect="auto")
    for (row, tv), cell in cells.iterrows():
        x, y = tvs.index(tv), rows.index(row)
        cause = "" if pd.isna(cell["cause"]) else cell["cause"]
        text = re.sub(r"\b0\.", ".", f"{cell['score']:z.2f}") + cause[:1]
        if in_full:
            ends = "" if np.isnan(cell["low"]) else f"[{cell['low']:z.2f}, {cell['high']:z.2f}]"
            text = "\n".join(filter(None, [f"{cell['score']:z.2f}", ends, cause]))
        colour = "black" if 0.2 < cell["score"] < 0.95 else "white"
        panel.text(x, y, text, color=colour, ha="center", va="center", fontsize=7.5)
        if cell["is_worst"]:
            frame = Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, linewidth=2, clip_on=False)
            panel.add_patch(frame)
    panel.set_xticks(range(len(tvs)), tvs, rotation=35, ha="right", rotation_mode="anchor")
    panel.set_yticks(range(len(rows)), rows)
    panel.spines[:].set_visible(False)
    panel.tick_params(length=0)


def figures(table: pd.DataFrame, folder: Path) -> Iterator[Plot]:
    table = labelled(table)
    is_reference = table["bonus"].isin(list(_REFERENCES))
    entrants, note = first_groups(table[~is_reference], ["bonus"], _MAX_CURVES)
    colours = zip(entrants["bonus"].unique(), COLOURS, strict=False)
    styles = {name: {"color": colour} for name, colour in colours} | _REFERENCES
    for task, runs in table.groupby("task", sort=False):
        tvs = [tv for tv in TVS if tv in set(runs["tv"])]
        figure, grid = panels(tvs, share=True)
        for panel, tv in zip(grid, tvs, strict=True):
            for name, style in styles.items():
                own = runs[(runs["tv"] == tv) & (runs["bonus"] == name)]
                draw_mean_curve(panel, own, "result_curve", label=name, **style)
            panel.set_xlabel("step")
        figure.suptitle(f"{task}: {TITLES[TASKS[str(task)].metric]}")
        add_legend(figure)
        yield noted(str(task), "Means with 95% intervals, under each TV.", figure, note)
