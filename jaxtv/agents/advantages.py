"""Generalised advantage estimation, from Schulman et al. 2016."""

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
