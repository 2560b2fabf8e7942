"""Holographic reduced representations: real vectors, bound by circular convolution.

Every function works over the last axis and broadcasts over the others.

>>> colour, shape, red, round_ = (named(n, 512) for n in ("colour", "shape", "red", "round"))
>>> apple = bundle(bind(colour, red), bind(shape, round_))
>>> int(clean_up(unbind(apple, shape), jnp.stack([red, round_])).index)
1
"""

import functools
import hashlib
import operator
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from jaxtv._util.arrays import as_array, as_real, at_least_float32
from jaxtv.config.options import Option
from jaxtv.errors import InputError

# By default GPUs and TPUs multiply at a precision that blurs a cosine of 1 by 1e-3.
PRECISION = jax.lax.Precision.HIGHEST


class Match(NamedTuple):
    """The row of a codebook that is nearest to a query."""

    index: Array  # type: ignore[assignment]  # [...] int32
    vector: Array  # [..., dim]
    similarity: Array  # [...]


def unitary(
    key: Array, dim: int, shape: Sequence[int] = (), dtype: DTypeLike = jnp.float32
) -> Array:
    """Random vectors, `[*shape, dim]`, whose every frequency has magnitude 1.

    They have length 1, binding with one keeps lengths, and `unbind` undoes it exactly.
    """
    shape = (*shape, free_bins(dim))
    phases = jax.random.uniform(key, shape, at_least_float32(_floating(dtype)), -np.pi, np.pi)
    return from_phasors(phasors(phases), dim).astype(dtype)


def named(name: str, dim: int, dtype: DTypeLike = jnp.float32) -> Array:
    """The unitary vector of a name: the same in every process, release and PRNG setting."""
    words = np.frombuffer(hashlib.shake_256(name.encode()).digest(4 * free_bins(dim)), "<i4")
    phases = jnp.asarray(words * (np.pi / 2**31), at_least_float32(_floating(dtype)))
    return from_phasors(phasors(phases), dim).astype(dtype)


def bind(first: ArrayLike, *others: ArrayLike) -> Array:
    """Circular convolution. The result resembles none of its factors, and is not normalised."""
    vectors = _alike(first, *others)
    spectrum = functools.reduce(operator.mul, map(jnp.fft.rfft, vectors))
    return jnp.fft.irfft(spectrum, vectors[0].shape[-1])


def unbind(bound: ArrayLike, factor: ArrayLike) -> Array:
    """Circular correlation, which undoes `bind`: exactly if `factor` is unitary, else roughly."""
    bound, factor = _alike(bound, factor)
    return jnp.fft.irfft(jnp.fft.rfft(bound) * jnp.fft.rfft(factor).conj(), bound.shape[-1])


def bundle(first: ArrayLike, *others: ArrayLike) -> Array:
    """The sum, at length 1. It resembles each of its terms; scale a term to weigh it.

    Terms are arguments, so the rows of a matrix are `bundle(*rows)`.
    """
    return normalize(functools.reduce(operator.add, _alike(first, *others)))


def power(vector: ArrayLike, exponent: ArrayLike) -> Array:
    """`vector` bound with itself `exponent` times, for any real `exponent` of shape `[...]`.

    Phases are read in (−π, π], so a power of a power is not the power of the product once they
    wrap. A fractional power is a real vector only if the sum, and for even `dim` the alternating
    sum, are not negative, as in `unitary` and `named`; otherwise this is its real part.
    """
    (vector,) = _alike(vector)
    spectrum, exponent = jnp.broadcast_arrays(
        jnp.fft.rfft(vector), jnp.asarray(exponent, vector.dtype)[..., None]
    )
    absent = spectrum == 0  # its logarithm would spoil the gradient
    raised = jnp.exp(exponent * jnp.log(jnp.where(absent, 1, spectrum)))
    return jnp.fft.irfft(jnp.where(absent & (exponent != 0), 0, raised), vector.shape[-1])


def normalize(vector: ArrayLike) -> Array:
    """At length 1. The zero vector stays zero."""
    (vector,) = _alike(vector)
    return vector * inverse_length(vector)[..., None]


def similarity(first: ArrayLike, second: ArrayLike) -> Array:
    """The cosine, or 0 beside the zero vector."""
    first, second = _alike(first, second)
    return (normalize(first) * normalize(second)).sum(axis=-1)


def clean_up(query: ArrayLike, codebook: ArrayLike) -> Match:
    """The row of `codebook`, `[rows, dim]`, with the largest cosine to each query."""
    codebook = as_array(codebook, "the codebook")
    if codebook.ndim != 2 or not len(codebook):
        raise InputError(f"a codebook has shape [rows, dim], not {list(codebook.shape)}")
    cosines = cosines_with(normalize(codebook), query)
    index = cosines.argmax(axis=-1).astype(jnp.int32)
    return Match(index, codebook[index], cosines.max(axis=-1))


def cosines_with(unit_rows: Array, queries: ArrayLike) -> Array:
    """`[..., rows]`, for rows of length 1 or 0."""
    _alike(unit_rows, queries)
    return jnp.matmul(normalize(queries), unit_rows.T, precision=PRECISION)


def inverse_length(vector: Array) -> Array:
    squared = (vector * vector).sum(axis=-1)
    return jax.lax.rsqrt(jnp.where(squared > 0, squared, 1))


def free_bins(dim: int) -> int:
    """The frequencies whose phase is free. The constant one and an alternating one are real."""
    return (Option(int, minimum=1).read("dim", dim) - 1) // 2


def phasors(phases: Array) -> Array:
    return jax.lax.complex(jnp.cos(phases), jnp.sin(phases))


def from_phasors(free: Array, dim: int) -> Array:
    """The vector with these free frequencies, and 1 at the others."""
    padding = [(0, 0)] * (free.ndim - 1) + [(1, 1 - dim % 2)]
    return jnp.fft.irfft(jnp.pad(free, padding, constant_values=1), dim)


def _floating(dtype: DTypeLike) -> DTypeLike:
    if not jnp.issubdtype(dtype, jnp.floating):
        raise InputError(f"dtype={jnp.dtype(dtype)}: a unit vector needs a floating type")
    return dtype


def _alike(*vectors: ArrayLike) -> list[Array]:
    """At one rank and one floating type, so that strict promotion rules accept them."""
    arrays = [as_real(vector, "a vector") for vector in vectors]
    if len({array.shape[-1:] for array in arrays}) > 1 or not arrays[0].ndim:
        shapes = " and ".join(str(list(array.shape)) for array in arrays)
        raise InputError(f"vectors must share the length of their last axis: got {shapes}")
    dtype = jnp.result_type(*arrays, jnp.float32)
    rank = max(array.ndim for array in arrays)
    return [jax.lax.broadcast_to_rank(array.astype(dtype), rank) for array in arrays]
