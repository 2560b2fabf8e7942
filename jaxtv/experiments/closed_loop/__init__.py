"""What an agent does about the TV, once a bonus is its reward."""

from jaxtv._util.lazy import LazyFunction
from jaxtv.experiments.closed_loop.config import ClosedLoopConfig
from jaxtv.experiments.closed_loop.protocol import run, world_of
from jaxtv.experiments.parts.world_names import is_built_in_grid
from jaxtv.sweeps.experiment import AxisWhere, Experiment

__all__ = ["ClosedLoopConfig", "experiment", "run", "world_of"]

experiment = Experiment(
    "closed-loop",
    run,
    ClosedLoopConfig(),
    question="Which noisy TV captures an agent that is paid by which bonus?",
    grid={
        "tv": AxisWhere(["frozen", "flicker", "slot"], lambda run: is_built_in_grid(run["world"]))
    },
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
    lead=LazyFunction(f"{__name__}.maps", "median_visits"),
    figures=LazyFunction(f"{__name__}.figures", "figures"),
)
