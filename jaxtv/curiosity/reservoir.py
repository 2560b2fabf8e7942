"""A fair sample of everything that was ever added, in a fixed number of slots."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.types import PyTree


class Reservoir(NamedTuple):
    """Vitter's algorithm R, for a batch at a time."""

    entries: PyTree  # [slots, ...]
    seen: Array  # [] float32, since a long run passes 2³¹

    @classmethod
    def like(cls, batch: PyTree, slots: int) -> Self:
        entries = jax.tree.map(lambda x: jnp.zeros((slots, *x.shape[1:]), x.dtype), batch)
        return cls(entries, jnp.zeros((), jnp.float32))

    @property
    def in_use(self) -> Array:
        return jnp.arange(len(jax.tree.leaves(self.entries)[0]), dtype=jnp.float32) < self.seen

    def add(self, key: Array, batch: PyTree, where: Array) -> Self:
        slots, rows = len(self.in_use), jnp.arange(len(where))
        counts = self.seen + where.cumsum(dtype=jnp.float32)
        drawn = jnp.floor(counts * jax.random.uniform(key, where.shape, jnp.float32))
        wanted = jnp.minimum(jnp.where(counts <= slots, counts - 1, drawn), slots)
        places = jnp.where(where, wanted.astype(jnp.int32), slots)
        # Where two rows want one slot, a scatter could mix their parts.
        last = jnp.zeros(slots + 1, rows.dtype).at[places].max(rows)
        places = jnp.where(last[places] == rows, places, slots)
        entries = jax.tree.map(
            lambda old, new: old.at[places].set(new, mode="drop"), self.entries, batch
        )
        return type(self)(entries, counts[-1])
