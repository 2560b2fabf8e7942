"""Running a policy in a world, across the ends of episodes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.envs.world import World
from jaxtv.types import PyTree, Transition

Policy = Callable[[Array, PyTree], Array]  # (key, obs) -> action


class Experience(NamedTuple):
    """Steps as compact states, to be rendered per minibatch. Each field leads with `[steps]`."""

    state: PyTree
    action: Array
    next_state: PyTree  # the true successor, never the start of a new episode
    reward: Array
    terminated: Array
    truncated: Array


def collect(
    key: Array, env: World, steps: int, policy: Policy | None = None, *, resets: bool = True
) -> Experience:
    """Takes `steps` steps from a reset, and resets again after each episode.

    Args:
        key: Decides the world's noise and the policy's.
        env: The world.
        steps: Static.
        policy: `(key, obs) -> action`. By default actions are uniform.
        resets: False promises that no episode ends before the last step. Under `vmap` a possible
            reset costs as much as a real one, so this is the fast way to many whole episodes.
    """
    keys = jax.random.split(key, (steps + 1, 3))
    uniform = env.action_spec.sample(keys[0, 0], (steps,))

    def advance(state: PyTree, draws: tuple[Array, Array]) -> tuple[PyTree, Experience]:
        (action_key, step_key, reset_key), action = draws
        if policy is not None:
            action = policy(action_key, env.observe(state))
        next_state, step = env.step(step_key, state, action)
        taken = Experience(state, action, next_state, step.reward, step.terminated, step.truncated)
        if resets:
            ended = step.terminated | step.truncated
            return jax.lax.cond(ended, lambda: env.reset(reset_key)[0], lambda: next_state), taken
        return next_state, taken

    return jax.lax.scan(advance, env.reset(keys[0, 2])[0], (keys[1:], uniform))[1]


def collect_together(
    key: Array, env: World, states: PyTree, act: Callable[[PyTree, Array], Array], draws: PyTree
) -> tuple[PyTree, Experience]:
    """Goes on from a batch of `states`, for one step per entry of `draws`.

    `act(draw, obs)` gives the actions of all environments at once. The experience leads with
    `[time, environment]`.
    """
    steps, count = (len(jax.tree.leaves(tree)[0]) for tree in (draws, states))

    def advance(states: PyTree, given: tuple[PyTree, Array]) -> tuple[PyTree, Experience]:
        draw, (step_keys, reset_keys) = given
        action = act(draw, jax.vmap(env.observe)(states))
        moved, step = jax.vmap(env.step)(step_keys, states, action)
        ended = step.terminated | step.truncated

        def restart(key: Array, state: PyTree, ended: Array) -> PyTree:
            return jax.lax.cond(ended, lambda: env.reset(key)[0], lambda: state)

        following = jax.lax.cond(
            ended.any(), lambda: jax.vmap(restart)(reset_keys, moved, ended), lambda: moved
        )
        taken = Experience(states, action, moved, step.reward, step.terminated, step.truncated)
        return following, taken

    return jax.lax.scan(advance, states, (draws, jax.random.split(key, (steps, 2, count))))


def rollout(key: Array, env: World, steps: int, policy: Policy | None = None) -> Transition:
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
    if hasattr(env, "state_id"):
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
