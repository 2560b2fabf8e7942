"""The tasks and the TVs. Scores are comparable only while these stay: a change is a new version."""

from typing import Any, Literal, NamedTuple

VERSION = 2
EXPLORES_WELL = 0.5  # the least exploration in a task for a robustness there

TaskName = Literal["goal", "multiroom", "maze", "cover"]


class Task(NamedTuple):
    metric: str  # the closed loop's, whose mean over training is the result
    coefficient: float  # the oracles', and where a search starts
    practice_seeds: int  # of a finalist under each TV. Where runs differ more, they also cost less
    settings: dict[str, Any]  # of the closed loop

    @property
    def has_goal(self) -> bool:
        """Then the world pays, and a run may miss the way altogether."""
        return self.metric != "coverage"


# Written out, so that a new default of the closed loop moves no score.
_SHARED = {
    "environments": 16,
    "rollout_length": 64,
    "epochs": 2,
    "batch_size": 256,
    "hidden": 64,
    "learning_rate": 1e-3,
    "discount": 0.95,
    "gae_lambda": 0.9,
    "entropy_weight": 0.02,
    "clip_range": 0.2,
    "value_weight": 0.5,
    "max_gradient_norm": 0.5,
    "network": "feedforward",
    "anneal": False,
}
_GOAL = _SHARED | {
    "world": "four-rooms",
    "size": 15,
    "goal": True,
    "observation": "window",
    # In 64 steps the episodic oracle often settles on a tour that misses the goal.
    "episode_length": 96,
    "steps": 300_000,
}
_MULTIROOM = _SHARED | {
    "world": "minigrid:MultiRoom-N4-S4",
    "world.levels": 10_000,
    "steps": 250_000,
    "rollout_length": 128,
    "learning_rate": 7e-4,
    "discount": 0.99,
    "gae_lambda": 0.95,
    "entropy_weight": 0.01,
}
_MAZE = _SHARED | {
    "world": "point-maze",
    "world.layout": "medium",
    "world.action_repeat": 5,
    "episode_length": 52,
    "steps": 200_000,
}
_COVER = _SHARED | {"world": "four-rooms", "size": 11, "episode_length": 64, "steps": 500_000}

TASKS: dict[str, Task] = {
    "goal": Task("episode_return", 0.1, 3, _GOAL),
    "multiroom": Task("episode_return", 0.01, 1, _MULTIROOM),
    "maze": Task("episode_return", 0.03, 3, _MAZE),
    "cover": Task("coverage", 1.0, 1, _COVER),
}

NO_TV = "none"
PRACTICE = "slot", "flicker", "replace", "grain", "echo"  # the search sees these
EXAM = "channels", "patch", "sticky", "haunt", "nudge"
TVS = NO_TV, *PRACTICE, *EXAM

# The names that are no TV of the closed loop's. All but the first run only on request.
VARIATIONS: dict[str, dict[str, Any]] = {
    "nudge": {"tv": "slot", "tv.redraw_share": 1 / 16},
    "drift": {"tv": "flicker", "tv.redraw_share": 1 / 16},
    "nearby-slot": {"tv": "slot", "tv.range": "nearby"},
    "nearby-flicker": {"tv": "flicker", "tv.range": "nearby"},
    "mixed-slot": {"tv": "slot", "tv.mixing": True},
    "gaussian-slot": {"tv": "slot", "tv.screen": "gaussian"},
}
TV_NAMES = tuple(dict.fromkeys([*TVS, "frozen", *VARIATIONS]))

QUICK_TASK, QUICK_TVS = "goal", (NO_TV, "slot", "replace")

BASELINE, ORACLES = "PPO alone", ("episodic oracle", "lifelong oracle")
REFERENCES = BASELINE, *ORACLES


def reference_settings(reference: str, task: str) -> dict[str, Any]:
    """The gauntlet's options for one of the `REFERENCES`."""
    if reference == BASELINE:
        return {"bonus": "none", "reference": True}
    return {
        "bonus": "count",
        "bonus.episodic": reference == ORACLES[0],
        "coefficient": TASKS[task].coefficient,
        "normalizer": "returns",
        "episodic_return": True,
        "reference": True,
    }
