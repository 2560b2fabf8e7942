"""The options of the closed loop: those of its bonus, of its world, and of PPO."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from jaxtv.agents import PPO
from jaxtv.curiosity.scoring import Normalizer
from jaxtv.envs import Arm
from jaxtv.errors import OptionError
from jaxtv.experiments.closed_loop.bonuses import BONUSES, default_bonus, feature_kind, takes
from jaxtv.experiments.world_names import GRIDS, GYMNAX, grid_name
from jaxtv.experiments.worlds import gymnax_name, gymnax_spaces
from jaxtv.learning.convolutions import Convnet
from jaxtv.learning.networks import MAX_UNITS
from jaxtv.options import option
from jaxtv.references import canonical
from jaxtv.types import Discrete


def _is_grid(config: Any) -> bool:
    return not config.is_foreign


def _sees_pixels(config: Any) -> bool:
    if config.is_foreign:
        return len(gymnax_spaces(config.world, config.size)[0]) == 3
    return config.observation == "pixels"


def _has_tv(config: Any) -> bool:
    return config.tv is not None


def _has_bonus(config: Any) -> bool:
    return config.bonus != "none"


@dataclass(frozen=True)
class _Question:
    """Apart from PPO's fields only so that these come first."""

    bonus: str = option("icm", f"{', '.join(BONUSES)}, or your own module:attribute")
    features: Literal["auto", "raw", "random", "inverse"] = option(
        "auto",
        "the space that the bonus works in; auto is the choice of its paper",
        applies=lambda config: takes(config.bonus, "features"),
    )
    world: str = option("room", f"{', '.join(GRIDS)}, {GYMNAX}NAME, or your own module:attribute")
    size: int = option(
        9,
        "cells along a side of a grid, or of DeepSea; the largest need pixels",
        minimum=2,
        maximum=256,
        applies=lambda config: _is_grid(config) or "DeepSea" in config.world,
    )
    goal: bool = option(
        False, "the farthest cell in reach pays 1, once per episode", applies=_is_grid
    )
    episode_length: int = option(
        64, "steps between resets", minimum=1, maximum=100_000, applies=_is_grid
    )
    observation: Literal["vector", "pixels"] = option(
        "vector", "what the agent sees of a grid", applies=_is_grid
    )
    scale: int = option(
        1,
        "pixels along the side of a cell, and of a bit",
        minimum=1,
        maximum=32,
        applies=lambda config: _sees_pixels(config) and (_is_grid(config) or _has_tv(config)),
    )
    tv: Arm | None = option(Arm.slot, "when the TV is redrawn, if there is one", traced=True)
    tv_range: Literal["everywhere", "nearby"] = option(
        "everywhere", "where the screen shows and the button works", applies=_has_tv
    )
    bits: int = option(32, "bits on the TV", minimum=1, maximum=4096, applies=_has_tv)
    redraw: float = option(
        1.0,
        "probability that a trigger really redraws the TV (slot and flicker)",
        minimum=0,
        maximum=1,
        applies=lambda config: config.tv in (Arm.slot, Arm.flicker),
    )
    during_press: int = option(
        0,
        "the action that a gymnax world takes during a press",
        minimum=0,
        applies=lambda config: config.is_foreign and _has_tv(config),
    )
    d: int = option(
        8,
        "features of the bonus's encoder",
        minimum=1,
        maximum=1024,
        applies=lambda config: (
            config.bonus in BONUSES
            and (takes(config.bonus, "d") or feature_kind(config) in ("random", "inverse"))
        ),
    )
    bonus_learning_rate: float = option(
        3e-3,
        "Adam's step size in the bonus",
        minimum=0,
        applies=lambda config: takes(config.bonus, "learning_rate"),
    )
    stop_gradient: Literal["auto"] | bool = option(
        "auto",
        "keep the forward loss from shaping inverse features; auto does, except in ride",
        applies=lambda config: (
            takes(config.bonus, "stop_gradient") and feature_kind(config) == "inverse"
        ),
    )
    episodic_counts: bool = option(
        False, "count anew in each episode", applies=lambda config: takes(config.bonus, "episodic")
    )

    @property
    def is_foreign(self) -> bool:
        return self.world.startswith(GYMNAX)


@dataclass(frozen=True)
class ClosedLoopConfig(PPO, _Question):
    """It is the run's `PPO` too."""

    coefficient: float = option(
        1.0, "the weight of the bonus, the reward's being 1", minimum=0, applies=_has_bonus
    )
    normalizer: Normalizer = option(
        "returns", "whose running spread the bonus is divided by", applies=_has_bonus
    )
    episodic_return: bool = option(
        True, "whether the bonus's return ends with an episode", applies=_has_bonus
    )
    convnet: Convnet = option("small", "what reads an image", applies=_sees_pixels)

    def __post_init__(self) -> None:
        super().__post_init__()
        foreign = self.world.strip().lower().startswith(GYMNAX)
        object.__setattr__(self, "world", (gymnax_name if foreign else grid_name)(self.world))
        object.__setattr__(self, "bonus", canonical("bonus", self.bonus, BONUSES))
        default_bonus(self.bonus, None if foreign else 1)
        if foreign and not isinstance(gymnax_spaces(self.world, self.size)[1], Discrete):
            problem = "its actions are continuous, and PPO needs discrete ones: use your own loop"
            raise OptionError("world", self.world, problem)
        if (_is_grid(self) or "DeepSea" in self.world) and not _sees_pixels(self):
            most = math.isqrt(MAX_UNITS - self.bits * _has_tv(self) - self.goal)
            if self.size > most and (foreign or self.world in GRIDS):
                problem = f"a network reads at most {MAX_UNITS:,} inputs, so a side of {most}"
                remedy = "" if foreign else ": use pixels, with the icm convnet"
                raise OptionError("size", self.size, problem + remedy)
        if foreign and self.tv is not None and self.tv_range == "nearby":
            raise OptionError("tv_range", "nearby", "needs a grid: a gymnax world has no places")
