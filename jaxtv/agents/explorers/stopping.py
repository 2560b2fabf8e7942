"""The stopping rule of "Build a curious agent": a state is worth its bits, or it is not.

>>> [bool(worth_storing(surprise(0.53), visits)) for visits in (14, 15)]
[False, True]
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv._util.arrays import as_real
from jaxtv.config.choices import STORAGE_BITS

_MAX_SURPRISE = 8


def surprise(familiarity: ArrayLike) -> Array:
    """−log₂ of familiarity, from 0 to 8 bits."""
    return jnp.log2(1 / jnp.clip(as_real(familiarity, "familiarity"), 2.0**-_MAX_SURPRISE, 1))


def worth_storing(
    surprise: ArrayLike, recurrence: ArrayLike, storage_bits: ArrayLike = STORAGE_BITS
) -> Array:
    """Whether storing a state once costs less than its surprise at each of its encounters.

    `recurrence` counts the encounters to come. Past visits cannot stand in for it: a new state has
    had none, so nothing would ever be worth a first visit.
    """
    return as_real(surprise, "surprise") * as_real(recurrence, "recurrence") > storage_bits


class StoppingRule(NamedTuple):
    """`worth_storing` for an explorer, with the encounters that it expects of each place."""

    recurrence: ArrayLike  # [state_count], or [] for all alike
    storage_bits: ArrayLike = STORAGE_BITS

    def pays(self, familiarity: Array, place: Array) -> Array:
        expected = as_real(self.recurrence, "recurrence")
        expected = expected[place] if expected.ndim else expected
        return worth_storing(surprise(familiarity), expected, self.storage_bits)
