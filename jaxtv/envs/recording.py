"""A loop over a batch of instances, which records each of its steps."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.types import PyTree

_MOST_WORDS = 4  # of one instance, in an array that is packed with others
_PACKED_AS = {"bool": "uint32", "int32": "uint32", "uint32": "uint32", "float32": "float32"}


def recorded_scan(step: Callable[..., PyTree], start: PyTree, given: PyTree) -> PyTree:
    """`jax.lax.scan`, for a `step` that gives `carry, (record, notes)`.

    Each array of the record leads with the batch. An accelerator launches a kernel for each array
    that a step stores, so there the small ones are stored as one.
    """
    step = jax.jit(step)  # traced once for both

    def packed() -> PyTree:
        one = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[1:], x.dtype), given)
        like = jax.eval_shape(step, start, one)[1][0]
        shapes, structure = jax.tree.flatten(like)
        kinds = [_packed_as(shape) for shape in shapes]
        groups = {kind: [n for n, own in enumerate(kinds) if own == kind] for kind in kinds if kind}

        def packing(carry: PyTree, each: PyTree) -> PyTree:
            carry, (record, notes) = step(carry, each)
            leaves = dict(enumerate(jax.tree.leaves(record)))
            packs = {
                kind: jnp.concatenate([_as_rows(leaves.pop(place), kind) for place in places])
                for kind, places in groups.items()
            }
            return carry, (packs, leaves, notes)

        last, (packs, leaves, notes) = jax.lax.scan(packing, start, given)
        for kind, places in groups.items():
            widths = [math.prod(shapes[place].shape[1:]) for place in places]
            for place, rows in zip(places, jax.lax.split(packs[kind], widths, 1), strict=True):
                shape = shapes[place]
                leaves[place] = rows.swapaxes(1, 2).reshape(-1, *shape.shape).astype(shape.dtype)
        return last, (jax.tree.unflatten(structure, map(leaves.get, sorted(leaves))), notes)

    return jax.lax.platform_dependent(cpu=lambda: jax.lax.scan(step, start, given), default=packed)


def _packed_as(like: jax.ShapeDtypeStruct) -> str | None:
    """A type that it converts to and from exactly. Floats stay apart, to keep their gradient."""
    is_small = 0 < math.prod(like.shape[1:]) <= _MOST_WORDS
    return _PACKED_AS.get(str(like.dtype)) if is_small else None


def _as_rows(leaf: Array, kind: str) -> Array:
    """`[words, batch]`."""
    return leaf.astype(kind).reshape(len(leaf), -1).T
