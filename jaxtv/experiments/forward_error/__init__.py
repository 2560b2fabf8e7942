"""What "Giving the noisy TV a button" left open first: the size of the reward on a press."""

from jaxtv._util.lazy import LazyFunction
from jaxtv.experiments.forward_error.config import ForwardErrorConfig
from jaxtv.sweeps.experiment import Experiment

__all__ = ["ForwardErrorConfig", "experiment", "run"]

run = LazyFunction(f"{__name__}.protocol", "run")

experiment = Experiment(
    "forward-error",
    run,
    ForwardErrorConfig(),
    question="How much more does a forward model err on a press than on a move?",
    grid={"d": [2, 8, 32], "tv": ["frozen", "slot", "flicker"]},
    headline=("press_ratio", "press_error", "irreducible_press_error", "move_error", "sensitivity"),
    lower_is_better=(
        "press_ratio",
        "press_error",
        "irreducible_press_error",
        "move_error",
        "sensitivity",
    ),
    compare=("tv", "slot", "frozen"),
    figures=LazyFunction(f"{__name__}.figures", "figures"),
)
