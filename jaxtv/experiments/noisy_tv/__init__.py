"""The experiment of "Giving the noisy TV a button"."""

from typing import TYPE_CHECKING

from jaxtv.experiments.noisy_tv.config import NoisyTVConfig
from jaxtv.lazy import LazyFunction, lazy_attributes
from jaxtv.sweeps import Experiment

if TYPE_CHECKING:
    from jaxtv.experiments.noisy_tv.protocol import run
    from jaxtv.experiments.noisy_tv.training import make_model

__all__ = ["NoisyTVConfig", "experiment", "make_model", "run"]

__getattr__ = lazy_attributes(__name__, {"make_model": "training", "run": "protocol"})

experiment = Experiment(
    "noisy-tv",
    LazyFunction(f"{__name__}.protocol", "run"),
    NoisyTVConfig(),
    question="Does an inverse-dynamics encoder still ignore a noisy TV once it has a button?",
    grid={"d": [2, 4, 8, 32], "tv": ["frozen", "slot"]},
    headline=(
        "accuracy",
        "wall_accuracy",
        "discovery_epoch",
        "content_linear",
        "content_mlp",
        "change",
        "change_control",
        "position",
        "sensitivity",
    ),
    compare=("tv", "slot", "frozen"),
    figures=LazyFunction(f"{__name__}.figures", "figures"),
)
