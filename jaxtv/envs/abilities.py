"""What a world may offer beside the methods of `World`. Ask with `isinstance(world, Ability)`."""

import numbers
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from jax import Array

from jaxtv.envs.charts import Chart
from jaxtv.observations import Coded
from jaxtv.types import PyTree

if TYPE_CHECKING:
    from abc import ABCMeta as _ProtocolMeta
else:
    _ProtocolMeta = type(Protocol)


class _Asking(_ProtocolMeta):
    """Asks the world itself. Python 3.12 only reads its class, and so misjudges a wrapper."""

    def __instancecheck__(cls, world: Any) -> bool:
        if Protocol not in cls.__bases__:  # a world that inherits from an ability
            return type.__instancecheck__(cls, world)
        members = (name for name in vars(cls) if not name.startswith("_"))
        return all(getattr(world, name, False) is not False for name in members)


@runtime_checkable
class Waits(Protocol, metaclass=_Asking):
    def wait(self, key: Array, state: PyTree) -> tuple[PyTree, Any]:
        """What `step` returns, for a step in which the agent presses the TV's button."""


@runtime_checkable
class NumbersStates(Protocol, metaclass=_Asking):
    @property
    def state_count(self) -> int: ...

    def state_id(self, state: PyTree) -> Array:
        """The true state, noise apart, from 0 to `state_count - 1`. It may be a hash."""


@runtime_checkable
class HasCells(Protocol, metaclass=_Asking):
    """For a world whose states hold more than a place. Coverage then counts cells."""

    @property
    def cell_count(self) -> int: ...

    def cell(self, state: PyTree) -> Array:
        """Where the agent is, from 0 to `cell_count - 1`."""


@runtime_checkable
class HasMap(Protocol, metaclass=_Asking):
    """One fixed map, whose cells are its `state_id`s, and in which only the `goal` pays."""

    @property
    def successors(self) -> Array:
        """`[state_count, actions]`, where each action leads."""

    @property
    def goal(self) -> Array | None: ...

    def distances(self) -> Array:
        """The fewest steps from the start to each cell, or `inf`."""

    def moved_to(self, state: PyTree, cell: Array) -> PyTree:
        """The same state with the agent in another cell."""


@runtime_checkable
class Charted(Protocol, metaclass=_Asking):
    def chart(self, state: PyTree) -> Chart:
        """Its floor plan. If that differs between episodes, the world also sets `has_levels`."""

    def place(self, state: PyTree) -> Array:
        """`[2]` floats, the agent's row and column on it."""

    def placed(self, state: PyTree, key: Array, cell: Array) -> PyTree:
        """The same state with the agent in `cell`, `[2]`. The key may turn it, or give it speed."""


@runtime_checkable
class PaysOnce(Protocol, metaclass=_Asking):
    @property
    def pays_once(self) -> bool:
        """True where the only reward is 1, for an episode's first arrival at the `goal`."""

    @property
    def goal(self) -> Any:
        """None if there is none."""


@runtime_checkable
class PlacesTV(Protocol, metaclass=_Asking):
    def is_beside_tv(self, state: PyTree) -> Array:
        """Whether a `nearby` TV shows in this state."""


@runtime_checkable
class Renders(Protocol, metaclass=_Asking):
    def render(self, state: PyTree, scale: int = 1) -> Array:
        """`[height, width, channels]` from 0 to 1, with `scale` pixels along a cell's side."""


@runtime_checkable
class ResetsCheaply(Protocol, metaclass=_Asking):
    @property
    def resets_cheaply(self) -> bool:
        """True where resetting a whole batch costs less than finding those that ended."""


@runtime_checkable
class HasUnseenLevels(Protocol, metaclass=_Asking):
    def unseen(self) -> Any:
        """The same world, on levels that this one never draws."""


@runtime_checkable
class Achieves(Protocol, metaclass=_Asking):
    @property
    def achievement_names(self) -> tuple[str, ...]: ...

    def achievements(self, state: PyTree) -> Array:
        """`[achievements]` bool, those of the episode so far."""

    def score(self, rates: Array) -> Array:
        """The benchmark's own measure, from the share of episodes that reach each achievement."""


@runtime_checkable
class ObservesCodes(Protocol, metaclass=_Asking):
    def observe_codes(self, state: PyTree) -> Coded:
        """What `observe` gives, in a form that a first layer can look up."""


def episode_length_of(world: Any) -> int | None:
    """The most steps in an episode, if the world states that as a plain number."""
    length = getattr(world, "episode_length", None)
    return int(length) if isinstance(length, numbers.Integral) else None


def require_observe_of(owner: Any, world: Any) -> None:
    """For an `observe_codes` property: a subclass with its own `observe` inherits no codes."""
    if type(world).observe is not owner.observe:
        raise AttributeError(f"{type(world).__name__} observes in its own way, and has no codes")
