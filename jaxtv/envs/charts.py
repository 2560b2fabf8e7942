"""A world's floor plan, on which visits and a bonus are drawn."""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp

OPEN, WALL, GOAL, DOOR, THING, HAZARD, OUTSIDE = range(7)


class Chart(NamedTuple):
    """Each field but `start` is `[rows, columns]`."""

    tiles: Any  # whole numbers, from `OPEN` to `OUTSIDE`
    wall_below: Any  # bool, a thin wall along a cell's lower edge
    wall_beside: Any  # and along its right edge
    beside_tv: Any  # bool, where a TV shows that does not show everywhere
    start: Any  # [2], a row and a column. The first cell's centre is (½, ½)

    @classmethod
    def of(cls, tiles: Any, start: Any) -> Self:
        """With no thin wall, and no place for a TV."""
        nowhere = jnp.zeros(tiles.shape, bool)
        return cls(tiles, nowhere, nowhere, nowhere, start)
