"""A gymnax environment as a jaxtv world, on gymnax 0.0.9 and 1.x alike."""

import dataclasses
import importlib
import numbers
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.pytrees import register_dataclass
from jaxtv.envs import Step
from jaxtv.envs.abilities import episode_length_of
from jaxtv.errors import InputError
from jaxtv.observations import as_one_array
from jaxtv.types import ActionSpec, PyTree, as_action_spec

_NO_LIMIT = 2**31 - 1
_CLOCKS = {"max_steps_in_episode": "time", "max_timesteps": "timestep"}  # gymnax's and Craftax's


class GymnaxState(NamedTuple):
    inner: PyTree
    obs: Array  # kept, since some environments need a key to observe


@register_dataclass
@dataclass(frozen=True)
class GymnaxWorld:
    """Made by `from_gymnax`."""

    params: PyTree
    env: Any = field(metadata={"static": True})
    action_spec: ActionSpec = field(metadata={"static": True})
    observation_shape: tuple[int, ...] = field(metadata={"static": True})
    # For each part of an observation: its number of states if it is discrete, or else 0.
    state_counts: tuple[int, ...] = field(metadata={"static": True})
    time_limit: int | None = field(metadata={"static": True})  # if it is a plain number

    @property
    def episode_length(self) -> int:
        if self.time_limit is None:
            raise AttributeError("its parameters state no plain time limit")
        return self.time_limit

    @property
    def resets_cheaply(self) -> bool:
        """True of gymnax's own. Others of its form, such as Craftax, may generate a whole map."""
        return type(self.env).__module__.startswith("gymnax.")

    def reset(self, key: Array) -> tuple[GymnaxState, Array]:
        obs, inner = self.env.reset_env(key, self.params)
        # A reset may start at a Python 0 what a step turns into a float.
        any_key, action = jax.random.key(0), self.action_spec.sample(jax.random.key(0))
        later = jax.eval_shape(lambda: self.env.step_env(any_key, inner, action, self.params)[1])
        inner = jax.tree.map(lambda x, like: jnp.asarray(x, jnp.result_type(x, like)), inner, later)
        state = GymnaxState(inner, _joined(obs, self.state_counts))
        return state, state.obs

    def step(self, key: Array, state: GymnaxState, action: Array) -> tuple[GymnaxState, Step]:
        same_key = jax.random.clone(key)
        obs, inner, reward, done, info = self.env.step_env(key, state.inner, action, self.params)
        terminated, truncated = jnp.asarray(done, bool).reshape(()), jnp.zeros((), bool)
        if type(self.env).__module__.startswith("jaxtv."):
            terminated, truncated = info["terminated"], info["truncated"]
        elif limit := next((name for name in _CLOCKS if hasattr(self.params, name)), None):
            # The flag may include the limit, so ask again without. XLA shares a simple step's work.
            unlimited = _replaced(self.params, **{limit: _NO_LIMIT})
            if type(self.env).__module__.startswith("craftax."):
                ends_anyway = self.env.is_terminal(inner, unlimited)
            else:
                ends_anyway = self.env.step_env(same_key, state.inner, action, unlimited)[3]
            ends_anyway = jnp.asarray(ends_anyway, bool).reshape(())
            if hasattr(inner, _CLOCKS[limit]):
                truncated = jnp.asarray(
                    getattr(inner, _CLOCKS[limit]) >= getattr(self.params, limit)
                )
            else:
                truncated = terminated & ~ends_anyway
            terminated &= ~truncated | ends_anyway
        state = jax.tree.map(
            lambda x, like: jnp.asarray(x, like.dtype).reshape(like.shape),
            GymnaxState(inner, _joined(obs, self.state_counts)),
            state,
        )
        return state, Step(
            state.obs, jnp.asarray(reward, jnp.float32).reshape(()), terminated, truncated
        )

    def observe(self, state: GymnaxState) -> Array:
        return state.obs


