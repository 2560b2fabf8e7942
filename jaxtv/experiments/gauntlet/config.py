"""The options of the gauntlet: a bonus with its settings, a task and a TV."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import jax.numpy as jnp

from jaxtv.config.options import is_tracer, option
from jaxtv.config.parts import ConfigOfParts, Fields, remembered
from jaxtv.curiosity.scoring import Normalizer
from jaxtv.errors import OptionError
from jaxtv.experiments.closed_loop import ClosedLoopConfig
from jaxtv.experiments.gauntlet.course import TASKS, TVS, VERSION, TaskName, TVName
from jaxtv.experiments.parts.bonuses import BONUS_KIND


def _has_bonus(config: "GauntletConfig") -> bool:
    return config.bonus != "none"


@dataclass(frozen=True, init=False)
class GauntletConfig(ConfigOfParts):
    """One cell of the gauntlet, for one bonus. It stands for the config of its `closed_loop`."""

    bonus: str = option("icm", BONUS_KIND.help)
    task: TaskName = option("cover", "covering four rooms, a far goal, or MultiRoom-N7-S4")
    tv: TVName = option(TVName["none"], "what is on", traced=True)  # type: ignore[misc]
    coefficient: float | Literal["auto"] = option(
        "auto",
        "the weight of the bonus; auto picks one of three per task, with no TV and on other seeds",
        minimum=0,
        applies=_has_bonus,
    )
    normalizer: Normalizer = option("returns", "as in the closed loop", applies=_has_bonus)
    episodic_return: bool = option(True, "as in the closed loop", applies=_has_bonus)
    version: int = option(VERSION, "of the tasks and TVs")
    bonus_options: Mapping[str, Any] = BONUS_KIND.settings_field()
    # The first TV that differs from this one in traced values alone, and so shares its program.
    tv_like: str = dataclasses.field(init=False, repr=False)

    def __post_init__(self) -> None:
        if self.version != VERSION:
            raise OptionError("version", self.version, f"this jaxtv has version {VERSION}")
        if is_tracer(self.tv):
            raise OptionError("tv", "traced", "in run, change the config's closed_loop() instead")
        vars(self)["tv_like"] = next(n for n in TVS if _static(n) == _static(self.tv.name))
        super().__post_init__()

    def part_fields(self) -> dict[str, Fields]:
        """The task chooses the world and the agent, and so any default that follows them."""
        fields = self.closed_loop().part_fields()["bonus"].items()
        return {"bonus": {n: x._replace(follows=x.follows and "task") for n, x in fields}}

    @remembered
    def closed_loop(self) -> ClosedLoopConfig:
        """The closed loop that trains just as this cell does. `auto` is the middle coefficient."""
        task, setup = TASKS[self.task], TVS[self.tv_like if is_tracer(self.tv) else self.tv.name]
        arm: Any = setup.arm
        share: Any = setup.share
        if is_tracer(self.tv) and arm is not None:
            arm = jnp.array([int(each.arm or 0) for each in TVS.values()], jnp.int32)[self.tv]
            share = jnp.array([each.share for each in TVS.values()], jnp.float32)[self.tv]
        # An entrant is alike in every task, so a count is not made episodic for MiniGrid.
        offered = BONUS_KIND.offered(self.bonus).items()
        lifelong = {n: x.value for n, x in offered if x.follows == "world.has_many_levels"}
        given = self.coefficient
        return ClosedLoopConfig(
            self.bonus,
            **task.settings,
            bonus_options=lifelong | self.given(BONUS_KIND),
            coefficient=task.coefficients[1] if isinstance(given, str) else given,
            normalizer=self.normalizer,
            episodic_return=self.episodic_return,
            tv=arm,
            redraw_share=share,
            tv_range=setup.range,
            screen=setup.screen,
            tv_mixing=setup.mixing,
        )


def _static(tv: str) -> tuple[Any, ...]:
    setup = TVS[tv]
    return setup.arm is None, setup.range, setup.screen, setup.mixing
