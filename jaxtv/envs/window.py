"""A grid seen from where the agent stands."""

from dataclasses import dataclass
from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv._util.pytrees import register_dataclass
from jaxtv.envs.grid import Grid, GridState
from jaxtv.envs.wrappers import Viewed
from jaxtv.errors import InputError

_SIDE = 5


@register_dataclass
@dataclass(frozen=True)
class Window(Viewed):
    """A grid that shows the 5×5 cells around the agent. Make one with `Window.of`.

    Each cell has three entries: a fixed random mark on its floor, a wall below it, and a wall to
    its right. So places look different, but no entry belongs to one place. With a goal, a first
    entry says whether it has paid.
    """

    world: Grid
    sights: Array  # [cells, entries]
    MOST_ENTRIES = 1 + 3 * _SIDE**2

    @classmethod
    def of(cls, grid: Grid) -> Self:
        if not isinstance(grid, Grid):
            raise InputError(f"a window needs a Grid, and not a {type(grid).__name__}")
        cells = np.arange(grid.state_count).reshape(grid.shape)
        marks = np.random.RandomState(0).random_sample(grid.shape) < 0.5
        below, beside = (grid.successors[:, way].reshape(grid.shape) == cells for way in (0, 2))
        reach = _SIDE // 2
        planes = jnp.pad(jnp.stack([marks, below, beside], -1), [(reach, reach)] * 2 + [(0, 0)])
        # The grid's upper and left walls belong to the cells just outside it.
        planes = planes.at[reach - 1, reach:-reach, 1].set(True)
        planes = planes.at[reach:-reach, reach - 1, 2].set(True)
        rows, columns, down, across = np.indices((*grid.shape, _SIDE, _SIDE), sparse=True)
        sights = planes[rows + down, columns + across].reshape(grid.state_count, -1)
        return cls(grid, sights.astype(jnp.float32))

    def observe(self, state: GridState) -> Array:
        paid = jnp.full(int(self.world.goal is not None), state.paid, jnp.float32)
        return jnp.concatenate([paid, self.sights[state.position]])
