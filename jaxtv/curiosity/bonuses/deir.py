"""Wan et al. 2023, "DEIR: Efficient and Robust Exploration through Discriminative-Model-Based
Episodic Intrinsic Rewards"."""

from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.eager import compiled_if_eager
from jaxtv.curiosity.distances import DistanceBonus, width_option
from jaxtv.curiosity.features.forward import ForwardModel, squared_distance
from jaxtv.curiosity.features.inverse import example_action
from jaxtv.curiosity.learned import LearnedState, learning_rate_option
from jaxtv.curiosity.ring import Ring, squared_distances
from jaxtv.curiosity.transitions import as_batch, as_rollout
from jaxtv.learning.layout import join_features
from jaxtv.observations import with_batch_axis
from jaxtv.types import ActionSpec, PyTree, Transition

_LEAST_DISTANCE = 1e-6


class Trail(NamedTuple):
    ring: Ring  # each state's φ, and then the h that came before it
    history: Array  # [d], the h that has read the present state


@dataclass(frozen=True)
class DEIR(DistanceBonus):
    """The least ‖φ(s′) − φ(x)‖² / (‖h − h(x)‖ + 10⁻⁶) over the earlier states x of the episode.

    A GRU reads φ along the episode. h is its state before s′, and h(x) was its state before x. So
    a view is new if it differs by more than the way to it does. Both are trained with a
    discriminator, which tells from the action and the GRU whether a successor is the true one.

    >>> from jaxtv.curiosity import rewards_along
    >>> (rewards_along(DEIR(), [[0, 0], [3, 4], [0, 0]]) > 1e-4).tolist()
    [True, False]

    Ours differs from the authors' in these ways:

    - φ and h have 32 entries, and φ one hidden layer. Theirs have 128, from a convnet with batch
      normalisation.
    - A false successor is another one of the same rollout. They draw it from a queue of earlier
      states that paid more than the mean.
    - An update reads its rollout again, from a blank h. They keep each h from when it was paid.
    - They subtract a running mean from the reward.
    """

    d: int = width_option(32)
    _: KW_ONLY
    learning_rate: float = learning_rate_option(1e-3)
    search_variants = {"learning_rate": 3e-4}, {"learning_rate": 3e-3}, {"d": 64}

    def initial_params(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> dict[str, PyTree]:
        encoder_key, cell_key, head_key = jax.random.split(key, 3)
        blank = jnp.zeros((1, self.d), jnp.float32)
        example = join_features([blank, blank]), example_action(action_spec)
        return super().initial_params(encoder_key, obs, action_spec) | {
            "cell": nn.GRUCell(self.d).init(cell_key, blank, blank),
            "discriminator": ForwardModel(action_spec, 1, self.hidden).init(head_key, *example),
        }

    def begin_episode(self, state: LearnedState, obs: PyTree) -> PyTree:
        first = self.encode(state, with_batch_axis(obs))[0]
        blank = jnp.zeros_like(first)
        ring = Ring.of(jnp.concatenate([first, blank]), self.capacity)
        return Trail(ring, self._read(state, blank, first))

    def reward_from(
        self, state: LearnedState, memory: Trail, reading: Array
    ) -> tuple[Trail, Array]:
        ring = memory.ring.offer(jnp.concatenate([reading, memory.history]))
        novelty = squared_distances(ring.entries[: self.d], reading)
        detour = jnp.sqrt(squared_distances(ring.entries[self.d :], memory.history))
        reward = (novelty / (detour + _LEAST_DISTANCE)).min(where=ring.in_use, initial=jnp.inf)
        return Trail(ring.keep(), self._read(state, memory.history, reading)), reward

    def losses(self, state: LearnedState, batch: Transition) -> Array:
        before, after, _ = self.encode_pair(state, batch)
        history, false = self._read(state, batch.extras["history"], before), jnp.roll(after, 1, 0)
        model = ForwardModel(state.action_spec, 1, self.hidden).bind(state.params["discriminator"])

        def logits(successors: Array) -> Array:
            both = join_features([history, self._read(state, history, successors)])
            return model(both, batch.action)[:, 0]

        differs = jnp.roll(batch.valid, 1) & (squared_distance(after, false) > _LEAST_DISTANCE**2)
        share = differs.mean(where=batch.valid, dtype=jnp.float32)
        weight = jnp.where(differs & (share > 0), 1 / share, 0)  # so both classes count alike
        return (jax.nn.softplus(-logits(after)) + weight * jax.nn.softplus(logits(false))) / 2

    @compiled_if_eager
    def update(
        self, key: Array, state: LearnedState, transitions: Transition
    ) -> tuple[LearnedState, dict[str, Array]]:
        def advance(history: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
            features, goes_on = step
            return jnp.where(goes_on[:, None], self._read(state, history, features), 0), history

        steps = as_rollout(transitions, "DEIR")
        features = self.encode(state, as_batch(steps).obs).reshape(*steps.valid.shape, self.d)
        goes_on = steps.valid & ~(steps.terminated | steps.truncated)
        histories = jax.lax.scan(advance, jnp.zeros_like(features[0]), (features, goes_on))[1]
        return super().update(key, state, steps._replace(extras={"history": histories}))

    def _read(self, state: LearnedState, history: Array, features: Array) -> Array:
        return jnp.asarray(nn.GRUCell(self.d).apply(state.params["cell"], history, features)[0])
