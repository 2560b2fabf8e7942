"""Rollouts of a batch of environments, for a policy that learns and for a random one."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.agents.monitoring import episode_totals
from jaxtv.agents.policies.distributions import distribution_for
from jaxtv.agents.policies.policy import Outputs, Policy
from jaxtv.curiosity import Bonus
from jaxtv.envs import World
from jaxtv.envs.abilities import ObservesCodes
from jaxtv.envs.consistency import require_consistent_observations
from jaxtv.envs.rollouts import rendered, run_together
from jaxtv.errors import InputError
from jaxtv.tallies import Tally
from jaxtv.types import ActionSpec, Discrete, PyTree, Transition


class Episodes(NamedTuple):
    """Those under way. Each field leads with `[environment]`."""

    worlds: PyTree
    memory: PyTree  # the policy's
    returns: Array


class Rollout(NamedTuple):
    """What an agent learns from. The first five fields lead with `[time, environment]`."""

    steps: Transition  # its `extras` hold the world's "reward" and the normalised "bonus"
    outputs: Outputs  # of the policy that acted
    drawn: Array  # from its distribution. A continuous action is that, rescaled and clipped
    memory: PyTree  # the policy's, before the step
    next_memory: PyTree  # after it, at an episode's end too
    params: PyTree  # that acted, as the policy `prepared` them
    episode_return: Tally


class Untrained(Policy):
    """Takes every discrete action equally often, and continuous ones from a unit Gaussian."""

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> PyTree:
        return ()

    def apply(
        self, params: PyTree, action_spec: ActionSpec, memory: PyTree, obs: PyTree
    ) -> tuple[PyTree, Outputs]:
        kind, batch = distribution_for(action_spec), len(jax.tree.leaves(obs)[0])
        return memory, Outputs(kind.even(batch, action_spec))


def policy_inputs(env: Any, policy: Policy, states: PyTree) -> PyTree:
    """The observations of a batch of states, as codes if both sides know them."""
    by_code = policy.reads_codes and isinstance(env, ObservesCodes)
    return jax.vmap(env.observe_codes if by_code else env.observe)(states)


def bonus_inputs(env: Any, bonus: Bonus, steps: Transition) -> Transition:
    """Steps with any leading axes, with their observations as codes if both sides know them."""
    if not (isinstance(env, ObservesCodes) and getattr(bonus, "reads_codes", False)):
        return steps
    observe = env.observe_codes
    for _ in steps.valid.shape:
        observe = jax.vmap(observe)
    obs, next_obs = (observe(steps.extras[name]) for name in ("state", "next_state"))
    return steps._replace(obs=obs, next_obs=next_obs)


def flat_steps(tree: PyTree) -> PyTree:
    """With `[time, environment]` as one axis."""
    return jax.tree.map(lambda leaf: leaf.reshape(len(leaf) * leaf.shape[1], *leaf.shape[2:]), tree)


def begin(key: Array, env: World, policy: Policy, count: int) -> tuple[Episodes, PyTree]:
    """`count` new episodes, and their first observations."""
    require_consistent_observations(env)
    worlds, obs = jax.vmap(env.reset)(jax.random.split(key, count))
    memory = jax.vmap(policy.first_memory, axis_size=count)()
    return Episodes(worlds, memory, jnp.zeros(count, jnp.float32)), obs


def collect_rollout(
    keys: tuple[Array, Array],
    env: World,
    policy: Policy,
    params: PyTree,
    episodes: Episodes,
    length: int,
) -> tuple[Episodes, Rollout]:
    """The keys are the policy's and the world's. The extras gain any `log_probs`."""
    spec: Any = env.action_spec
    kind = distribution_for(spec)
    params = policy.prepared(params, policy_inputs(env, policy, episodes.worlds))

    def act(noise: Array, memory: PyTree, states: PyTree) -> tuple[PyTree, Array, PyTree]:
        obs = policy_inputs(env, policy, states)
        next_memory, outputs = policy.apply(params, spec, memory, obs)
        if not (isinstance(outputs, Outputs) and isinstance(outputs.distribution, kind)):
            wanted = f"memory, Outputs({kind.__name__}(...))"
            raise InputError(f"{type(policy).__name__}.apply must return {wanted}")
        drawn = outputs.distribution.draw(noise)
        return next_memory, kind.as_action(drawn, spec), (outputs, memory, next_memory)

    noise = kind.noise(keys[0], (length, len(episodes.returns)), spec)
    (worlds, memory), (taken, (outputs, before, after)) = run_together(
        keys[1], env, episodes.worlds, act, noise, episodes.memory, policy.first_memory()
    )
    steps = rendered(env, taken)
    drawn = taken.action if isinstance(spec, Discrete) else outputs.distribution.draw(noise)
    outputs = outputs._replace(distribution=outputs.distribution.normalized())
    steps.extras.update(outputs.distribution.extras())
    returns, episode_return = episode_totals(episodes.returns, taken.reward, steps)
    rollout = Rollout(steps, outputs, drawn, before, after, params, episode_return)
    return Episodes(worlds, memory, returns), rollout
