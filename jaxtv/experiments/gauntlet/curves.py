"""How each cell was learned."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from jaxtv.experiments.closed_loop.figures import TITLES
from jaxtv.experiments.gauntlet import recorded
from jaxtv.experiments.gauntlet.course import BASELINE, ORACLES, REFERENCES, TASKS
from jaxtv.experiments.gauntlet.naming import CELL, labelled
from jaxtv.reports.drawing import Plot, add_legend, draw_mean_curve, noted, panels
from jaxtv.reports.palette import COLOURS
from jaxtv.reports.tables import first_groups

_MAX_CURVES = 6
_REFERENCES: dict[str, dict[str, Any]] = {
    BASELINE: {"color": "grey", "linestyle": "--", "linewidth": 1},
    ORACLES[0]: {"color": "black", "linestyle": ":", "linewidth": 1},
    ORACLES[1]: {"color": "black", "linestyle": "-.", "linewidth": 0.7},
}


def figures(table: pd.DataFrame, folder: Path) -> Iterator[Plot]:
    table = labelled(table)
    entrants, note = first_groups(table[~table["bonus"].isin(REFERENCES)], ["bonus"], _MAX_CURVES)
    colours = zip(entrants["bonus"].unique(), COLOURS, strict=False)
    styles = {name: {"color": colour} for name, colour in colours} | _REFERENCES
    means = recorded.reference_curves().merge(table[["version", *CELL]].drop_duplicates())
    for task, runs in table.groupby("task", sort=False):
        tvs = list(runs["tv"].unique())
        figure, grid = panels(tvs, share=True)
        for panel, tv in zip(grid, tvs, strict=True):
            for name, style in styles.items():
                own = runs[(runs["tv"] == tv) & (runs["bonus"] == name)]
                draw_mean_curve(panel, own, "result_curve", label=name, **style)
            for name, curve in means[(means["task"] == task) & (means["tv"] == tv)].groupby(
                "bonus"
            ):
                panel.plot(curve["step"], curve["result"], label=name, **styles[str(name)])
            panel.set_xlabel("step")
        figure.suptitle(f"{task}: {TITLES[TASKS[str(task)].metric]}")
        add_legend(figure)
        yield noted(str(task), "Means with 95% intervals, under each TV.", figure, note)
