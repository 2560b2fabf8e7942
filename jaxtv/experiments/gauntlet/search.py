"""The search that every bonus gets in each task: six candidates, in three rounds."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jaxtv.errors import OptionError
from jaxtv.experiments.gauntlet import recorded
from jaxtv.experiments.gauntlet.config import GauntletConfig
from jaxtv.experiments.gauntlet.course import EXPLORES_WELL, NO_TV, PRACTICE, TASKS
from jaxtv.experiments.parts.bonuses import BONUS_KIND
from jaxtv.sweeps.experiment import Pilot

Point = dict[str, Any]

SEARCH_SEEDS = range(1_000_000_000, 1_000_000_011)
_SEEDS_WITHOUT_TV = 8  # the first of those. The rest are for practice
VARIANTS = 3
_COEFFICIENTS = 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0
_FIRST_STEPS, _FURTHER_STEPS = (0, -1, 1), (-2, 2, -3)  # along those, from the task's own
_TIE = 0.02  # of the best result


@dataclass
class _Candidate:
    point: Point
    results: list[float] = field(default_factory=list)  # with no TV, and under the practice TVs

    @property
    def merit(self) -> float:
        return sum(self.results) / len(self.results)


class _Contest:
    """Among the settings of one bonus in one task."""

    def __init__(self, entrant: Point) -> None:
        self._variants, task = variants_of(entrant), TASKS[entrant["task"]]
        names = dict.fromkeys(["coefficient", *(name for each in self._variants for name in each)])
        self.start = entrant | {"coefficient": task.coefficient, "searched": " ".join(names)}
        self.practice_seeds, self._scale = task.practice_seeds, recorded.scale(entrant["task"])
        self.has_choice = task.has_goal or bool(self._variants)
        self.candidates = list(map(_Candidate, _weighted(self.start, _FIRST_STEPS) or [self.start]))

    def challenge_the_best(self) -> None:
        best = self.best()
        variants = (best.point | each for each in self._variants)
        challengers = [*variants, *_weighted(best.point, _FURTHER_STEPS)][:VARIANTS]
        self.candidates = [best, *map(_Candidate, challengers)]

    def keep_finalists(self) -> None:
        """One that explores too little to have a robustness must not win by keeping that little."""
        none, oracle = self._scale
        least = none + EXPLORES_WELL * (oracle - none)
        self.candidates = [x for x in self.candidates if not x.merit < least] or [self.best()]

    def best(self) -> _Candidate:
        """The one that was tried first wins a near tie, and while any has yet to run."""
        good_enough = (1 - _TIE) * np.max([each.merit for each in self.candidates])
        return next(each for each in self.candidates if not each.merit < good_enough)


def search(entrants: Sequence[Point], pilot: Pilot) -> list[Point]:
    """The best settings for each of these, which name a bonus and a task, but no TV."""
    contests = list(map(_Contest, entrants))
    held = [each for each in contests if each.has_choice]

    def try_without_tv(name: str) -> None:
        untried = [x for each in held for x in each.candidates if not x.results]
        _try(name, untried, [NO_TV], SEARCH_SEEDS[:_SEEDS_WITHOUT_TV], pilot)

    try_without_tv("coefficients")
    for contest in held:
        contest.challenge_the_best()
    try_without_tv("variants")
    finalists: dict[int, list[_Candidate]] = {}
    for contest in held:
        contest.keep_finalists()
        if len(contest.candidates) > 1:
            finalists.setdefault(contest.practice_seeds, []).extend(contest.candidates)
    for seeds, group in finalists.items():
        _try(f"practice-{seeds}", group, PRACTICE, SEARCH_SEEDS[-seeds:], pilot)
    return [each.best().point if each.has_choice else each.start for each in contests]


def variants_of(entrant: Point) -> list[Point]:
    """Those that its class declares, less any option that was given."""
    name = entrant["bonus"]
    declared, offered = BONUS_KIND.find(name).search_variants, BONUS_KIND.offered(name)
    is_list = isinstance(declared, tuple | list) and all(isinstance(x, Mapping) for x in declared)
    if not is_list or len(declared) > VARIANTS:
        problem = f"its search_variants must be a tuple of at most {VARIANTS} dicts of its options"
        raise OptionError("bonus", name, problem)
    variants: list[Point] = []
    for changes in declared:
        if unknown := changes.keys() - offered.keys():
            warnings.warn(
                f"{name} has no {min(unknown)}, so that variant is left out", stacklevel=1
            )
            continue
        free = {f"bonus.{n}": x for n, x in changes.items() if f"bonus.{n}" not in entrant}
        GauntletConfig(**entrant, **free)  # refuses a bad value before anything has run
        variants += [free] if free and free not in variants else []
    return variants


def _weighted(point: Point, steps: Sequence[int]) -> list[Point]:
    """With other coefficients. Where the world pays nothing they are all alike, and left out."""
    task = TASKS[point["task"]]
    middle = _COEFFICIENTS.index(task.coefficient)
    return [point | {"coefficient": _COEFFICIENTS[middle + n]} for n in steps if task.has_goal]


def _try(
    name: str, candidates: list[_Candidate], tvs: Sequence[str], seeds: Sequence[int], pilot: Pilot
) -> None:
    if points := [each.point | {"tv": tv} for each in candidates for tv in tvs]:
        tables = iter(pilot(f"search/{name}", points, seeds))
        for each in candidates:
            each.results.append(sum(_mean_result(next(tables)) for _ in tvs) / len(tvs))


def _mean_result(table: Any) -> float:
    """A diverged run earns nothing. In a dry run there may be no rows."""
    return table["result"].fillna(0).mask(table["diverged"], 0).mean() if len(table) else np.nan
