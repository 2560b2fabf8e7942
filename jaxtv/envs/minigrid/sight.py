"""Which cells an agent's view covers, and which of them walls and doors hide."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv.envs.minigrid.tiles import DOOR, OPEN, WALL, kind_of, state_of

MAX_VIEW = 29  # a row of the view is the bits of one int32


def ahead(facing: Array) -> tuple[Array, Array]:
    """One step in x and in y. The directions are east, south, west and north."""
    sign, vertical = 1 - (facing & 2), facing & 1
    return sign * (1 - vertical), sign * vertical


def covered(x: Array, y: Array, facing: Array, size: int) -> tuple[Array, Array]:
    """The x and the y of the view's cells, `[across, depth]`. The agent is mid-way in the last."""
    across, depth = np.indices((size, size), np.int32)
    forward, right = size - 1 - depth, across - size // 2
    dx, dy = ahead(facing)
    return x + forward * dx - right * dy, y + forward * dy + right * dx


def visible(tiles: Array) -> Array:
    """Sight spreads sideways along a row through clear cells, and from those to the next row."""
    size, kind = len(tiles), kind_of(tiles)
    bits = np.arange(size, dtype=np.int32)[:, None]
    is_clear = (kind != WALL) & ((kind != DOOR) | (state_of(tiles) == OPEN))
    rows = (is_clear.astype(jnp.int32) << bits).sum(axis=0, dtype=jnp.int32)
    lit, masks = jnp.int32(1 << size // 2), []
    for clear in jnp.unstack(rows)[::-1]:
        reached = _runs_with(lit & clear, clear, size)
        beside = reached | reached << 1 | reached >> 1
        masks.append(lit | beside)
        lit = beside
    return (jnp.stack(masks[::-1])[None, :] >> bits) & 1 == 1


def _runs_with(seeds: Array, ones: Array, size: int) -> Array:
    """The runs of set bits in `ones` that hold a seed."""
    upward = ((ones + seeds) ^ ones) & ones | seeds  # a carry runs to the top of its run
    for shift in 2 ** np.arange((size - 1).bit_length()):
        upward |= (upward >> int(shift)) & ones
        ones &= ones >> int(shift)
    return upward
