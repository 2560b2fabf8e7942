"""What can be found out about someone else's environments before they start."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

_MINIGRID_ACTIONS, _MINIGRID_IDLE = spaces.Discrete(7), 6

Ask = Callable[[str], Any]  # an attribute of the first environment or its wrappers, or None


class Facts(NamedTuple):
    """The spaces are one environment's."""

    environments: int
    observation_space: Any
    action_space: Any
    read_as: Any  # the observation space, with bytes that are no brightness as floats
    episode_length: int | None
    idle_action: int  # as near to waiting as is known


def find_facts(environments: int, observation_space: Any, action_space: Any, ask: Ask) -> Facts:
    limits = [getattr(ask("spec"), "max_episode_steps", None), ask("_max_episode_steps")]
    read_as, idle_action = observation_space, 0
    if view := ask("agent_view_size"):  # MiniGrid, which keeps its own time
        limits.append(ask("max_steps"))
        read_as = _with_codes(observation_space, [(view, view), (ask("width"), ask("height"))])
        idle_action = _MINIGRID_IDLE if action_space == _MINIGRID_ACTIONS else 0
    length = min((limit for limit in limits if limit), default=None)
    return Facts(environments, observation_space, action_space, read_as, length, idle_action)


def layers(env: Any) -> Iterator[Any]:
    """It and all that it wraps, down to the first environment of a vector in this process."""
    while env is not None:
        yield env
        inner = vars(env)
        env = inner.get("env") or inner.get("venv") or inner.get("envs", [None])[0]


def _with_codes(space: Any, grids: list[tuple[int, int]]) -> Any:
    """MiniGrid's "image" has a cell for each pixel, whose bytes are small codes or one-hots."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(name, _with_codes(part, grids)) for name, part in space.items()])
    is_grid = len(space.shape or ()) == 3 and {space.shape[:2], space.shape[1:]} & set(grids)
    return spaces.Box(0, 255, space.shape, np.float32) if is_grid else space
