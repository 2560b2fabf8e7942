"""Playing whole episodes with a trained policy."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents.collecting import begin, policy_inputs
from jaxtv.agents.policies.distributions import sampled_action
from jaxtv.agents.policies.policy import Policy
from jaxtv.envs import World
from jaxtv.types import PyTree


class Evaluation(NamedTuple):
    """Each field is `[episodes]`."""

    returns: Array
    lengths: Array
    ended: Array  # false where `max_steps` cut the episode short


def play_episodes(
    key: Array,
    env: World,
    policy: Policy,
    params: PyTree,
    count: int,
    max_steps: int,
    greedy: bool,
) -> Evaluation:
    """One episode in each of `count` environments, so that short ones count no more than long."""
    spec: Any = env.action_spec
    reset_key, loop_key = jax.random.split(key)
    first, _ = begin(reset_key, env, policy, count)
    params = policy.prepared(params, policy_inputs(env, policy, first.worlds))

    def advance(carry: PyTree) -> PyTree:
        time, worlds, memory, (returns, lengths, ended) = carry
        action_key, world_key = jax.random.split(jax.random.fold_in(loop_key, time))
        memory, outputs = policy.apply(params, spec, memory, policy_inputs(env, policy, worlds))
        action = sampled_action(None if greedy else action_key, outputs.distribution, count, spec)
        worlds, step = jax.vmap(env.step)(jax.random.split(world_key, count), worlds, action)
        returns += jnp.where(ended, 0, step.reward).astype(jnp.float32)
        so_far = Evaluation(returns, lengths + ~ended, ended | step.terminated | step.truncated)
        return time + 1, worlds, memory, so_far

    nothing = Evaluation(first.returns, jnp.zeros(count, jnp.int32), jnp.zeros(count, bool))
    return jax.lax.while_loop(
        lambda carry: (carry[0] < max_steps) & ~carry[3].ended.all(),
        advance,
        (jnp.int32(0), first.worlds, first.memory, nothing),
    )[3]
