"""What a sweep is asked for, checked in full before anything heavy is loaded."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from jaxtv.options import Option
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.grids import Point, Resolver, expand, read_seeds

Artifacts = Literal["first", "all", "none"]

MAX_CHUNK = 65_536


class Request(NamedTuple):
    experiment: Experiment
    resolver: Resolver
    points: list[Point]
    seeds: np.ndarray
    artifacts: Artifacts
    chunk: int | None
    deterministic: bool


def read_request(
    experiment: Experiment,
    *,
    grid: Mapping[str, Any] | None = None,
    points: Iterable[Mapping[str, Any]] | None = None,
    seeds: int | Sequence[int] | None = None,
    first_seed: int = 0,
    artifacts: Artifacts = "first",
    chunk: int | None = None,
    deterministic: bool = False,
) -> Request:
    """The arguments are those of `sweep`."""
    seed_list = read_seeds(experiment.seeds if seeds is None else seeds, first_seed)
    artifacts = Option(Artifacts).read("artifacts", artifacts)
    chunk = Option(int | None, minimum=1, maximum=MAX_CHUNK).read("chunk", chunk)
    deterministic = Option(bool).read("deterministic", deterministic)
    resolver = Resolver(experiment)
    resolved = expand(resolver, experiment.grid, grid or {}, points, len(seed_list))
    return Request(experiment, resolver, resolved, seed_list, artifacts, chunk, deterministic)
