"""A jaxtv world as a Gymnasium environment."""

from typing import Any

import gymnasium
import jax
import numpy as np

from jaxtv.envs import World
from jaxtv.errors import InputError, OptionError
from jaxtv.observations import as_one_array, one_array_shape
from jaxtv.types import Discrete, PyTree

_LARGEST = float(np.finfo(np.float32).max)


@jax.jit
def _reset(world: World, seed: Any) -> PyTree:
    state, obs = world.reset(jax.random.wrap_key_data(seed, impl="threefry2x32"))
    return state, as_one_array(obs, 0)


@jax.jit
def _step(world: World, seed: Any, state: PyTree, action: Any) -> PyTree:
    state, step = world.step(jax.random.wrap_key_data(seed, impl="threefry2x32"), state, action)
    return state, step._replace(obs=as_one_array(step.obs, 0))


class GymnasiumEnv(gymnasium.Env[Any, Any]):
    """Made by `to_gymnasium`. Its keys come from `np_random`, so `reset(seed=...)` seeds it."""

    def __init__(self, world: World, render_mode: str | None) -> None:
        shape = one_array_shape(world.observation_shape)
        is_image = len(shape) == 3
        self.metadata = {"render_modes": ["rgb_array"] * is_image, "render_fps": 8}
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise OptionError("render_mode", render_mode, "only rgb_array, of a world in Pixels")
        self.world, self.render_mode, self._state = world, render_mode, None
        self.observation_space = gymnasium.spaces.Box(-_LARGEST, _LARGEST, shape)
        if isinstance(spec := world.action_spec, Discrete):
            self.action_space = gymnasium.spaces.Discrete(spec.count)
        else:
            self.action_space = gymnasium.spaces.Box(*spec.bounds())

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, obs = _reset(self.world, self._seed())
        return np.array(obs, np.float32), {}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        is_discrete = isinstance(self.world.action_spec, Discrete)
        if is_discrete and action not in self.action_space:  # JAX would clamp it silently
            raise InputError(f"action {action!r} is not in {self.action_space}")
        action = np.asarray(action, np.int32 if is_discrete else np.float32)
        self._state, step = _step(self.world, self._seed(), self._started(), action)
        obs, reward, terminated, truncated = jax.device_get(step)
        return np.array(obs, np.float32), float(reward), bool(terminated), bool(truncated), {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        image = np.clip(as_one_array(self.world.observe(self._started()), 0), 0, 1)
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
