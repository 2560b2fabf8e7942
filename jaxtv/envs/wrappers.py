"""The base of a world that is made from another."""

import copy
from collections.abc import Callable
from typing import Any

import jax
from jax import Array

from jaxtv.envs.world import Step
from jaxtv.types import PyTree

_CONSTANTS = {
    "achievement_names",
    "action_spec",
    "cell_count",
    "distances",
    "episode_length",
    "has_levels",
    "resets_cheaply",
    "score",
    "state_count",
    "successors",
}
_OF_REWARDS = {"goal", "pays_once"}
_OF_A_STATE = {"achievements", "cell", "chart", "is_beside_tv", "place", "state_id"}


class Wrapper:
    """Passes on each ability of `world` that does not depend on what the agent sees or does.

    A subclass is a pytree with the methods of `World`. If its state holds more than the inner
    world's, it overrides `inner_state` and `with_inner_state`.
    """

    world: Any
    keeps_rewards = False  # true promises that `step` pays what the inner world's does

    def inner_state(self, state: PyTree) -> PyTree:
        return state

    def with_inner_state(self, state: PyTree, inner: PyTree) -> PyTree:
        return inner

    @property
    def unwrapped(self) -> Any:
        """The world inside all wrappers."""
        return self.world.unwrapped if isinstance(self.world, Wrapper) else self.world

    def unwrapped_state(self, state: PyTree) -> PyTree:
        inner = self.inner_state(state)
        return self.world.unwrapped_state(inner) if isinstance(self.world, Wrapper) else inner

    def __getattr__(self, name: str) -> Any:
        if name in _OF_A_STATE:
            return self._of_inner_state(getattr(self.world, name))
        if name not in _CONSTANTS and not (name in _OF_REWARDS and self.keeps_rewards):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return getattr(self.world, name)

    # Each of these raises AttributeError, and so is absent, where the inner world lacks it.

    @property
    def render(self) -> Callable[..., Array]:
        return self._of_inner_state(self.world.render)

    @property
    def moved_to(self) -> Callable[[PyTree, Array], PyTree]:
        move = self.world.moved_to
        return lambda state, cell: self.with_inner_state(state, move(self.inner_state(state), cell))

    @property
    def placed(self) -> Callable[[PyTree, Array, Array], PyTree]:
        place = self._of_inner_state(self.world.placed)
        return lambda state, key, cell: self.with_inner_state(state, place(state, key, cell))

    @property
    def unseen(self) -> Callable[[], "Wrapper"]:
        inner = self.world.unseen

        def wrapped() -> Wrapper:
            other = copy.copy(self)
            vars(other)["world"] = inner()
            return other

        return wrapped

    def _of_inner_state(self, method: Callable[..., Array]) -> Callable[..., Array]:
        return lambda state, *more, **named: method(self.inner_state(state), *more, **named)


class Viewed(Wrapper):
    """The same world and states, seen through the `observe` of a subclass."""

    keeps_rewards = True

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return jax.eval_shape(lambda: self.reset(jax.random.key(0))[1]).shape

    def reset(self, key: Array) -> tuple[PyTree, Array]:
        state, _ = self.world.reset(key)
        return state, self.observe(state)

    def step(self, key: Array, state: PyTree, action: Array) -> tuple[PyTree, Step]:
        state, step = self.world.step(key, state, action)
        return state, step._replace(obs=self.observe(state))

    @property
    def wait(self) -> Callable[[Array, PyTree], tuple[PyTree, Step]]:
        """Absent if the world cannot wait."""
        wait = self.world.wait

        def seen(key: Array, state: PyTree) -> tuple[PyTree, Step]:
            state, step = wait(key, state)
            return state, step._replace(obs=self.observe(state))

        return seen
