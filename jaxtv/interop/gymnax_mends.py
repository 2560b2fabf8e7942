"""Two worlds that gymnax 0.0.9 gets wrong, made to behave as they do in gymnax 1."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array


def mend(env: Any, params: Any) -> None:
    """Changes this one instance."""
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
