"""Curves of a fixed length, however long a loop runs."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxtv.errors import InputError
from jaxtv.types import PyTree

CURVE_POINTS = 100
_PLAIN_SUMS = 256 * CURVE_POINTS  # calls, up to which float32 keeps five digits of a point

Kernel = Callable[[PyTree, Array], tuple[PyTree, Mapping[str, Any]]]  # (state, index) -> both


class Tally(NamedTuple):
    """A mean that can be pooled over updates. With a `weight` of 0 there is nothing to average."""

    total: ArrayLike
    weight: ArrayLike = 1

    @property
    def mean(self) -> Array:
        """NaN where the weight is 0."""
        return jnp.divide(self.total, self.weight)


class Record(NamedTuple):
    """What a loop measured, by the names of its metrics."""

    curves: dict[str, Array]  # [points], each the mean since the point before
    steps: np.ndarray  # [points], taken by then
    final: dict[str, Array]  # [], the mean over the last tenth of the points


class Schedule(NamedTuple):
    """A loop's length and metrics. Its `sums` are `[points, names, 2]`: totals and weights.

    A long loop has one more row, with what rounding took from the present point (Kahan 1965).
    """

    calls: int
    steps_per_call: int
    names: Sequence[str]

    @property
    def ends(self) -> np.ndarray:
        return point_ends(self.calls)

    def no_sums(self) -> Array:
        return jnp.zeros(
            (len(self.ends) + (self.calls > _PLAIN_SUMS), len(self.names), 2), np.float32
        )

    def add(self, sums: Array, index: Array, measured: Array) -> Array:
        point = (self.ends.astype(np.int32) <= index).sum()
        if self.calls <= _PLAIN_SUMS:
            return sums.at[point].add(measured)
        owed = measured + sums[-1]
        total = sums[point] + owed
        goes_on = jnp.isfinite(total) & (self.ends.astype(np.int32) != index + 1).all()
        return (
            sums.at[point]
            .set(total)
            .at[-1]
            .set(jnp.where(goes_on, owed - (total - sums[point]), 0))
        )

    def record(self, sums: Array) -> Record:
        sums = sums[: len(self.ends)] if self.calls > _PLAIN_SUMS else sums
        late = sums[-len(sums) // 10 :].sum(axis=0)
        curves = dict(zip(self.names, (sums[..., 0] / sums[..., 1]).T, strict=True))
        final = dict(zip(self.names, late[:, 0] / late[:, 1], strict=True))
        return Record(curves, self.ends * self.steps_per_call, final)


def point_ends(calls: int) -> np.ndarray:
    """How many calls are done at each point of a curve."""
    points = min(calls, CURVE_POINTS)
    return np.arange(1, points + 1) * calls // points


def stacked(metrics: Mapping[str, Any]) -> Array:
    """`[names, 2]`, from numbers and from pairs of a total and a weight."""
    pairs = {name: x if isinstance(x, tuple) else Tally(x) for name, x in metrics.items()}
    for name, pair in pairs.items():
        if len(pair) != 2 or any(map(jnp.ndim, pair)):
            raise InputError(f"the metric {name!r} must be a number, or a total and its weight")
    return jnp.array([tuple(pair) for pair in pairs.values()], jnp.float32).reshape(-1, 2)


def repeat_and_record(
    kernel: Kernel, state: PyTree, calls: int, steps_per_call: int = 1
) -> tuple[PyTree, Record]:
    """The state after `kernel(state, index)` ran that often, and what it measured."""
    names: list[str] = []

    @jax.jit  # traced once, for its names and for use
    def measured(state: PyTree, index: Array) -> tuple[PyTree, Array]:
        state, metrics = kernel(state, index)
        names[:] = metrics
        return state, stacked(metrics)

    jax.eval_shape(measured, state, jnp.int32(0))
    schedule = Schedule(calls, steps_per_call, names)

    def call(carry: PyTree, _: None) -> tuple[PyTree, None]:
        index, state, sums = carry
        state, metrics = measured(state, index)
        return (index + 1, state, schedule.add(sums, index, metrics)), None

    _, state, sums = jax.lax.scan(call, (jnp.int32(0), state, schedule.no_sums()), length=calls)[0]
    return state, schedule.record(sums)
