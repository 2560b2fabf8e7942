"""`jax.random.split` and `bits`, bit for bit, for the few words that one step draws.

On a CPU, JAX runs Threefry (Salmon et al. 2011) as a loop of dozens of small operations. Written
out, it fuses into one.
"""

import functools

import jax
import jax.numpy as jnp
from jax import Array

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = 0x1BD11BDA


def split(key: Array) -> Array:
    if not _is_threefry(key):
        return jax.random.split(key)
    return jax.random.wrap_key_data(jnp.stack(_threefry(key, 2), axis=1), impl="threefry2x32")


def third(key: Array) -> Array:
    """A key beside the two of `split`."""
    if not _is_threefry(key):
        return jax.random.fold_in(key, 2)
    return jax.random.wrap_key_data(jnp.stack(_threefry(key, 3))[:, 2], impl="threefry2x32")


def bits(key: Array, count: int) -> Array:
    if not _is_threefry(key):
        return jax.random.bits(key, (count,), jnp.uint32)
    return jnp.bitwise_xor(*_threefry(key, count))


def _is_threefry(key: Array) -> bool:
    partitionable = jax.config.values["jax_threefry_partitionable"]
    return jax.random.key_impl(key) == "threefry2x32" and partitionable


@functools.partial(jax.jit, static_argnums=1)  # traced and lowered once
def _threefry(key: Array, count: int) -> tuple[Array, Array]:
    """Both words of the blocks for the counters 0 to `count - 1`."""
    first, second = jnp.unstack(jax.random.key_data(key))
    schedule = first, second, first ^ second ^ jnp.uint32(_PARITY)
    x, y = jnp.full(count, first), jnp.arange(count, dtype=jnp.uint32) + second
    for group in range(1, 6):
        for rotation in _ROTATIONS[(group - 1) % 2]:
            x += y
            y = ((y << rotation) | (y >> (32 - rotation))) ^ x
        x, y = x + schedule[group % 3], y + schedule[(group + 1) % 3] + group
    return x, y
