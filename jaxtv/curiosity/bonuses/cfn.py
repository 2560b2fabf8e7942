"""Lobel, Bagaria and Konidaris 2023, "Flipping Coins to Estimate Pseudocounts for Exploration in
Reinforcement Learning"."""

from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.eager import compiled_if_eager
from jaxtv.config.options import option
from jaxtv.curiosity.batched import BatchedBonus
from jaxtv.curiosity.features.forward import squared_distance
from jaxtv.curiosity.features.spaces import convnet_option, hidden_option
from jaxtv.curiosity.learned import LearnedBonus, LearnedState, epochs_option, learning_rate_option
from jaxtv.curiosity.reservoir import Reservoir
from jaxtv.curiosity.transitions import as_batch
from jaxtv.learning import Encoder
from jaxtv.learning.convolutions import Convnet
from jaxtv.learning.moments import Moments
from jaxtv.observations import as_float, with_batch_axis
from jaxtv.types import ActionSpec, PyTree, Transition


class Visit(NamedTuple):
    obs: PyTree
    flips: Array  # [d] int8, each ±1
    replays: Array  # [] float32
    rarity: Array  # [], its estimate of 1/n when it was last replayed


class Counter(NamedTuple):
    prior: PyTree  # a fixed random network
    moments: Moments  # of its outputs
    visits: Reservoir


@dataclass(frozen=True)
class CFN(LearnedBonus, BatchedBonus):
    """The root mean square of f(s′), which is about 1/√n after n visits.

    Each visit is stored with `d` flips of a coin, as ±1, and f learns their mean. It is the sum of
    a trained network and a fixed, standardised one, so that a state which is new pays about 1.
    A stored visit is replayed in proportion to 1/(1 + its replays) + its own estimate of 1/n.

    >>> from jaxtv.curiosity import rewards_along
    >>> first, _, again = rewards_along(CFN(), [[0, 0], [3, 4], [0, 0], [3, 4]])
    >>> bool(abs(first - again) < 1e-3 * first)  # only an update counts a visit
    True

    Ours differs from the authors' gridworld code in these ways:

    - It stores a fair sample of `buffer_size` visits, where they store all. So n counts the visits
      in that sample.
    - An update learns from `replayed` of them, by Adam. They replay 1,024 a step, by RMSProp.
    - Both networks have one hidden layer, where theirs are convnets.
    - They subtract a running mean from the reward.
    """

    d: int = option(20, "coins that each visit flips", minimum=1)
    hidden: int = hidden_option()
    convnet: Convnet = convnet_option()
    _: KW_ONLY
    buffer_size: int = option(
        4096, "visits that are stored, with their observations", minimum=1, maximum=2**24
    )
    replayed: int = option(2048, "of them, in each update", minimum=1)
    learning_rate: float = learning_rate_option(3e-3)
    epochs: int = epochs_option(1)
    search_variants = {"learning_rate": 1e-3}, {"learning_rate": 1e-2}, {"buffer_size": 16_384}

    @property
    def reads_codes(self) -> bool:
        return False  # its buffer is made for the arrays that `init` sees

    def initial_params(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> dict[str, PyTree]:
        return {"trained": self._network.init(key, as_float(with_batch_axis(obs)))}

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> LearnedState:
        trained_key, prior_key, flip_key = jax.random.split(key, 3)
        batch = as_float(with_batch_axis(obs))
        visits = Reservoir.like(self._new_visits(flip_key, batch), self.buffer_size)
        kept = Counter(self._network.init(prior_key, batch), Moments.empty((self.d,)), visits)
        return super().init(trained_key, obs, action_spec)._replace(kept=kept)

    def has_scale(self, state: LearnedState) -> Array:
        return state.kept.moments.seen > 0

    def encode(self, state: LearnedState, obs: PyTree) -> Array:
        """f of a batch of observations."""
        return self._outputs(state.params["trained"], obs) + self._prior(state, obs)

    def read_batch(self, state: LearnedState, batch: Transition) -> Array:
        return jnp.sqrt(jnp.square(self.encode(state, batch.next_obs)).mean(axis=1))

    def losses(self, state: LearnedState, batch: Transition) -> Array:
        trained = self._outputs(state.params["trained"], batch.next_obs)
        return squared_distance(trained, batch.extras["target"]) / self.d

    @compiled_if_eager
    def update(
        self, key: Array, state: LearnedState, transitions: Transition
    ) -> tuple[LearnedState, dict[str, Array]]:
        flip_key, store_key, replay_key, fit_key = jax.random.split(key, 4)
        batch, (prior, moments, visits) = as_batch(transitions), state.kept
        new = self._new_visits(flip_key, as_float(batch.next_obs))
        moments = moments.add(self._outputs(prior, new.obs), batch.valid)
        visits = visits.add(store_key, new, batch.valid)
        state, stored = state._replace(kept=Counter(prior, moments, visits)), visits.entries

        priorities = jnp.where(visits.in_use, 1 / (1 + stored.replays) + stored.rarity, 0)
        drawn = jax.random.choice(replay_key, self.buffer_size, (self.replayed,), p=priorities)
        obs, flips, valid = jax.tree.map(lambda x: x[drawn], (*stored[:2], visits.in_use))
        extras = {"target": flips.astype(jnp.float32) - self._prior(state, obs)}
        replay = Transition((), valid, obs, ~valid, ~valid, valid, extras)
        state, logs = super().update(fit_key, state, replay)

        rarity = stored.rarity.at[drawn].set(jnp.square(self.read_batch(state, replay)))
        stored = stored._replace(replays=stored.replays.at[drawn].add(1), rarity=rarity)
        return state._replace(kept=Counter(prior, moments, visits._replace(entries=stored))), logs

    def _new_visits(self, key: Array, obs: PyTree) -> Visit:
        zeros = jnp.zeros(len(jax.tree.leaves(obs)[0]), jnp.float32)
        heads = jax.random.bernoulli(key, jnp.float32(0.5), (len(zeros), self.d))
        return Visit(obs, 2 * heads.astype(jnp.int8) - 1, zeros, zeros + 1)

    def _prior(self, state: LearnedState, obs: PyTree) -> Array:
        prior, moments, _ = state.kept
        return (self._outputs(prior, obs) - moments.mean[None]) / moments.scale[None]

    def _outputs(self, params: PyTree, obs: PyTree) -> Array:
        return jnp.asarray(self._network.apply(params, as_float(obs)))

    @property
    def _network(self) -> Encoder:
        return Encoder(self.d, hidden=self.hidden, convnet=self.convnet)
