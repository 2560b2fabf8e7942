"""A jaxtv world as a Gymnasium environment."""

import functools
from typing import Any

import gymnasium
import jax
import numpy as np

from jaxtv.envs import World, Wrapper, render_frames
from jaxtv.envs.abilities import NumbersStates, Renders, episode_length_of
from jaxtv.errors import InputError, OptionError
from jaxtv.observations import as_one_array, one_array_shape, with_batch_axis
from jaxtv.types import Discrete, PyTree

_LARGEST = float(np.finfo(np.float32).max)


@jax.jit
def _reset(world: World, seed: Any) -> PyTree:
    state, obs = world.reset(jax.random.wrap_key_data(seed, impl="threefry2x32"))
    return state, as_one_array(obs, 0), _info(world, state)


@jax.jit
def _step(world: World, seed: Any, state: PyTree, action: Any) -> PyTree:
    state, step = world.step(jax.random.wrap_key_data(seed, impl="threefry2x32"), state, action)
    return state, step._replace(obs=as_one_array(step.obs, 0)), _info(world, state)


def _info(world: World, state: PyTree) -> dict[str, Any]:
    return {"state_id": world.state_id(state)} if isinstance(world, NumbersStates) else {}


class GymnasiumEnv(gymnasium.Env[Any, Any]):
    """Made by `to_gymnasium`. Its keys come from `np_random`, so `reset(seed=...)` seeds it."""

    def __init__(self, world: World, render_mode: str | None) -> None:
        shape = one_array_shape(world.observation_shape)
        bare = world.unwrapped if isinstance(world, Wrapper) else world
        has_picture = len(shape) == 3 or isinstance(bare, Renders)
        self.metadata = {"render_modes": ["rgb_array"] if has_picture else [], "render_fps": 8}
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise OptionError(
                "render_mode", render_mode, "only rgb_array, of a world with a picture"
            )
        self.world, self.render_mode, self._state = world, render_mode, None
        self.spec = gymnasium.envs.registration.EnvSpec(
            f"jaxtv/{type(bare).__name__}-v0",
            functools.partial(GymnasiumEnv, world, render_mode=render_mode),
            max_episode_steps=episode_length_of(world),
        )
        self.observation_space = gymnasium.spaces.Box(-_LARGEST, _LARGEST, shape)
        if isinstance(spec := world.action_spec, Discrete):
            self.action_space = gymnasium.spaces.Discrete(spec.count)
        else:
            self.action_space = gymnasium.spaces.Box(*spec.bounds())

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, obs, info = _reset(self.world, self._seed())
        return np.array(obs, np.float32), jax.tree.map(int, info)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        is_discrete = isinstance(self.world.action_spec, Discrete)
        if is_discrete and action not in self.action_space:  # JAX would clamp it silently
            raise InputError(f"action {action!r} is not in {self.action_space}")
        action = np.asarray(action, np.int32 if is_discrete else np.float32)
        self._state, step, info = _step(self.world, self._seed(), self._started(), action)
        (obs, reward, terminated, truncated), info = jax.device_get((step, info))
        ends = bool(terminated), bool(truncated)
        return np.array(obs, np.float32), float(reward), *ends, jax.tree.map(int, info)

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        picture = as_one_array(self.world.observe(self._started()), 0)
        if picture.ndim != 3:
            picture = render_frames(self.world, with_batch_axis(self._started()))[0]
        image = np.clip(picture, 0, 1)
        colours = (
            image if image.shape[2] == 3 else image.max(axis=2, keepdims=True).repeat(3, axis=2)
        )
        return np.asarray(255 * colours).astype(np.uint8)

    def _seed(self) -> np.ndarray:
        return self.np_random.integers(2**32, size=2, dtype=np.uint32)

    def _started(self) -> PyTree:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset first")
        return self._state
