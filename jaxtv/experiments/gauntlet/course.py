"""The tasks and the TVs. Scores are comparable only while these stay: a change is a new version."""

import enum
from typing import Any, Literal, NamedTuple

from jaxtv.config.choices import Arm, Screen

VERSION = 1

TaskName = Literal["cover", "goal", "multiroom"]


class Task(NamedTuple):
    metric: str  # the closed loop's column that is the result
    coefficients: tuple[float, float, float]  # that are searched; the oracle has the middle one
    settings: dict[str, Any]  # of the closed loop


# Written out, so that a new default of the closed loop moves no score.
_SHARED = {
    "environments": 16,
    "epochs": 2,
    "batch_size": 256,
    "hidden": 64,
    "clip_range": 0.2,
    "value_weight": 0.5,
    "max_gradient_norm": 0.5,
    "network": "feedforward",
    "anneal": False,
    "observation": "vector",
    "bits": 32,
    "redraw": 1.0,
}
_ROOMS = _SHARED | {
    "world": "four-rooms",
    "episode_length": 64,
    "rollout_length": 64,
    "learning_rate": 1e-3,
    "discount": 0.95,
    "gae_lambda": 0.9,
    "entropy_weight": 0.02,
}
_MINIGRID = _SHARED | {
    "world": "minigrid:MultiRoom-N7-S4",
    "world_options": {"levels": 10_000},
    "rollout_length": 128,
    "learning_rate": 7e-4,
    "discount": 0.99,
    "gae_lambda": 0.95,
    "entropy_weight": 0.01,
}

TASKS: dict[str, Task] = {
    "cover": Task("coverage", (0.1, 1.0, 10.0), _ROOMS | {"size": 11, "steps": 1_000_000}),
    "goal": Task(
        "goal_rate", (0.01, 0.1, 1.0), _ROOMS | {"size": 17, "goal": True, "steps": 1_000_000}
    ),
    "multiroom": Task("episode_return", (0.003, 0.01, 0.03), _MINIGRID | {"steps": 750_000}),
}
ALL_OR_NOTHING = "goal", "multiroom"  # a run learns the way, or it does not


class Setup(NamedTuple):
    arm: Arm | None
    share: float = 1.0
    range: Literal["everywhere", "nearby"] = "everywhere"
    screen: Screen = "bits"
    mixing: bool = False


TVS = {
    "none": Setup(None),
    "frozen": Setup(Arm.frozen),
    "flicker": Setup(Arm.flicker),
    "slot": Setup(Arm.slot),
    "nearby-flicker": Setup(Arm.flicker, range="nearby"),
    "nearby-slot": Setup(Arm.slot, range="nearby"),
    "drift": Setup(Arm.flicker, share=1 / 16),
    "nudge": Setup(Arm.slot, share=1 / 16),
    "mixed-slot": Setup(Arm.slot, mixing=True),
    "gaussian-slot": Setup(Arm.slot, screen="gaussian"),
}
TVName = enum.IntEnum("TVName", list(TVS), start=0)  # type: ignore[misc]

QUICK_TASK, QUICK_TVS = "cover", ("none", "slot", "nearby-flicker", "drift")


def oracle_settings(task: str) -> dict[str, Any]:
    """The options of the run that scores 1."""
    return {
        "bonus": "count",
        "bonus.episodic": True,
        "normalizer": "returns",
        "episodic_return": True,
        "coefficient": TASKS[task].coefficients[1],
    }
