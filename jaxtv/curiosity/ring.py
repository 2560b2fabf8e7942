"""The last few vectors of an episode."""

import functools
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv.config.options import option

_FEW_FEATURES = 16


def capacity_option(default: int) -> Any:
    """`default` holds only where the length of an episode is not known."""
    help = "states that an episode remembers"
    return option(default, help, minimum=1, follows="world.episode_states")


class Ring(NamedTuple):
    """`offer` a vector, compare it with the entries that are `in_use`, and then `keep` it.

    An offer goes to a spare slot. Writing before reading lets XLA write in place.
    """

    entries: Array  # [features, capacity + 1]
    added: Array  # [] int32, entries ever kept

    @classmethod
    def of(cls, first: Array, capacity: int) -> Self:
        return cls(jnp.broadcast_to(first[:, None], (len(first), capacity + 1)), jnp.int32(1))

    @property
    def in_use(self) -> Array:
        slots = jnp.arange(self.entries.shape[1])
        return (slots < self.added) & (slots != self.added % len(slots))

    def offer(self, vector: Array) -> Self:
        slot = self.added % self.entries.shape[1]
        return self._replace(entries=self.entries.at[:, slot].set(vector, mode="promise_in_bounds"))

    def keep(self, where: ArrayLike = True) -> Self:
        return self._replace(added=self.added + jnp.int32(where))

    def squared_distances(self, vector: Array) -> Array:
        """To each slot, and infinite where it is not in use."""
        squares = jnp.square(self.entries - vector[:, None])
        # XLA hands a sum to a library, whose call costs ten times as much as a step's few terms.
        is_short = 0 < len(vector) <= _FEW_FEATURES
        total = functools.reduce(jnp.add, squares) if is_short else squares.sum(axis=0)
        return jnp.where(self.in_use, total, jnp.inf)


def squared_distances(entries: Array, vector: Array) -> Array:
    """From `[features]` to each of `[features, entries]`."""
    return jnp.square(entries - vector[:, None]).sum(axis=0)


def smallest(values: Array, count: int) -> Array:
    """In rising order, and at most all of them."""
    return -jax.lax.top_k(-values, min(count, len(values)))[0]
