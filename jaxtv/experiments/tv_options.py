"""The TV's options, for each config that has one."""

import enum
from collections.abc import Callable
from typing import Any

from jaxtv.choices import Arm
from jaxtv.options import Unset, option

Applies = Callable[[Any], bool]


class DefaultArm(Unset, enum.IntEnum):
    """An arm that nobody asked for, and that only the built-in grids get."""

    frozen, slot, flicker = Arm.frozen, Arm.slot, Arm.flicker

    def plain(self) -> Arm:
        return Arm(self)


def tv_option(default: Arm | DefaultArm | None) -> Any:
    return option(default, "when the TV is redrawn", traced=True)


def bits_option(applies: Applies | None = None) -> Any:
    return option(32, "bits on the TV", minimum=1, maximum=4096, applies=applies)


def redraw_option(applies: Applies = lambda config: True) -> Any:
    return option(
        1.0,
        "probability that a trigger really redraws the TV (slot and flicker)",
        minimum=0,
        maximum=1,
        applies=lambda config: applies(config) and config.tv in (Arm.slot, Arm.flicker),
    )


def scale_option(applies: Applies) -> Any:
    help = "pixels along the side of a cell, and of a bit"
    return option(1, help, minimum=1, maximum=32, applies=applies)
