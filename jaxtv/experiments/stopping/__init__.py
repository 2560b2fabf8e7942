"""The stopping rule of "Build a curious agent", against fixed thresholds of surprise."""

from jaxtv._util.lazy import LazyFunction
from jaxtv.experiments.stopping.config import StoppingConfig
from jaxtv.sweeps.experiment import Experiment

__all__ = ["StoppingConfig", "experiment", "run"]

run = LazyFunction(f"{__name__}.protocol", "run")

experiment = Experiment(
    "stopping",
    run,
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
