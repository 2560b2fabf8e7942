"""Curves of a fixed length, however long a training runs."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxtv.types import PyTree, Transition

CURVE_POINTS = 100


class Tally(NamedTuple):
    """A mean that can be pooled over updates. With a `weight` of 0 there is nothing to average."""

    total: ArrayLike
    weight: ArrayLike = 1

    @property
    def mean(self) -> Array:
        """NaN where the weight is 0."""
        return jnp.divide(self.total, self.weight)


class Monitor(Protocol):
    """Measures a training, and keeps what it needs in a pytree of its own.

    If it has `note_memories(kept, carry) -> kept`, that comes before each `record`, with the carry
    of `score` as the rollout began.
    """

    def start(self) -> PyTree: ...

    def record(self, kept: PyTree, transitions: Transition) -> tuple[PyTree, dict[str, Tally]]:
        """After each rollout, `[time, environment]`. `extras["bonus"]` is the normalised bonus."""

    def evaluate(self, kept: PyTree, bonus_state: PyTree) -> dict[str, Array]:
        """Only once per point of the curves."""


class Training(NamedTuple):
    """What PPO returns."""

    params: PyTree  # for `PPO.policy`
    bonus_state: PyTree
    curves: dict[str, Array]  # [points], each over the updates since the point before
    steps: np.ndarray  # [points], taken by then
    final: dict[str, Array]  # [], the same over the last tenth of the points
    diverged: Array  # [] bool


def point_ends(updates: int) -> np.ndarray:
    """How many updates are done at each point of a curve."""
    points = min(updates, CURVE_POINTS)
    return np.arange(1, points + 1) * updates // points


def repeat_and_record(
    update: Callable[[Array, PyTree], tuple[PyTree, dict[str, Tally]]],
    evaluate: Callable[[PyTree], dict[str, Array]],
    state: PyTree,
    updates: int,
) -> tuple[PyTree, dict[str, Array], dict[str, Array]]:
    """The state after `update(index, state)` ran that often, its curves and their last tenth."""
    ends = jnp.asarray(point_ends(updates), jnp.int32)
    update, evaluate = jax.jit(update), jax.jit(evaluate)  # traced once, for shapes and for use
    tallied = jax.eval_shape(update, jnp.int32(0), state)[1]
    sums = jnp.zeros((len(ends), len(tallied), 2), jnp.float32)
    readings = {name: jnp.zeros(len(ends), jnp.float32) for name in jax.eval_shape(evaluate, state)}

    def advance(carry: PyTree, _: None) -> tuple[PyTree, None]:
        index, point, state, sums, readings = carry
        state, tallies = update(index, state)
        sums = sums.at[point].add(jnp.array([tallies[name] for name in tallied], jnp.float32))
        is_last = index + 1 == ends[point]

        def read() -> dict[str, Array]:
            now = evaluate(state)
            return {name: readings[name].at[point].set(jnp.float32(now[name])) for name in now}

        readings = jax.lax.cond(is_last, read, lambda: readings)
        return (index + 1, point + is_last, state, sums, readings), None

    first = jnp.int32(0), jnp.int32(0), state, sums, readings
    _, _, state, sums, readings = jax.lax.scan(advance, first, length=updates)[0]
    tenth = -(-len(ends) // 10)
    late = sums[-tenth:].sum(axis=0)
    curves = dict(zip(tallied, (sums[..., 0] / sums[..., 1]).T, strict=True)) | readings
    final = dict(zip(tallied, late[:, 0] / late[:, 1], strict=True))
    return state, curves, final | {name: curve[-tenth:].mean() for name, curve in readings.items()}


def episode_totals(running: Array, values: Array, transitions: Transition) -> tuple[Array, Tally]:
    """Sums `values` within episodes: the sums that go on, and a tally of those that ended."""
    ended = transitions.terminated | transitions.truncated

    def add(running: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        total = running + step[0]
        return jnp.where(step[1], 0, total), jnp.where(step[1], total, 0)

    running, totals = jax.lax.scan(add, running, (values.astype(running.dtype), ended))
    return running, Tally(totals.sum(), ended.sum())