@register_dataclass
@dataclass(frozen=True)
class CraftaxWorld(GymnaxWorld):
    """With what Craftax states beside its reward: its achievements, and its score."""

    @property
    def achievement_names(self) -> tuple[str, ...]:
        ordered = sorted(self._constants.Achievement, key=lambda each: each.value)
        return tuple(each.name.lower() for each in ordered)

    def achievements(self, state: GymnaxState) -> Array:
        return state.inner.achievements.astype(bool)

    def score(self, rates: Array) -> Array:
        """In percent. Classic has Crafter's geometric mean, and the full game a share of points."""
        if (points := getattr(self._constants, "ACHIEVEMENT_REWARD_MAP", None)) is None:
            return jnp.expm1(jnp.log1p(100 * rates).mean())
        return 100 * (rates * points).sum() / points.sum()

    @property
    def _constants(self) -> Any:
        game = type(self.env).__module__.split(".")[1]
        return importlib.import_module(f"craftax.{game}.constants")


def from_gymnax(env: Any, params: PyTree = None) -> Any:
    """A world that never resets by itself, and tells termination from a time limit.

    Args:
        env: A gymnax environment, or one of the same form such as Craftax, without wrappers. What
            it observes becomes one float32 array: a discrete state is one-hot, and the parts of a
            dict are joined. What `to_gymnax` made becomes the world that it was.
        params: Its parameters, which may be traced. By default its own. If they name no time
            limit, every end counts as a termination.
    """
    name = type(env).__name__
    if not hasattr(type(env), "step_env"):
        raise InputError(f"from_gymnax takes a gymnax environment without wrappers, not {name}")
    params = env.default_params if params is None else params
    limit = next((getattr(params, name) for name in _CLOCKS if hasattr(params, name)), None)
    limit = int(limit) if isinstance(limit, numbers.Integral) else None
    package = type(env).__module__.partition(".")[0]
    if package == "jaxtv" and limit is not None and limit == episode_length_of(env.world):
        return env.world
    try:
        obs = jax.eval_shape(lambda: env.reset_env(jax.random.key(0), params)[0])
        with jax.ensure_compile_time_eval():  # its bounds must be numbers under `jit` too
            action_spec = _action_spec(env, params)
    except NotImplementedError:
        raise InputError(f"{name} needs the methods reset_env and action_space") from None
    counts = _state_counts(env, params, obs)
    shape = jax.eval_shape(lambda obs: _joined(obs, counts), obs).shape
    kind = CraftaxWorld if package == "craftax" else GymnaxWorld
    return kind(params, env, action_spec, shape, counts, limit)


def _action_spec(env: Any, params: PyTree) -> ActionSpec:
    space = env.action_space(params)
    if any(isinstance(getattr(space, name, 0), jax.core.Tracer) for name in ("low", "high")):
        space = env.action_space(env.default_params)  # bounds are static
    return as_action_spec(space)


def _state_counts(env: Any, params: PyTree, obs: PyTree) -> tuple[int, ...]:
    def count(path: tuple[Any, ...]) -> int:
        try:
            space = env.observation_space(params)
            for key in path:
                space = space.spaces[key.idx if hasattr(key, "idx") else key.key]
            return int(space.n)
        except (NotImplementedError, AttributeError, LookupError):
            return 0

    return tuple(0 if part.ndim else count(path) for path, part in jax.tree.leaves_with_path(obs))


def _joined(obs: PyTree, state_counts: tuple[int, ...]) -> Array:
    parts = zip(jax.tree.leaves(obs), state_counts, strict=True)
    return as_one_array([jax.nn.one_hot(x, count) if count else x for x, count in parts], 0)


def _replaced(params: Any, **changes: Any) -> Any:
    if dataclasses.is_dataclass(params):
        return dataclasses.replace(params, **changes)  # type: ignore[type-var]
    return params._replace(**changes)
