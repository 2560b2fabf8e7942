"""The noisy TV and its button, as a wrapper for any world."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxtv.choices import Arm, Screen
from jaxtv.envs import draws, screens
from jaxtv.envs.abilities import NumbersStates, PlacesTV, Waits, require_observe_of
from jaxtv.envs.mixing import rotated
from jaxtv.envs.world import Step, World
from jaxtv.envs.wrappers import Wrapper
from jaxtv.errors import InputError
from jaxtv.observations import Coded, as_one_array, one_array_shape
from jaxtv.options import Option, plain
from jaxtv.types import Discrete, PyTree

_TRACED = "world", "tv", "redraw_probability", "visible_from", "redraw_share"
_STATIC = "bits", "during_press", "scale", "nearby", "screen_kind", "mixing"


class TVState(NamedTuple):
    world: PyTree
    words: Array  # uint32, the screen: its bits, 32 to a word, or a word for each Gaussian number


@jax.tree_util.register_pytree_node_class
class WithTV(Wrapper):
    """Adds a screen of random bits to a world, and a button for it.

    - Observation: the world's, flattened, then the bits as 0 or 1. An image stays an image, and
      gets the bits as a square patch on its right.
    - Actions: the world's, then `press`.
    - Reward and end: the world's.

    Args:
        world: Any world with discrete actions.
        tv: The arm, by name or code. May be traced.
        bits: The size of the screen.
        redraw: The dose: the probability that a trigger really redraws. May be traced.
        during_press: The action that the world takes during a press. By default it `wait`s.
        visible_from: `[state_count]` bool, by `state_id`. Elsewhere the screen reads as zeros and
            the button does nothing. By default both work everywhere.
        scale: The side of a bit in an image, in pixels.
        nearby: In place of `visible_from`: both work only where the world `is_beside_tv`.
        redraw_share: The probability that a redraw resamples any one entry. A reset always draws
            them all. May be traced.
        screen: `bits`, one of eight fixed pictures of bits (`channels`), or standard normal
            numbers in place of the bits (`gaussian`).
        mixing: Turn the whole observation by a fixed random rotation. It keeps its shape.
    """

    keeps_rewards = True

    def __init__(
        self,
        world: World,
        tv: str | ArrayLike = "slot",
        bits: int = 32,
        redraw: ArrayLike = 1.0,
        during_press: int | None = None,
        *,
        visible_from: ArrayLike | None = None,
        scale: int = 1,
        nearby: bool = False,
        redraw_share: ArrayLike = 1.0,
        screen: Screen = "bits",
        mixing: bool = False,
    ) -> None:
        if not isinstance(spec := world.action_spec, Discrete):
            raise InputError(
                "the TV's button is one more discrete action, and this world's actions are "
                "continuous: use a world with discrete actions, or no TV"
            )
        if visible_from is not None:
            visible_from = jnp.asarray(visible_from, bool)
            if not isinstance(world, NumbersStates) or visible_from.shape != (world.state_count,):
                raise InputError("visible_from needs a world with state_id, and a flag per state")
        if nearby and (visible_from is not None or not isinstance(world, PlacesTV)):
            raise InputError("nearby needs a world with is_beside_tv, and no visible_from")
        if during_press is not None:
            actions = Option(int, minimum=0, maximum=spec.count - 1)
            during_press = actions.read("during_press", during_press)
        elif not isinstance(world, Waits):
            raise InputError(
                f"{type(world).__name__} has no wait method: pass during_press, the action that "
                "it takes while the agent presses the button"
            )
        tv = plain(tv) if isinstance(tv, np.generic) else tv
        if isinstance(tv, str | int):
            by_code = isinstance(tv, int) and 0 <= tv < len(Arm)
            tv = int(tv if by_code else Option(Arm).read("tv", tv))
        self.world, self.tv = world, tv
        self.redraw_probability = _probability("redraw", redraw)
        self.redraw_share = _probability("redraw_share", redraw_share)
        self.screen_kind: Screen = Option(Screen).read("screen", screen)
        self.mixing: bool = Option(bool).read("mixing", mixing)
        self.bits: int = Option(int, minimum=1).read("bits", bits)
        self.scale: int = Option(int, minimum=1).read("scale", scale)
        self.during_press, self.visible_from, self.nearby = during_press, visible_from, nearby

    def inner_state(self, state: TVState) -> PyTree:
        return state.world

    def with_inner_state(self, state: TVState, inner: PyTree) -> TVState:
        return state._replace(world=inner)

    @property
    def render(self) -> Callable[..., Array]:
        raise AttributeError("the world's own picture lacks the screen")

    @property
    def has_place(self) -> bool:
        """Whether the screen shows in some states only."""
        return self.nearby or self.visible_from is not None

    @property
    def press(self) -> int:
        """The action that presses the button."""
        return self.world.action_spec.count

    @property
    def action_spec(self) -> Discrete:
        return Discrete(self.press + 1)

    @property
    def observation_shape(self) -> tuple[int, ...]:
        if len(shape := one_array_shape(self.world.observation_shape)) != 3:
            return (math.prod(shape) + self.bits,)
        side = self._bits_per_row * self.scale
        return max(shape[0], side), shape[1] + side, shape[2]

    @property
    def _bits_per_row(self) -> int:
        return math.isqrt(self.bits - 1) + 1

    @property
    def observe_codes(self) -> Callable[[TVState], Coded]:
        """Absent if the world has no codes, or they are mixed."""
        if self.mixing:
            raise AttributeError("a mixed observation has no codes")
        require_observe_of(WithTV, self)
        observe_codes = self.world.observe_codes

        def with_screen(state: TVState) -> Coded:
            seen, screen = observe_codes(state.world), self.screen(state).astype(jnp.float32)
            return replace(seen, rest=jnp.concatenate([seen.rest, screen]))

        return with_screen

    def reset(self, key: Array) -> tuple[TVState, Array]:
        world_key, screen_key = jax.random.split(key)
        state = TVState(self.world.reset(world_key)[0], self._draw(screen_key)[0])
        return state, self.observe(state)

    def step(self, key: Array, state: TVState, action: Array) -> tuple[TVState, Step]:
        world_key, screen_key = draws.split(key)
        pressed = jnp.equal(action, self.press)
        world, step = self._step_world(world_key, state.world, action, pressed)
        works = pressed & self.is_visible(state)
        triggered = (self.tv == Arm.flicker.value) | ((self.tv == Arm.slot.value) & works)
        words, lot = self._draw(screen_key)
        if not (isinstance(self.redraw_share, float) and self.redraw_share == 1):
            flags = screens.chosen(draws.third(key), self.bits, self.redraw_share)
            words = state.words ^ ((state.words ^ words) & self._screen.mask(flags))
        redrawn = triggered & (lot < self.redraw_probability)
        state = TVState(world, jnp.where(redrawn, words, state.words))
        return state, step._replace(obs=self.observe(state))

    def observe(self, state: TVState) -> Array:
        side_by_side = self._side_by_side(state)
        return rotated(side_by_side) if self.mixing else side_by_side

    def _side_by_side(self, state: TVState) -> Array:
        world = as_one_array(self.world.observe(state.world), 0)
        screen = self.screen(state).astype(jnp.float32)
        if world.ndim != 3:
            return jnp.concatenate([world.ravel(), screen])
        (height, _, channels), side = self.observation_shape, self._bits_per_row
        patch = jnp.pad(screen, (0, side**2 - self.bits)).reshape(side, side, 1)
        patch = patch.repeat(self.scale, 0).repeat(self.scale, 1).repeat(channels, 2)
        parts = [jnp.pad(x, ((0, height - len(x)), (0, 0), (0, 0))) for x in (world, patch)]
        return jnp.concatenate(parts, axis=1)

    def is_visible(self, state: TVState) -> Array:
        """Whether the screen shows, and the button works."""
        if self.nearby:
            return self.is_beside_tv(state)
        if self.visible_from is None:
            return jnp.ones((), bool)
        return jnp.asarray(self.visible_from)[self.state_id(state)]

    def screen(self, state: TVState) -> Array:
        """What shows, `[bits]`: int32, or float32 on a Gaussian screen."""
        return self._screen.entries(jnp.where(self.is_visible(state), state.words, 0))

    def redraw(self, key: Array, state: TVState) -> TVState:
        """The same state with a whole new screen, whatever the dose. A blank screen stays blank."""
        return state._replace(words=self._draw(key)[0])

    @property
    def _screen(self) -> screens.Bits | screens.Gaussian:
        return screens.SCREENS[self.screen_kind](self.bits)

    def _draw(self, key: Array) -> tuple[Array, Array]:
        """A screen, and a number uniform in [0, 1) for the dose, from one call to the generator."""
        drawn = draws.bits(key, 1 + self._screen.words)
        words = self._screen.picture(drawn[1:])
        words = jnp.where(self.tv == Arm.blank.value, jnp.zeros_like(words), words)
        return words, screens.uniform(drawn[0])

    def _step_world(
        self, key: Array, state: PyTree, action: Array, pressed: Array
    ) -> tuple[PyTree, Step]:
        if self.during_press is not None:
            return self.world.step(key, state, jnp.where(pressed, self.during_press, action))
        # Under `vmap`, a `cond` would ask for a copy of the world's tables for each environment.
        waited, stepped = self.world.wait(key, state), self.world.step(key, state, action)
        return jax.tree.map(lambda *either: jnp.where(pressed, *either), waited, stepped)

    def tree_flatten(self) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        values = vars(self)
        return tuple(values[name] for name in _TRACED), tuple(values[name] for name in _STATIC)

    @classmethod
    def tree_unflatten(cls, static: tuple[Any, ...], children: tuple[Any, ...]) -> Self:
        env = object.__new__(cls)  # JAX passes placeholders that __init__ would refuse
        vars(env).update(zip(_TRACED + _STATIC, (*children, *static), strict=True))
        return env


def _probability(name: str, value: ArrayLike) -> ArrayLike:
    if isinstance(value, int | float | np.generic):
        return Option(float, minimum=0, maximum=1).read(name, value)
    return value
