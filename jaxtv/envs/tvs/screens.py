"""What a TV can show. Each kind keeps its `size` entries in an array of uint32 words."""

import functools
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxtv._util import draws

CHANNELS = 8
_WORD = 32


def uniform(words: Array) -> Array:
    """Random words as numbers in [0, 1)."""
    return (words >> 8).astype(jnp.float32) / 2**24


def chosen(key: Array, size: int, share: ArrayLike) -> Array:
    """`[size]` bool, each true with the probability `share`."""
    return uniform(draws.bits(key, size)) < share


@dataclass(frozen=True)
class Bits:
    """Independent fair bits, 32 to a word. Those past the last are zero."""

    size: int

    @property
    def words(self) -> int:
        return -(-self.size // _WORD)

    def picture(self, random_words: Array) -> Array:
        in_use = [min(_WORD, self.size - start) for start in range(0, self.size, _WORD)]
        return random_words & jnp.array([2**count - 1 for count in in_use], jnp.uint32)

    def entries(self, words: Array) -> Array:
        shifted = words[:, None] >> jnp.arange(_WORD, dtype=jnp.uint32)[None, :]
        return (shifted & 1).reshape(-1)[: self.size].astype(jnp.int32)

    def mask(self, flags: Array) -> Array:
        """Words whose bits are set in the entries that `flags` marks."""
        rows = jnp.pad(flags, (0, -self.size % _WORD)).reshape(-1, _WORD).astype(jnp.uint32)
        return (rows << jnp.arange(_WORD, dtype=jnp.uint32)[None, :]).sum(1, dtype=jnp.uint32)


@dataclass(frozen=True)
class Channels(Bits):
    """One of `CHANNELS` fixed, different pictures of bits, or of as many as there can be."""

    def picture(self, random_words: Array) -> Array:
        pictures = _pictures(self.size)
        return jnp.asarray(pictures)[random_words[0] % len(pictures)]


@functools.cache
def _pictures(size: int) -> np.ndarray:
    generator = np.random.RandomState(0)  # NumPy promises never to change this one's numbers
    found: dict[bytes, np.ndarray] = {}
    while len(found) < min(CHANNELS, 2**size):
        bits = np.pad(generator.random_sample(size) < 0.5, (0, -size % _WORD))
        found[bits.tobytes()] = np.packbits(bits, bitorder="little").view("<u4")
    return np.stack(list(found.values()))


@dataclass(frozen=True)
class Gaussian:
    """Independent standard normal numbers. A word is one float32."""

    size: int

    @property
    def words(self) -> int:
        return self.size

    def picture(self, random_words: Array) -> Array:
        inside = ((random_words >> 9).astype(jnp.float32) + 0.5) / 2**22 - 1  # never −1 or 1
        return (2**0.5 * jax.lax.erf_inv(inside)).view(jnp.uint32)

    def entries(self, words: Array) -> Array:
        return words.view(jnp.float32)

    def mask(self, flags: Array) -> Array:
        return flags * jnp.uint32(2**_WORD - 1)


SCREENS: dict[str, type[Bits | Gaussian]] = {
    "bits": Bits,
    "channels": Channels,
    "gaussian": Gaussian,
}
