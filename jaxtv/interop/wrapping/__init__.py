"""A bonus or a TV around an environment of Gymnasium or Stable-Baselines3.

An `Addition` does the work for a batch, and one adapter for each kind of environment drives it.
"""

import sys
from functools import partial
from typing import Any

from jaxtv.curiosity import Bonus
from jaxtv.curiosity.scoring import Normalizer
from jaxtv.envs import TV
from jaxtv.errors import InputError
from jaxtv.interop.extras import require
from jaxtv.interop.wrapping.addition import MakeAddition


def with_bonus(
    env: Any,
    bonus: Bonus | str,
    coefficient: float = 0.01,
    *,
    frozen: bool = False,
    rollout_length: int | None = None,
    normalizer: Normalizer = "returns",
    discount: float = 0.99,
    seed: int | None = None,
    device: Any = "cpu",
) -> Any:
    """The same environment, whose reward is the world's plus `coefficient` times a bonus.

    Each `info` gains `world_reward` and `bonus`. The wrapper has `save(path)` and `load(path)`, and
    its `frozen` and `coefficient` can be set. The bonus is 0 until its scale is known.

    Args:
        env: A Gymnasium environment or vector environment, or a Stable-Baselines3 `VecEnv`.
        bonus: Any `Bonus`, or a built-in name.
        coefficient: The weight of the normalised bonus.
        frozen: Pay, but learn nothing.
        rollout_length: The steps of each environment between two updates of the bonus. By default
            they come to 1,024 in all, and at least 32 each.
        normalizer, discount: As in `jaxtv.curiosity.score`.
        seed: By default the bonus follows the seed that the environment gets.
        device: Where the bonus runs: "cpu", "gpu" or a JAX device.
    """
    require("gymnasium")
    from jaxtv.interop.wrapping.paying import Paying, Settings

    settings = Settings(coefficient, rollout_length, normalizer, discount, frozen)
    make = partial(Paying, bonus=bonus, settings=settings, seed=seed, device=device)
    return _wrapped(env, make, pays=True)


def with_tv(env: Any, tv: TV | str = "slot", *, seed: int | None = None, **options: Any) -> Any:
    """The same environment with a TV and its button, as `jaxtv.envs.WithTV` joins them.

    Each `info` gains `pressed`. An image of bytes stays one, and any other observation becomes
    one float32 array.

    Args:
        env: As for `with_bonus`.
        tv: A `TV`, or the arm of a `RandomScreen`.
        seed: By default the TV follows the seed that the environment gets.
        options: `scale`, and values for the TV's fields. `during_press` is 0 by default.
    """
    require("gymnasium")
    from jaxtv.interop.wrapping.showing import Showing

    return _wrapped(env, partial(Showing, tv=tv, options=options, seed=seed), pays=False)


def _wrapped(env: Any, make: MakeAddition, pays: bool) -> Any:
    from jaxtv.interop.wrapping import gymnasium_adapters as adapters

    gymnasium = require("gymnasium")
    if isinstance(env, gymnasium.Env):
        return (adapters.BonusEnv if pays else adapters.EnvAdapter)(env, make)
    if isinstance(env, gymnasium.vector.VectorEnv):
        return (adapters.BonusVectorEnv if pays else adapters.VectorAdapter)(env, make)
    vec_envs = sys.modules.get("stable_baselines3.common.vec_env")  # importing it loads PyTorch
    if vec_envs and isinstance(env, vec_envs.VecEnv):
        from jaxtv.interop.wrapping.sb3_adapter import BonusVecEnv, VecEnvAdapter

        return (BonusVecEnv if pays else VecEnvAdapter)(env, make)
    raise InputError(
        f"a {type(env).__name__} is no Gymnasium environment, vector environment or VecEnv of "
        "Stable-Baselines3: in JAX, use jaxtv.curiosity.Curiosity and jaxtv.envs.WithTV"
    )
