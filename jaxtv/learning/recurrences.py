"""Loops along time whose steps are a few elementwise operations."""

from collections.abc import Callable

import jax
from jax import Array

from jaxtv.learning.kernels import by_device
from jaxtv.types import PyTree

_STEPS_PER_KERNEL = 64  # on an accelerator, where each turn of a loop launches its kernels anew


def light_scan(
    step: Callable[..., PyTree], start: PyTree, given: PyTree, reverse: bool = False
) -> PyTree:
    """`jax.lax.scan`."""
    return by_device(
        cpu=lambda: jax.lax.scan(step, start, given, reverse=reverse),
        accelerator=lambda: jax.lax.scan(
            step, start, given, reverse=reverse, unroll=_STEPS_PER_KERNEL
        ),
    )


def discounted_sums(start: Array, values: Array, decays: Array, reverse: bool = False) -> Array:
    """Each is `values[t] + decays[t] * previous`, which at first is `start`."""

    def add(previous: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        total = step[0] + step[1] * previous
        return total, total

    return light_scan(add, start, (values, decays), reverse)[1]
