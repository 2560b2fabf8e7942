"""Raileanu and Rocktäschel 2020, "RIDE: Rewarding Impact-Driven Exploration for
Procedurally-Generated Environments"."""

from dataclasses import KW_ONLY, dataclass

import jax.numpy as jnp
from jax import Array

from jaxtv.config.options import option
from jaxtv.curiosity.batched import BatchedBonus
from jaxtv.curiosity.bonuses.icm import ICM
from jaxtv.curiosity.features.forward import root, squared_distance
from jaxtv.curiosity.features.spaces import Features
from jaxtv.curiosity.learned import (
    LearnedState,
    beta_option,
    epochs_option,
    learning_rate_option,
    stop_gradient_option,
)
from jaxtv.curiosity.ring import capacity_option
from jaxtv.curiosity.visits import Hashes, Visits
from jaxtv.types import PyTree, Transition


@dataclass(frozen=True)
class RIDE(BatchedBonus, ICM):
    """Impact over visits: ‖φ(s′) − φ(s)‖ / √(visits to s′ in this episode, this one included).

    φ is trained on the inverse loss and the unsquared error of a forward model, as 1 to 99.

    >>> from jaxtv.curiosity import rewards_along
    >>> rewards_along(RIDE("raw"), [[0, 0], [3, 4], [0, 0]]).round(1)
    Array([5. , 3.5], dtype=float32)

    Ours differs from the authors' in these ways:

    - `Visits` are to the agent's own observations, among the last `capacity`. They count the
      whole grid, which their policy does not see. So a TV makes every state new here.
    - φ has 64 features, from one hidden layer. Theirs has 128, from three convolutions.
    - The optimizer is Adam at a fixed rate, not RMSProp at a falling one.
    """

    features: Features = Features("inverse", d=64)
    beta: float = beta_option(0.99)
    stop_gradient: bool = stop_gradient_option(False)
    capacity: int = capacity_option(512)
    _: KW_ONLY
    squared: bool = option(False, "train on ICM's squared forward loss")
    learning_rate: float = learning_rate_option(1e-4)
    epochs: int = epochs_option(1)
    search_variants = {"learning_rate": 1e-3}, {"beta": 0.2}, {"learning_rate": 1e-3, "beta": 0.2}

    def forward_losses(
        self, state: LearnedState, before: Array, after: Array, batch: Transition
    ) -> Array:
        halved_squares = super().forward_losses(state, before, after, batch)
        return halved_squares if self.squared else root(2 * halved_squares)

    def begin_episode(self, state: LearnedState, obs: PyTree) -> Hashes:
        return self._visits.begin_episode((), obs)

    def read_batch(self, state: LearnedState, batch: Transition) -> tuple[Array, Array]:
        before, after, _ = self.pairs(state, batch)
        return jnp.sqrt(squared_distance(before, after)), self._visits.read_batch((), batch)

    def reward_from(
        self, state: LearnedState, memory: Hashes, reading: tuple[Array, Array]
    ) -> tuple[Hashes, Array]:
        impact, arrival = reading
        memory, rarity = self._visits.reward_from((), memory, arrival)
        return memory, impact * rarity

    @property
    def _visits(self) -> Visits:
        return Visits(capacity=self.capacity)
