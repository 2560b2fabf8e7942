"""Running a policy in a world, across the ends of episodes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.pytrees import map_where, select
from jaxtv.envs.abilities import NumbersStates, ResetsCheaply
from jaxtv.envs.consistency import require_consistent_observations
from jaxtv.envs.recording import recorded_scan
from jaxtv.envs.world import World
from jaxtv.types import PyTree, Transition

Policy = Callable[[Array, PyTree], Array]  # (key, obs) -> action

_ENVIRONMENTS_PER_RESET = 16  # costly resets are done this share of a batch at a time


class WithMemory(NamedTuple):
    """A policy that remembers its episode."""

    first_memory: PyTree
    act: Callable[[Array, PyTree, PyTree], tuple[PyTree, Array]]  # (key, memory, obs) -> both


class Experience(NamedTuple):
    """Steps as compact states, to be rendered per minibatch. Each field leads with `[steps]`."""

    state: PyTree
    action: Array
    next_state: PyTree  # the true successor, never the start of a new episode
    reward: Array
    terminated: Array
    truncated: Array


def collect(
    key: Array,
    env: World,
    steps: int,
    policy: Policy | WithMemory | None = None,
    *,
    resets: bool = True,
) -> Experience:
    """Takes `steps` steps from a reset, and resets again after each episode.

    Args:
        key: Decides the world's noise and the policy's.
        env: The world.
        steps: Static.
        policy: `(key, obs) -> action`, or one `WithMemory`. By default actions are uniform.
        resets: False promises that no episode ends before the last step. Under `vmap` a possible
            reset costs as much as a real one, so this is the fast way to many whole episodes.
    """
    require_consistent_observations(env)
    bits = jax.random.key_data(jax.random.split(key, (steps + 1, 3)))
    uniform = env.action_spec.sample(_as_key(bits[0, 0], key), (steps,))
    first_memory = policy.first_memory if isinstance(policy, WithMemory) else ()

    def advance(carry: PyTree, draws: tuple[Array, Array]) -> tuple[PyTree, Experience]:
        (state, memory), ((action_bits, step_bits, reset_bits), action) = carry, draws
        action_key, step_key = _as_key(action_bits, key), _as_key(step_bits, key)
        if isinstance(policy, WithMemory):
            memory, action = policy.act(action_key, memory, env.observe(state))
        elif policy is not None:
            action = policy(action_key, env.observe(state))
        next_state, step = env.step(step_key, state, action)
        taken = Experience(state, action, next_state, step.reward, step.terminated, step.truncated)
        if not resets:
            return (next_state, memory), taken
        return jax.lax.cond(
            step.terminated | step.truncated,
            lambda: (env.reset(_as_key(reset_bits, key))[0], first_memory),
            lambda: (next_state, memory),
        ), taken

    first = env.reset(_as_key(bits[0, 2], key))[0], first_memory
    return jax.lax.scan(advance, first, (bits[1:], uniform))[1]


def run_together(
    key: Array,
    env: World,
    states: PyTree,
    act: Callable[[PyTree, PyTree, PyTree], tuple[PyTree, Array, PyTree]],
    draws: PyTree,
    memory: PyTree = (),
    first_memory: PyTree = (),
) -> tuple[tuple[PyTree, PyTree], tuple[Experience, PyTree]]:
    """Goes on from a batch of `states`, for one step per entry of `draws`.

    `act(draw, memory, states)` gives the next memory, the actions and any notes, for all
    environments at once. An episode starts with `first_memory`. The results are the last states
    and memory, and then the experience and the notes, which lead with `[time, environment]`.
    """
    steps, count = (len(jax.tree.leaves(tree)[0]) for tree in (draws, states))

    def advance(carry: PyTree, given: tuple[PyTree, Array]) -> tuple[PyTree, PyTree]:
        (states, memory), (draw, (step_keys, reset_keys)) = carry, given
        memory, action, notes = act(draw, memory, states)
        moved, step = jax.vmap(env.step)(step_keys, states, action)
        ended = step.terminated | step.truncated
        following = _restarted(env, reset_keys, moved, ended), select(ended, first_memory, memory)
        taken = Experience(states, action, moved, step.reward, step.terminated, step.truncated)
        return following, (taken, notes)

    keys = jax.random.split(key, (steps, 2, count))
    return recorded_scan(advance, (states, memory), (draws, keys))


def _restarted(env: World, keys: Array, states: PyTree, ended: Array) -> PyTree:
    reset = jax.vmap(lambda key: env.reset(key)[0])
    if isinstance(env, ResetsCheaply):
        restart = jax.jit(lambda: select(ended, reset(keys), states))  # traced once for both
        # On an accelerator, asking whether any episode ended costs more than the resets.
        return jax.lax.platform_dependent(
            cpu=lambda: jax.lax.cond(ended.any(), restart, lambda: states), default=restart
        )
    # A loop, since under `vmap` a condition would reset every environment on every step.
    bits, block = jax.random.key_data(keys), -(-len(ended) // _ENVIRONMENTS_PER_RESET)
    return map_where(ended, lambda bits: reset(_as_key(bits, keys)), bits, states, block)


def _as_key(bits: Array, like: Array) -> Array:
    """Keys are sliced and enter branches as bits, or JAX's check for reuse counts them twice."""
    return jax.random.wrap_key_data(bits, impl=jax.random.key_impl(like))


def rollout(
    key: Array, env: World, steps: int, policy: Policy | WithMemory | None = None
) -> Transition:
    """`collect`, rendered.

    The extras are `reward`, `state`, `next_state` and, in a world that numbers its states,
    `state_id` and `next_state_id`.
    """
    return rendered(env, collect(key, env, steps, policy))


def rendered(env: Any, taken: Experience) -> Transition:
    """Experience with any leading axes, as transitions."""

    def each(function: Callable[[PyTree], Array], states: PyTree) -> Array:
        for _ in taken.reward.shape:
            function = jax.vmap(function)
        return function(states)

    extras = {"reward": taken.reward, "state": taken.state, "next_state": taken.next_state}
    if isinstance(env, NumbersStates):
        extras |= {
            f"{name}_id": each(env.state_id, extras[name]) for name in ("state", "next_state")
        }
    return Transition(
        obs=each(env.observe, taken.state),
        action=taken.action,
        next_obs=each(env.observe, taken.next_state),
        terminated=taken.terminated,
        truncated=taken.truncated,
        valid=jnp.ones(taken.reward.shape, bool),
        extras=extras,
    )
