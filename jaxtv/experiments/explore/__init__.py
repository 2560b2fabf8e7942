"""The explorer of "Build a curious agent", beside a random walk, a counter and a planner."""

from jaxtv._util.lazy import LazyFunction
from jaxtv.experiments.explore.config import ExploreConfig
from jaxtv.sweeps.experiment import Experiment

__all__ = ["ExploreConfig", "experiment", "run"]

run = LazyFunction(f"{__name__}.protocol", "run")

experiment = Experiment(
    "explore",
    run,
    ExploreConfig(),
    question="How fast does an agent map a grid by the familiarity of a vector memory?",
    grid={"policy": ["curious", "random"]},
    seeds=100,
    headline=("coverage", "steps_to_50", "steps_to_90", "stopped_at", "memory_load", "press_rate"),
    lower_is_better=("steps_to_50", "steps_to_90", "press_rate", "trapped"),
    compare=("policy", "curious", "random"),
    figures=LazyFunction(f"{__name__}.figures", "figures"),
)
