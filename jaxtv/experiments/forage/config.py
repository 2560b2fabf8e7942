"""The options of the forage experiment."""

from dataclasses import dataclass

from jaxtv.config.choices import ForagingPolicy
from jaxtv.config.options import Config, option
from jaxtv.errors import OptionError


@dataclass(frozen=True)
class ForageConfig(Config):
    """The options that `jaxtv run forage --help` lists."""

    policy: ForagingPolicy = option("curious", "who forages")
    curiosity: float = option(
        0.3,
        "the weight of novelty against hunger",
        minimum=0,
        applies=lambda config: config.policy == "curious",
    )
    cells: int = option(30, "cells on the line", minimum=2, maximum=65_536)
    food: int = option(4, "cells that hide food", minimum=0)
    steps: int = option(800, "the length of a life", minimum=1, maximum=1_000_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.food > self.cells:
            raise OptionError("food", self.food, f"must be at most the {self.cells:,} cells")
