"""One bonus against ten TVs in four tasks, scored between PPO alone and an oracle."""

import dataclasses

from jaxtv._util.lazy import LazyFunction
from jaxtv.experiments.gauntlet.config import GauntletConfig
from jaxtv.experiments.gauntlet.course import QUICK_TASK, QUICK_TVS, TASKS, TVS, VERSION
from jaxtv.experiments.gauntlet.protocol import run
from jaxtv.sweeps.experiment import Experiment

__all__ = ["GauntletConfig", "experiment", "pooled_scores", "quick", "run", "scorecard", "scores"]
pooled_scores = LazyFunction(f"{__name__}.scoring", "pooled_scores")
scorecard = LazyFunction(f"{__name__}.scoring", "scorecard")
scores = LazyFunction(f"{__name__}.scoring", "scores")

_whole = Experiment(
    "gauntlet",
    run,
    GauntletConfig(),
    question="How well does a bonus explore, and how much of that does it keep under each TV?",
    grid={"task": list(TASKS), "tv": list(TVS)},
    seeds=4,
    revision=VERSION,
    headline=("result", "final_result", "press_rate", "watch_rate", "trapped", "tv_share"),
    lower_is_better=("press_rate", "watch_rate", "trapped", "tv_share"),
    figures=LazyFunction(f"{__name__}.curves", "figures"),
    plan=LazyFunction(f"{__name__}.planning", "plan"),
    summary=LazyFunction(f"{__name__}.summary", "summary"),
)
quick = dataclasses.replace(
    _whole,
    grid={"task": [QUICK_TASK], "tv": QUICK_TVS},
    plan=LazyFunction(f"{__name__}.planning", "plan_without_search"),
)
experiment = dataclasses.replace(_whole, quick=quick)
