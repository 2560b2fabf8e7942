"""The options of the gauntlet: a bonus with its settings, a task and a TV."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from jaxtv.config.options import option
from jaxtv.config.parts import ConfigOfParts, Fields, PartKind, remembered
from jaxtv.config.references import canonical
from jaxtv.curiosity.scoring import Normalizer
from jaxtv.errors import OptionError
from jaxtv.experiments.closed_loop import ClosedLoopConfig
from jaxtv.experiments.gauntlet.course import (
    NO_TV,
    REFERENCES,
    TASKS,
    TV_NAMES,
    VARIATIONS,
    VERSION,
    TaskName,
    reference_settings,
)
from jaxtv.experiments.parts.bonuses import BONUS_KIND
from jaxtv.experiments.parts.tvs import TV_KIND

UNSEARCHED = "nothing"


class _TVs(PartKind):
    """A name stands for one fixed TV. Only one that is given as `module:attribute` has options."""

    def spelled(self, chosen: str) -> str:
        return canonical("tv", chosen, TV_NAMES)

    def offered(self, chosen: str) -> Fields:
        return {} if (name := self.spelled(chosen)) in TV_NAMES else TV_KIND.offered(name)


_TV_KIND = _TVs("tv", prefix="tv.", short_names={})


def _has_bonus(config: "GauntletConfig") -> bool:
    return config.bonus != "none"


@dataclass(frozen=True, init=False)
class GauntletConfig(ConfigOfParts):
    """One cell of the gauntlet, for one bonus. It stands for the config of its `closed_loop`."""

    bonus: str = option("icm", BONUS_KIND.help)
    task: TaskName = option("goal", "a far goal in rooms, MiniGrid, the point maze, or a tour")
    tv: str = option(NO_TV, f"{', '.join(TV_NAMES)}, or your own module:attribute")
    coefficient: float | Literal["auto"] = option(
        "auto",
        "the weight of the bonus; auto searches it and the bonus's variants, on other seeds",
        minimum=0,
        applies=_has_bonus,
    )
    normalizer: Normalizer = option("returns", "as in the closed loop", applies=_has_bonus)
    episodic_return: bool = option(True, "as in the closed loop", applies=_has_bonus)
    version: int = option(VERSION, "of the tasks and TVs")
    searched: str = option(UNSEARCHED, "set by the gauntlet: the options that its search chose")
    reference: bool = option(False, "set by the gauntlet: the run is an end of a score's scale")
    bonus_options: Mapping[str, Any] = BONUS_KIND.settings_field()
    tv_options: Mapping[str, Any] = _TV_KIND.settings_field()

    def __post_init__(self) -> None:
        if self.version != VERSION:
            raise OptionError("version", self.version, f"this jaxtv runs only version {VERSION}")
        super().__post_init__()
        if self.reference and not any(map(self._is, REFERENCES)):
            raise OptionError("reference", True, "the gauntlet sets this itself: leave it out")

    def _is(self, reference: str) -> bool:
        own = {f"bonus.{name}": value for name, value in self.given(BONUS_KIND).items()}
        return reference_settings(reference, self.task).items() <= (vars(self) | own).items()

    def part_fields(self) -> dict[str, Fields]:
        """The task chooses the world and the agent, and so any default that follows them."""
        fields = self.closed_loop().part_fields()
        parts = {"bonus": fields["bonus"], "tv": {} if self.tv in TV_NAMES else fields["tv"]}
        return {
            part: {n: x._replace(follows=x.follows and "task") for n, x in own.items()}
            for part, own in parts.items()
        }

    @remembered
    def closed_loop(self) -> ClosedLoopConfig:
        """The closed loop that trains just as this cell does. `auto` is the task's coefficient."""
        task = TASKS[self.task]
        # An entrant is alike in every task, so a count is not made episodic for MiniGrid.
        offered = BONUS_KIND.offered(self.bonus).items()
        lifelong = {n: x.value for n, x in offered if x.follows == "world.has_many_levels"}
        return ClosedLoopConfig(
            self.bonus,
            **task.settings,
            **VARIATIONS.get(self.tv, {"tv": self.tv, "tv_options": self.given(_TV_KIND)}),
            bonus_options=lifelong | self.given(BONUS_KIND),
            coefficient=task.coefficient if isinstance(self.coefficient, str) else self.coefficient,
            normalizer=self.normalizer,
            episodic_return=self.episodic_return,
        )
