"""The stopping rule of "Build a curious agent", against fixed thresholds of surprise."""

from typing import TYPE_CHECKING

from jaxtv.experiments.stopping.config import StoppingConfig
from jaxtv.lazy import LazyFunction, lazy_attributes
from jaxtv.sweeps import Experiment

if TYPE_CHECKING:
    from jaxtv.experiments.stopping.protocol import run

__all__ = ["StoppingConfig", "experiment", "run"]

__getattr__ = lazy_attributes(__name__, {"run": "protocol"})

experiment = Experiment(
    "stopping",
    LazyFunction(f"{__name__}.protocol", "run"),
    StoppingConfig(),
    question="Does weighing surprise by recurrence cost fewer bits than a fixed threshold?",
    grid={"stream": ["original", "shifted"], "recurrence": ["known", "estimated"]},
    seeds=100,
    headline=(
        "bits_rule",
        "bits_best_threshold",
        "bits_tuned_threshold",
        "stored",
        "frontier_start",
        "frontier_end",
    ),
    compare=("recurrence", "estimated", "known"),
    figures=LazyFunction(f"{__name__}.figures", "figures"),
)
