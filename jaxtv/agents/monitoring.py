"""Measuring a training, and what it returns."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv.tallies import Kernel, Tally, point_ends
from jaxtv.types import PyTree, Transition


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
    """What an agent's `train` returns."""

    params: PyTree  # for `Agent.policy`
    bonus_state: PyTree
    curves: dict[str, Array]  # [points], each over the updates since the point before
    steps: np.ndarray  # [points], taken by then
    final: dict[str, Array]  # [], the same over the last tenth of the points
    diverged: Array  # [] bool


def with_readings(
    update: Kernel, evaluate: Callable[[PyTree], dict[str, Array]], updates: int
) -> Kernel:
    """`update`, which at each point of a curve also tallies what `evaluate` reads of the state."""
    read = jax.jit(lambda state: jax.tree.map(jnp.float32, evaluate(state)))  # traced once

    def kernel(state: PyTree, index: Array) -> tuple[PyTree, dict[str, Tally]]:
        state, tallies = update(state, index)
        is_due = (point_ends(updates).astype(np.int32) == index + 1).any()
        zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(read, state))
        readings = jax.lax.cond(is_due, read, lambda _: zeros, state)
        return state, dict(sorted(tallies.items())) | {
            name: Tally(x, is_due) for name, x in readings.items()
        }

    return kernel


def episode_totals(running: Array, values: Array, transitions: Transition) -> tuple[Array, Tally]:
    """Sums `values` within episodes: the sums that go on, and a tally of those that ended."""
    ended, values = transitions.terminated | transitions.truncated, values.astype(running.dtype)
    times = jnp.indices(ended.shape)[0]
    last_end = jnp.where(ended, times, -1).max(axis=0)
    is_over, has_ended = times <= last_end[None], last_end >= 0
    closed = values.sum(axis=0, where=is_over) + jnp.where(has_ended, running, 0)
    running = values.sum(axis=0, where=~is_over) + jnp.where(has_ended, 0, running)
    return running, Tally(closed.sum(), ended.sum())
