"""Memories of hypervectors. Each is an immutable pytree of fixed shape, so it can be a carry.

>>> from jaxtv.vsa import named
>>> here, there = named("here", 1024), named("there", 1024)
>>> memory = ExactMemory.empty(dim=1024, capacity=8).write(here)
>>> [round(float(x), 1) + 0 for x in memory.familiarity(jnp.stack([here, there]))]
[1.0, 0.0]
"""

import abc
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from jaxtv._util.arrays import at_least_float32
from jaxtv._util.pytrees import register_dataclass
from jaxtv.config.options import Option
from jaxtv.errors import InputError
from jaxtv.vsa.algebra import PRECISION, cosines_with, normalize

# Cosines closer than this are equal. Rounding in float32 reaches 1e-6.
TOLERANCE = 1e-5
_COUNT = Option(int, minimum=1)


class Memory(abc.ABC):
    """What all memories offer. Vectors and queries count by their direction alone.

    A vector without one, being zero or not finite, is not stored, and `refused` counts it.
    Entries are float32 at least: half precision cannot tell a repeat from a neighbour.
    """

    refused: Array  # [] int32

    @abc.abstractmethod
    def write(self, vector: ArrayLike, where: ArrayLike = True) -> Self:
        """The memory after one vector, `[dim]`. Where `where` is false it stays as it is."""

    @abc.abstractmethod
    def bulk_load(self, vectors: ArrayLike) -> Self:
        """The memory after `[count, dim]` vectors, none of them merged with a different one."""

    @abc.abstractmethod
    def familiarity(self, queries: ArrayLike) -> Array:
        """From `[..., dim]` to `[...]`: 0 if the memory is empty, and 1 for its only vector."""

    @abc.abstractmethod
    def fast_read(self, queries: ArrayLike, beta: ArrayLike = 5.0) -> Array:
        """The mean of the entries, weighted by softmax(β · cosine). Zero if there are none."""

    def iterative_read(
        self, queries: ArrayLike, beta: ArrayLike = 5.0, iterations: int = 10
    ) -> Array:
        """The fast read, fed back. It settles on an attractor and so forgets how far that was."""
        again = _COUNT.read("iterations", iterations) - 1
        first = self.fast_read(queries, beta)
        return jax.lax.fori_loop(0, again, lambda _, read: self.fast_read(read, beta), first)

    @property
    @abc.abstractmethod
    def load(self) -> Array:
        """How full it is: 0 when empty and 1 when full."""

    @property
    @abc.abstractmethod
    def evictions(self) -> Array:
        """How many entries were lost to make room for newer ones."""


@register_dataclass
@dataclass(frozen=True)
class ExactMemory(Memory):
    """Each distinct vector is an entry, and familiarity is the largest cosine with one.

    When it is full, a new entry replaces the oldest, and `evictions` counts that.
    """

    entries: Array  # [capacity, dim], of length 1; zero while unused
    writes: Array  # [capacity] int32, to each entry
    added: Array  # [] int32, entries ever made
    refused: Array

    @classmethod
    def empty(cls, dim: int, capacity: int, dtype: DTypeLike = jnp.float32) -> Self:
        shape = _COUNT.read("capacity", capacity), _COUNT.read("dim", dim)
        entries = jnp.zeros(shape, at_least_float32(dtype))
        return cls(entries, jnp.zeros(shape[0], jnp.int32), jnp.int32(0), jnp.int32(0))

    _merging: ClassVar = 1 - TOLERANCE, 0.0  # the cosine from which, and the rate at which

    def write(self, vector: ArrayLike, where: ArrayLike = True) -> Self:
        return self._write(vector, where, *self._merging, self._cosines)[0]

    def visit(self, vector: ArrayLike) -> tuple[Self, Array]:
        """`write`, and the vector's `familiarity` before that, in one pass over the entries."""

        def cosines(unit: Array) -> Array:  # under `vmap`, a product would be far slower
            return jnp.where(self.writes > 0, (self.entries * unit[None]).sum(axis=1), -jnp.inf)

        memory, best = self._write(vector, True, *self._merging, cosines)
        return memory, jnp.where(self.added > 0, best, 0)

    def bulk_load(self, vectors: ArrayLike) -> Self:
        def place(memory: Self, vector: Array) -> tuple[Self, None]:
            return memory._write(vector, True, *ExactMemory._merging, memory._cosines)[0], None

        return jax.lax.scan(place, self, _checked(vectors, self.entries, "count"))[0]

    def familiarity(self, queries: ArrayLike) -> Array:
        return jnp.where(self.added > 0, self._cosines(queries).max(axis=-1), 0)

    def fast_read(self, queries: ArrayLike, beta: ArrayLike = 5.0) -> Array:
        cosines = cosines_with(self.entries, queries)
        weights = jax.nn.softmax(beta * cosines, where=self._in_use(cosines))
        return jnp.matmul(weights, self.entries, precision=PRECISION)

    @property
    def load(self) -> Array:
        return (self.writes > 0).mean(axis=-1, dtype=jnp.float32)

    @property
    def evictions(self) -> Array:
        return jnp.maximum(self.added - self.writes.shape[-1], 0)

    def _in_use(self, cosines: Array) -> Array:
        return jnp.broadcast_to(self.writes > 0, cosines.shape)

    def _cosines(self, queries: ArrayLike) -> Array:
        cosines = cosines_with(self.entries, queries)
        return jnp.where(self._in_use(cosines), cosines, -jnp.inf)

    def _write(
        self,
        vector: ArrayLike,
        where: ArrayLike,
        threshold: float,
        rate: float,
        compare: Callable[[Array], Array],
    ) -> tuple[Self, Array]:
        """Makes a new entry, or moves the nearest toward `vector` if it reaches `threshold`."""
        vector, usable = _direction(_checked(vector, self.entries))
        refused, where = (
            self.refused + jnp.logical_and(where, ~usable),
            jnp.logical_and(where, usable),
        )
        cosines = compare(vector)
        is_new = jnp.logical_and(where, cosines.max() < threshold)
        slot = jnp.where(is_new, self.added % len(self.entries), cosines.argmax())
        entry, count = self.entries[slot], self.writes[slot]
        if rate:
            moved = entry + (rate / (1 + count.astype(entry.dtype) / 10)) * (vector - entry)
            entry = jnp.where(where, normalize(moved), entry)
        return replace(
            self,
            entries=self.entries.at[slot].set(jnp.where(is_new, vector, entry)),
            writes=self.writes.at[slot].set(jnp.where(is_new, 1, count + jnp.int32(where))),
            added=self.added + is_new,
            refused=refused,
        ), cosines.max()


