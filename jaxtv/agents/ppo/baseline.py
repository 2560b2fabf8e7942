"""What a uniform policy measures in as many steps as a training takes."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents.ppo.algorithm import PPO
from jaxtv.agents.ppo.collector import Uniform, begin, collect_rollout
from jaxtv.agents.ppo.records import Monitor, Tally, repeat_and_record
from jaxtv.envs import World
from jaxtv.types import PyTree


def random_baseline(
    key: Array, ppo: PPO, env: World, monitor: Monitor
) -> tuple[dict[str, Array], dict[str, Array]]:
    """The curves and their last tenth. Every step is paid a bonus of 1."""
    policy, (reset_key, loop_key) = Uniform(), jax.random.split(key)

    def advance(index: Array, carry: PyTree) -> tuple[PyTree, dict[str, Tally]]:
        action_key, world_key = jax.random.split(jax.random.fold_in(loop_key, index))
        episodes, rollout = collect_rollout(
            (action_key, world_key), env, policy, (), carry[0], ppo.rollout_length
        )
        rollout.steps.extras["bonus"] = jnp.ones(rollout.steps.valid.shape, jnp.float32)
        kept, tallies = monitor.record(carry[1], rollout.steps)
        return (episodes, kept), tallies | {"episode_return": rollout.episode_return}

    first = begin(reset_key, env, policy, ppo.environments)[0], monitor.start()
    return repeat_and_record(
        advance, lambda carry: monitor.evaluate(carry[1], ()), first, ppo.updates
    )[1:]
