"""What gymnax leaves to its caller, and two worlds that version 0.0.9 gets wrong."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

_LIMIT = "max_steps_in_episode"
# Fields of `EnvParams` that change nothing.
UNREAD = {
    "Acrobot-v1": ("link_length_2",),
    "Asterix-MinAtar": ("shot_cool_down",),
    "DeepSea-bsuite": ("sample_action_map", "randomize_actions"),
    "Seaquest-MinAtar": ("ramp_interval", "enemy_move_interval"),
}


def derived_params(name: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `EnvParams` that have to change along with others."""
    match name:
        case "CartPole-v1":
            return {
                "total_mass": values["masscart"] + values["masspole"],
                "polemass_length": values["masspole"] * values["length"],
            }
        case "DeepSea-bsuite":
            return {_LIMIT: values["size"]}
        case "MemoryChain-bsuite":
            return {_LIMIT: max(values[_LIMIT], values["memory_length"] + 1)}
        case "UmbrellaChain-bsuite":
            return {_LIMIT: max(values[_LIMIT], values["chain_length"])}
    return {}


def mend(env: Any, params: Any) -> None:
    """Makes this one instance behave as it does in gymnax 1."""
    if env.name == "DeepSea-bsuite":
        _shuffle_actions(env)
    elif env.name == "SimpleBandit-bsuite":
        state = jax.eval_shape(env.reset_env, jax.random.key(0), params)[1]
        if state.time.ndim:
            _reorder_fields(env)


def _shuffle_actions(deep_sea: Any) -> None:
    """Gives each cell its own way to the right. Otherwise repeating action 1 solves it."""
    key, reset = jax.random.key(0, impl="threefry2x32"), deep_sea.reset_env
    rightward = jax.random.uniform(key, (deep_sea.size,) * 2, jnp.float32) < 0.5

    def reset_env(key: Array, params: Any) -> tuple[Array, Any]:
        obs, state = reset(key, params)
        return obs, state.replace(action_mapping=rightward.astype(state.action_mapping.dtype))

    deep_sea.reset_env = reset_env


def _reorder_fields(bandit: Any) -> None:
    """It fills its state by position, and overlooks that the inherited `time` comes first."""

    def reordering(method: Any) -> Any:
        def reordered(*arguments: Any) -> tuple[Any, ...]:
            obs, state, *rest = method(*arguments)
            fields = {"rewards": state.time, "total_regret": state.rewards}
            return obs, state.replace(time=state.total_regret, **fields), *rest

        return reordered

    bandit.reset_env, bandit.step_env = map(reordering, (bandit.reset_env, bandit.step_env))
