"""Joining a TV, and a button for it, to any world."""

import math
from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxtv._util import draws
from jaxtv.config.hyperparameters import followed
from jaxtv.config.options import Option
from jaxtv.envs.abilities import HasMap, NumbersStates, PlacesTV, Waits, require_observe_of
from jaxtv.envs.charts import Chart
from jaxtv.envs.tvs.buttons import Button, button_for
from jaxtv.envs.tvs.mixing import rotated
from jaxtv.envs.tvs.names import named_tv
from jaxtv.envs.tvs.tv import TV
from jaxtv.envs.world import Step, World
from jaxtv.envs.wrappers import Wrapper
from jaxtv.errors import InputError, OptionError
from jaxtv.observations import Coded, as_one_array, one_array_shape
from jaxtv.types import ActionSpec, Discrete, PyTree

NO_PLACES = "needs a grid, or a world with is_beside_tv: this one has no places"
_TRACED, _STATIC = ("world", "tv", "visible_from"), ("bits", "scale")


class TVState(NamedTuple):
    world: PyTree
    tv: PyTree
    last: PyTree = ()  # the action that last took effect, for a TV that may not obey


@jax.tree_util.register_pytree_node_class
class WithTV(Wrapper):
    """Adds a TV to a world, and a button for it.

    - Observation: the world's, flattened and perhaps distorted, then the screen. An image stays an
      image, and gets the screen as a square patch on its right.
    - Actions: the world's, then `press`. Continuous ones get one more entry, from −1 to 1, which
      presses above ½. A press takes the place of the world's action.
    - Reward and end: the world's.

    Args:
        world: Any world.
        tv: A `TV`, or a built-in one's name. The arm of a `RandomScreen` may be a traced code.
        bits, redraw, options: Values for the TV's fields, such as `during_press`.
        visible_from: `[state_count]` bool, by `state_id`. Elsewhere the screen reads as zeros and
            the TV does nothing. By default the TV's `range` decides.
        scale: The side of an entry of the screen in an image, in pixels.
    """

    keeps_rewards = True

    def __init__(
        self,
        world: World,
        tv: TV | str | ArrayLike = "slot",
        bits: int | None = None,
        redraw: ArrayLike | None = None,
        *,
        visible_from: ArrayLike | None = None,
        scale: int = 1,
        **options: Any,
    ) -> None:
        options |= {n: x for n, x in (("bits", bits), ("redraw", redraw)) if x is not None}
        tv = tv if isinstance(tv, TV) else named_tv(tv)
        names = [field.name for field in fields(tv)]
        if unknown := options.keys() - names:
            raise InputError(f"{type(tv).__name__} has no {min(unknown)}, only {', '.join(names)}")
        tv = replace(tv, **options) if options else tv
        tv = followed(tv, {"world.least_tv_range": least_tv_range(world)})
        entries = math.prod(one_array_shape(world.observation_shape))
        self.world, self.tv = world, tv.fitted(entries)
        self.bits = screen_size(self.tv)
        self.scale: int = Option(int, minimum=1).read("scale", scale)
        self.visible_from = _places(world, self.tv, visible_from)
        if self.tv.during_press is not None:
            self.button.check(self.tv.during_press)
        elif not isinstance(world, Waits):
            raise InputError(
                f"{type(world).__name__} has no wait method: pass during_press, the action that "
                "it takes while the agent presses the button"
            )

    def inner_state(self, state: TVState) -> PyTree:
        return state.world

    def with_inner_state(self, state: TVState, inner: PyTree) -> TVState:
        return state._replace(world=inner)

    @property
    def render(self) -> Callable[..., Array]:
        raise AttributeError("the world's own picture lacks the screen")

    @property
    def chart(self) -> Callable[[TVState], Chart]:
        """Absent if the world has none."""
        inner = self.world.chart

        def with_tv(state: TVState) -> Chart:
            chart = inner(state.world)
            if self.visible_from is None:
                return chart._replace(beside_tv=chart.beside_tv & self.has_place)
            cells = jnp.indices(chart.tiles.shape).reshape(2, -1).T
            shows = jax.vmap(lambda at: self.is_visible(self.placed(state, jax.random.key(0), at)))
            return chart._replace(beside_tv=shows(cells).reshape(chart.tiles.shape))

        return with_tv

    @property
    def has_place(self) -> bool:
        """Whether the screen shows in some states only."""
        return self.tv.range == "nearby" or self.visible_from is not None

    @property
    def button(self) -> Button:
        return button_for(self.world.action_spec)

    @property
    def press(self) -> Any:
        """An action that presses the button."""
        return self.button.press

    @property
    def action_spec(self) -> ActionSpec:
        return self.button.action_spec

    @property
    def observation_shape(self) -> tuple[int, ...]:
        if len(shape := one_array_shape(self.world.observation_shape)) != 3:
            return (math.prod(shape) + self.bits,)
        side = self._bits_per_row * self.scale
        return max(shape[0], side), shape[1] + side, shape[2]

    @property
    def _bits_per_row(self) -> int:
        return math.ceil(math.sqrt(self.bits))

    @property
    def observe_codes(self) -> Callable[[TVState], Coded]:
        """Absent if the world has no codes, or they are mixed or distorted."""
        if self.tv.mixing or self.tv.overrides("distort"):
            raise AttributeError("a mixed or distorted observation has no codes")
        require_observe_of(WithTV, self)
        observe_codes = self.world.observe_codes

        def with_screen(state: TVState) -> Coded:
            seen, screen = observe_codes(state.world), self.screen(state).astype(jnp.float32)
            return replace(seen, rest=jnp.concatenate([seen.rest, screen]))

        return with_screen

    def reset(self, key: Array) -> tuple[TVState, Array]:
        world_key, tv_key = draws.split(key)
        state = self.switched_on(tv_key, self.world.reset(world_key)[0])
        return state, self.observe(state)

    def switched_on(self, key: Array, world: PyTree) -> TVState:
        """The first state of an episode, from the world's."""
        last = jnp.asarray(self.press, self._action_type) if self.tv.overrides("obey") else ()
        return TVState(world, self.tv.reset(key), last)

    def step(self, key: Array, state: TVState, action: Array) -> tuple[TVState, Step]:
        world_key, tv_key = draws.split(key)
        action = self.obeyed(state, action)
        pressed = self.button.is_pressed(action)
        world, step = self._step_world(world_key, state.world, action, pressed)
        works = pressed & self.is_visible(state)
        tv = self.tv.step(self.tv.keys_for(tv_key, key), state.tv, action, works)
        state = TVState(world, tv, action if self.tv.overrides("obey") else ())
        return state, step._replace(obs=self.observe(state))

    def obeyed(self, state: TVState, action: Array) -> Array:
        """The action that takes effect."""
        if not self.tv.overrides("obey"):
            return action
        action = jnp.asarray(action, self._action_type)
        return self._if_visible(state, self.tv.obey(state.tv, action, state.last), action)

    @property
    def _action_type(self) -> Any:
        return jnp.int32 if isinstance(self.action_spec, Discrete) else jnp.float32

    def observe(self, state: TVState) -> Array:
        side_by_side = self._side_by_side(state)
        return rotated(side_by_side) if self.tv.mixing else side_by_side

    def _side_by_side(self, state: TVState) -> Array:
        world = self._view(state)
        if self.tv.overrides("distort"):
            world = self._if_visible(state, self.tv.distort(state.tv, world), world)
        if not self.bits:
            return world
        screen = self.screen(state).astype(jnp.float32)
        if world.ndim != 3:
            return jnp.concatenate([world, screen])
        (height, _, channels), side = self.observation_shape, self._bits_per_row
        patch = jnp.pad(screen, (0, side**2 - self.bits)).reshape(side, side, 1)
        patch = patch.repeat(self.scale, 0).repeat(self.scale, 1).repeat(channels, 2)
        parts = [jnp.pad(x, ((0, height - len(x)), (0, 0), (0, 0))) for x in (world, patch)]
        return jnp.concatenate(parts, axis=1)

    def _view(self, state: TVState) -> Array:
        view = as_one_array(self.world.observe(state.world), 0)
        return view if view.ndim == 3 else view.ravel()

    def _if_visible(self, state: TVState, near: Array, far: ArrayLike) -> Array:
        return jnp.where(self.is_visible(state), near, far) if self.has_place else near

    def is_visible(self, state: TVState) -> Array:
        """Whether the screen shows, and the button works."""
        if self.visible_from is not None:
            return jnp.asarray(self.visible_from)[self.state_id(state)]
        return self.is_beside_tv(state) if self.has_place else jnp.ones((), bool)

    def screen(self, state: TVState) -> Array:
        """What shows, `[bits]`."""
        return self._if_visible(state, self.tv.show(state.tv), 0)

    def noise(self, state: TVState) -> Array:
        """The screen, or if there is none what the TV makes of a blank view, as a vector."""
        if self.bits:
            return self.screen(state)
        blank = jnp.zeros_like(self._view(state))
        return self._if_visible(state, self.tv.distort(state.tv, blank), 0).ravel()

    def redraw(self, key: Array, state: TVState) -> TVState:
        """The same state with a whole new screen, as at a reset."""
        return state._replace(tv=self.tv.reset(key))

    def _step_world(
        self, key: Array, state: PyTree, action: Array, pressed: Array
    ) -> tuple[PyTree, Step]:
        action = self.button.for_world(action, self.tv.during_press)
        if self.tv.during_press is not None:
            return self.world.step(key, state, action)
        # Under `vmap`, a `cond` would ask for a copy of the world's tables for each environment.
        same_key = jax.random.clone(key)
        waited, stepped = self.world.wait(same_key, state), self.world.step(key, state, action)
        return jax.tree.map(lambda *either: jnp.where(pressed, *either), waited, stepped)

    def tree_flatten(self) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        values = vars(self)
        return tuple(values[name] for name in _TRACED), tuple(values[name] for name in _STATIC)

    @classmethod
    def tree_unflatten(cls, static: tuple[Any, ...], children: tuple[Any, ...]) -> Self:
        env = object.__new__(cls)  # JAX passes placeholders that __init__ would refuse
        vars(env).update(zip(_TRACED + _STATIC, (*children, *static), strict=True))
        return env


