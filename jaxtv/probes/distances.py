"""How far a representation moves, measured without training anything."""

from typing import NamedTuple

import chex
import jax.numpy as jnp
from jax import Array

from jaxtv.probes.scoring import read_features


class Sensitivity(NamedTuple):
    """What `sensitivity` measured."""

    ratio: Array  # [], noise over signal
    noise: Array  # [], the mean of ‖φ(redrawn) − φ‖²
    signal: Array  # [], the mean of ‖φ(moved) − φ‖²


def sensitivity(
    features: Array, redrawn: Array, moved: Array, valid_moves: Array | None = None
) -> Sensitivity:
    """Compares the response to noise with the response to a real change of state.

    Args:
        features: `[examples, features]`, φ of some states.
        redrawn: φ of the same states with their noise redrawn.
        moved: φ of the same states after a real change, with the noise kept.
        valid_moves: `[examples]`, false where the change did not happen, as at a wall.
    """
    (features, redrawn, moved), exponent = read_features(features, redrawn, moved, axis=None)
    valid_moves = None if valid_moves is None else jnp.asarray(valid_moves, bool)
    chex.assert_equal_shape([features, redrawn, moved])
    chex.assert_rank(features, 2)
    noise = jnp.square(redrawn - features).sum(axis=1).mean()
    signal = jnp.square(moved - features).sum(axis=1).mean(where=valid_moves)
    return Sensitivity(
        noise / signal, *jnp.ldexp(jnp.stack([noise, signal]), 2 * jnp.ravel(exponent))
    )
