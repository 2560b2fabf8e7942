"""A bonus or a TV around an environment of Gymnasium or Stable-Baselines3.

An `Addition` does the work for a batch, and one adapter for each kind of environment drives it.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from jaxtv.curiosity import Bonus
from jaxtv.curiosity.scoring import Normalizer
from jaxtv.envs import TV
from jaxtv.errors import InputError
from jaxtv.interop.extras import require


def with_bonus(
    env: Any,
    bonus: Bonus | str,
    coefficient: float = 0.01,
    *,
    frozen: bool = False,
    episode_length: int | None = None,
    rollout_length: int | None = None,
    normalizer: Normalizer = "returns",
    discount: float = 0.99,
    seed: int | None = None,
    device: Any = "cpu",
) -> Any:
    """The same environment, whose reward is the world's plus `coefficient` times a bonus.

    Each `info` gains `world_reward` and `bonus`, which is 0 until its scale is known. The wrapper
    has `save_bonus`, `load_bonus`, `freeze_bonus`, `set_bonus_coefficient` and `bonus_state`.

    Args:
        env: A Gymnasium environment or vector environment, or a Stable-Baselines3 `VecEnv`.
        bonus: Any `Bonus`, or a built-in name.
        coefficient: The weight of the normalised bonus.
        frozen: Pay, but learn nothing.
        episode_length: What an episodic bonus remembers. By default it is the time limit.
        rollout_length: The steps of each environment between two updates of the bonus. By default
            they come to 1,024 in all, and at least 32 each.
        normalizer, discount: As in `jaxtv.curiosity.score`.
        seed: By default the bonus follows the seed that the environment gets.
        device: Where the bonus runs: "cpu", "gpu" or a JAX device.
    """
    require("gymnasium")
    from jaxtv.interop.wrapping.controls import Controls
    from jaxtv.interop.wrapping.facts import layers
    from jaxtv.interop.wrapping.paying import Paying, PayingOptions

    if hasattr(env, "unwrapped") and any(isinstance(each, Controls) for each in layers(env)):
        raise InputError("it has a bonus already: give one wrapper a jaxtv.curiosity.Sum of both")
    options = PayingOptions(
        coefficient, frozen, episode_length, rollout_length, normalizer, discount
    )
    make = partial(Paying, bonus=bonus, options=options, seed=seed, device=device)
    return _wrapped(env, make, pays=True)


def with_tv(env: Any, tv: TV | str = "slot", *, seed: int | None = None, **options: Any) -> Any:
    """The same environment with a TV and its button, as `jaxtv.envs.WithTV` joins them.

    Each `info` gains `pressed`. An image of bytes stays one, and any other observation becomes
    one float32 array.

    Args:
        env: As for `with_bonus`.
        tv: A `TV`, or the name of a built-in one, such as "replace".
        seed: By default the TV follows the seed that the environment gets.
        options: `scale`, and values for the TV's fields. By default `during_press` is 0, or
            MiniGrid's action that does nothing.
    """
    require("gymnasium")
    from jaxtv.interop.wrapping.showing import Showing

    return _wrapped(env, partial(Showing, tv=tv, options=options, seed=seed), pays=False)


def _wrapped(env: Any, make: Callable[..., Any], pays: bool) -> Any:
    from jaxtv.interop.wrapping import gymnasium_adapters as adapters

    gymnasium = require("gymnasium")
    if isinstance(env, gymnasium.Env):
        return (adapters.BonusEnv if pays else adapters.TVEnv)(env, make)
    if isinstance(env, gymnasium.vector.VectorEnv):
        return (adapters.BonusVectorEnv if pays else adapters.TVVectorEnv)(env, make)
    vec_envs = sys.modules.get("stable_baselines3.common.vec_env")  # importing it loads PyTorch
    if vec_envs and isinstance(env, vec_envs.VecEnv):
        from jaxtv.interop.wrapping.sb3_adapter import BonusVecEnv, TVVecEnv

        return (BonusVecEnv if pays else TVVecEnv)(env, make)
    in_jax = "in JAX, use jaxtv.curiosity.Curiosity and jaxtv.envs.WithTV"
    remedy = f"give gymnasium.make({env!r})" if isinstance(env, str) else in_jax
    raise InputError(
        f"a {type(env).__name__} is no Gymnasium environment, vector environment or VecEnv of "
        f"Stable-Baselines3: {remedy}"
    )
