"""The options of `--world point-maze`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from jaxtv.config.blueprints import Blueprint
from jaxtv.config.options import option
from jaxtv.envs.ball import Layout, point_maze
from jaxtv.experiments.parts.worlds.source import Source


@dataclass(frozen=True)
class PointMazeOptions:
    layout: Layout = option("medium", "one of Farama's maps")
    action_repeat: int = option(
        5, "of Farama's steps, that an action lasts", minimum=1, maximum=100
    )
    goal: bool = option(True, "the farthest cell pays 1, once per episode")
    episode_length: int = option(48, "by default it follows those two", minimum=1, maximum=100_000)


def _episode_length(values: Mapping[str, Any]) -> dict[str, int]:
    world = point_maze(values["layout"], action_repeat=values["action_repeat"])
    return {"episode_length": world.episode_length}


SOURCE = Source(
    "point-maze",
    Blueprint(PointMazeOptions).fields,
    lambda key, values: point_maze(**values),
    derive=_episode_length,
)
