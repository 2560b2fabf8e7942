"""A jaxtv world as a gymnax environment."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from gymnax.environments import environment, spaces
from jax import Array

from jaxtv.config.options import Option
from jaxtv.envs import World
from jaxtv.envs.abilities import NumbersStates
from jaxtv.errors import InputError, OptionError
from jaxtv.observations import as_one_array, one_array_shape
from jaxtv.types import Discrete, PyTree


@struct.dataclass
class EnvState(environment.EnvState):
    world: PyTree
    timed_out: Array  # [] bool, by the world's own limit


class GymnaxEnv(environment.Environment):
    """Made by `to_gymnax`. Like gymnax's own, it hashes by identity and resets by itself."""

    def __init__(self, world: World, step_values: int, max_steps_in_episode: int | None) -> None:
        if step_values not in (5, 6):
            raise OptionError("step_values", step_values, "choose 5 or 6")
        limit = _episode_length(world) if max_steps_in_episode is None else max_steps_in_episode
        self.world, self.step_values = world, step_values
        self.limit = Option(int, minimum=1).read("max_steps_in_episode", limit)

    @property
    def default_params(self) -> Any:
        return environment.EnvParams(max_steps_in_episode=self.limit)

    @functools.partial(jax.jit, static_argnums=0)
    def step(self, key: Array, state: Any, action: Array, params: Any = None) -> tuple[Any, ...]:
        params = self.default_params if params is None else params
        step_key, reset_key = jax.random.split(key)
        obs, state, reward, _, info = self.step_env(step_key, state, action, params)
        ends = info["terminated"], info["truncated"]
        done, info["final_observation"] = ends[0] | ends[1], obs
        obs, state = jax.lax.cond(
            done, lambda: self.reset_env(reset_key, params), lambda: (obs, state)
        )
        return obs, state, reward, *(ends if self.step_values == 6 else [done]), info

    def step_env(self, key: Array, state: Any, action: Array, params: Any) -> tuple[Any, ...]:
        world, step = self.world.step(key, state.world, action)
        state = state.replace(time=state.time + 1, world=world, timed_out=step.truncated)
        truncated = self.is_truncated(state, params)
        flag = step.terminated if self.step_values == 6 else step.terminated | truncated
        info = {"terminated": step.terminated, "truncated": truncated, "discount": 1.0 - flag}
        if isinstance(self.world, NumbersStates):
            info["state_id"] = self.world.state_id(world)
        return as_one_array(step.obs, 0), state, step.reward, flag, info

    def reset_env(self, key: Array, params: Any) -> tuple[Array, Any]:
        world, obs = self.world.reset(key)
        state = EnvState(jnp.int32(0), world, jnp.zeros((), bool))  # type: ignore[call-arg]
        return as_one_array(obs, 0), state

    def is_truncated(self, state: Any, params: Any) -> Array:
        return state.timed_out | (state.time >= params.max_steps_in_episode)

    def get_obs(self, state: Any, params: Any = None, key: Any = None) -> Array:
        return as_one_array(self.world.observe(state.world), 0)

    @property
    def name(self) -> str:
        return f"{type(self.world).__name__}-jaxtv"

    @property
    def num_actions(self) -> int:
        spec = self.world.action_spec
        return spec.count if isinstance(spec, Discrete) else spec.bounds()[0].size

    def action_space(self, params: Any = None) -> Any:
        if isinstance(spec := self.world.action_spec, Discrete):
            return spaces.Discrete(spec.count)
        return spaces.Box(*spec.bounds(), spec.shape, jnp.float32)

    def observation_space(self, params: Any = None) -> Any:
        shape = one_array_shape(self.world.observation_shape)
        return spaces.Box(-jnp.inf, jnp.inf, shape, jnp.float32)


def _episode_length(world: Any) -> int:
    while not hasattr(world, "episode_length"):
        if not hasattr(world, "world"):
            raise InputError("this world has no episode_length: pass max_steps_in_episode")
        world = world.world
    return world.episode_length
