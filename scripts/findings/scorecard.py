"""Records gauntlet folders in the scorecard, draws it, and prints its table.

    python -m scripts.findings.scorecard results/scorecard

The references are recorded too, so a further bonus can do without them:

    jaxtv run scripts.findings.scorecard:without_references --bonus NAME --out results/NAME
"""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd

import jaxtv
from jaxtv.experiments import gauntlet
from jaxtv.experiments.gauntlet.course import TASKS, TVS, VERSION, oracle_settings
from jaxtv.experiments.gauntlet.figures import heat_map
from jaxtv.experiments.gauntlet.planning import plan
from jaxtv.experiments.gauntlet.recorded import RECORDED_RUNS
from jaxtv.experiments.gauntlet.scoring import CELL, ORACLE, RUN_COLUMNS, labelled, seed_scores
from jaxtv.experiments.gauntlet.summary import overview
from jaxtv.experiments.parts.bonuses import BONUSES
from jaxtv.reports.drawing import STYLE
from jaxtv.reports.markup import as_markdown
from jaxtv.sweeps.experiment import Pilot

FIGURES = Path(__file__).parents[2] / "docs" / "figures"


def _entrants(points: list[dict[str, Any]], seeds: Sequence[int], pilot: Pilot) -> list[Any]:
    planned = plan(points, seeds, pilot)
    return [
        p
        for p in planned
        if p["bonus"] != "none" and not oracle_settings(p["task"]).items() <= p.items()
    ]


without_references = dataclasses.replace(gauntlet.experiment, plan=_entrants, summary=None)


def record(folders: Sequence[str]) -> pd.DataFrame:
    """A new run takes the place of a recorded one of the same bonus, cell and seed."""
    new = [labelled(jaxtv.load(folder)).reindex(columns=RUN_COLUMNS) for folder in folders]
    runs = pd.concat([*map(pd.read_csv, filter(Path.exists, [RECORDED_RUNS])), *new])
    if others := set(runs["bonus"]) - {*BONUSES, ORACLE}:
        sys.exit(f"the scorecard takes built-in bonuses with their defaults, and not {others}")
    places = {name: place for place, name in enumerate([*TASKS, *TVS])}
    runs = runs.drop_duplicates(["bonus", *CELL, "seed"], keep="last").sort_values(
        ["bonus", *CELL, "seed"],
        key=lambda column: column.map(places) if column.name in CELL else column,
    )
    runs.to_csv(RECORDED_RUNS, index=False, float_format="%.4g")
    return pd.read_csv(RECORDED_RUNS)


if __name__ == "__main__":
    runs, cells = record(sys.argv[1:]), gauntlet.scorecard()
    title = f"The gauntlet, version {VERSION}"
    with matplotlib.rc_context(STYLE):
        heat_map(cells, title).savefig(FIGURES / "scorecard.png", dpi=130)
        steady = heat_map(cells[cells["bonus"] == "steady"], title)
        steady.savefig(FIGURES / "steady_scores.png", dpi=130)
    print(as_markdown(overview(cells, seed_scores(runs), "")))
