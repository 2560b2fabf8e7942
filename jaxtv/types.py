"""The few types that every part shares."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv.errors import InputError

__all__ = ["ActionSpec", "Continuous", "Discrete", "PyTree", "Transition"]

PyTree = Any
_UNBOUNDED = 1e38  # spaces often give the largest float32 for no bound


@jax.tree_util.register_static
@dataclass(frozen=True)
class Discrete:
    """Actions are the integers from 0 to `count - 1`."""

    count: int

    def sample(self, key: Array, shape: tuple[int, ...] = ()) -> Array:
        """Uniform actions."""
        return jax.random.randint(key, shape, 0, self.count, jnp.int32)


@jax.tree_util.register_static
@dataclass(frozen=True)
class Continuous:
    """Actions are real arrays of this `shape`. A bound is one number, or one per entry."""

    shape: tuple[int, ...]
    low: float | tuple[float, ...] = -1.0
    high: float | tuple[float, ...] = 1.0

    def sample(self, key: Array, shape: tuple[int, ...] = ()) -> Array:
        """Uniform between two bounds, exponential from one and normal with none."""
        shape, (low, high) = (*shape, *self.shape), self.bounds()
        has_low, has_high = abs(low) < _UNBOUNDED, abs(high) < _UNBOUNDED
        low, high = np.where(has_low, low, 0), np.where(has_high, high, 0)
        if (has_low & has_high).all():
            return jax.random.uniform(key, shape, jnp.float32, low, high)
        keys = jax.random.split(key, 3)
        uniform = jax.random.uniform(keys[0], shape, jnp.float32, low, high)
        low, high, has_low, has_high = (
            np.broadcast_to(x, shape) for x in (low, high, has_low, has_high)
        )
        beyond = jax.random.exponential(keys[1], shape, jnp.float32)
        return jnp.select(
            [has_low & has_high, has_low, has_high],
            [uniform, low + beyond, high - beyond],
            jax.random.normal(keys[2], shape, jnp.float32),
        )

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """`low` and `high`, each of an action's shape."""
        low, high = (np.resize(np.array(x, np.float32), self.shape) for x in (self.low, self.high))
        return low, high

    def clip(self, actions: Array) -> Array:
        """The nearest within the bounds, for actions with any leading axes."""
        return jnp.clip(actions, *(np.broadcast_to(x, actions.shape) for x in self.bounds()))

    def from_unit(self, entries: Array) -> Array:
        """Actions from `[..., entries]`, in which −1 and 1 stand for a pair of bounds.

        An entry with fewer than two bounds keeps its units. All are clipped.
        """
        entries, (low, high) = entries.reshape(*entries.shape[:-1], *self.shape), self.bounds()
        has_both = (abs(low) < _UNBOUNDED) & (abs(high) < _UNBOUNDED)
        low, high = (
            np.broadcast_to(np.where(has_both, bound, unit), entries.shape)
            for bound, unit in ((low, -1), (high, 1))
        )
        return self.clip((high + low) / 2 + (high - low) / 2 * entries)


ActionSpec = Discrete | Continuous


def as_action_spec(space: Any) -> ActionSpec:
    """One of ours as it is, or from a `Discrete` or `Box` of Gymnasium, gymnax or their like."""
    if isinstance(space, ActionSpec):
        return space
    if hasattr(space, "low") and np.dtype(getattr(space, "dtype", float)).kind == "f":
        low, high = (tuple(np.ravel(bound).tolist()) for bound in (space.low, space.high))
        return Continuous(tuple(space.shape), low, high)
    if hasattr(space, "n") and not getattr(space, "shape", ()) and not getattr(space, "start", 0):
        return Discrete(int(space.n))
    raise InputError(
        f"its actions are {space!r}: use a Discrete space that starts at 0, a Box of floats, or "
        "jaxtv.types.Discrete or Continuous"
    )


class Transition(NamedTuple):
    """One step as a learner sees it. Rollouts add leading axes."""

    obs: PyTree  # [*observation_shape], or a dict of such arrays
    action: Array  # [] or [*action_spec.shape]
    next_obs: PyTree  # the true successor, never the start of a new episode
    terminated: Array  # [] bool
    truncated: Array  # [] bool
    valid: Array  # [] bool, false where the true successor was lost
    extras: dict[str, PyTree]
