"""What a gauntlet's report leads with: the heat map, the worst cell, and why cells failed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from jaxtv.experiments.gauntlet.course import QUICK_TASK, QUICK_TVS, TASKS, TVS, VERSION
from jaxtv.experiments.gauntlet.figures import heat_map
from jaxtv.experiments.gauntlet.recorded import beside_the_scorecard
from jaxtv.experiments.gauntlet.scoring import (
    CELL,
    PASS_MARK,
    cell_scores,
    labelled,
    mean_score,
    seed_scores,
    worst_cells,
)
from jaxtv.reports.drawing import Plot
from jaxtv.reports.tables import MISSING, Cell, TextTable, estimate_cell, to_places, value_text

_SCALE = "0 is no bonus and 1 the oracle, in the same task under the same TV."


def summary(table: pd.DataFrame) -> Iterator[Plot | TextTable]:
    named = labelled(table)
    cells, runs = cell_scores(named), seed_scores(named)
    if cells.empty:
        note = "A score needs a bonus, none and the oracle in one cell, and the oracle above none."
        yield TextTable("No cell has a score", ["bonus"], [], [], note)
        return
    title = _title(cells)
    yield Plot("scores", f"{_SCALE} Intervals are 95%.", heat_map(cells, title))
    if len(ranked := beside_the_scorecard(cells)) > len(cells):
        caption = f"Beside the recorded runs of the built-in bonuses, best first. {_SCALE}"
        yield Plot("scorecard", caption, heat_map(ranked, f"The scorecard, version {VERSION}"))
    yield overview(cells, runs, title)
    yield _cells(cells)
    if (cells["score"] < PASS_MARK).any():
        yield _failures(cells, runs)


def _title(cells: pd.DataFrame) -> str:
    ran, whole = set(zip(cells["task"], cells["tv"], strict=True)), len(TASKS) * len(TVS)
    fewest, most = cells["seeds"].min(), cells["seeds"].max()
    seeds = f"{fewest} to {most}" if fewest < most else f"{most}"
    seeds += " seeds" if most > 1 else " seed"
    if len(ran) == whole:
        return f"The gauntlet, version {VERSION}: {seeds}"
    is_quick = ran == {(QUICK_TASK, tv) for tv in QUICK_TVS}
    form = "The quick form" if is_quick else "A part"
    return f"{form} of the gauntlet, version {VERSION}: {len(ran)} of {whole} cells, {seeds}"


def _score(cell: Any) -> Cell:
    return estimate_cell(cell[["score", "low", "high"]].astype(float), to_places(2))


def overview(cells: pd.DataFrame, runs: pd.DataFrame, title: str) -> TextTable:
    tasks, rows = [task for task in TASKS if task in set(cells["task"])], []
    for _, cell in worst_cells(cells).iterrows():
        own = runs[runs["bonus"] == cell["bonus"]]
        rows.append(
            [
                Cell(cell["bonus"]),
                Cell(str(cell["cells"])),
                # The lowest of many is biased, so the cell's own interval would not hold for it.
                Cell(f"{cell['score']:z.2f}", (f"{cell['task']}, {cell['tv']}",)),
                *(_task_mean(own[own["task"] == task]) for task in tasks),
            ]
        )
    metrics = ["worst cell", *(f"mean in {task}" for task in tasks)]
    return TextTable(title, ["bonus", "cells"], metrics, rows, _SCALE)


def _task_mean(runs: pd.DataFrame) -> Cell:
    return Cell(MISSING) if runs.empty else estimate_cell(mean_score(runs), to_places(2))


def _cells(cells: pd.DataFrame) -> TextTable:
    tvs, rows = [tv for tv in TVS if tv in set(cells["tv"])], []
    for (bonus, task), own in cells.groupby(["bonus", "task"], sort=False):
        by_tv = {cell["tv"]: _score(cell) for _, cell in own.iterrows()}
        coefficients = ", ".join(dict.fromkeys(map(value_text, own["coefficient"])))
        labels = map(Cell, (str(bonus), str(task), coefficients))
        rows.append([*labels, *(by_tv.get(tv, Cell(MISSING)) for tv in tvs)])
    return TextTable("Each cell", ["bonus", "task", "coefficient"], tvs, rows)


def _failures(cells: pd.DataFrame, runs: pd.DataFrame) -> TextTable:
    causes, rows = runs.groupby(["bonus", *CELL])["cause"], []
    for _, cell in cells[cells["score"] < PASS_MARK].iterrows():
        place = tuple(cell[["bonus", *CELL]])
        counts = causes.get_group(place).value_counts().items()
        first, *others = (f"{cause} in {count} of {cell['seeds']}" for cause, count in counts)
        rates = (cell[name] for name in ("press_rate", "watch_rate"))
        rows.append(
            [
                *map(Cell, place),
                _score(cell),
                Cell(first, tuple(others)),
                *(Cell(MISSING if np.isnan(rate) else f"{rate:.2f}") for rate in rates),
            ]
        )
    note = (
        "A seed that fell short pressed, or else watched, if it spent most of its last steps so. "
        "Otherwise it stalled."
    )
    metrics = ["score", "seeds that fell short", "press_rate", "watch_rate"]
    return TextTable(f"Cells under {PASS_MARK}", ["bonus", *CELL], metrics, rows, note)
