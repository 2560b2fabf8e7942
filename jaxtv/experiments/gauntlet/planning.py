"""What a gauntlet runs beside what was asked: the search, no TV, and any references it lacks."""

from collections.abc import Sequence

from jaxtv.errors import InputError
from jaxtv.experiments.gauntlet import recorded
from jaxtv.experiments.gauntlet.course import BASELINE, NO_TV, TASKS, TVS, reference_settings
from jaxtv.experiments.gauntlet.search import SEARCH_SEEDS, Point, search
from jaxtv.sweeps.experiment import Pilot, Planned

# Every robustness is divided by the result with no TV, so that cell gets four runs for each seed.
_OFFSETS_WITHOUT_TV = 100_000_000, 200_000_000, 300_000_000


def plan(points: list[Point], seeds: Sequence[int], pilot: Pilot) -> list[Planned]:
    """`points` with the settings that the search chose, and what their scores need."""
    entrants = {repr(_entrant(point)): _entrant(point) for point in filter(_is_open, points)}
    if entrants and any(seed in SEARCH_SEEDS for seed in seeds):
        problem = f"seeds {SEARCH_SEEDS[0]} to {SEARCH_SEEDS[-1]} are the search's"
        raise InputError(f"{problem}: score on others, or give a coefficient")
    chosen = dict(zip(entrants, search(list(entrants.values()), pilot), strict=True))
    return _completed([point | chosen.get(repr(_entrant(point)), {}) for point in points], seeds)


def plan_without_search(points: list[Point], seeds: Sequence[int], pilot: Pilot) -> list[Planned]:
    """With each task's own coefficient, unless another is given."""
    own = [x | {"coefficient": TASKS[x["task"]].coefficient} if _is_open(x) else x for x in points]
    return _completed(own, seeds)


def _completed(points: list[Point], seeds: Sequence[int]) -> list[Planned]:
    entered = [point for point in points if not point["reference"]]
    references, lacking = recorded.references(), []
    for point in (point for point in entered if point["tv"] not in TVS):
        task = point["task"]
        for reference in filter(None, [BASELINE, recorded.better_oracle(references, task)]):
            lacking.append({"task": task, **_tv(point), **reference_settings(reference, task)})
    # A higher seed may be one of these further ones, which `inspect` can ask to have run again.
    low = [seed for seed in seeds if seed < _OFFSETS_WITHOUT_TV[0]]
    more = [seed + offset for offset in _OFFSETS_WITHOUT_TV for seed in low]
    return [*((_entrant(point) | {"tv": NO_TV}, more) for point in entered), *points, *lacking]


def _is_open(point: Point) -> bool:
    return bool(point["coefficient"] == "auto" and point["bonus"] != "none")


def _tv(point: Point) -> Point:
    return {name: value for name, value in point.items() if name.partition(".")[0] == "tv"}


def _entrant(point: Point) -> Point:
    return {name: value for name, value in point.items() if name not in _tv(point)}
