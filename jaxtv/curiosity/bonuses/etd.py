"""Jiang, Liu et al. 2025, "Episodic Novelty Through Temporal Distance"."""

from dataclasses import KW_ONLY, dataclass

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.eager import compiled_if_eager
from jaxtv.config.options import option
from jaxtv.curiosity.distances import DistanceBonus, width_option
from jaxtv.curiosity.features.forward import root
from jaxtv.curiosity.features.futures import steps_ahead, with_future
from jaxtv.curiosity.learned import (
    LearnedState,
    epochs_option,
    learning_rate_option,
)
from jaxtv.curiosity.ring import Ring, squared_distances
from jaxtv.curiosity.transitions import as_batch, as_rollout
from jaxtv.types import Transition


@dataclass(frozen=True)
class ETD(DistanceBonus):
    """The least temporal distance D(x, s′) from any earlier state x of the episode.

    With Δ = φ(x) − φ(y), D(x, y) is the largest positive entry in the first half of Δ, plus the
    length of its second half. It is trained by symmetric InfoNCE on the logits c(y) − D(x, y),
    where y follows x in its episode after k steps, with probability proportional to γᵏ.

    >>> from jaxtv.curiosity import rewards_along
    >>> (rewards_along(ETD(), [[0, 0], [3, 4], [0, 0]]) > 1e-4).tolist()
    [True, False]

    Ours differs from the authors' in these ways:

    - φ has 32 features and shares its one hidden layer with c. Theirs has 64, and each has its own
      head on a convnet, with normalisation.
    - An update is one pass in batches of 64, so a pair has 63 rivals. Theirs is four, of 512.
    - The memory keeps φ as it was. They keep the convnet's output, and run the head on it anew.
    - They subtract a running mean from the reward.
    """

    d: int = width_option(32, minimum=2)
    discount: float = option(0.99, "γ, of the offsets", minimum=1e-6, maximum=0.999999)
    _: KW_ONLY
    learning_rate: float = learning_rate_option(3e-4)
    epochs: int = epochs_option(1)
    batch_size: int = option(64, "pairs per minibatch, which are each other's rivals", minimum=2)
    search_variants = {"learning_rate": 1e-3}, {"learning_rate": 1e-4}, {"discount": 0.9}

    def reward_from(self, state: LearnedState, memory: Ring, reading: Array) -> tuple[Ring, Array]:
        ring = memory.offer(reading)
        return ring.keep(), _distances(ring.entries, reading).min(
            where=ring.in_use, initial=jnp.inf
        )

    def losses(self, state: LearnedState, batch: Transition) -> Array:
        origins, futures, potential = self.encode_pair(state, batch)
        logits = potential[:, None] - jax.vmap(_distances, (None, 0))(origins.T, futures)
        rivals = jnp.outer(batch.valid, batch.valid) | jnp.eye(len(logits), dtype=bool)
        both_ways = sum(jax.nn.logsumexp(logits, axis, where=rivals) for axis in (0, 1))
        return both_ways / 2 - jnp.diagonal(logits)

    @compiled_if_eager
    def update(
        self, key: Array, state: LearnedState, transitions: Transition
    ) -> tuple[LearnedState, dict[str, Array]]:
        offset_key, fit_key = jax.random.split(key)
        steps = as_rollout(transitions, "ETD")
        ahead = steps_ahead(steps)
        # The inverse of a geometric distribution that is cut off at `ahead`.
        share = jax.random.uniform(offset_key, ahead.shape, jnp.float32) * (
            1 - self.discount**ahead
        )
        offsets = 1 + (jnp.log1p(-share) / jnp.log(self.discount)).astype(jnp.int32)
        pairs = as_batch(with_future(steps, jnp.minimum(offsets, ahead)))
        # Invalid pairs fill the last minibatch, where copies of a real one would be rivals.
        spare = -ahead.size % min(self.batch_size, ahead.size)
        pairs = jax.tree.map(lambda x: jnp.pad(x, [(0, spare)] + [(0, 0)] * (x.ndim - 1)), pairs)
        return super().update(fit_key, state, pairs)


def _distances(origins: Array, future: Array) -> Array:
    """From each of `[features, origins]` to `[features]`."""
    half = len(future) // 2
    one_way = jnp.maximum((origins[:half] - future[:half, None]).max(axis=0), 0)
    return one_way + root(squared_distances(origins[half:], future[half:]))
