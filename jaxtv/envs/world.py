"""What every world offers."""

from typing import NamedTuple, Protocol

import jax.numpy as jnp
from jax import Array

from jaxtv.types import ActionSpec, PyTree


class Step(NamedTuple):
    """What one action led to."""

    obs: PyTree  # [*observation_shape]
    reward: Array  # [] float32
    terminated: Array  # [] bool, the episode reached an end of its own
    truncated: Array  # [] bool, the episode ran out of time

    @staticmethod
    def unrewarded(obs: PyTree, truncated: Array) -> "Step":
        """A step that pays nothing, in a world that only time ends."""
        return Step(obs, jnp.zeros((), jnp.float32), jnp.zeros((), bool), truncated)


class World(Protocol):
    """A pytree of pure functions, written for one instance. `jaxtv.testing` checks one.

    `jaxtv.envs.abilities` lists what else it may offer.

    An observation is an array, or a dict of arrays with a dict of shapes as `observation_shape`.
    `jaxtv.observations` says how images and bytes are read.
    """

    @property
    def action_spec(self) -> ActionSpec: ...

    @property
    def observation_shape(self) -> tuple[int, ...]: ...

    def reset(self, key: Array) -> tuple[PyTree, Array]:
        """The first state of an episode and its observation."""

    def step(self, key: Array, state: PyTree, action: Array) -> tuple[PyTree, Step]:
        """The true successor, at an episode's end too: this never resets."""

    def observe(self, state: PyTree) -> Array:
        """Renders a state, so that datasets can hold compact states."""
