"""One bonus against ten TVs in three tasks, scored between no bonus and an oracle."""

import dataclasses

from jaxtv._util.lazy import LazyFunction
from jaxtv.experiments.gauntlet.config import GauntletConfig
from jaxtv.experiments.gauntlet.course import QUICK_TASK, QUICK_TVS, TASKS, TVS
from jaxtv.experiments.gauntlet.planning import plan
from jaxtv.experiments.gauntlet.protocol import run
from jaxtv.sweeps.experiment import Experiment

__all__ = ["GauntletConfig", "experiment", "quick", "run", "scorecard", "scores"]
scorecard = LazyFunction(f"{__name__}.recorded", "scorecard")
scores = LazyFunction(f"{__name__}.scoring", "scores")

_whole = Experiment(
    "gauntlet",
    run,
    GauntletConfig(),
    question="Under which of ten TVs does a bonus explore as well as an oracle, in three tasks?",
    grid={"task": list(TASKS), "tv": list(TVS)},
    seeds=4,
    headline=("result", "press_rate", "watch_rate", "trapped", "tv_share"),
    lower_is_better=("press_rate", "watch_rate", "trapped", "tv_share"),
    figures=LazyFunction(f"{__name__}.figures", "figures"),
    plan=plan,
    summary=LazyFunction(f"{__name__}.summary", "summary"),
)
quick = dataclasses.replace(_whole, grid={"task": [QUICK_TASK], "tv": QUICK_TVS}, seeds=2)
experiment = dataclasses.replace(_whole, quick=quick)
