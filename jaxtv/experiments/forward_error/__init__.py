"""What "Giving the noisy TV a button" left open first: the size of the reward on a press."""

from jaxtv.experiments.forward_error.protocol import ForwardErrorConfig, run
from jaxtv.lazy import LazyFunction
from jaxtv.sweeps import Experiment

__all__ = ["ForwardErrorConfig", "experiment", "run"]

experiment = Experiment(
    "forward-error",
    run,
    ForwardErrorConfig(),
    question="How much more does a forward model err on a press than on a move?",
    grid={"d": [2, 8, 32], "tv": ["frozen", "slot", "flicker"]},
    headline=("press_ratio", "press_error", "irreducible_press_error", "move_error", "sensitivity"),
    compare=("tv", "slot", "frozen"),
    figures=LazyFunction(f"{__name__}.figures", "figures"),
)
