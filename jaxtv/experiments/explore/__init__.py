"""The explorer of "Build a curious agent", beside a random walk, a counter and a planner."""

from typing import TYPE_CHECKING

from jaxtv.experiments.explore.config import ExploreConfig
from jaxtv.lazy import LazyFunction, lazy_attributes
from jaxtv.sweeps import Experiment

if TYPE_CHECKING:
    from jaxtv.experiments.explore.protocol import run

__all__ = ["ExploreConfig", "experiment", "run"]

__getattr__ = lazy_attributes(__name__, {"run": "protocol"})

experiment = Experiment(
    "explore",
    LazyFunction(f"{__name__}.protocol", "run"),
    ExploreConfig(),
    question="How fast does an agent map a grid by the familiarity of a vector memory?",
    grid={"policy": ["curious", "random"]},
    seeds=100,
    headline=("coverage", "steps_to_50", "steps_to_90", "stopped_at", "memory_load", "press_rate"),
    compare=("policy", "curious", "random"),
    figures=LazyFunction(f"{__name__}.figures", "figures"),
)
