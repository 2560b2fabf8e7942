"""A stream of encounters with 240 states, of the shape that "Build a curious agent" describes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


class Kind(NamedTuple):
    states: int
    surprise: tuple[float, float]  # uniform between, in bits
    encounters: float  # expected of each state
    shift: float  # the factor on that in the shifted stream


KINDS = {
    "well predicted": Kind(180, (0.0, 0.05), 10, 1),
    "rare and surprising": Kind(40, (4.0, 8.0), 1, 1 / 5),
    "frequent and mildly wrong": Kind(20, (0.5, 1.5), 40, 2),
}
_SIZES = [kind.states for kind in KINDS.values()]
STATES = sum(_SIZES)


def draw_surprises(key: Array) -> Array:
    low, high = np.repeat([kind.surprise for kind in KINDS.values()], _SIZES, axis=0).T
    return jax.random.uniform(key, (STATES,), jnp.float32, low, high)


def draw_stream(key: Array, shifted: bool, share: float = 1.0) -> Array:
    """Independent encounters, as many as `share` of those expected."""
    rates = [kind.encounters * (kind.shift if shifted else 1) for kind in KINDS.values()]
    expected = np.repeat(rates, _SIZES)
    length = max(round(share * expected.sum()), 1)
    chances = jnp.array(expected / expected.sum(), jnp.float32)  # a float64 would draw other bits
    return jax.random.choice(key, STATES, (length,), p=chances)


def counts_of(stream: Array) -> Array:
    return jnp.bincount(stream, length=STATES)


def description_length(stored: Array, surprise: Array, counts: Array, storage_bits: Array) -> Array:
    """A stored state costs `storage_bits` once; any other costs its surprise at each encounter.

    No policy can store a state that it never meets, so such a state costs nothing.
    """
    return jnp.where(stored & (counts > 0), storage_bits, surprise * counts).sum()
