"""An XLand-MiniGrid environment as a jaxtv world."""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.pytrees import register_dataclass
from jaxtv.envs import Step
from jaxtv.errors import InputError
from jaxtv.interop.extras import require
from jaxtv.types import Discrete, PyTree


@register_dataclass
@dataclass(frozen=True)
class XMiniGridWorld:
    """Made by `from_xminigrid`. A state is the package's `TimeStep`, without its key."""

    params: PyTree
    env: Any = field(metadata={"static": True})

    @property
    def action_spec(self) -> Discrete:
        return Discrete(self.env.num_actions(self.params))

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (self.params.view_size**2 * sum(_layer_sizes()),)

    @property
    def episode_length(self) -> int:
        return self.params.max_steps

    @property
    def cell_count(self) -> int:
        return self.params.height * self.params.width

    @jax.jit  # or each eager call would compile the package's branches anew
    def reset(self, key: Array) -> tuple[PyTree, Array]:
        first = self.env.reset(self.params, key)
        later = jax.eval_shape(lambda: self.env.step(self.params, first, 0))
        state = _typed_like(_with_key(first, None), _with_key(later, None))
        return state, self.observe(state)

    @jax.jit
    def step(self, key: Array, state: PyTree, action: Array) -> tuple[PyTree, Step]:
        moved = self.env.step(self.params, _with_key(state, key), action)
        state = _typed_like(_with_key(moved, None), state)
        reward, is_late = state.reward.astype(jnp.float32), self._is_late(state)
        return state, Step(self.observe(state), reward, state.discount == 0, is_late)

    def wait(self, key: Array, state: PyTree) -> tuple[PyTree, Step]:
        """Only the clock moves."""
        state = state.replace(state=state.state.replace(step_num=state.state.step_num + 1))
        return state, Step.unrewarded(self.observe(state), self._is_late(state))

    def observe(self, state: PyTree) -> Array:
        layers = zip(jnp.unstack(state.observation, axis=-1), _layer_sizes(), strict=True)
        one_hots = [jax.nn.one_hot(layer, size, dtype=jnp.float32) for layer, size in layers]
        return jnp.concatenate(one_hots, axis=-1).ravel()

    def cell(self, state: PyTree) -> Array:
        row, column = state.state.agent.position.astype(jnp.int32)
        return row * self.params.width + column

    def _is_late(self, state: PyTree) -> Array:
        return state.state.step_num >= self.params.max_steps


def from_xminigrid(env: Any, params: PyTree) -> XMiniGridWorld:
    """A world from what `xminigrid.make` returns. It observes one-hots of tiles and colours, flat.

    These views pass through walls. For MiniGrid's own, use `from_minigrid`.
    """
    is_bare = isinstance(env, require("xminigrid").environment.Environment)
    if not is_bare or hasattr(env, "_env"):
        name = type(env).__name__
        raise InputError(f"from_xminigrid takes an environment without wrappers, not {name}")
    return XMiniGridWorld(params, env)


def _layer_sizes() -> tuple[int, int]:
    constants = require("xminigrid").core.constants
    return constants.NUM_TILES, constants.NUM_COLORS


def _with_key(timestep: PyTree, key: Array | None) -> PyTree:
    return timestep.replace(state=timestep.state.replace(key=key))


def _typed_like(tree: PyTree, like: PyTree) -> PyTree:
    return jax.tree.map(lambda leaf, other: jnp.asarray(leaf, other.dtype), tree, like)
