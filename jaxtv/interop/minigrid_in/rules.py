"""Telling whether one of Farama's environments plays by rules that jaxtv has."""

from typing import Any

from jaxtv.envs.minigrid.sight import MAX_VIEW
from jaxtv.envs.minigrid.world import Task
from jaxtv.errors import InputError
from jaxtv.interop.extras import require

MAX_SIDE = 64
_TASKS: dict[str, Task] = {  # by the class that wrote `step`
    "MiniGridEnv": "goal",
    "BlockedUnlockPickupEnv": "pickup",
    "KeyCorridorEnv": "pickup",
    "ObstructedMazeEnv": "pickup",
    "UnlockPickupEnv": "pickup",
    "UnlockEnv": "unlock",
}
_SHARED_METHODS = ("reset", "_reward", "gen_obs", "gen_obs_grid", "get_view_exts")
_HARMLESS_WRAPPERS = ("OrderEnforcing", "PassiveEnvChecker", "ImgObsWrapper")


def is_faramas(value: Any) -> bool:
    return value.__module__.startswith("minigrid.")


def bare_environment(env: Any) -> Any:
    base = require("minigrid").minigrid_env.MiniGridEnv
    if not isinstance(getattr(env, "unwrapped", None), base):
        raise InputError(f"from_minigrid takes a MiniGridEnv or its name, not {type(env).__name__}")
    while env is not env.unwrapped:
        if (name := type(env).__name__) not in _HARMLESS_WRAPPERS:
            raise InputError(f"the wrapper {name} would have no effect: pass env.unwrapped")
        env = env.env
    return env


def task_of(env: Any) -> Task:
    """Refuses an environment that jaxtv would not play exactly."""
    name, base = type(env).__name__, require("minigrid").minigrid_env.MiniGridEnv
    author = next(cls for cls in type(env).__mro__ if "step" in vars(cls))
    changed = [m for m in _SHARED_METHODS if getattr(type(env), m) is not getattr(base, m)]
    if not is_faramas(author) or author.__name__ not in _TASKS:
        changed.insert(0, "step")
    if changed:
        raise InputError(f"the rules of {name} are not implemented: it has its own {changed[0]}")
    if max(env.width, env.height) > MAX_SIDE:
        raise InputError(f"{name} is {env.width} by {env.height}: the limit is {MAX_SIDE} a side")
    if env.agent_view_size > MAX_VIEW:
        raise InputError(f"{name} sees {env.agent_view_size} cells far: the limit is {MAX_VIEW}")
    return _TASKS[author.__name__]
