"""The world that a config describes, and uniform states of it."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.envs import Arm, Grid, Pixels, WithTV
from jaxtv.experiments.closed_loop.config import ClosedLoopConfig
from jaxtv.experiments.world_names import GRIDS
from jaxtv.experiments.worlds import make_grid, make_gymnax
from jaxtv.types import PyTree

UNIFORM_STATES = 256


class UniformStates(NamedTuple):
    """States with uniform cells and screens. Each field leads with `[states]`."""

    anywhere: PyTree
    watching: PyTree  # in the cells where the screen shows


def make_world(key: Array, config: ClosedLoopConfig) -> tuple[Any, Grid | None]:
    """The world, and the grid in it unless it is foreign."""
    if config.is_foreign:
        world = make_gymnax(config.world, config.size)
        if config.tv is None:
            return world, None
        return WithTV(
            world, config.tv, config.bits, config.redraw, config.during_press, scale=config.scale
        ), None

    grid = replace(make_grid(key, config.world, config.size), episode_length=config.episode_length)
    if config.world in GRIDS:
        grid = replace(grid, start=jnp.int32(0))
    distances = jnp.nan_to_num(grid.distances(), posinf=-1)
    if config.goal and grid.goal is None:
        in_reach = jnp.where(distances <= config.episode_length, distances, -1)
        grid = replace(grid, goal=in_reach.argmax().astype(jnp.int32))
    seen = Pixels(grid, config.scale) if config.observation == "pixels" else grid
    if config.tv is None:
        return seen, grid
    beside = None
    if config.tv_range == "nearby":
        cell = (distances == jnp.ceil(distances.max() / 4)).argmax()
        beside = (
            jnp.zeros(grid.state_count, bool).at[grid.successors[cell]].set(True).at[cell].set(True)
        )
    return WithTV(
        seen, config.tv, config.bits, config.redraw, visible_from=beside, scale=config.scale
    ), grid


def draw_uniform_states(key: Array, env: WithTV, grid: Grid) -> UniformStates:
    reachable = jnp.isfinite(grid.distances())
    watching = reachable if env.visible_from is None else env.visible_from
    lit = WithTV(env.world, Arm.frozen, env.bits)  # the same screens in every arm, blank too

    def draw(key: Array, allowed: Array) -> PyTree:
        reset_key, cell_key = jax.random.split(key)
        state, _ = lit.reset(reset_key)
        chances = allowed / allowed.sum(dtype=jnp.float32)
        position = jax.random.choice(cell_key, grid.state_count, p=chances)
        return state._replace(world=state.world._replace(position=position.astype(jnp.int32)))

    allowed = jnp.stack([reachable, watching])
    both = jax.vmap(jax.vmap(draw, (0, None)))(jax.random.split(key, (2, UNIFORM_STATES)), allowed)
    return UniformStates(*(jax.tree.map(lambda leaf, at=at: leaf[at], both) for at in range(2)))
