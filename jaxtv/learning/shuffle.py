"""A shuffle without a sort, which on a CPU would cost as much as the training it feeds."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util import draws

_ROUNDS = 4  # each stirs both halves of an index
_SMALLEST_DOMAIN = 64  # halves of fewer than three bits mix badly


def permutation(key: Array, length: int) -> Array:
    """A pseudo-random order of `0 .. length - 1`, as int32.

    A keyed Feistel network permutes a range slightly larger than `length`. An index that lands
    outside goes through the network again until it is back, which keeps the map a bijection.
    """
    if not 0 <= length < 2**31:
        raise ValueError(f"length={length}: must be from 0 to 2**31 - 1")
    largest = max(length, _SMALLEST_DOMAIN) - 1
    low_bits = (largest.bit_length() + 1) // 2
    low_mask, high_count = 2**low_bits - 1, (largest >> low_bits) + 1
    salts = draws.bits(key, 2 * _ROUNDS).reshape(_ROUNDS, 2)

    def network(index: Array) -> Array:
        high, low = index >> low_bits, index & low_mask
        for round_ in range(_ROUNDS):
            high += (_hash16(low, salts[round_, 0]) * high_count) >> 16
            high = jnp.minimum(high, high - high_count)  # modulo, by unsigned wrap-around
            low = (low + _hash16(high, salts[round_, 1])) & low_mask
        return (high << low_bits) | low

    if high_count << low_bits == length:  # no index can land outside
        order = network(jnp.arange(length, dtype=jnp.uint32)).astype(jnp.int32)
        return jax.lax.optimization_barrier(order)  # or each reader works it out again

    def walk(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        index, pending = carry
        index = jnp.where(pending, network(index), index)
        return index, index >= length

    start = (jnp.arange(length, dtype=jnp.uint32), jnp.ones(length, bool))
    return jax.lax.while_loop(lambda carry: carry[1].any(), walk, start)[0].astype(jnp.int32)


def _hash16(value: Array, salt: Array) -> Array:
    mixed = (value ^ salt) * jnp.uint32(0x9E3779B1)
    return ((mixed ^ (mixed >> 15)) * jnp.uint32(0x85EBCA6B)) >> 16
