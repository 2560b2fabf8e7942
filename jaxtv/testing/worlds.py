"""The contract of a world."""

import chex
import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.envs import World, collect
from jaxtv.envs.abilities import Waits
from jaxtv.testing.claims import assert_alike, checking, require
from jaxtv.types import Discrete, PyTree

_INSTANCES = 3


def check_world(env: World, steps: int = 8) -> None:
    """Checks that a world keeps the contract of `jaxtv.envs.World`.

    It must be a pytree, and behave alike eagerly and under `jit`, `vmap` and `scan`, with typed
    and legacy keys. Feeding a state back in must never trace again. All of this is checked with
    x64 off and on, and with rank promotion set to raise.
    """
    with checking("the world is a pytree of arrays and numbers"):
        jax.eval_shape(lambda env: env, env)
    for x64 in (False, True):
        with jax.enable_x64(x64), jax.numpy_rank_promotion("raise"):
            for claim, check in _CHECKS.items():
                with checking(f"{claim} (x64 {'on' if x64 else 'off'})"):
                    check(env, jax.random.key(0), steps)


def _actions(env: World) -> Array:
    """All of them, or a few continuous ones."""
    if isinstance(spec := env.action_spec, Discrete):
        return jnp.arange(spec.count, dtype=jnp.int32)
    return spec.sample(jax.random.key(0), (_INSTANCES,))


def _every_action(env: World, key: Array) -> PyTree:
    reset_key, step_key = jax.random.split(key)
    state, obs = env.reset(reset_key)
    return (state, obs), [env.step(step_key, state, action) for action in _actions(env)]


def _check_outputs(env: World, key: Array, steps: int) -> None:
    (state, obs), outcomes = _every_action(env, key)
    jax.tree.map(chex.assert_shape, obs, env.observation_shape)
    assert_alike(obs, env.observe(state))
    for leaf in jax.tree.leaves(state):
        require(isinstance(leaf, jax.Array), f"the state holds {leaf!r}, which is no JAX array")
        require(not jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key), "the state holds a key")
    if isinstance(env, Waits):
        outcomes.append(env.wait(key, state))
    for next_state, step in outcomes:
        chex.assert_trees_all_equal_shapes_and_dtypes((state, obs), (next_state, step.obs))
        assert_alike(step.obs, env.observe(next_state))
        chex.assert_shape([step.reward, step.terminated, step.truncated], ())
        chex.assert_type([step.reward, step.terminated, step.truncated], [float, bool, bool])


def _check_jit(env: World, key: Array, steps: int) -> None:
    assert_alike(jax.jit(_every_action)(env, key), _every_action(env, key))


def _check_legacy_keys(env: World, key: Array, steps: int) -> None:
    assert_alike(_every_action(env, jax.random.key_data(key)), _every_action(env, key))


def _check_vmap_and_scan(env: World, key: Array, steps: int) -> None:
    def walk(key: Array) -> PyTree:
        return collect(key, env, steps)

    keys = jax.random.split(key, _INSTANCES)
    assert_alike(jax.jit(jax.vmap(walk))(keys), jax.lax.map(walk, keys))


def _check_one_trace(env: World, key: Array, steps: int) -> None:
    traces: list[None] = []

    @jax.jit
    def advance(key: Array, state: PyTree, action: Array) -> PyTree:
        traces.append(None)
        return env.step(key, state, action)[0]

    state, _ = env.reset(key)
    actions = _actions(env)
    for time, step_key in enumerate(jax.random.split(key, steps)):
        state = advance(step_key, state, actions[time % len(actions)])
    require(len(traces) == 1, f"step was traced {len(traces)} times: look for weak types")


_CHECKS = {
    "reset, step and observe agree in shape, type and value": _check_outputs,
    "jit changes nothing": _check_jit,
    "legacy keys work as typed ones do": _check_legacy_keys,
    "vmap and scan change nothing": _check_vmap_and_scan,
    "a state can be fed back in without tracing again": _check_one_trace,
}
