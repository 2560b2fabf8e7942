"""Raileanu and Rocktäschel 2020, "RIDE: Rewarding Impact-Driven Exploration for
Procedurally-Generated Environments"."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.curiosity.bonuses.icm import ICM
from jaxtv.curiosity.forward import squared_distance
from jaxtv.curiosity.learned import LearnedState, stop_gradient_option
from jaxtv.curiosity.transitions import batch_of_one
from jaxtv.observations import as_vector
from jaxtv.options import option
from jaxtv.types import PyTree, Transition


class Visits(NamedTuple):
    hashes: Array  # [capacity] uint32, a ring
    added: Array  # [] int32


@dataclass(frozen=True)
class RIDE(ICM):
    """Impact over visits: ‖φ(s′) − φ(s)‖ / √(visits to s′ in this episode, this one included).

    φ is trained as ICM's is, with the forward loss. Visits are counted on hashes of whole
    observations, among the last `capacity` of the episode.
    """

    stop_gradient: bool = stop_gradient_option(False)
    capacity: int = option(512, "observations that an episode remembers", minimum=1)

    def begin_episode(self, state: LearnedState, obs: PyTree) -> Visits:
        return Visits(jnp.zeros(self.capacity, jnp.uint32).at[0].set(_hash(obs)), jnp.int32(1))

    def reward(
        self, state: LearnedState, memory: Visits, transition: Transition
    ) -> tuple[Visits, Array]:
        before, after, _ = self.pairs(state, batch_of_one(transition))
        arrival = _hash(transition.next_obs)
        earlier = (memory.hashes == arrival) & (jnp.arange(self.capacity) < memory.added)
        hashes = memory.hashes.at[memory.added % self.capacity].set(arrival)
        reward = jnp.sqrt(squared_distance(before, after)[0] / (1 + earlier.sum(dtype=jnp.float32)))
        return Visits(hashes, memory.added + 1), reward


def _hash(obs: PyTree) -> Array:
    values = as_vector(obs, 0)
    words = jax.lax.bitcast_convert_type(jnp.where(values == 0, 0, values), jnp.uint32)  # −0 is 0
    words += jnp.arange(1, len(words) + 1, dtype=jnp.uint32) * jnp.uint32(0x9E3779B1)
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):
        words = (words ^ (words >> 16)) * jnp.uint32(multiplier)
    return (words ^ (words >> 16)).sum(dtype=jnp.uint32)
