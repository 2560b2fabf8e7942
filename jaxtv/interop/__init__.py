"""Foreign worlds in jaxtv, and ours in foreign trainers. An extra is imported when it is used."""

from typing import Any, Literal

from jaxtv.envs import World
from jaxtv.interop.extras import require
from jaxtv.interop.gymnax_in import from_gymnax
from jaxtv.interop.minigrid_in import from_minigrid
from jaxtv.interop.wrapping import with_bonus, with_tv
from jaxtv.interop.xminigrid_in import from_xminigrid

__all__ = [
    "from_gymnax",
    "from_minigrid",
    "from_xminigrid",
    "to_gymnasium",
    "to_gymnax",
    "with_bonus",
    "with_tv",
]


def to_gymnax(
    env: World, step_values: Literal[5, 6] = 5, max_steps_in_episode: int | None = None
) -> tuple[Any, Any]:
    """A gymnax environment and its parameters, as `gymnax.make` returns them.

    Args:
        env: Any world.
        step_values: What `step` returns, whichever gymnax is installed. Five, with one `done`, are
            for 0.0.9, rejax and PureJaxRL; six, with `terminated` and `truncated`, for 1.x.
        max_steps_in_episode: A further time limit. By default the world's `episode_length`.
    """
    require("gymnax")
    from jaxtv.interop.gymnax_out import GymnaxEnv

    converted = GymnaxEnv(env, step_values, max_steps_in_episode)
    return converted, converted.default_params


def to_gymnasium(env: World, render_mode: Literal["rgb_array"] | None = None) -> Any:
    """A `gymnasium.Env` with NumPy arrays and Python numbers. Only an image can be rendered."""
    require("gymnasium")
    from jaxtv.interop.gymnasium_out import GymnasiumEnv

    return GymnasiumEnv(env, render_mode)
