"""One walk, and the numbers that are recorded of it."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents import Sensation, Walk, explore
from jaxtv.envs import WithTV
from jaxtv.experiments.explore.assembly import empty_memory, make_agent, with_tv
from jaxtv.experiments.explore.config import ExploreConfig
from jaxtv.experiments.explore.failures import memory_failures, walk_failures
from jaxtv.experiments.parts.worlds.grids import make_grid
from jaxtv.sweeps.compile.outputs import thinned_curve
from jaxtv.vsa.memories import TOLERANCE, Memory

_CELLS_PER_READ = 1024
_MAX_DRAWN_STEPS = 1000


def run(key: Array, config: ExploreConfig) -> dict[str, Any]:
    """The columns of one row, as docs/guides/curious-agent.md defines them."""
    world_key, agent_key, walk_key = jax.random.split(key, 3)
    grid = make_grid(world_key, config.world, config.size)
    env = with_tv(grid, config)
    walk = explore(walk_key, env, make_agent(agent_key, config, grid), config.steps)
    reachable = jnp.isfinite(grid.distances())
    cells = reachable.sum()

    def steps_to(percent: int) -> Array:
        reached = 100 * walk.coverage >= percent * cells
        return jnp.where(reached[-1], reached.argmax(), jnp.inf).astype(jnp.float32)

    # Early in a walk the field still has a shape; in a mapped world it is flat.
    drawn = min(config.steps, max(grid.state_count // 3, 1), _MAX_DRAWN_STEPS)
    early = jax.tree.map(lambda leaf: leaf[: drawn + 1], walk.sensed)
    can_stop = config.policy == "planner" or (config.policy == "curious" and config.stop)
    columns: dict[str, Any] = {
        "coverage": walk.coverage[-1],
        "steps_to_50": steps_to(50),
        "steps_to_90": steps_to(90),
        "stopped_at": walk.stopped_at if can_stop else jnp.nan,
        "memory_load": jnp.nan,
        **walk_failures(walk, cells),
        "coverage_curve": thinned_curve(walk.coverage[1:]),
        "artifacts": {"successors": grid.successors.reshape(*grid.shape, 4), "path": early.place},
    }
    if isinstance(env, WithTV):
        columns["press_rate"] = (walk.action == env.press).sum() / (walk.action >= 0).sum()
        columns["trapped"] = columns["press_rate"] > 0.5
    if config.policy in ("curious", "planner"):
        vectors, memory = walk.agent.vectors, walk.agent.memory
        field = _field(walk, memory, walk.sensed.screen[-1])
        bar = config.min_novelty if config.policy == "planner" else TOLERANCE
        columns |= {"memory_load": memory.load, **memory_failures(walk, field, config.dim, bar)}
        if config.stop:
            pays = walk.agent.rule.pays(field, jnp.arange(grid.state_count))
            columns["frontier"] = (pays & reachable).sum()
        columns["artifacts"] |= {
            "field": _field(walk, _replay(walk, config, early), early.screen[-1]),
            "kernel": (vectors.place_vectors * vectors.place_vectors[grid.start][None]).sum(-1),
        }
    return columns


def _field(walk: Walk, memory: Memory, screen: Array) -> Array:
    """The familiarity of every cell under one screen."""

    def read(place: Array) -> Array:
        return memory.familiarity(walk.agent.vectors(Sensation(place, screen)))

    return jax.lax.map(read, jnp.arange(len(walk.visits)), batch_size=_CELLS_PER_READ)


def _replay(walk: Walk, config: ExploreConfig, early: Sensation) -> Memory:
    """The memory as it was after the `early` sensations."""

    def write(time: int, memory: Memory) -> Memory:
        sensed = jax.tree.map(lambda leaf: leaf[time], early)
        return memory.write(walk.agent.vectors(sensed), time <= walk.stopped_at)

    return jax.lax.fori_loop(0, len(early.place), write, empty_memory(config, walk.agent.vectors))
