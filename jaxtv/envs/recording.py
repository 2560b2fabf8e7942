"""A loop over a batch of instances, which records each of its steps."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.types import PyTree

_MOST_WORDS = 4  # of one instance, in an array that is packed with others


def recorded_scan(step: Callable[..., PyTree], start: PyTree, given: PyTree) -> PyTree:
    """`jax.lax.scan`, for a `step` that gives `carry, (record, notes)`.

    Each array of the record leads with the batch. An accelerator launches a kernel for each array
    that a step stores, so there the small ones are stored as one.
    """
    step = jax.jit(step)  # traced once for both

    def packed() -> PyTree:
        like = jax.eval_shape(step, start, jax.tree.map(lambda x: x[0], given))[1][0]
        shapes, structure = jax.tree.flatten(like)
        small = [place for place, shape in enumerate(shapes) if _is_small(shape)]

        def packing(carry: PyTree, each: PyTree) -> PyTree:
            carry, (record, notes) = step(carry, each)
            leaves = dict(enumerate(jax.tree.leaves(record)))
            words = jnp.concatenate([_as_words(leaves.pop(place)) for place in small])
            return carry, (words, leaves, notes)

        last, (words, leaves, notes) = jax.lax.scan(packing, start, given)
        widths = [math.prod(shapes[place].shape[1:]) for place in small]
        for place, part in zip(small, jax.lax.split(words, widths, axis=1), strict=True):
            part, dtype = part.swapaxes(1, 2).reshape(-1, *shapes[place].shape), shapes[place].dtype
            leaves[place] = part != 0 if dtype == jnp.bool else part.view(dtype)
        return last, (jax.tree.unflatten(structure, map(leaves.get, sorted(leaves))), notes)

    return jax.lax.platform_dependent(cpu=lambda: jax.lax.scan(step, start, given), default=packed)


def _is_small(like: jax.ShapeDtypeStruct) -> bool:
    is_word = str(like.dtype) in ("bool", "int32", "uint32", "float32")
    return is_word and 0 < math.prod(like.shape[1:]) <= _MOST_WORDS


def _as_words(leaf: Array) -> Array:
    """`[words, batch]`."""
    words = leaf.astype(jnp.uint32) if leaf.dtype == jnp.bool else leaf.view(jnp.uint32)
    return words.reshape(len(leaf), -1).T
