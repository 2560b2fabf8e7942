"""The options of the forward-error experiment."""

from dataclasses import dataclass
from typing import Literal

from jaxtv.config.options import option
from jaxtv.experiments.noisy_tv import NoisyTVConfig


@dataclass(frozen=True)
class ForwardErrorConfig(NoisyTVConfig):
    """The options that `jaxtv run forward-error --help` lists."""

    probes: Literal["full", "none"] = option("none", "none keeps only sensitivity")
    forward_epochs: int = option(5, "passes of the forward model", minimum=1, maximum=100_000)
