"""Inputs that are a one-hot and some bits, and a first layer that never spells them out."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import optimization_barrier

from jaxtv._util.pytrees import register_dataclass
from jaxtv.learning.kernels import UNCHECKED, by_device

MAX_BITS = 32
_GROUP = 6  # bits to a table: longer tables cost more to fill than their look-ups save


@register_dataclass
@dataclass(frozen=True)
class Packed:
    """A batch of vectors, each a one-hot of `place` and then the low `bits` of `word`."""

    place: Array  # [batch] int32
    word: Array  # [batch] uint32
    places: int = field(metadata={"static": True})
    bits: int = field(metadata={"static": True})

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.place), self.places + self.bits


@jax.custom_vjp
def packed_affine(weights: Array, bias: Array, x: Packed) -> Array:
    """`x @ weights.T + bias`, `[batch, outputs]`."""
    return by_device(weights, bias, x, cpu=_look_up, accelerator=_multiply)


def _look_up(weights: Array, bias: Array, x: Packed) -> Array:
    """Each group of bits picks a row from a table of its sums, in place of a row for each bit."""
    rows, groups = optimization_barrier(weights.T), -(-x.bits // _GROUP)
    by_bit = jnp.pad(rows[x.places :], ((0, groups * _GROUP - x.bits), (0, 0)))
    by_bit = by_bit.reshape(groups, _GROUP, 1, -1)
    values = np.arange(2**_GROUP)[None, :, None]
    sums = _total(by_bit[:, bit] * (values >> bit & 1).astype(rows.dtype) for bit in range(_GROUP))
    table = jnp.concatenate([sums.reshape(-1, len(weights)), rows[: x.places] + bias[None]])
    group = np.arange(groups + 1, dtype=np.uint32)[:, None]
    in_groups = (x.word[None] >> group * _GROUP) % 2**_GROUP
    picks = jnp.where(group < groups, in_groups, x.place[None].astype(jnp.uint32))
    table, picks = optimization_barrier((table, (picks + group * 2**_GROUP).astype(jnp.int32)))
    return _total(table.at[pick].get(**UNCHECKED) for pick in picks)


def _total(terms: Iterable[Array]) -> Array:
    return functools.reduce(jnp.add, terms)


def _spelled(x: Packed, dtype: Any) -> Array:
    """`[inputs, batch]`."""
    index = np.arange(x.shape[1], dtype=np.int32)[:, None]
    masks = np.pad(1 << np.arange(x.bits, dtype=np.uint32), (x.places, 0))[:, None]
    lit = (x.place[None] == index) | (x.word[None] & masks != 0)
    return optimization_barrier(lit.astype(dtype))


def _multiply(weights: Array, bias: Array, x: Packed) -> Array:
    # Bytes are a quarter of the traffic, and an accelerator's product converts them as it reads.
    return _spelled(x, jnp.int8).T.astype(weights.dtype) @ weights.T + bias[None]


def _cpu_gradients(x: Packed, g: Array) -> tuple[Array, Array]:
    by_input = optimization_barrier(_spelled(x, g.dtype) @ g)
    return by_input.T, by_input[: x.places].sum(axis=0)  # each example lights one place


def _fusing_gradients(x: Packed, g: Array) -> tuple[Array, Array]:
    return jnp.einsum("bo,ib->oi", g, _spelled(x, jnp.int8).astype(g.dtype)), g.sum(axis=0)


packed_affine.defvjp(
    lambda weights, bias, x: (packed_affine(weights, bias, x), x),
    lambda x, g: (*by_device(x, g, cpu=_cpu_gradients, accelerator=_fusing_gradients), None),
)
