"""Yang et al. 2024, "Exploration and Anti-Exploration with Distributional Random Network
Distillation"."""

from dataclasses import KW_ONLY, dataclass

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.eager import compiled_if_eager
from jaxtv.config.options import option
from jaxtv.curiosity.batched import BatchedBonus
from jaxtv.curiosity.bonuses.rnd import RND
from jaxtv.curiosity.features.forward import squared_distance
from jaxtv.curiosity.learned import LearnedBonus, LearnedState, learning_rate_option
from jaxtv.curiosity.transitions import as_batch
from jaxtv.types import PyTree, Transition

_LEAST_SHARE = 1e-3


@dataclass(frozen=True)
class DRND(BatchedBonus, RND):
    """α · ‖f − μ‖² + (1 − α) · the mean of √(|f² − μ²| / σ²), whose ratio is kept in [0.001, 1].

    μ and σ² are the mean and variance, by output, of several fixed random networks at s′. On each
    visit the predictor f learns from one of them, drawn at random. After n visits the ratio is 1/n
    on average, so the second term is a count. s′ is whitened as in `RND`.

    >>> from jaxtv.curiosity import rewards_along
    >>> count = rewards_along(DRND(alpha=0), [[0, 0], [3, 4]])[0]
    >>> bool(0.03 < count <= 1)
    True

    Ours differs from the authors' Atari code in these ways:

    - Each network has one hidden layer, where theirs are convnets.
    - A transition keeps its target through all epochs, where they draw anew in each.
    - The predictor learns from every transition, where they keep a random quarter.
    """

    d: int = option(32, "outputs of each network", minimum=1)
    _: KW_ONLY
    targets: int = option(5, "fixed random networks", minimum=2)
    alpha: float = option(0.9, "α, the share of the predictor's error", minimum=0, maximum=1)
    learning_rate: float = learning_rate_option(3e-4)
    search_variants = {"learning_rate": 1e-4}, {"learning_rate": 1e-3}, {"alpha": 0.5}

    def encode(self, state: LearnedState, obs: PyTree) -> Array:
        """The targets' mean features of a batch of observations."""
        return self._targets(state, obs).mean(axis=0)

    def read_batch(self, state: LearnedState, batch: Transition) -> Array:
        predicted = self._outputs(state.params["predictor"], state, batch.next_obs)
        targets = self._targets(state, batch.next_obs)
        mean, variance = targets.mean(axis=0), targets.var(axis=0)
        share = jnp.clip(abs(predicted**2 - mean**2) / (variance + 1e-30), _LEAST_SHARE, 1)
        count = jnp.sqrt(share).mean(axis=1)
        return self.alpha * squared_distance(predicted, mean) + (1 - self.alpha) * count

    def losses(self, state: LearnedState, batch: Transition) -> Array:
        predicted = self._outputs(state.params["predictor"], state, batch.next_obs)
        return squared_distance(predicted, batch.extras["target"])

    @compiled_if_eager
    def update(
        self, key: Array, state: LearnedState, transitions: Transition
    ) -> tuple[LearnedState, dict[str, Array]]:
        target_key, fit_key = jax.random.split(key)
        state, batch = self._having_seen(state, transitions), as_batch(transitions)
        drawn = jax.random.randint(target_key, batch.valid.shape, 0, self.targets, jnp.int32)
        target = self._targets(state, batch.next_obs)[drawn, jnp.arange(len(drawn))]
        return LearnedBonus.update(self, fit_key, state, batch._replace(extras={"target": target}))

    def _initial_target(self, key: Array, batch: PyTree) -> PyTree:
        keys = jax.random.split(key, self.targets)
        return jax.vmap(lambda key: self._network.init(key, batch))(keys)

    def _targets(self, state: LearnedState, obs: PyTree) -> Array:
        """`[targets, batch, d]`."""
        return jax.vmap(lambda params: self._outputs(params, state, obs))(state.kept["target"])
