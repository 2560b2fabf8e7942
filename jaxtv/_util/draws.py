"""`jax.random.split`, `fold_in` and `bits`, bit for bit, for the few words that one step draws.

On a CPU, JAX runs Threefry (Salmon et al. 2011) as a loop of dozens of small operations, which is
slow to compile and to run. Written out, it fuses into one.
"""

import jax
import jax.numpy as jnp
from jax import Array

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = 0x1BD11BDA


def split(key: Array, count: int = 2) -> Array:
    if not _is_threefry(key):
        return jax.random.split(key, count)
    return _as_keys(*_threefry(key, jnp.arange(count, dtype=jnp.uint32)))


def fold_in(key: Array, number: Array | int) -> Array:
    if not _is_threefry(key):
        return jax.random.fold_in(key, number)
    return _as_keys(*_threefry(key, jnp.asarray(number, jnp.uint32)))


def bits(key: Array, count: int) -> Array:
    if not _is_threefry(key):
        return jax.random.bits(key, (count,), jnp.uint32)
    return jnp.bitwise_xor(*_threefry(key, jnp.arange(count, dtype=jnp.uint32)))


def _as_keys(first: Array, second: Array) -> Array:
    return jax.random.wrap_key_data(jnp.stack([first, second], axis=-1), impl="threefry2x32")


def _is_threefry(key: Array) -> bool:
    partitionable = jax.config.values["jax_threefry_partitionable"]
    is_typed = jnp.issubdtype(key.dtype, jax.dtypes.prng_key) and not key.shape
    return is_typed and jax.random.key_impl(key) == "threefry2x32" and partitionable


@jax.jit  # traced and lowered once
def _threefry(key: Array, counters: Array) -> tuple[Array, Array]:
    """Both words of each counter's block."""
    first, second = jnp.unstack(jax.random.key_data(key))
    schedule = first, second, first ^ second ^ jnp.uint32(_PARITY)
    x, y = jnp.full(counters.shape, first), counters + second
    for group in range(1, 6):
        for rotation in _ROTATIONS[(group - 1) % 2]:
            x += y
            y = ((y << rotation) | (y >> (32 - rotation))) ^ x
        x, y = x + schedule[group % 3], y + schedule[(group + 1) % 3] + group
    return x, y
