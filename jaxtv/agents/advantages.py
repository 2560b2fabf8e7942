"""Generalised advantages (Schulman et al. 2016), and Q(λ) returns (Peng and Williams 1996)."""

import chex
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv.learning.recurrences import discounted_sums


def advantages(
    rewards: Array,
    values: Array,
    next_values: Array,
    terminated: Array,
    truncated: Array,
    discount: ArrayLike,
    gae_lambda: ArrayLike,
) -> Array:
    """All arrays have one shape, with time first. `next_values` are of the true successors.

    Nothing follows a termination. A truncation ends the sum too, but its successor keeps its value.
    """
    chex.assert_equal_shape([rewards, values, next_values, terminated, truncated])
    errors = rewards + discount * jnp.where(terminated, 0, next_values) - values
    decays = jnp.where(terminated | truncated, 0, discount * gae_lambda).astype(errors.dtype)
    return discounted_sums(jnp.zeros_like(errors[0]), errors, decays, reverse=True)


def q_lambda_returns(
    rewards: Array,
    next_values: Array,
    terminated: Array,
    truncated: Array,
    discount: ArrayLike,
    q_lambda: ArrayLike,
) -> Array:
    """r + γ · (λ · the next return + (1 − λ) · `next_values`), which are max Q of the successors.

    Where there is no next return, after a truncation or the last step, the value stands for it.
    """
    chex.assert_equal_shape([rewards, next_values, terminated, truncated])
    onward = jnp.where(terminated, 0, discount * next_values)
    shares = jnp.where((terminated | truncated).at[-1].set(True), 0, q_lambda).astype(onward.dtype)
    known = (rewards + (1 - shares) * onward).astype(onward.dtype)
    return discounted_sums(jnp.zeros_like(known[0]), known, shares * discount, reverse=True)
