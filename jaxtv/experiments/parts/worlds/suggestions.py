"""The options with which an agent learns in each family of standard worlds.

They were chosen on seeds from 100 up. docs/guides/worlds.md lists them.
"""

from typing import Any

from jaxtv.envs import PointMaze, Wrapper
from jaxtv.envs.abilities import HasUnseenLevels
from jaxtv.envs.minigrid.world import MiniGrid
from jaxtv.interop.gymnax_in import CraftaxWorld, GymnaxWorld
from jaxtv.interop.xminigrid_in import XMiniGridWorld

# These worlds have a reward of their own, which a bonus of weight 1 would drown.
_GYMNAX: dict[str, Any] = {
    "coefficient": 0.01,
    "discount": 0.99,
    "gae_lambda": 0.95,
    "entropy_weight": 0.01,
}
_CHARGING = _GYMNAX | {"coefficient": 1.0}  # the bonus must outweigh a charge for each right move
_GYMNAX_BY_NAME = {
    "DeepSea": _CHARGING,
    "ContinuousMountainCar": _CHARGING,
    "Pendulum": _GYMNAX | {"discount": 0.95, "entropy_weight": 0.02, "anneal": True},
}
_MINIGRID = _GYMNAX | {
    "rollout_length": 128,
    "learning_rate": 7e-4,
    "icm": {"coefficient": 0.003},
}
_CRAFTAX = _GYMNAX | {
    "environments": 64,
    "rollout_length": 32,
    "hidden": 128,
    "gae_lambda": 0.8,
    "anneal": True,
}


def suggestions_for(world: Any) -> dict[str, Any]:
    """Those that differ from the defaults, which suit small grids. A bonus's name has its own."""
    bare = _bare(world)
    if isinstance(bare, MiniGrid | XMiniGridWorld):
        return _MINIGRID
    if isinstance(bare, CraftaxWorld):
        return _CRAFTAX
    if isinstance(bare, GymnaxWorld):
        return _GYMNAX_BY_NAME.get(type(bare.env).__name__, _GYMNAX)
    if isinstance(bare, PointMaze):
        return _GYMNAX
    return getattr(bare, "suggested", {})


def has_many_levels(world: Any) -> bool:
    """Then a state's number does not say which level it is in."""
    return getattr(world, "has_levels", False) or isinstance(_bare(world), HasUnseenLevels)


def _bare(world: Any) -> Any:
    return world.unwrapped if isinstance(world, Wrapper) else world
