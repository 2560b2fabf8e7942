"""Worlds, the TVs that any of them can carry, and rollouts."""

from jaxtv.config.choices import Arm
from jaxtv.envs.ball import PointMaze, point_maze
from jaxtv.envs.charts import Chart
from jaxtv.envs.corridor import Corridor
from jaxtv.envs.foraging import ForagingLine
from jaxtv.envs.grid import Grid
from jaxtv.envs.layouts import four_rooms, maze, room
from jaxtv.envs.pixels import Pixels, render_frames
from jaxtv.envs.rollouts import Experience, WithMemory, collect, rollout
from jaxtv.envs.tvs.random_screen import RandomScreen
from jaxtv.envs.tvs.tv import TV
from jaxtv.envs.tvs.wrapper import WithTV
from jaxtv.envs.world import Step, World
from jaxtv.envs.wrappers import Wrapper

__all__ = [
    "TV",
    "Arm",
    "Chart",
    "Corridor",
    "Experience",
    "ForagingLine",
    "Grid",
    "Pixels",
    "PointMaze",
    "RandomScreen",
    "Step",
    "WithMemory",
    "WithTV",
    "World",
    "Wrapper",
    "collect",
    "four_rooms",
    "maze",
    "point_maze",
    "render_frames",
    "rollout",
    "room",
]