@register_dataclass
@dataclass(frozen=True)
class CompetitiveMemory(ExactMemory):
    """An exact memory whose `write` generalises, by merging vectors that are merely similar.

    A vector whose best cosine is under 0.3 becomes an entry. Otherwise the best entry moves toward
    it at the rate 0.01 / (1 + n/10), n being that entry's writes so far.
    """

    _merging: ClassVar = 0.3, 0.01


@register_dataclass
@dataclass(frozen=True)
class BundleMemory(Memory):
    """One summed vector. Familiarity is the sum of the cosines with all that was written.

    It is not capped: a vector written twice reads 2. N unrelated vectors add crosstalk of spread
    √(N/dim). Nothing is ever evicted; `load` is N/dim, and passes 1 where crosstalk drowns a write.
    """

    total: Array  # [dim]
    writes: Array  # [] int32
    refused: Array

    @classmethod
    def empty(cls, dim: int, dtype: DTypeLike = jnp.float32) -> Self:
        total = jnp.zeros(_COUNT.read("dim", dim), at_least_float32(dtype))
        return cls(total, jnp.int32(0), jnp.int32(0))

    def write(self, vector: ArrayLike, where: ArrayLike = True) -> Self:
        after = self.bulk_load(_checked(vector, self.total)[None])
        return jax.tree.map(lambda new, old: jnp.where(where, new, old), after, self)

    def bulk_load(self, vectors: ArrayLike) -> Self:
        vectors, usable = _direction(_checked(vectors, self.total, "count"))
        count = usable.sum(dtype=jnp.int32)
        total, refused = self.total + vectors.sum(axis=0), self.refused + len(vectors) - count
        return replace(self, total=total, writes=self.writes + count, refused=refused)

    def familiarity(self, queries: ArrayLike) -> Array:
        return cosines_with(self.total[None], queries)[..., 0]

    def fast_read(self, queries: ArrayLike, beta: ArrayLike = 5.0) -> Array:
        shape = self.familiarity(queries).shape
        return jax.lax.broadcast(normalize(self.total), shape)  # its one entry

    @property
    def load(self) -> Array:
        return self.writes.astype(jnp.float32) / self.total.shape[-1]

    @property
    def evictions(self) -> Array:
        return jnp.zeros_like(self.writes)


def _direction(vectors: Array) -> tuple[Array, Array]:
    """At length 1, or zero where there is no direction; and where there is one."""
    squared = (vectors * vectors).sum(axis=-1)
    usable = jnp.isfinite(squared) & (squared > 0)
    return jnp.where(usable[..., None], normalize(vectors), 0), usable


def _checked(vectors: ArrayLike, stored: Array, *leading: str) -> Array:
    vectors = jnp.asarray(vectors, stored.dtype)
    if vectors.shape[len(leading) :] != stored.shape[-1:]:
        wanted = ", ".join([*leading, str(stored.shape[-1])])
        hint = "write takes one vector and bulk_load several"
        raise InputError(f"expected shape [{wanted}], not {list(vectors.shape)}: {hint}")
    return vectors
