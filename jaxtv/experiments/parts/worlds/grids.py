"""Worlds that come from a function `(key, size) -> Grid`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv import envs
from jaxtv.config.blueprints import Blueprint
from jaxtv.config.options import Unstated, option
from jaxtv.config.parts import Fields
from jaxtv.config.references import look_up
from jaxtv.errors import OptionError
from jaxtv.experiments.parts.world_names import GRIDS, NO_GRID
from jaxtv.experiments.parts.worlds.source import Source, outline


@dataclass(frozen=True)
class GridOptions:
    size: int = option(9, "cells along a side; the largest need pixels", minimum=2, maximum=256)
    goal: bool = option(False, "the farthest cell in reach pays 1, once per episode")
    episode_length: int = option(64, "steps between resets", minimum=1, maximum=100_000)


def room(key: Array, size: int) -> envs.Grid:
    return envs.room(size)


def four_rooms(key: Array, size: int) -> envs.Grid:
    return envs.four_rooms(size)


def make_grid(key: Array, name: str, size: int) -> envs.Grid:
    if not isinstance(grid := look_up("world", name, GRIDS, callable)(key, size), envs.Grid):
        raise OptionError("world", name, NO_GRID)
    return grid


def grid_fields(*names: str) -> Fields:
    """Those of `GridOptions` that a source takes."""
    return {name: Blueprint(GridOptions).fields[name] for name in names}


def grid_source(name: str, layout: Callable[..., Any], from_corner: bool = False) -> Source:
    """The further parameters of `layout` are options too."""
    shared = grid_fields("size", "goal", "episode_length")
    own = Blueprint(layout, skip=shared, positional=2)

    def laid_out(key: Array, values: Mapping[str, Any]) -> envs.Grid:
        grid = own.build({name: values[name] for name in own.fields}, key, values["size"])
        if not isinstance(grid, envs.Grid):
            raise OptionError("world", name, NO_GRID)
        return grid

    def stated(values: Mapping[str, Any]) -> dict[str, Any]:
        """A user's grid keeps the goal and the limit that it was made with."""
        grid = outline(lambda: laid_out(jax.random.key(0), values))
        has_length = not isinstance(grid.episode_length, Unstated)
        length = {"episode_length": grid.episode_length} if has_length else {}
        return {"goal": grid.goal is not None} | length

    def build(key: Array, values: Mapping[str, Any]) -> envs.Grid:
        grid = replace(laid_out(key, values), episode_length=values["episode_length"])
        if from_corner:
            grid = replace(grid, start=jnp.int32(0))
        if values["goal"] and grid.goal is None:
            distances = grid.distances()
            in_reach = jnp.where(distances <= grid.episode_length, distances, -1)
            grid = replace(grid, goal=in_reach.argmax().astype(jnp.int32))
        return grid if values["goal"] else replace(grid, goal=None)

    return Source(name, shared | own.fields, build, derive=None if from_corner else stated)
