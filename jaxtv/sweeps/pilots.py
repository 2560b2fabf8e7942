"""Runs an experiment's `plan`, and the pilot sweeps that it asks for."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from jaxtv.config.schema import settings_of
from jaxtv.sweeps.experiment import Plan
from jaxtv.sweeps.request.grids import Point, check_run_count, read_seeds
from jaxtv.sweeps.request.reading import Request


def planned(plan: Plan, request: Request, run: Callable[[str, Request], pd.DataFrame]) -> Request:
    """The request that the plan makes of this one. `run` carries out a pilot, given its name."""

    def pilot(name: str, asked: Sequence[Mapping[str, Any]], seeds: Sequence[int]) -> list[Any]:
        points, listed = list(map(request.resolver, asked)), read_seeds(seeds, 0)
        unique = _unique(points)
        table = run(name, request._replace(points=unique, seeds=listed, artifacts="none"))
        starts = {point.identity: place * len(listed) for place, point in enumerate(unique)}
        return [table.iloc[starts[point.identity] :].head(len(listed)) for point in points]

    asked, seeds = [settings_of(point.config) for point in request.points], request.seeds.tolist()
    points: dict[str, Point] = {}
    further: dict[str, set[int]] = {}
    for each in plan(asked, seeds, pilot):
        settings, more = each if isinstance(each, tuple) else (each, ())
        point = request.resolver(settings)
        points[point.identity] = point
        further.setdefault(point.identity, set()).update(more)
    common = set(seeds)
    by_place = [(place, sorted(own - common)) for place, own in enumerate(further.values())]
    listed = [(place, read_seeds(own, 0)) for place, own in by_place if own]
    check_run_count(len(points), len(seeds), sum(len(own) for _, own in listed))
    return request._replace(points=list(points.values()), further_seeds=listed)


def _unique(points: Iterable[Point]) -> list[Point]:
    return list({point.identity: point for point in points}.values())
