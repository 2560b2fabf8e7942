"""Many small columns as a few arrays. XLA compiles a kernel for each result, at a fixed price."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

_FEW_COLUMNS, _PER_PACK, _LARGEST_PACKED = 128, 64, 128


class Packing:
    """Made from the shapes of one run's columns. Ordinary programs have no `packs`."""

    def __init__(self, shapes: Mapping[str, Any]) -> None:
        self._names = list(shapes)
        alike: dict[tuple[Any, ...], list[str]] = {}
        for name, shape in shapes.items():
            if len(shapes) > _FEW_COLUMNS and shape.size <= _LARGEST_PACKED:
                alike.setdefault((shape.shape, shape.dtype), []).append(name)
        self.packs = [
            names[first : first + _PER_PACK]
            for names in alike.values()
            for first in range(0, len(names), _PER_PACK)
        ]

    def pack(self, columns: Mapping[str, Array]) -> dict[str, Array]:
        """Each pack takes the name of its first column, and gains a last axis."""
        packed = dict(columns)
        for names in self.packs:
            first, *rest = (packed.pop(name)[..., None] for name in names)
            places = jnp.arange(len(names)).reshape(*[1] * (first.ndim - 1), -1)
            for place, column in enumerate(rest, 1):  # these fuse, and a concatenation does not
                first = jnp.where(places == place, column, first)
            packed[names[0]] = first
        return packed

    def unpack(self, packed: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        columns = dict(packed)
        for names in self.packs:
            columns |= zip(names, np.moveaxis(packed[names[0]], -1, 0), strict=True)
        return {name: columns[name] for name in self._names}
