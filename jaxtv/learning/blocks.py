"""Evaluating a network on many examples."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.types import PyTree


def map_in_blocks(function: Callable[[PyTree], PyTree], data: PyTree, block: int = 512) -> PyTree:
    """Applies a batched function a block of examples at a time, so that its work stays in cache."""
    size = len(jax.tree.leaves(data)[0])
    block = min(block, size)

    def cut(leaf: Array) -> Array:
        padded = jnp.pad(leaf, [(0, -size % block)] + [(0, 0)] * (leaf.ndim - 1))
        return padded.reshape(-1, block, *leaf.shape[1:])

    blocks = jax.lax.map(function, jax.tree.map(cut, data))
    return jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:])[:size], blocks)
