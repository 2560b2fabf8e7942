"""One life on the foraging line."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxtv.agents import forage
from jaxtv.envs import ForagingLine
from jaxtv.experiments.forage.config import ForageConfig
from jaxtv.sweeps.compile.outputs import thinned_curve

_CURVE_POINTS = 200


def run(key: Array, config: ForageConfig) -> dict[str, Any]:
    """The columns of one row, as docs/guides/curious-agent.md defines them."""
    env = ForagingLine(config.cells, config.food, config.steps)
    life = forage(key, env, config.curiosity, config.policy)
    share = life.explored.mean(dtype=jnp.float32)
    return {
        "mean_energy": life.energy.mean(dtype=jnp.float32),
        "starvations": life.starved.sum(),
        "explore_share": share if config.policy == "curious" else jnp.nan,
        "coverage": life.coverage[-1],
        "coverage_curve": thinned_curve(life.coverage, _CURVE_POINTS),
    }
