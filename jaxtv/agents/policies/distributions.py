"""What a policy gives: a distribution over the actions that its world takes."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.errors import InputError
from jaxtv.learning.classes import cross_entropy, entropy, log_probabilities
from jaxtv.types import ActionSpec, Discrete


class Categorical(NamedTuple):
    """Over discrete actions, for a batch of observations.

    >>> even = Categorical(jnp.zeros((1, 4)))
    >>> jnp.exp(even.log_prob(jnp.array([2]))).round(2).tolist()
    [0.25]
    """

    logits: Array  # [batch, actions]

    @staticmethod
    def width(action_spec: Discrete) -> int:
        """How many outputs of a network describe one."""
        return action_spec.count

    @staticmethod
    def noise(key: Array, shape: tuple[int, ...], action_spec: Discrete) -> Array:
        """For `action_for`. A rollout draws all of it at once, which is faster."""
        return jax.random.gumbel(key, (*shape, action_spec.count), jnp.float32)

    def action_for(self, noise: Array | int) -> Array:
        """A sample, or with a `noise` of 0 the likeliest action."""
        return (self.logits + noise).argmax(axis=-1).astype(jnp.int32)

    def log_prob(self, action: Array) -> Array:
        return -cross_entropy(self.logits, action)

    def entropy(self) -> Array:
        return entropy(self.logits)

    def normalized(self) -> Self:
        return type(self)(log_probabilities(self.logits))

    def extras(self) -> dict[str, Array]:
        """What a bonus is told of a `normalized` one."""
        return {"log_probs": self.logits}


Distribution = Categorical


def distribution_for(action_spec: ActionSpec) -> type[Distribution]:
    if not isinstance(action_spec, ActionSpec):
        raise InputError(f"its action_spec is {action_spec!r}: use jaxtv.types.Discrete(count)")
    if not isinstance(action_spec, Discrete) or action_spec.count < 2:
        raise InputError(
            f"an agent needs two or more discrete actions, not {action_spec}: for continuous ones, "
            "put the bonus in your own loop"
        )
    return Categorical
