"""The options of the gauntlet: a bonus with its settings, a task and a TV."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import jax.numpy as jnp

from jaxtv.curiosity.features import FeatureKind
from jaxtv.curiosity.scoring import Normalizer
from jaxtv.errors import OptionError
from jaxtv.experiments.closed_loop import ClosedLoopConfig
from jaxtv.experiments.closed_loop.bonuses import BONUS
from jaxtv.experiments.gauntlet.course import TASKS, TV, TVS, VERSION, TaskName
from jaxtv.options import Config, is_tracer, option, options_of, plain
from jaxtv.parts import Fields, Part, part_options, remember_last

_OF_THE_BONUS = (
    "bonus",
    "features",
    "d",
    "bonus_learning_rate",
    "stop_gradient",
    "episodic_counts",
    "normalizer",
    "episodic_return",
    "bonus_options",
)
_loop_of = remember_last(lambda config: config.closed_loop())


def _following_the_task(fields: Fields) -> Fields:
    """The task chooses the world, and the other options that a bonus follows are fixed."""
    return {
        name: field._replace(follows="task" if field.follows == "world" else None)
        for name, field in fields.items()
    }


_BONUS = Part(
    "bonus",
    lambda name: _following_the_task(BONUS.offered(name)),
    lambda config: _following_the_task(BONUS.chosen(_loop_of(config))),
)


def _as_in_the_loop(name: str) -> Any:
    declared = options_of(ClosedLoopConfig())[name]
    applies, default = declared.applies, getattr(ClosedLoopConfig, name)
    return option(
        plain(default) if declared.follows else default,  # an entrant is alike in every task
        declared.help,
        minimum=declared.minimum,
        maximum=declared.maximum,
        applies=None if applies is None else lambda config: applies(_loop_of(config)),
    )


@dataclass(frozen=True, kw_only=True)
class GauntletConfig(Config):
    """One cell of the gauntlet, for one bonus."""

    bonus: str = _as_in_the_loop("bonus")
    task: TaskName = option("cover", "covering four rooms, a far goal, or MultiRoom-N7-S4")
    tv: TV = option(TV["none"], "what is on", traced=True)  # type: ignore[misc]
    coefficient: float | Literal["auto"] = option(
        "auto",
        "the weight of the bonus; auto picks one of three per task, with no TV and on other seeds",
        minimum=0,
        applies=lambda config: config.bonus != "none",
    )
    features: Literal["auto"] | FeatureKind = _as_in_the_loop("features")
    d: int = _as_in_the_loop("d")
    bonus_learning_rate: float = _as_in_the_loop("bonus_learning_rate")
    stop_gradient: Literal["auto"] | bool = _as_in_the_loop("stop_gradient")
    episodic_counts: bool = _as_in_the_loop("episodic_counts")
    normalizer: Normalizer = _as_in_the_loop("normalizer")
    episodic_return: bool = _as_in_the_loop("episodic_return")
    version: int = option(VERSION, "of the tasks and TVs")
    bonus_options: Mapping[str, Any] = part_options(_BONUS)
    # The first TV that differs from this one in traced values alone, and so shares its program.
    tv_like: str = dataclasses.field(init=False, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.version != VERSION:
            raise OptionError("version", self.version, f"this jaxtv has version {VERSION}")
        if is_tracer(self.tv):
            raise OptionError("tv", "traced", "in run, change the config's closed_loop() instead")
        vars(self)["tv_like"] = next(n for n in TVS if _static(n) == _static(self.tv.name))
        loop = self.closed_loop()
        vars(self).update({name: getattr(loop, name) for name in _OF_THE_BONUS})

    def closed_loop(self) -> ClosedLoopConfig:
        """The closed loop that trains just as this cell does. `auto` is the middle coefficient."""
        task, setup = TASKS[self.task], TVS[self.tv_like if is_tracer(self.tv) else self.tv.name]
        arm: Any = setup.arm
        share: Any = setup.share
        if is_tracer(self.tv) and arm is not None:
            arm = jnp.array([int(each.arm or 0) for each in TVS.values()], jnp.int32)[self.tv]
            share = jnp.array([each.share for each in TVS.values()], jnp.float32)[self.tv]
        given = self.coefficient
        return ClosedLoopConfig(
            **task.settings,
            **{name: getattr(self, name) for name in _OF_THE_BONUS},
            coefficient=task.coefficients[1] if isinstance(given, str) else given,
            tv=arm,
            redraw_share=share,
            tv_range=setup.range,
            screen=setup.screen,
            tv_mixing=setup.mixing,
        )


def _static(tv: str) -> tuple[Any, ...]:
    setup = TVS[tv]
    return setup.arm is None, setup.range, setup.screen, setup.mixing
