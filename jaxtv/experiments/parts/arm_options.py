"""The TV's options, in the experiments that know only `RandomScreen` and load no JAX to say so."""

from collections.abc import Callable
from typing import Any

from jaxtv.config.choices import Arm
from jaxtv.config.options import option

Applies = Callable[[Any], bool]


def tv_option(default: Arm | None) -> Any:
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
