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
from jaxtv.envs.tvs.channels import Channels
from jaxtv.envs.tvs.echo import Echo
from jaxtv.envs.tvs.grain import Grain
from jaxtv.envs.tvs.haunt import Haunt
from jaxtv.envs.tvs.patch import Patch
from jaxtv.envs.tvs.random_screen import RandomScreen
from jaxtv.envs.tvs.replace import Replace
from jaxtv.envs.tvs.sticky import Sticky
from jaxtv.envs.tvs.tv import TV, ScreenlessTV
from jaxtv.envs.tvs.wrapper import WithTV
from jaxtv.envs.window import Window
from jaxtv.envs.world import Step, World
from jaxtv.envs.wrappers import Wrapper

__all__ = [
    "TV",
    "Arm",
    "Channels",
    "Chart",
    "Corridor",
    "Echo",
    "Experience",
    "ForagingLine",
    "Grain",
    "Grid",
    "Haunt",
    "Patch",
    "Pixels",
    "PointMaze",
    "RandomScreen",
    "Replace",
    "ScreenlessTV",
    "Step",
    "Sticky",
    "Window",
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
