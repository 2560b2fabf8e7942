"""The novelty of "Build a curious agent", as a reward."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.eager import compiled_if_eager
from jaxtv._util.pytrees import register_dataclass
from jaxtv.config.options import option
from jaxtv.curiosity.batched import BatchedBonus
from jaxtv.curiosity.learned import FeatureBonus, LearnedState, typical_step
from jaxtv.curiosity.ring import capacity_option
from jaxtv.observations import with_batch_axis
from jaxtv.types import ActionSpec, PyTree, Transition
from jaxtv.vsa import CoordinateEncoder, ExactMemory


@register_dataclass
@dataclass(frozen=True)
class EpisodeMemory(ExactMemory):
    length_scale: Array  # [features], that of all its entries


@dataclass(frozen=True)
class Familiarity(FeatureBonus, BatchedBonus):
    """1 − the largest cosine of s′ with the episode's earlier states, as hypervectors of φ.

    The cosine is exp(−‖Δφ‖²/2ℓ²), up to crosstalk of 1/√dim. Learned features have no unit, so ℓ is
    `length_scale` times the root mean square step of φ in the last update, or in units of 1 before
    it. An episode keeps the ℓ that it began with, and its last `capacity` distinct states.
    """

    length_scale: float = option(0.5, "the kernel's width, in typical steps of φ", minimum=1e-6)
    dim: int = option(128, "length of a hypervector", minimum=3)
    capacity: int = capacity_option(128)
    search_variants = {"length_scale": 0.25}, {"length_scale": 1.0}, {"learning_rate": 3e-4}

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> LearnedState:
        feature_key, vector_key = jax.random.split(key)
        encoder = CoordinateEncoder.draw(
            vector_key,
            self.features.width(obs),
            self.dim,
            kernel="gaussian",
            length_scale=self.length_scale,
        )
        return super().init(feature_key, obs, action_spec)._replace(kept=encoder)

    def begin_episode(self, state: LearnedState, obs: PyTree) -> EpisodeMemory:
        empty = ExactMemory.empty(self.dim, self.capacity)
        memory = EpisodeMemory(**vars(empty), length_scale=state.kept.length_scale)
        return memory.visit(state.kept(self.encode(state, with_batch_axis(obs))[0]))[0]

    def read_batch(self, state: LearnedState, batch: Transition) -> Array:
        return self.encode(state, batch.next_obs)

    def reward_from(
        self, state: LearnedState, memory: EpisodeMemory, reading: Array
    ) -> tuple[EpisodeMemory, Array]:
        encoder = replace(state.kept, length_scale=memory.length_scale)
        memory, familiarity = memory.visit(encoder(reading))
        return memory, 1 - familiarity

    @compiled_if_eager
    def update(
        self, key: Array, state: LearnedState, transitions: Transition
    ) -> tuple[LearnedState, dict[str, Array]]:
        state, info = super().update(key, state, transitions)
        step = typical_step(self, state, transitions)
        scale = jnp.where(step > 0, self.length_scale * step, state.kept.length_scale)
        return state._replace(kept=replace(state.kept, length_scale=scale)), info
