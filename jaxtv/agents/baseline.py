"""What a random policy measures in as many steps as a training takes."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util import draws
from jaxtv.agents.agent import Agent
from jaxtv.agents.collecting import Episodes, Untrained, begin, collect_rollout
from jaxtv.agents.monitoring import Monitor, with_readings
from jaxtv.envs import World
from jaxtv.tallies import Kernel, Tally
from jaxtv.types import PyTree


class BaselineState(NamedTuple):
    episodes: Episodes
    monitored: PyTree


def start_baseline(key: Array, agent: Agent, env: World, monitor: Monitor) -> BaselineState:
    episodes = begin(jax.random.split(key)[0], env, Untrained(), agent.environments)[0]
    return BaselineState(episodes, monitor.start())


def baseline_kernel(key: Array, agent: Agent, env: World, monitor: Monitor) -> Kernel:
    """Every step is paid a bonus of 1."""
    loop_key = jax.random.split(key)[1]

    def update(state: BaselineState, index: Array) -> tuple[BaselineState, dict[str, Tally]]:
        action_key, world_key = draws.split(draws.fold_in(loop_key, index))
        episodes, rollout = collect_rollout(
            (action_key, world_key), env, Untrained(), (), state.episodes, agent.rollout_length
        )
        rollout.steps.extras["bonus"] = jnp.ones(rollout.steps.valid.shape, jnp.float32)
        kept, tallies = monitor.record(state.monitored, rollout.steps)
        return BaselineState(episodes, kept), tallies | {"episode_return": rollout.episode_return}

    return with_readings(update, lambda state: monitor.evaluate(state.monitored, ()), agent.updates)
