"""What every TV offers."""

import abc
from dataclasses import dataclass
from typing import Literal, Self

import jax.numpy as jnp
from jax import Array

from jaxtv.config.hyperparameters import Hyperparameters
from jaxtv.config.options import option
from jaxtv.errors import OptionError
from jaxtv.types import PyTree


@dataclass(frozen=True, kw_only=True)
class TV(Hyperparameters, abc.ABC):
    """Says what a screen shows and what changes it, for one instance. `WithTV` joins it to a world.

    Subclass it as a frozen dataclass, and check it with `jaxtv.testing.check_tv`.

    Attributes:
        range: A `nearby` TV shows, and its button works, only where the world `is_beside_tv`. In a
            grid that is within a step of one cell, a quarter of the way to the farthest.
    """

    range: Literal["everywhere", "nearby"] = option("everywhere", "where it shows and works")
    mixing: bool = option(False, "turn the whole observation by a fixed random rotation")
    during_press: int | None = option(
        None, "the world's action during a press, if it is not to wait", minimum=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.range not in ("everywhere", "nearby"):
            raise OptionError("range", self.range, "every TV has this field: rename yours")

    @abc.abstractmethod
    def reset(self, key: Array) -> PyTree:
        """Its state at the start of an episode."""

    @abc.abstractmethod
    def step(self, key: Array, state: PyTree, action: Array, pressed: Array) -> PyTree:
        """Its state after the agent's `action`. `pressed` is whether that worked the button.

        The action is a whole number, or a vector where actions are continuous.
        """

    def show(self, state: PyTree) -> Array:
        """The screen, as a vector of numbers. By default it is the state itself."""
        return state

    def distort(self, state: PyTree, view: Array) -> Array:
        """What the agent sees in place of the world's `view`, which is a vector or an image."""
        return view

    def obey(self, state: PyTree, action: Array, last: Array) -> Array:
        """The action that takes effect. `last` is the one that did before, and at first a press."""
        return action

    def fitted(self, entries: int) -> Self:
        """The same TV for a view of this size, if its state depends on that."""
        return self

    def overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(TV, method)

    def keys_for(self, own: Array, whole: Array) -> PyTree:
        """The `key` of its `step`. The world's key and its `own` are split from the `whole`."""
        return own


@dataclass(frozen=True, kw_only=True)
class ScreenlessTV(TV):
    """A TV that adds no entries to the observation, and acts through `distort` or `obey`."""

    def show(self, state: PyTree) -> Array:
        return jnp.zeros(0, jnp.float32)
