"""Henaff et al. 2022, "Exploration via Elliptical Episodic Bonuses"."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from jaxtv.curiosity.learned import FeatureBonus, LearnedState
from jaxtv.observations import with_batch_axis
from jaxtv.options import option
from jaxtv.types import PyTree, Transition


@dataclass(frozen=True)
class E3B(FeatureBonus):
    """φ(s′)ᵀ C⁻¹ φ(s′), with C = ridge · I + Σ φφᵀ over the episode's earlier states.

    The memory is C⁻¹, kept up by the Sherman–Morrison formula. In float32 that needs features
    of order 1: scale raw observations that reach the hundreds.
    """

    ridge: float = option(0.1, "what C starts from", minimum=1e-6)

    def begin_episode(self, state: LearnedState, obs: PyTree) -> Array:
        first = self.encode(state, with_batch_axis(obs))[0]
        return _include(jnp.eye(len(first), dtype=first.dtype) / self.ridge, first)[0]

    def reward(
        self, state: LearnedState, memory: Array, transition: Transition
    ) -> tuple[Array, Array]:
        return _include(memory, self.encode(state, with_batch_axis(transition.next_obs))[0])


def _include(inverse: Array, features: Array) -> tuple[Array, Array]:
    direction = (inverse * features[None, :]).sum(axis=1)  # a product would lose bits on a GPU
    reward = jnp.maximum((features * direction).sum(), 0)
    return inverse - jnp.outer(direction, direction) / (1 + reward), reward
