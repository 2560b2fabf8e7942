"""Pytrees of NumPy arrays as rows of bytes. Each array that crosses into JAX costs time."""

from typing import Any, cast

import jax
import numpy as np
from jax import Array

from jaxtv.types import PyTree


class ByteRows:
    """`length` rows, each of which holds a pytree like `example`."""

    def __init__(self, example: PyTree, length: int) -> None:
        leaves, self._structure = jax.tree.flatten(example)
        fields = [(f"leaf {place}", leaf.dtype, leaf.shape) for place, leaf in enumerate(leaves)]
        self._rows = np.zeros((length, 1), np.dtype(fields, align=True))

    def __len__(self) -> int:
        return len(self._rows)

    def write(self, row: int, tree: PyTree) -> np.ndarray:
        """It gives the bytes of that row, `[1, bytes]`, until it is written again."""
        self._rows[row] = tuple(jax.tree.leaves(tree))
        return self._rows[row : row + 1].view(np.uint8)

    def all_bytes(self) -> np.ndarray:
        return self._rows.view(np.uint8).copy()

    def read(self, block: Array) -> PyTree:
        """In JAX, from `[rows, bytes]` to a pytree that leads with the rows."""
        leaves, fields = [], cast(Any, self._rows.dtype.fields)
        for kind, start in fields.values():
            own = block[:, start : start + kind.itemsize]
            if kind.base.itemsize > 1:
                words = own.reshape(len(block), -1, kind.base.itemsize)
                own = jax.lax.bitcast_convert_type(words, kind.base)
            leaves.append(own.astype(kind.base).reshape(len(block), *kind.shape))
        return jax.tree.unflatten(self._structure, leaves)
