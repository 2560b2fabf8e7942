"""What an observation means, wherever it enters: a network, a bonus, the TV or an adapter.

It is an array, or a dict or tuple of arrays. One with three axes is an image, and bytes with two
axes or more are its brightness, 255 being 1. Any other number means itself.

`leading` counts the axes that come before one observation's own, such as a batch's.
"""

import math
import warnings
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv._util.arrays import as_real
from jaxtv._util.pytrees import register_dataclass
from jaxtv.types import PyTree

_SMALLEST_FRAME = 16  # the side from which a short first axis can only be channels


@register_dataclass
@dataclass(frozen=True)
class Coded:
    """A vector that is a row of `vocabulary` for each of `codes`, and then `rest`.

    A `vocabulary` that is a number stands for the one-hot vectors of that length.
    """

    codes: Array  # [slots] whole numbers
    rest: Array  # [entries] float32, often none
    vocabulary: tuple[tuple[int, ...], ...] | int = field(metadata={"static": True})

    @property
    def vocabulary_shape(self) -> tuple[int, int]:
        """How many rows it has, and how long each is."""
        rows = self.vocabulary
        return (rows, rows) if isinstance(rows, int) else (len(rows), len(rows[0]))

    @property
    def shape(self) -> tuple[int, ...]:
        """That of `spelled`."""
        *leading, slots = self.codes.shape
        return *leading, slots * self.vocabulary_shape[1] + self.rest.shape[-1]

    def spelled(self) -> Array:
        """The vector itself. Leading axes are kept."""
        if isinstance(self.vocabulary, int):
            rows = jax.nn.one_hot(self.codes, self.vocabulary, dtype=jnp.float32)
        else:
            rows = jnp.asarray(self.vocabulary, jnp.float32)[self.codes]
        return jnp.concatenate([rows.reshape(*self.codes.shape[:-1], -1), self.rest], axis=-1)


def as_float(obs: PyTree, leading: int = 1) -> PyTree:
    """In float32, with an image's channels last and a lone number as a vector of one."""

    def convert(given: Any) -> Array:
        if isinstance(given, Coded):
            return given.spelled()
        array = as_real(given, "an observation").astype(jnp.float32)
        shape = array.shape[leading:]
        if len(shape) >= 2 and getattr(given, "dtype", None) == np.uint8:
            array /= 255
        if _has_channels_first(shape):
            return jnp.moveaxis(array, leading, -1)
        return array if shape else array[..., None]

    return jax.tree.map(convert, obs, is_leaf=lambda part: isinstance(part, Coded))


def as_input(batch: PyTree) -> PyTree:
    """`as_float` of a batch for a built-in network, which reads codes as they are."""
    return batch if isinstance(batch, Coded) else as_float(batch)


def as_vector(obs: PyTree, leading: int = 1) -> Array:
    """`as_float`, with all parts flattened and joined; those of a dict by their sorted keys."""
    parts = [
        part.reshape(*part.shape[:leading], math.prod(part.shape[leading:]))
        for part in jax.tree.leaves(as_float(obs, leading))
    ]
    return jnp.concatenate(parts, axis=-1)


def as_one_array(obs: PyTree, leading: int = 1) -> Array:
    """`as_float` of a single part, which may stay an image, or else `as_vector`."""
    first, *rest = jax.tree.leaves(obs)
    return as_vector(obs, leading) if rest else as_float(first, leading)


def one_array_shape(observation_shape: Any) -> tuple[int, ...]:
    """The shape that `as_one_array` gives to one observation."""
    first, *rest = jax.tree.leaves(observation_shape, is_leaf=is_shape)
    if rest:
        return (sum(map(math.prod, (first, *rest))),)
    return (*first[1:], first[0]) if _has_channels_first(first) else tuple(first) or (1,)


def has_image(observation_shape: Any) -> bool:
    return any(len(shape) == 3 for shape in jax.tree.leaves(observation_shape, is_leaf=is_shape))


def is_shape(value: Any) -> bool:
    return isinstance(value, tuple | list) and all(isinstance(n, int | np.integer) for n in value)


def with_batch_axis(tree: PyTree) -> PyTree:
    """A batch of one."""
    return jax.tree.map(lambda x: (x if hasattr(x, "shape") else np.asarray(x))[None], tree)


def _has_channels_first(shape: tuple[int, ...]) -> bool:
    if len(shape) != 3:
        return False
    if min(shape[1:]) >= max(4 * shape[0], _SMALLEST_FRAME):
        return True
    if shape[0] < shape[1] == shape[2] or 3 * shape[0] <= min(shape[1:]) > 4:
        warnings.warn(
            f"an observation of shape {list(shape)} is read as [height, width, channels]: if its "
            "channels come first, move them last",
            stacklevel=2,
        )
    return False
