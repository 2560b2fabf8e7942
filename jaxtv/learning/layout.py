"""Small operations on `[batch, ...]` arrays, done with the batch last as the networks do theirs.

The transposes on either side then cancel, and narrow rows still fill the vector registers.
"""

from collections.abc import Sequence

import jax.numpy as jnp
from jax import Array


def join_batches(first: Array, second: Array) -> Array:
    return jnp.concatenate([first.T, second.T], axis=-1).T


def halve_batch(both: Array) -> tuple[Array, Array]:
    first, second = jnp.split(both.T, 2, axis=-1)
    return first.T, second.T


def join_features(parts: Sequence[Array]) -> Array:
    return jnp.concatenate([part.T for part in parts]).T


def squared_error(predicted: Array, target: Array) -> Array:
    """Summed over `[batch, outputs]`, to `[batch]`."""
    return jnp.square(predicted.T - target.T).sum(axis=0)
