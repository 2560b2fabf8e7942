"""The experiment of "Giving the noisy TV a button"."""

from jaxtv._util.lazy import LazyFunction
from jaxtv.experiments.noisy_tv.config import NoisyTVConfig
from jaxtv.sweeps.experiment import Experiment

__all__ = ["NoisyTVConfig", "experiment", "make_model", "run"]

make_model = LazyFunction(f"{__name__}.training", "make_model")
run = LazyFunction(f"{__name__}.protocol", "run")

experiment = Experiment(
    "noisy-tv",
    run,
    NoisyTVConfig(),
    question="Does an inverse-dynamics encoder still ignore a noisy TV once it has a button?",
    grid={"d": [2, 4, 8, 32], "tv": ["frozen", "slot"]},
    lower_is_better=("discovery_epoch",),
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
