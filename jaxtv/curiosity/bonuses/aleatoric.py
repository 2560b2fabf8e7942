"""Mavor-Parker et al. 2022, "How to Stay Curious while avoiding Noisy TVs using Aleatoric
Uncertainty Estimation"."""

from dataclasses import KW_ONLY, dataclass

import jax.numpy as jnp
from jax import Array

from jaxtv.config.options import option
from jaxtv.curiosity.batched import BatchedBonus
from jaxtv.curiosity.features.forward import ForwardModel
from jaxtv.curiosity.features.spaces import Features
from jaxtv.curiosity.learned import ForwardBonus, LearnedState, epochs_option, learning_rate_option
from jaxtv.types import ActionSpec, Transition


@dataclass(frozen=True)
class Aleatoric(ForwardBonus, BatchedBonus):
    """The error that the model did not expect: Σ max((φ(s′) − μ)² − ησ², 0), over the features.

    A forward model gives μ and σ² per feature, and is trained on ½ Σ ((φ(s′) − μ)²/σ² + λ log σ²).
    So σ² settles at the mean squared error over λ, and noise seldom exceeds it.

    >>> from jaxtv.curiosity import rewards_along
    >>> expected, surprising = rewards_along(Aleatoric(), [[0, 0], [0, 0], [5, 5]])
    >>> bool(expected == 0 < surprising)
    True

    Ours differs from the authors' gridworld code in these ways:

    - μ and σ² share one ELU layer, where theirs have a tanh layer each. σ² has a `min_variance`.
    - The terms are summed, not averaged. One version of their code clips each to ±1 instead.
    - Adam takes a step of 1e-3 for 256 transitions. They take one of 1e-4 for 16.
    """

    features: Features = Features("raw")
    eta: float = option(1.0, "the weight of the predicted variance", minimum=0)
    min_variance: float = option(1e-4, "keeps a certain feature's likelihood finite", minimum=0)
    clip: bool = option(False, "clip the sum at 0", applies=lambda bonus: not bonus.clip_features)
    _: KW_ONLY
    clip_features: bool = option(True, "clip each feature's term at 0")
    log_variance_weight: float = option(
        0.1, "λ in the loss; 1 gives the Gaussian likelihood", minimum=0
    )
    learning_rate: float = learning_rate_option(1e-3)
    epochs: int = epochs_option(1)
    search_variants = {"learning_rate": 3e-4}, {"learning_rate": 3e-3}, {"eta": 0.5}

    def forward_model(self, action_spec: ActionSpec, width: int) -> ForwardModel:
        return super().forward_model(action_spec, 2 * width)

    def forward_losses(
        self, state: LearnedState, before: Array, after: Array, batch: Transition
    ) -> Array:
        mean, variance = self._gaussian(state, before, batch.action)
        penalty = self.log_variance_weight * jnp.log(variance)
        return (jnp.square(after - mean) / variance + penalty).sum(axis=1) / 2

    def read_batch(self, state: LearnedState, batch: Transition) -> Array:
        before, after, _ = self.pairs(state, batch)
        mean, variance = self._gaussian(state, before, batch.action)
        terms = jnp.square(after - mean) - self.eta * variance
        unexpected = (jnp.maximum(terms, 0) if self.clip_features else terms).sum(axis=1)
        return jnp.maximum(unexpected, 0) if self.clip else unexpected

    def _gaussian(self, state: LearnedState, before: Array, action: Array) -> tuple[Array, Array]:
        mean, log_variance = jnp.split(self.predict(state, before, action), 2, axis=1)
        return mean, jnp.exp(log_variance) + self.min_variance
