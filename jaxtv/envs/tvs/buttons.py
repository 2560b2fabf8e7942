"""The TV's button among a world's actions: one more discrete action, or one more entry."""

import math
from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxtv.config.options import Option
from jaxtv.types import ActionSpec, Continuous, Discrete

_PRESSED_ABOVE = 0.5  # so that a uniform policy presses about as often as it does in a grid


@dataclass(frozen=True)
class ExtraAction:
    """Each method takes actions with any leading axes."""

    inner: Discrete  # the world's

    @property
    def action_spec(self) -> Discrete:
        return Discrete(self.inner.count + 1)

    @property
    def press(self) -> int:
        return self.inner.count

    def is_pressed(self, action: Array) -> Array:
        return jnp.equal(action, self.press)

    def joined(self, inner: Array, pressed: bool) -> Array:
        """From an action of the world's."""
        return jnp.full_like(inner, self.press) if pressed else inner

    def for_world(self, action: Array, during_press: int | None) -> Array:
        """With `None`, what a press gives is not to be used."""
        if during_press is None:
            return action
        return jnp.where(self.is_pressed(action), during_press, action)

    def check(self, during_press: int) -> None:
        Option(int, minimum=0, maximum=self.inner.count - 1).read("during_press", during_press)


@dataclass(frozen=True)
class ExtraEntry:
    """The world's entries as a vector, then the button's, from −1 to 1. Above ½ it presses."""

    inner: Continuous

    @property
    def action_spec(self) -> Continuous:
        low, high = (bound.ravel().tolist() for bound in self.inner.bounds())
        return Continuous((len(low) + 1,), (*low, -1.0), (*high, 1.0))

    @property
    def press(self) -> np.ndarray:
        resting = np.clip(0, *self.inner.bounds())
        return np.append(resting, 1).astype(np.float32)

    def is_pressed(self, action: Array) -> Array:
        return jnp.asarray(action)[..., -1] > _PRESSED_ABOVE

    def joined(self, inner: Array, pressed: bool) -> Array:
        leading = inner.shape[: inner.ndim - len(self.inner.shape)]
        entries = inner.reshape(*leading, math.prod(self.inner.shape))
        button = jnp.full((*leading, 1), 1 if pressed else -1, entries.dtype)
        return jnp.concatenate([entries, button], axis=-1)

    def for_world(self, action: Array, during_press: int | None) -> Array:
        """During a press each entry is `during_press`, or the nearest value within its bounds."""
        entries = jnp.asarray(action)[..., :-1]
        if during_press is not None:
            resting = np.clip(during_press, *self.inner.bounds()).ravel()
            resting = np.broadcast_to(resting, entries.shape)
            entries = jnp.where(self.is_pressed(action)[..., None], resting, entries)
        return entries.reshape(*entries.shape[:-1], *self.inner.shape)

    def check(self, during_press: int) -> None:
        """Any value will do, since it is clipped."""


Button = ExtraAction | ExtraEntry


def button_for(spec: ActionSpec) -> Button:
    return ExtraEntry(spec) if isinstance(spec, Continuous) else ExtraAction(spec)
