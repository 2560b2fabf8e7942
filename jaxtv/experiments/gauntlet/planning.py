"""What a gauntlet runs beside what was asked: a search for coefficients, and the two references."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxtv.errors import InputError
from jaxtv.experiments.gauntlet.course import TASKS, oracle_settings
from jaxtv.sweeps.experiment import Pilot

SEARCH_SEEDS = 1_000_000_000, 1_000_000_001
_TIE = 0.02  # of the best result


def plan(points: list[dict[str, Any]], seeds: Sequence[int], pilot: Pilot) -> list[dict[str, Any]]:
    """`points` with their coefficients, and then no bonus and the oracle in each of their cells."""
    points = [_as_oracle(point) for point in points]
    searched = [
        each for each in points if each["coefficient"] == "auto" and each["bonus"] != "none"
    ]
    if searched and np.isin(SEARCH_SEEDS, seeds).any():
        problem = "seeds {} and {} choose the coefficients".format(*SEARCH_SEEDS)
        raise InputError(f"{problem}: score on others, or give a coefficient")
    trials = [
        point | {"tv": "none", "coefficient": coefficient}
        for point in searched
        for coefficient in TASKS[point["task"]].coefficients
    ]
    tables = pilot("search", trials, SEARCH_SEEDS) if trials else []
    for place, point in enumerate(searched):
        results = [_mean_result(table) for table in tables[3 * place : 3 * place + 3]]
        point["coefficient"] = TASKS[point["task"]].coefficients[best_of_three(results)]
    cells = [{"task": point["task"], "tv": point["tv"]} for point in points]
    oracles = [cell | oracle_settings(cell["task"]) for cell in cells]
    return points + [cell | {"bonus": "none"} for cell in cells] + oracles


def best_of_three(results: Sequence[float]) -> int:
    """The place of the best result. The middle one wins a near tie, and then the first."""
    good_enough = (1 - _TIE) * max(results)
    return next(place for place in (1, 0, 2) if results[place] >= good_enough)


def _mean_result(table: Any) -> float:
    """A diverged run earns nothing. In a dry run there may be no rows."""
    return table["result"].fillna(0).mask(table["diverged"], 0).mean() if len(table) else 0.0


def _as_oracle(point: dict[str, Any]) -> dict[str, Any]:
    """The oracle needs no search."""
    oracle = oracle_settings(point["task"])
    is_oracle = point == point | oracle | {"coefficient": "auto"}
    return point | oracle if is_oracle else point
