"""What a sweep is asked for, checked in full before anything heavy is loaded."""

import importlib.util
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from jaxtv.config.options import Option
from jaxtv.errors import InputError, OptionError
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.request.grids import MAX_POINTS, Point, Resolver, expand, read_seeds

Artifacts = Literal["auto", "first", "all", "none"]

MAX_CHUNK = 65_536
CHECKPOINT_SECONDS = 60


class Request(NamedTuple):
    experiment: Experiment
    resolver: Resolver
    points: list[Point]
    seeds: np.ndarray
    artifacts: Artifacts
    chunk: int | None
    deterministic: bool
    searched: list[str]  # the options that were drawn from ranges
    checkpoint_seconds: float
    tensorboard: bool
    on_progress: Callable[[Any], object] | None
    other_code: Literal["refuse", "mix", "rerun"]  # what to do about its rows in the folder
    chosen_on: Sequence[int] = ()  # the seeds of the search that it confirms
    further_seeds: Sequence[tuple[int, np.ndarray]] = ()  # a plan's, with the place of their point


def read_request(
    experiment: Experiment,
    *,
    grid: Mapping[str, Any] | None = None,
    points: Iterable[Mapping[str, Any]] | None = None,
    seeds: int | Sequence[int] | None = None,
    first_seed: int = 0,
    artifacts: Artifacts = "auto",
    chunk: int | None = None,
    deterministic: bool = False,
    search: int | None = None,
    checkpoint_seconds: float | None = CHECKPOINT_SECONDS,
    tensorboard: bool = False,
    on_progress: Callable[[Any], object] | None = None,
    allow_mixed_code: bool = False,
    rerun_changed: bool = False,
) -> Request:
    """The arguments are those of `sweep`."""
    seed_list = read_seeds(experiment.seeds if seeds is None else seeds, first_seed)
    artifacts = Option(Artifacts).read("artifacts", artifacts)
    chunk = Option(int | None, minimum=1, maximum=MAX_CHUNK).read("chunk", chunk)
    deterministic = Option(bool).read("deterministic", deterministic)
    search = Option(int | None, minimum=1, maximum=MAX_POINTS).read("search", search)
    seconds = Option(float | None, minimum=0).read("checkpoint_seconds", checkpoint_seconds)
    seconds = math.inf if seconds is None else seconds
    tensorboard = Option(bool).read("tensorboard", tensorboard)
    if tensorboard and not importlib.util.find_spec("tensorboardX"):
        raise InputError("tensorboard needs its extra: pip install '.[tensorboard]'")
    if not (on_progress is None or callable(on_progress)):
        raise OptionError("on_progress", on_progress, "must be a function of one jaxtv.Progress")
    if allow_mixed_code and rerun_changed:
        raise InputError("rerun_changed replaces the rows that allow_mixed_code keeps: give one")
    other_code: Any = "rerun" if rerun_changed else "mix" if allow_mixed_code else "refuse"
    resolver = Resolver(experiment)
    resolved, searched = expand(
        resolver, experiment.grid, grid or {}, points, len(seed_list), search
    )
    what = experiment, resolver, resolved, seed_list, artifacts, chunk, deterministic, searched
    return Request(*what, seconds, tensorboard, on_progress, other_code)
