"""The choices of a closed loop: a world, a TV, an agent and a bonus. Each owns its options."""

import dataclasses
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

from jaxtv.config.choices import Arm
from jaxtv.config.hyperparameters import Hyperparameters
from jaxtv.config.options import Option, option
from jaxtv.config.parts import ConfigOfParts, Fields, remembered
from jaxtv.envs.abilities import Renders
from jaxtv.experiments.closed_loop.assembly import Resolved, build_agent, resolve
from jaxtv.experiments.parts.agents import AGENT_KIND
from jaxtv.experiments.parts.arm_options import scale_option
from jaxtv.experiments.parts.bonuses import BONUS_KIND
from jaxtv.experiments.parts.tvs import TV_KIND
from jaxtv.experiments.parts.world_names import WORLD_NAMES
from jaxtv.experiments.parts.worlds import WORLD_KIND
from jaxtv.types import PyTree

_OBSERVATION = Option(
    help="in place of its own vector, a picture of the world, or the cells of a grid close by",
    applies=lambda config: Renders in config.resolved.traits.abilities,
    if_idle=lambda values: None if {*values} <= {"vector"} else "this world has no render method",
)


def _has_scale(config: "ClosedLoopConfig") -> bool:
    resolved = config.resolved
    return resolved.is_drawn or (resolved.sees_pixels and resolved.tv is not None)


@dataclass(frozen=True, init=False)
class ClosedLoopConfig(ConfigOfParts, Hyperparameters):
    """Any option of `jaxtv run closed-loop` is a keyword, and has its value as an attribute.

    >>> config = ClosedLoopConfig("e3b", size=5, learning_rate=0.01, bonus_options={"ridge": 1.0})
    >>> config.size, config.d, config.learning_rate
    (5, 64, 0.01)
    """

    bonus: str = option("icm", BONUS_KIND.help)
    _: KW_ONLY
    world: str = option("room", f"{WORLD_NAMES}, or your own module:attribute")
    tv: Arm | Literal["auto"] | str | None = option(
        "auto", f"{TV_KIND.help}; only a built-in grid has one by default", traced=True
    )
    agent: str = option("ppo", AGENT_KIND.help)
    observation: Literal["vector", "pixels", "window"] = _OBSERVATION.as_field("vector")
    scale: int = scale_option(_has_scale)
    world_options: Mapping[str, Any] = WORLD_KIND.settings_field()
    agent_options: Mapping[str, Any] = AGENT_KIND.settings_field()
    tv_options: Mapping[str, Any] = TV_KIND.settings_field()
    bonus_options: Mapping[str, Any] = BONUS_KIND.settings_field()

    @property
    @remembered
    def resolved(self) -> Resolved:
        return resolve(self)

    def part_fields(self) -> dict[str, Fields]:
        return self.resolved.fields

    def decided(self) -> Self:
        tv = self.resolved.tv
        return self if self.tv == tv else dataclasses.replace(self, tv=tv)

    def policy(self, env: Any, params: PyTree) -> Any:
        """That of its agent with trained `params`, for `jaxtv.envs.rollout`."""
        return build_agent(self).policy(env, params)
