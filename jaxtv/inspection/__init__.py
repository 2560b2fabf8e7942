"""Looking inside the finished runs of the closed loop and the gauntlet."""

from jaxtv.inspection.runs import Run, TrainedBonus, open_run
from jaxtv.inspection.writing import inspect

__all__ = ["Run", "TrainedBonus", "inspect", "open_run"]