def least_tv_range(world: Any) -> str:
    return "nearby" if isinstance(world, HasMap | PlacesTV) else "everywhere"


def screen_size(tv: TV) -> int:
    shown = jax.eval_shape(lambda: tv.show(tv.reset(jax.random.key(0))))
    if len(getattr(shown, "shape", ())) != 1:
        raise InputError(f"{type(tv).__name__}.show must give one vector of numbers, not {shown}")
    return shown.size


def _places(world: Any, tv: TV, visible_from: ArrayLike | None) -> Array | None:
    """A flag for each state in which the TV shows, unless it is all, or the world knows."""
    if visible_from is not None:
        flags = jnp.asarray(visible_from, bool)
        if not isinstance(world, NumbersStates) or flags.shape != (world.state_count,):
            raise InputError("visible_from needs a world with state_id, and a flag per state")
        return flags
    if tv.range == "everywhere" or isinstance(world, PlacesTV):
        return None
    if not isinstance(world, HasMap):
        raise OptionError("tv.range", "nearby", NO_PLACES)
    distances = jnp.nan_to_num(world.distances(), posinf=-1)
    cell = (distances == jnp.ceil(distances.max() / 4)).argmax()
    return jnp.zeros(len(distances), bool).at[world.successors[cell]].set(True).at[cell].set(True)
