"""What an agent does about the TV, once a bonus is its reward."""

from jaxtv.experiments.closed_loop.config import ClosedLoopConfig
from jaxtv.experiments.closed_loop.protocol import run, world_of
from jaxtv.experiments.tv_options import DefaultArm
from jaxtv.lazy import LazyFunction
from jaxtv.sweeps.experiment import Experiment

__all__ = ["ClosedLoopConfig", "experiment", "run", "world_of"]

experiment = Experiment(
    "closed-loop",
    run,
    ClosedLoopConfig(),
    question="Which noisy TV captures a PPO agent that is paid by which bonus?",
    grid={"tv": [DefaultArm.frozen, DefaultArm.flicker, DefaultArm.slot]},
    revision=2,
    headline=(
        "press_rate",
        "watch_rate",
        "trapped",
        "coverage",
        "cumulative_coverage",
        "goal_rate",
        "episode_return",
        "score",
        "unseen_return",
        "tv_share",
    ),
    lower_is_better=(
        "press_rate",
        "watch_rate",
        "trapped",
        "tv_share",
        "press_ratio",
        "sensitivity",
    ),
    compare=("tv", "slot", "frozen"),
    figures=LazyFunction(f"{__name__}.figures", "figures"),
)
