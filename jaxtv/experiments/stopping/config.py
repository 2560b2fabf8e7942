"""The options of the stopping experiment."""

from dataclasses import dataclass
from typing import Literal

from jaxtv.config.choices import STORAGE_BITS
from jaxtv.config.options import Config, option


@dataclass(frozen=True)
class StoppingConfig(Config):
    """The options that `jaxtv run stopping --help` lists."""

    stream: Literal["original", "shifted"] = option(
        "original", "shifted makes rare states 5 times rarer and frequent ones twice as frequent"
    )
    recurrence: Literal["known", "estimated"] = option(
        "known", "whether the rule is told each state's recurrence, or estimates it from a sample"
    )
    sample: float = option(
        0.25,
        "earlier encounters that the estimate rests on, as a share of the stream",
        traced=False,
        minimum=0.001,
        maximum=1000,
        applies=lambda config: config.recurrence == "estimated",
    )
    storage_bits: float = option(STORAGE_BITS, "the cost of storing a state", minimum=0)
