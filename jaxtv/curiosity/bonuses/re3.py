"""Seo et al. 2021, "State Entropy Maximization with Random Encoders for Efficient Exploration"."""

from dataclasses import KW_ONLY, dataclass

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.eager import compiled_if_eager
from jaxtv.config.options import option
from jaxtv.curiosity.batched import BatchedBonus
from jaxtv.curiosity.features.spaces import Features
from jaxtv.curiosity.learned import (
    FeatureBonus,
    LearnedState,
    batch_size_option,
    epochs_option,
    learning_rate_option,
)
from jaxtv.curiosity.ring import smallest, squared_distances
from jaxtv.curiosity.transitions import as_batch
from jaxtv.learning import permutation
from jaxtv.types import ActionSpec, PyTree, Transition


def _is_trained(bonus: FeatureBonus) -> bool:
    return bonus.features.is_trained


@dataclass(frozen=True)
class RE3(FeatureBonus, BatchedBonus):
    """The mean distance from φ(s′) to its nearest `neighbours` in a buffer of earlier states.

    φ is a fixed random network. Each update puts a sample of its states in the buffer, and the
    oldest leave. Before the first update it pays 0.

    >>> from jaxtv.curiosity import rewards_along
    >>> rewards_along(RE3("raw", neighbours=1), [[0, 0], [3, 4]], after=[[9, 9], [0, 0]]).tolist()
    [5.0]

    Ours differs from the authors' MiniGrid code in these ways:

    - The buffer holds 512 states, sampled from the last four updates, in 16 features. Theirs holds
      the last 10,000 in 64, which costs 80 times as much to search.
    - It is a reward like any other. They divide it by its running spread, take log(1 + r), and add
      that to the advantage.
    """

    features: Features = Features("random", d=16)
    neighbours: int = option(5, "nearest states whose distances are averaged", minimum=1)
    buffer_size: int = option(512, "earlier states that are kept", minimum=1)
    added: int = option(128, "states that each update adds to them", minimum=1)
    _: KW_ONLY
    learning_rate: float = learning_rate_option(1e-3, _is_trained)
    epochs: int = epochs_option(1, _is_trained)
    batch_size: int = batch_size_option(256, _is_trained)
    search_variants = {"neighbours": 3}, {"buffer_size": 2048}, {"features.d": 64}

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> LearnedState:
        buffer = jnp.zeros((self.features.width(obs), self.buffer_size), jnp.float32)
        kept = {"buffer": buffer, "in_use": jnp.zeros(self.buffer_size, bool)}
        return super().init(key, obs, action_spec)._replace(kept=kept)

    def has_scale(self, state: LearnedState) -> Array:
        return state.kept["in_use"].any()

    def read_batch(self, state: LearnedState, batch: Transition) -> Array:
        return self.encode(state, batch.next_obs)

    def reward_from(
        self, state: LearnedState, memory: PyTree, reading: Array
    ) -> tuple[PyTree, Array]:
        squares = squared_distances(state.kept["buffer"], reading)
        nearest = smallest(jnp.where(state.kept["in_use"], squares, jnp.inf), self.neighbours)
        exists = jnp.isfinite(nearest)
        count = jnp.maximum(exists.sum(dtype=nearest.dtype), 1)
        return memory, jnp.sqrt(nearest).sum(where=exists) / count

    @compiled_if_eager
    def update(
        self, key: Array, state: LearnedState, transitions: Transition
    ) -> tuple[LearnedState, dict[str, Array]]:
        fit_key, sample_key = jax.random.split(key)
        state, logs = super().update(fit_key, state, transitions)
        batch = as_batch(transitions)
        drawn = permutation(sample_key, len(batch.valid))[: self.added]
        obs, valid = jax.tree.map(lambda leaf: leaf[drawn], (batch.next_obs, batch.valid))
        new = {"buffer": self.encode(state, obs).T, "in_use": valid}
        both = jax.tree.map(lambda *pair: jnp.concatenate(pair, axis=-1), new, state.kept)
        latest = jnp.argsort(~both["in_use"], stable=True)[: self.buffer_size]
        return state._replace(kept=jax.tree.map(lambda leaf: leaf[..., latest], both)), logs
