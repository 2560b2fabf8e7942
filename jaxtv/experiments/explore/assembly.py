"""The world and the agent that a config describes."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv import agents, vsa
from jaxtv.curiosity.features.inverse import action_size
from jaxtv.envs import Grid, WithTV
from jaxtv.experiments.explore.config import ExploreConfig

_ENTRIES_PER_CELL_WITH_TV = 8
_MAX_AUTO_CAPACITY = 4096  # a step reads every entry


def with_tv(grid: Grid, config: ExploreConfig) -> Grid | WithTV:
    return grid if config.tv is None else WithTV(grid, config.tv, config.bits, config.redraw)


def make_agent(key: Array, config: ExploreConfig, grid: Grid) -> agents.Explorer:
    if config.policy == "random":
        return agents.RandomExplorer()
    if config.policy == "count":
        return agents.CountExplorer(config.ties)
    vectors = state_vectors(key, config, grid)
    if config.memory != "bundle":  # it is one vector, and its load rests on the true length
        vectors = vectors.in_own_span(_spanning_places(config, grid))
    memory = empty_memory(config, vectors)
    rule = None
    if config.stop:
        recurrence = config.recurrence * config.recurrence_decay ** grid.distances()
        rule = agents.StoppingRule(recurrence, config.storage_bits)
    if config.policy == "curious":
        return agents.CuriousExplorer(vectors, memory, rule, config.ties)
    actions = action_size(with_tv(grid, config).action_spec)
    return agents.Planner.create(
        vectors, memory, actions, rule=rule, min_novelty=config.min_novelty, ties=config.ties
    )


def empty_memory(config: ExploreConfig, vectors: agents.StateVectors) -> vsa.Memory:
    cells, dim = vectors.place_vectors.shape
    if config.memory == "bundle":
        return vsa.BundleMemory.empty(dim)
    per_cell = 1 if config.tv is None else _ENTRIES_PER_CELL_WITH_TV
    automatic = min(per_cell * cells, _MAX_AUTO_CAPACITY)
    kind = vsa.ExactMemory if config.memory == "exact" else vsa.CompetitiveMemory
    return kind.empty(dim, automatic if config.capacity == "auto" else config.capacity)


def state_vectors(key: Array, config: ExploreConfig, grid: Grid) -> agents.StateVectors:
    place_key, bit_key = jax.random.split(key)
    encoder = vsa.CoordinateEncoder.draw(
        place_key,
        2,
        config.dim,
        encoding=config.encoding,
        kernel=config.kernel,
        length_scale=config.length_scale,
    )
    places = encoder.lattice(*map(jnp.arange, grid.shape)).reshape(-1, config.dim)
    if config.tv is None:
        return agents.StateVectors(places)
    bit_vectors = vsa.unitary(bit_key, config.dim, (config.bits,))
    return agents.StateVectors(places, bit_vectors, config.tv_weight)


def _spanning_places(config: ExploreConfig, grid: Grid) -> np.ndarray | None:
    """A sum of a row's vector and a column's is a mix of cells in the first row and column."""
    return np.flatnonzero(np.indices(grid.shape).min(0) == 0) if config.encoding == "sum" else None
