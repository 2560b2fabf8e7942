"""A TV for environments that jaxtv does not step."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces as gym_spaces
from jax import Array

from jaxtv._util import draws
from jaxtv._util.pytrees import select
from jaxtv.envs import TV, Step, WithTV
from jaxtv.envs.tvs.wrapper import TVState
from jaxtv.errors import InputError
from jaxtv.interop.wrapping import spaces
from jaxtv.interop.wrapping.addition import Addition, Outcome, as_key
from jaxtv.interop.wrapping.facts import Facts
from jaxtv.types import ActionSpec, Discrete, PyTree, as_action_spec


@dataclass(frozen=True)
class _Seen:
    """A world whose state is the observation that a foreign one gave."""

    action_spec: ActionSpec
    observation_shape: Any

    def step(self, key: Array, state: PyTree, action: Array) -> tuple[PyTree, Step]:
        return state, Step.unrewarded(state, jnp.zeros((), bool))

    def observe(self, state: PyTree) -> PyTree:
        return state


class Showing(Addition):
    changes_observations = True

    def __init__(
        self, facts: Facts, tv: TV | str, options: dict[str, Any], seed: int | None
    ) -> None:
        super().__init__(facts, seed, "cpu")
        blank = spaces.zeros(facts.read_as, 1)
        seen: Any = _Seen(
            as_action_spec(facts.action_space), jax.tree.map(lambda x: x.shape[1:], blank)
        )
        if options.get("during_press", getattr(tv, "during_press", None)) is None:
            options = options | {"during_press": facts.idle_action}
        self._world = world = WithTV(seen, tv, **options)
        shape, spec = world.observation_shape, world.action_spec
        has_bytes = len(shape) == 3 and jax.tree.leaves(blank)[0].dtype == np.uint8
        self._keeps_bytes = has_bytes and not world.tv.mixing
        if self._keeps_bytes:
            self.observation_space = gym_spaces.Box(0, 255, shape, np.uint8)
        else:
            self.observation_space = gym_spaces.Box(-np.inf, np.inf, shape, np.float32)
        if isinstance(spec, Discrete):
            self.action_space = gym_spaces.Discrete(spec.count)
        else:
            self.action_space = gym_spaces.Box(*spec.bounds())

        shapes = jax.eval_shape(lambda: world.switched_on(jax.random.key(0), ()))
        count = facts.environments
        self._screens = jax.tree.map(lambda x: np.zeros((count, *x.shape), x.dtype), shapes)
        self._begin, self._step = jax.jit(self._begun), jax.jit(self._stepped)
        self._press = jax.jit(self._pressed)

    def for_world(self, actions: Any) -> np.ndarray:
        with jax.default_device(self.device):
            inner = self._press(self._screens, self._read(actions))
        return np.array(inner, self.facts.action_space.dtype)

    def begin(self, obs: PyTree, where: np.ndarray) -> np.ndarray:
        obs = spaces.read(self.facts.read_as, obs)
        screens = jax.device_put(self._screens, self.device)
        self._screens, shown = self._begin(self._key_data(), screens, obs, where)
        return np.array(shown)

    def step(self, actions: Any, outcome: Outcome) -> tuple[Outcome, dict[str, np.ndarray]]:
        obs = spaces.read(self.facts.read_as, outcome.obs)
        self._screens, shown, pressed = self._step(
            self._key_data(), self._screens, obs, self._read(actions)
        )
        return outcome._replace(obs=np.array(shown)), {
            "pressed": outcome.stepped & np.array(pressed)
        }

    def _read(self, actions: Any) -> np.ndarray:
        space, actions = self.action_space, np.asarray(actions)
        shape, is_discrete = (self.facts.environments, *space.shape), not space.shape
        fits = actions.size == np.prod(shape)
        if not fits or (is_discrete and not np.isin(actions, range(space.n)).all()):
            raise InputError(f"with its TV's button, each environment takes one of {space}")
        return actions.astype(np.int32 if is_discrete else np.float32).reshape(shape)

    def _pressed(self, screens: TVState, actions: Array) -> Array:
        actions = jax.vmap(self._world.obeyed)(screens, actions)
        return self._world.button.for_world(actions, self._world.tv.during_press)

    def _begun(
        self, key_data: Array, screens: TVState, obs: PyTree, where: Array
    ) -> tuple[PyTree, Array]:
        fresh = jax.vmap(self._world.switched_on)(draws.split(as_key(key_data), len(where)), ())
        screens = select(where, fresh, screens)
        return screens, self._in_own_type(
            jax.vmap(self._world.observe)(screens._replace(world=obs))
        )

    def _stepped(
        self, key_data: Array, screens: TVState, obs: PyTree, actions: Array
    ) -> tuple[PyTree, Array, Array]:
        keys = draws.split(as_key(key_data), len(actions))
        state, step = jax.vmap(self._world.step)(keys, screens._replace(world=obs), actions)
        pressed = self._world.button.is_pressed(actions)
        return state._replace(world=()), self._in_own_type(step.obs), pressed

    def _in_own_type(self, shown: Array) -> Array:
        if self._keeps_bytes:
            return jnp.round(255 * jnp.clip(shown, 0, 1)).astype(jnp.uint8)
        return shown.astype(jnp.float32)
