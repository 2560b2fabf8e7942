"""Inverse dynamics that gains little by keeping noise. docs/findings/steady.md says why."""

from dataclasses import dataclass

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.lax import stop_gradient

from jaxtv.config.hyperparameters import Hyperparameters
from jaxtv.config.options import option
from jaxtv.curiosity.features.forward import ForwardModel
from jaxtv.curiosity.features.inverse import InverseModel, action_size, read_actions
from jaxtv.errors import InputError
from jaxtv.learning import MLP, Encoder
from jaxtv.learning.classes import cross_entropy, log_probabilities
from jaxtv.learning.convolutions import Convnet
from jaxtv.learning.layout import join_features, squared_error
from jaxtv.observations import as_input
from jaxtv.types import Discrete, PyTree, Transition

_LEAST_LOG_PROBABILITY = -30.0  # stands for the −inf of a masked action


@dataclass(frozen=True)
class Steadiness(Hyperparameters):
    """What sets `steady` features apart from `inverse` ones. A 0 turns a part off."""

    offset: float = option(1.0, "how much of the policy the inverse model is told", minimum=0)
    cost: float = option(0.5, "of a change in the features that was not predicted", minimum=0)
    jitter: float = option(0.3, "the spread of noise on what the inverse model reads", minimum=0)


class SteadyModel(InverseModel):
    """An encoder, with an inverse and a forward model, and a model of the policy's habits."""

    convnet: Convnet = "small"

    def setup(self) -> None:
        actions = action_size(self.action_spec)
        is_discrete = isinstance(self.action_spec, Discrete)
        self.head = MLP((self.hidden,), actions if is_discrete else 2 * actions)
        self.habit = Encoder(actions, hidden=self.hidden, convnet=self.convnet)

    def __call__(self, obs: PyTree, next_obs: PyTree) -> Array:
        """Runs every network once, so that `init` makes them all."""
        before, after = self.encode_pair(obs, next_obs)
        self.habit(obs)
        self.expected_change(before, self.action_spec.sample(jax.random.key(0), (len(before),)))
        return self.head(join_features([before, after]))

    @nn.compact
    def expected_change(self, before: Array, action: Array) -> Array:
        """f(φ(s), a). It is made here, since only a call shows the encoder's width."""
        model = ForwardModel(self.action_spec, before.shape[1], self.hidden, name="forward")
        return model(before, action)

    def steady_losses(
        self, steadiness: Steadiness, before: Array, after: Array, batch: Transition
    ) -> Array:
        """`[batch]`, given φ(s) and φ(s′)."""
        change, noise = after - before, batch.extras.get("feature_noise", 0.0)
        evidence = self.head(join_features([before, change]) + steadiness.jitter * noise)
        action = read_actions(self.action_spec, batch.action, len(before))
        guess = self._discrete if isinstance(self.action_spec, Discrete) else self._continuous
        surprise = squared_error(self.expected_change(before, batch.action), change)
        # A fixed price would crush young features before they tell any action apart.
        price = steadiness.cost * _level(squared_error(before, after), batch)
        return guess(evidence, action, batch, steadiness.offset) + price * surprise

    def _discrete(self, evidence: Array, action: Array, batch: Transition, offset: float) -> Array:
        """By Bayes' rule, log p(a | s, s′) is log π(a | s) plus the evidence of the step."""
        log_probs, habit_loss = batch.extras.get("log_probs"), jnp.float32(0)
        if log_probs is None:
            log_probs = log_probabilities(self.habit(as_input(batch.obs)))
            habit_loss = cross_entropy(log_probs, action)
        elif log_probs.shape != evidence.shape:
            problem = f"extras['log_probs'] needs an entry for each of {evidence.shape[1]} actions"
            raise InputError(f"{problem}: give them all, or leave it out to have them learned")
        prior = jnp.maximum(stop_gradient(log_probs), _LEAST_LOG_PROBABILITY)
        return habit_loss + cross_entropy(evidence + offset * prior, action)

    def _continuous(
        self, evidence: Array, action: Array, batch: Transition, offset: float
    ) -> Array:
        """For Gaussians, that rule is a weighted mean of the usual action and the evident one."""
        usual = self.habit(as_input(batch.obs))
        habit_loss = squared_error(usual, action)
        evident, trust = jnp.split(evidence, 2, axis=1)
        prior = offset * stop_gradient(usual)
        guess = prior + jax.nn.sigmoid(trust) * (evident - prior)
        variance = _level(habit_loss, batch) / action.shape[1] + 1e-6
        return (habit_loss + squared_error(guess, action)) / (2 * variance)


def _level(values: Array, batch: Transition) -> Array:
    """Their mean over the valid pairs, as a constant."""
    count = jnp.maximum(batch.valid.sum(dtype=values.dtype), 1)
    return stop_gradient(values.sum(where=batch.valid) / count)
