"""Henaff et al. 2022, "Exploration via Elliptical Episodic Bonuses"."""

from dataclasses import KW_ONLY, dataclass

from jax import Array

from jaxtv.curiosity.features import Features
from jaxtv.curiosity.learned import FeatureBonus, LearnedState, epochs_option, learning_rate_option
from jaxtv.curiosity.memories import Ellipse, ridge_option
from jaxtv.curiosity.stages import BatchedBonus
from jaxtv.observations import with_batch_axis
from jaxtv.types import PyTree, Transition


@dataclass(frozen=True)
class E3B(FeatureBonus, BatchedBonus):
    """φ(s′)ᵀ C⁻¹ φ(s′), with C = ridge · I + Σ φφᵀ over the episode's earlier states.

    φ is trained by inverse dynamics, and has a layer norm as in the authors' version for PPO.

    >>> from jaxtv.curiosity import rewards_along
    >>> rewards_along(E3B("raw", ridge=1), [[1, 0], [0, 1], [0, 1]]).round(3).tolist()
    [1.0, 0.5]

    Ours differs from the authors' in these ways:

    - φ has 64 features, from one hidden layer. Theirs has 256 to 1,024. It needs about as many
      as an episode has states, or else a new state earns no more than an old one.
    - The layer norm has no gain or bias to learn.
    - The optimizer is Adam, where their MiniHack code has RMSProp.
    """

    features: Features = Features("inverse", d=64, layer_norm=True)
    ridge: float = ridge_option()
    _: KW_ONLY
    learning_rate: float = learning_rate_option(1e-4)
    epochs: int = epochs_option(1)

    def begin_episode(self, state: LearnedState, obs: PyTree) -> Array:
        return Ellipse(self.ridge).start(self.encode(state, with_batch_axis(obs))[0], 1.0)

    def read_batch(self, state: LearnedState, batch: Transition) -> Array:
        return self.encode(state, batch.next_obs)

    def reward_from(
        self, state: LearnedState, memory: Array, reading: Array
    ) -> tuple[Array, Array]:
        return Ellipse(self.ridge).visit(memory, reading)
