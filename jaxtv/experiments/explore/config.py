"""The options of the explore experiment. The defaults are the published setting."""

from dataclasses import dataclass
from typing import Literal

from jaxtv.config.choices import MIN_NOVELTY, STORAGE_BITS, Arm, Encoding, KernelShape, Ties
from jaxtv.config.options import Config, option
from jaxtv.experiments.parts.arm_options import bits_option, redraw_option, tv_option
from jaxtv.experiments.parts.world_names import GRIDS, grid_name


def _remembers(config: "ExploreConfig") -> bool:
    return config.policy in ("curious", "planner")


def _watches(config: "ExploreConfig") -> bool:
    return _remembers(config) and config.tv is not None


def _has_rule(config: "ExploreConfig") -> bool:
    return _remembers(config) and config.stop


@dataclass(frozen=True)
class ExploreConfig(Config):
    """The options that `jaxtv run explore --help` lists."""

    policy: Literal["curious", "random", "count", "planner"] = option("curious", "who explores")
    world: str = option("room", f"{', '.join(GRIDS)}, or your own module:attribute")
    size: int = option(6, "cells along a side of the grid", minimum=2, maximum=256)
    steps: int = option(200, "the limit of a walk", minimum=1, maximum=1_000_000)
    ties: Ties = option(
        "random",
        "among equally good actions; recurrence takes the least visited",
        applies=lambda config: config.policy != "random",
    )
    encoding: Encoding = option("sum", "how row and column combine", applies=_remembers)
    kernel: KernelShape = option("sinc", "how similarity falls along an axis", applies=_remembers)
    length_scale: float = option(
        1.0, "the kernel's width in cells", minimum=0.01, maximum=1000, applies=_remembers
    )
    dim: int = option(1024, "length of a vector", minimum=3, maximum=65_536, applies=_remembers)
    memory: Literal["exact", "competitive", "bundle"] = option(
        "exact", "how vectors are stored", applies=_remembers
    )
    capacity: int | Literal["auto"] = option(
        "auto",
        "entries of the memory; auto is one per cell, eight with a TV, and at most 4,096",
        minimum=1,
        maximum=1_000_000,
        applies=lambda config: _remembers(config) and config.memory != "bundle",
    )
    min_novelty: float = option(
        MIN_NOVELTY,
        "1 − familiarity above which the planner finds a state novel",
        minimum=0.0001,
        maximum=1,
        applies=lambda config: config.policy == "planner",
    )
    tv: Arm | None = tv_option(None)
    tv_weight: float = option(
        1.0,
        "of the screen in a state, the place being 1",
        minimum=0,
        maximum=1000,
        applies=_watches,
    )
    bits: int = bits_option(_watches)
    redraw: float = redraw_option(_remembers)
    stop: bool = option(False, "enter only cells that pay, and end with them", applies=_remembers)
    storage_bits: float = option(
        STORAGE_BITS, "the cost of storing a state", minimum=0, applies=_has_rule
    )
    recurrence: float = option(
        80.0, "encounters expected of the start cell", minimum=0, applies=_has_rule
    )
    recurrence_decay: float = option(
        0.5,
        "its factor for each step from the start; 1 makes all cells alike",
        minimum=0,
        maximum=1,
        applies=_has_rule,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "world", grid_name(self.world))
