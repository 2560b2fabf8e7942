"""Jarrett et al. 2023, "Curiosity in Hindsight: Intrinsic Exploration in Stochastic
Environments"."""

from dataclasses import KW_ONLY, dataclass

import jax
import jax.numpy as jnp
from jax import Array
from jax.lax import stop_gradient

from jaxtv._util.eager import compiled_if_eager
from jaxtv.config.options import option
from jaxtv.curiosity.batched import BatchedBonus
from jaxtv.curiosity.features.forward import ForwardModel, squared_distance
from jaxtv.curiosity.features.inverse import example_action
from jaxtv.curiosity.features.spaces import Features
from jaxtv.curiosity.learned import FeatureBonus, LearnedState, epochs_option, learning_rate_option
from jaxtv.curiosity.transitions import as_batch, with_extras
from jaxtv.learning.layout import join_features
from jaxtv.types import ActionSpec, PyTree, Transition


@dataclass(frozen=True)
class Hindsight(FeatureBonus, BatchedBonus):
    """‖f(φ(s), a, z) − φ(s′)‖² + λ · contrast, where z is drawn in hindsight, knowing s′.

    The contrast is g(z) − log mean exp g(zᵢ), over z itself and those of other transitions, for a
    critic g that sees φ(s) and a. The critic learns to raise it, and the generator of z to lower
    both terms. So z carries what could not have been predicted, and noise stops paying.

    >>> from jaxtv.curiosity import rewards_along
    >>> path = [[0, 1], [1, 0], [1, 1]]
    >>> new, learned = (rewards_along(Hindsight(epochs=200), path, seen) for seen in (None, path))
    >>> bool(learned.sum() < new.sum() / 10)
    True

    We know of no code by its authors. Ours differs from their formulas in these ways:

    - It predicts one step of fixed random features. Theirs is part of BYOL-Explore, which learns
      its features and predicts several steps with a recurrent model.
    - z has 8 entries between −1 and 1, and g is quadratic in each.
    - A reward uses the generator without its noise, and the other z come from the last update.
    - The reward is the paper's times λ.
    """

    features: Features = Features("random", d=32, layer_norm=True)
    latent: int = option(8, "entries of z", minimum=1)
    negatives: int = option(32, "earlier z that the critic compares with", minimum=1)
    invariance_weight: float = option(1.0, "λ, the weight of the contrast", minimum=0)
    _: KW_ONLY
    learning_rate: float = learning_rate_option(1e-3)
    epochs: int = epochs_option(1)
    search_variants = (
        {"learning_rate": 3e-4},
        {"invariance_weight": 0.1},
        {"invariance_weight": 10.0},
    )

    def initial_params(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> dict[str, PyTree]:
        width, (feature_key, *keys) = self.features.width(obs), jax.random.split(key, 4)
        params = super().initial_params(feature_key, obs, action_spec)
        for own_key, (name, (inputs, outputs)) in zip(
            keys, self._sizes(width).items(), strict=True
        ):
            example = jnp.zeros((1, inputs), jnp.float32), example_action(action_spec)
            params[name] = self._model(action_spec, outputs).init(own_key, *example)
        return params

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> LearnedState:
        earlier = jnp.zeros((self.negatives, self.latent), jnp.float32)
        return super().init(key, obs, action_spec)._replace(kept=earlier)

    def read_batch(self, state: LearnedState, batch: Transition) -> Array:
        before, after, _ = self.pairs(state, batch)
        z = self._hindsight(
            state, batch, before, after, jnp.zeros((len(after), self.latent), jnp.float32)
        )
        error = squared_distance(self._apply(state, "reconstructor", batch, before, z), after)
        critic = self._apply(state, "critic", batch, before)
        contrast = _contrast(critic, z, state.kept, jnp.ones((1, self.negatives), bool))
        return error + self.invariance_weight * contrast

    def losses(self, state: LearnedState, batch: Transition) -> Array:
        *both, inverse = self.pairs(state, batch)
        before, after = stop_gradient(both)
        z = self._hindsight(state, batch, before, after, batch.extras["noise"])
        error = squared_distance(self._apply(state, "reconstructor", batch, before, z), after)
        critic = self._apply(state, "critic", batch, before)
        others = z[: self.negatives]
        counts = batch.valid[None, : len(others)] & ~jnp.eye(len(z), len(others), dtype=bool)
        # The generator lowers the contrast that the critic raises.
        game = _contrast(stop_gradient(critic), z, others, counts)
        game -= _contrast(critic, stop_gradient(z), stop_gradient(others), counts)
        return inverse + error + self.invariance_weight * game

    @compiled_if_eager
    def update(
        self, key: Array, state: LearnedState, transitions: Transition
    ) -> tuple[LearnedState, dict[str, Array]]:
        noise_key, fit_key, sample_key = jax.random.split(key, 3)
        batch = as_batch(transitions)
        noise = jax.random.normal(noise_key, (len(batch.valid), self.latent), jnp.float32)
        state, logs = super().update(fit_key, state, with_extras(transitions, noise=noise))
        drawn = jax.random.choice(
            sample_key, len(noise), (self.negatives,), p=jnp.float32(batch.valid)
        )
        few = jax.tree.map(lambda leaf: leaf[drawn], batch)
        z = self._hindsight(state, few, *self.pairs(state, few)[:2], noise[drawn])
        return state._replace(kept=jnp.where(few.valid[:, None], z, state.kept)), logs

    def _sizes(self, width: int) -> dict[str, tuple[int, int]]:
        """The inputs, beside the action, and the outputs of each network."""
        return {
            "generator": (2 * width + self.latent, self.latent),
            "reconstructor": (width + self.latent, width),
            "critic": (width, 2 * self.latent),
        }

    def _model(self, action_spec: ActionSpec, outputs: int) -> ForwardModel:
        return ForwardModel(action_spec, outputs, self.features.hidden)

    def _apply(self, state: LearnedState, name: str, batch: Transition, *inputs: Array) -> Array:
        model = self._model(state.action_spec, self._sizes(inputs[0].shape[1])[name][1])
        return jnp.asarray(model.apply(state.params[name], join_features(inputs), batch.action))

    def _hindsight(self, state: LearnedState, batch: Transition, *inputs: Array) -> Array:
        return jnp.tanh(self._apply(state, "generator", batch, *inputs))


def _contrast(critic: Array, z: Array, others: Array, counts: Array) -> Array:
    """g(z) − log mean exp g, over z and the `others` that count, with g(z) = critic · (z, z²)."""
    own = (critic * join_features([z, z**2])).sum(axis=1)
    rivals = jnp.where(counts, critic @ join_features([others, others**2]).T, -jnp.inf)
    total = jax.nn.logsumexp(join_features([own[:, None], rivals]), axis=1)
    return own - total + jnp.log(1 + counts.sum(axis=1, dtype=own.dtype))
