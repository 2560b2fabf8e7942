"""Rollouts keep states and `observe` them, so whatever else `step` shows would reach no agent."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv._util.arrays import key_as_data
from jaxtv.config.options import is_tracer
from jaxtv.envs.wrappers import Wrapper
from jaxtv.errors import InputError
from jaxtv.types import PyTree

_STEPS = 16
_consistent: set[int] = set()  # hashes of the walks that passed, which need no compiling again


def require_consistent_observations(env: Any) -> None:
    """Walks a few steps in each layer of a world that jaxtv did not write. It works under `jit`."""
    if not type(env).__module__.startswith("jaxtv.") and not _is_consistent(env):
        raise InputError(
            f"{type(env).__name__} returns an observation from reset or step that differs from "
            "observe(state), which is what agents see: keep any noise in the state"
        )
    if isinstance(env, Wrapper):
        require_consistent_observations(env.world)


def _is_consistent(env: Any) -> bool:
    """The contract holds at any values, so ones stand in for those that are traced."""
    walk = jax.make_jaxpr(lambda: _agrees(env))()
    text = str(walk.jaxpr)
    may_not_end = "while[" in text and any(map(is_tracer, walk.consts))
    reaches_outside = walk.effects or "callback[" in text
    if reaches_outside or may_not_end:
        return True
    held = (np.asarray(key_as_data(x)).tobytes() for x in walk.consts if not is_tracer(x))
    if (digest := hash((text, *held))) in _consistent:
        return True

    def agrees() -> Array:
        known = [jnp.ones(x.shape, x.dtype) if is_tracer(x) else x for x in walk.consts]
        return jax.core.eval_jaxpr(walk.jaxpr, known)[0]

    if passed := bool(jax.jit(agrees).lower().compile()()):
        _consistent.add(digest)
    return passed


def _agrees(env: Any) -> Array:
    def is_observed(obs: PyTree, state: PyTree) -> Array:
        pairs = zip(jax.tree.leaves(obs), jax.tree.leaves(env.observe(state)), strict=False)
        close = [jnp.allclose(*pair, rtol=1e-3, atol=1e-5, equal_nan=True) for pair in pairs]
        return jnp.array(close).all()

    def advance(state: PyTree, key: Array) -> tuple[PyTree, Array]:
        action_key, step_key = jax.random.split(key)
        state, step = env.step(step_key, state, env.action_spec.sample(action_key))
        return state, is_observed(step.obs, state)

    keys = jax.random.split(jax.random.key(0), _STEPS + 1)
    state, obs = env.reset(keys[0])
    return is_observed(obs, state) & jax.lax.scan(advance, state, keys[1:])[1].all()
