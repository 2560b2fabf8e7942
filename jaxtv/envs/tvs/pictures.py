"""Pictures of any shape that follow from a number, so that a TV's state is only that number."""

import math

import jax.numpy as jnp
from jax import Array

from jaxtv._util import draws

MOST_PICTURES = 2**24  # so that taking a remainder favours none by more than 0.4%


def pick(key: Array, pictures: int | None = None) -> Array:
    """The number of one of so many pictures, or with `None` of one that is almost surely new."""
    word = draws.bits(key, 1)[0]
    return word if pictures is None else word % pictures


def picture(number: Array, shape: tuple[int, ...]) -> Array:
    """Entries that are uniform between 0 and 1, and never either."""
    places = jnp.arange(1, math.prod(shape) + 1, dtype=jnp.uint32).reshape(shape)
    # A view has up to thousands of entries, for which Threefry would cost more than the policy.
    words = _scrambled(_scrambled(places) ^ _scrambled(~number.astype(jnp.uint32)))
    return ((words >> 9).astype(jnp.float32) + 0.5) / 2**23


def _scrambled(words: Array) -> Array:
    """The last stage of MurmurHash3."""
    words = (words ^ words >> 16) * jnp.uint32(0x85EBCA6B)
    words = (words ^ words >> 13) * jnp.uint32(0xC2B2AE35)
    return words ^ words >> 16
