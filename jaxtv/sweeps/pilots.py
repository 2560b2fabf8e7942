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

    asked = [settings_of(point.config) for point in request.points]
    points = _unique(map(request.resolver, plan(asked, request.seeds.tolist(), pilot)))
    check_run_count(len(points), len(request.seeds))
    return request._replace(points=points)


def _unique(points: Iterable[Point]) -> list[Point]:
    return list({point.identity: point for point in points}.values())
