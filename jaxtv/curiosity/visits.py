"""Counting an episode's observations."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.config.options import option
from jaxtv.curiosity.batched import BatchedBonus
from jaxtv.curiosity.ring import Ring, capacity_option
from jaxtv.observations import as_vector, with_batch_axis
from jaxtv.types import PyTree, Transition


class Hashes(Ring):
    @property
    def hashes(self) -> Array:
        return self.entries[0]


@dataclass(frozen=True)
class Visits(BatchedBonus):
    """1/√N, where the episode has now shown this very observation N times. A part for `Product`.

    It compares 32-bit hashes, among the last `capacity` observations. Any noise makes all new.
    """

    first_only: bool = option(False, "pay 1 for a first visit, and nothing for later ones")
    capacity: int = capacity_option(512)

    def begin_episode(self, state: PyTree, obs: PyTree) -> Hashes:
        return Hashes.of(_hashes(with_batch_axis(obs)), self.capacity)

    def read_batch(self, state: PyTree, batch: Transition) -> Array:
        return _hashes(batch.next_obs)

    def reward_from(self, state: PyTree, memory: Hashes, reading: Array) -> tuple[Hashes, Array]:
        ring = memory.offer(reading[None])
        earlier = ((ring.hashes == reading) & ring.in_use).sum(dtype=jnp.float32)
        return ring.keep(), jnp.float32(earlier == 0) if self.first_only else (1 + earlier) ** -0.5


def _hashes(obs: PyTree) -> Array:
    values = as_vector(obs)
    words = jax.lax.bitcast_convert_type(jnp.where(values == 0, 0, values), jnp.uint32)  # −0 is 0
    words += jnp.arange(1, words.shape[1] + 1, dtype=jnp.uint32)[None] * jnp.uint32(0x9E3779B1)
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):
        words = (words ^ (words >> 16)) * jnp.uint32(multiplier)
    return (words ^ (words >> 16)).sum(axis=1, dtype=jnp.uint32)
