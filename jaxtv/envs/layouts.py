"""Square grids. Every cell of each can be reached. Keywords go to `Grid.from_walls`."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv.config.options import Option
from jaxtv.envs.grid import Grid

_SIZE = Option(int, minimum=2)


def room(size: int, **settings: Any) -> Grid:
    """No inner walls."""
    size = _SIZE.read("size", size)
    below = np.zeros((size - 1, size), bool)
    return Grid.from_walls(below, below.T, **settings)


def four_rooms(size: int, **settings: Any) -> Grid:
    """Two walls that cross in the middle, with a door halfway along each of the four arms."""
    size = _SIZE.read("size", size)
    half = size // 2
    below = np.zeros((size - 1, size), bool)
    below[half - 1] = True
    below[half - 1, [half // 2, (half + size) // 2]] = False
    return Grid.from_walls(below, below.T, **settings)


def maze(key: Array, size: int, **settings: Any) -> Grid:
    """One path between any two cells, carved by a depth-first search in random order."""
    neighbours = room(size).successors
    cells = jnp.arange(len(neighbours), dtype=jnp.int32)
    priorities = jax.random.uniform(key, neighbours.shape, jnp.float32)

    def carve(_: int, search: tuple[Array, Array]) -> tuple[Array, Array]:
        here, parents = search
        fresh = parents[neighbours[here]] < 0
        onward = neighbours[here, jnp.where(fresh, priorities[here], -1).argmax()]
        parents = parents.at[onward].set(jnp.where(fresh.any(), here, parents[onward]))
        return jnp.where(fresh.any(), onward, parents[here]), parents

    # The search walks each passage once forward and once back.
    first = cells[0], jnp.where(cells == 0, cells, -1)
    _, parents = jax.lax.fori_loop(0, 2 * (len(cells) - 1), carve, first)
    cell, parent = cells.reshape(size, size), parents.reshape(size, size)
    below = (parent[:-1] != cell[1:]) & (parent[1:] != cell[:-1])
    beside = (parent[:, :-1] != cell[:, 1:]) & (parent[:, 1:] != cell[:, :-1])
    return Grid.from_walls(below, beside, **settings)
