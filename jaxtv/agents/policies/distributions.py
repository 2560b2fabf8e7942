"""What a policy gives: a distribution over the actions that its world takes."""

import math
from typing import Any, NamedTuple, Self

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.errors import InputError
from jaxtv.learning.classes import cross_entropy, entropy, log_probabilities
from jaxtv.types import ActionSpec, Continuous, Discrete

_LOG_TAU = math.log(math.tau)


class Categorical(NamedTuple):
    """Over discrete actions, for a batch of observations.

    >>> even = Categorical(jnp.zeros((1, 4)))
    >>> jnp.exp(even.log_prob(jnp.array([2]))).round(2).tolist()
    [0.25]
    """

    logits: Array  # [batch, actions]

    @classmethod
    def even(cls, batch: int, action_spec: Discrete) -> Self:
        """What a policy gives before it has learned."""
        return cls(jnp.zeros((batch, action_spec.count), jnp.float32))

    @staticmethod
    def width(action_spec: Discrete) -> int:
        """How many outputs of a network describe one."""
        return action_spec.count

    @staticmethod
    def noise(key: Array, shape: tuple[int, ...], action_spec: Discrete) -> Array:
        """For `draw`. A rollout makes all of it at once, which is faster."""
        return jax.random.gumbel(key, (*shape, action_spec.count), jnp.float32)

    def draw(self, noise: Array | int) -> Array:
        """A sample, or with a `noise` of 0 the likeliest one."""
        return (self.logits + noise).argmax(axis=-1).astype(jnp.int32)

    @staticmethod
    def as_action(drawn: Array, action_spec: Discrete) -> Array:
        """What the world gets."""
        return drawn

    def log_prob(self, drawn: Array) -> Array:
        return -cross_entropy(self.logits, drawn)

    def entropy(self) -> Array:
        return entropy(self.logits)

    def normalized(self) -> Self:
        return type(self)(log_probabilities(self.logits))

    def extras(self) -> dict[str, Array]:
        """What a bonus is told of a `normalized` one."""
        return {"log_probs": self.logits}


class Gaussian(NamedTuple):
    """Over continuous actions, with the methods of `Categorical`. Its entries are independent.

    In its units, −1 and 1 are an entry's two bounds. The world gets a sample that is rescaled and
    clipped, while `log_prob` is that of the sample itself.

    >>> torque = Gaussian(jnp.array([[0.25], [3.0]]), jnp.zeros((2, 1)))
    >>> torque.as_action(torque.draw(0), Continuous((1,), -2.0, 2.0)).tolist()
    [[0.5], [2.0]]
    """

    mean: Array  # [batch, entries]
    log_scale: Array  # the same shape

    @classmethod
    def even(cls, batch: int, action_spec: Continuous) -> Self:
        zeros = jnp.zeros((batch, cls.width(action_spec)), jnp.float32)
        return cls(zeros, zeros)

    @staticmethod
    def width(action_spec: Continuous) -> int:
        return math.prod(action_spec.shape)

    @staticmethod
    def noise(key: Array, shape: tuple[int, ...], action_spec: Continuous) -> Array:
        return jax.random.normal(key, (*shape, math.prod(action_spec.shape)), jnp.float32)

    def draw(self, noise: Array | int) -> Array:
        return self.mean + jnp.exp(self.log_scale) * noise

    @staticmethod
    def as_action(drawn: Array, action_spec: Continuous) -> Array:
        return action_spec.from_unit(drawn)

    def log_prob(self, drawn: Array) -> Array:
        mean, log_scale = self.mean.T, self.log_scale.T  # with the batch last, as in a network
        squares = jnp.square((drawn.T - mean) * jnp.exp(-log_scale))
        return -((squares + _LOG_TAU) / 2 + log_scale).sum(axis=0).T

    def entropy(self) -> Array:
        """It has no gradient past a spread of 1, or rewarding it would widen that for ever."""
        log_scale = self.log_scale.T
        log_scale = jnp.where(log_scale < 0, log_scale, jax.lax.stop_gradient(log_scale))
        return (log_scale + (_LOG_TAU + 1) / 2).sum(axis=0).T

    def normalized(self) -> Self:
        return self

    def extras(self) -> dict[str, Array]:
        return {}


Distribution = Categorical | Gaussian


def distribution_for(action_spec: ActionSpec) -> Any:
    """`Categorical` or `Gaussian`."""
    if not isinstance(action_spec, ActionSpec):
        remedy = "use jaxtv.types.Discrete(count) or Continuous(shape)"
        raise InputError(f"its action_spec is {action_spec!r}: {remedy}")
    if isinstance(action_spec, Discrete) and action_spec.count < 2:
        raise InputError(f"an agent needs two or more actions to choose from, not {action_spec}")
    return Categorical if isinstance(action_spec, Discrete) else Gaussian


class DistributionLayer(nn.Module):
    """From a network's logits or means. A Gaussian's learned spread is the same in each state."""

    action_spec: ActionSpec

    @nn.compact
    def __call__(self, outputs: Array) -> Distribution:
        if isinstance(self.action_spec, Discrete):
            return Categorical(outputs)
        log_scale = self.param("log_scale", nn.initializers.zeros, outputs.shape[-1:], jnp.float32)
        return Gaussian(outputs, jnp.broadcast_to(log_scale, outputs.shape))


def sampled_action(key: Array | None, distribution: Any, batch: int, spec: ActionSpec) -> Array:
    """`[batch, ...]`, for the world. With no key it is the likeliest."""
    noise = 0 if key is None else distribution.noise(key, (batch,), spec)
    return distribution.as_action(distribution.draw(noise), spec)
