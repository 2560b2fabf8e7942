"""What "Giving the noisy TV a button" left open first: the size of the reward on a press."""

from typing import TYPE_CHECKING

from jaxtv.experiments.forward_error.config import ForwardErrorConfig
from jaxtv.lazy import LazyFunction, lazy_attributes
from jaxtv.sweeps import Experiment

if TYPE_CHECKING:
    from jaxtv.experiments.forward_error.protocol import run

__all__ = ["ForwardErrorConfig", "experiment", "run"]

__getattr__ = lazy_attributes(__name__, {"run": "protocol"})

experiment = Experiment(
    "forward-error",
    LazyFunction(f"{__name__}.protocol", "run"),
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
