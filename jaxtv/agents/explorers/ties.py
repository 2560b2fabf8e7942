"""Choosing among equally good actions."""

import jax.numpy as jnp
from jax import Array

from jaxtv.config.choices import Ties
from jaxtv.config.options import Option
from jaxtv.vsa.memories import TOLERANCE


def lowest(scores: Array, among: Array) -> Array:
    """Which of `among` tie for the lowest score.

    With a tolerance under float32's rounding, that rounding would break a tie the same way every
    time, and the agent would orbit.
    """
    scores = jnp.where(among, scores, jnp.inf)
    return among & (scores <= scores.min() + TOLERANCE)


def break_tie(
    tied: Array, uniform: Array, ties: Ties = "random", visits: Array | None = None
) -> Array:
    """One of `tied`: at random by `uniform`, the first, or the first of the least visited."""
    ties = Option(Ties).read("ties", ties)
    if ties == "recurrence" and visits is not None:
        tied = lowest(visits, tied)
    elif ties == "random":
        places = jnp.arange(len(tied))
        before = (tied[None, :] & (places[None, :] < places[:, None])).sum(axis=1)
        tied &= before + 1 > uniform * tied.sum()
    return tied.argmax().astype(jnp.int32)
