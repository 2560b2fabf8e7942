"""What the bonuses share that learn how far apart in time two states are."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.config.options import option
from jaxtv.curiosity.batched import BatchedBonus
from jaxtv.curiosity.features.spaces import convnet_option, hidden_option
from jaxtv.curiosity.learned import LearnedBonus, LearnedState
from jaxtv.curiosity.ring import Ring, capacity_option
from jaxtv.learning import Encoder
from jaxtv.learning.convolutions import Convnet
from jaxtv.learning.layout import halve_batch, join_batches
from jaxtv.observations import as_input, with_batch_axis
from jaxtv.types import ActionSpec, PyTree, Transition


def width_option(default: int, minimum: int = 1) -> Any:
    return option(default, "features of its network", minimum=minimum)


@dataclass(frozen=True)
class DistanceBonus(LearnedBonus, BatchedBonus):
    """It trains φ by a loss of its own, and so takes no `Features`. Its memory is a `Ring` of φ.

    The encoder gives one more number for each observation, which the loss may use.
    """

    d: int = width_option(32)
    hidden: int = hidden_option()
    convnet: Convnet = convnet_option()
    capacity: int = capacity_option(512)

    def initial_params(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> dict[str, PyTree]:
        return {"encoder": self._encoder.init(key, as_input(with_batch_axis(obs)))}

    def begin_episode(self, state: LearnedState, obs: PyTree) -> Ring:
        return Ring.of(self.encode(state, with_batch_axis(obs))[0], self.capacity)

    def read_batch(self, state: LearnedState, batch: Transition) -> Array:
        return self.encode(state, batch.next_obs)

    def encode(self, state: LearnedState, obs: PyTree) -> Array:
        """φ of a batch of observations."""
        return self._outputs(state, obs)[:, : self.d]

    def encode_pair(self, state: LearnedState, batch: Transition) -> tuple[Array, Array, Array]:
        """φ(s), φ(s′), and the further number of s′."""
        both = jax.tree.map(join_batches, as_input(batch.obs), as_input(batch.next_obs))
        before, after = halve_batch(self._outputs(state, both))
        return before[:, : self.d], after[:, : self.d], after[:, self.d]

    def _outputs(self, state: LearnedState, obs: PyTree) -> Array:
        return jnp.asarray(self._encoder.apply(state.params["encoder"], as_input(obs)))

    @property
    def _encoder(self) -> Encoder:
        return Encoder(self.d + 1, hidden=self.hidden, convnet=self.convnet)
