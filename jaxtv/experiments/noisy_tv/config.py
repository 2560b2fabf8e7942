"""The options of the noisy-TV experiment. By default it trains as published."""

from dataclasses import dataclass, field
from typing import Literal

from jaxtv.config.choices import Arm, Convnet
from jaxtv.config.options import Config, option
from jaxtv.errors import OptionError
from jaxtv.experiments.parts.arm_options import bits_option, redraw_option, scale_option, tv_option


def _sees_pixels(config: "NoisyTVConfig") -> bool:
    return config.observation == "pixels"


@dataclass(frozen=True)
class NoisyTVConfig(Config):
    """The options that `jaxtv run noisy-tv --help` lists."""

    tv: Arm = tv_option(Arm.slot)
    d: int = option(2, "features of the encoder", traced=True, minimum=1, maximum=1024)
    bits: int = bits_option()
    cells: int = option(8, "cells in the corridor", minimum=2, maximum=1024)
    redraw: float = redraw_option()
    episode_length: int = option(100, "steps between resets", minimum=1, maximum=1_000_000)
    observation: Literal["vector", "pixels"] = option("vector", "what the agent sees")
    scale: int = scale_option(_sees_pixels)
    convnet: Convnet = option("small", "what reads an image", applies=_sees_pixels)
    objective: Literal["inverse", "reconstruct"] = option("inverse", "what trains the encoder")
    hidden: int = option(64, "width of the hidden layers", minimum=1, maximum=8192)
    transitions: int = option(100_000, "training transitions", minimum=1, maximum=100_000_000)
    epochs: int = option(15, "passes over the transitions", minimum=1, maximum=100_000)
    batch_size: int = option(256, "transitions per minibatch", minimum=1)
    learning_rate: float = option(3e-3, "Adam's step size", minimum=0)
    weight_decay: float = option(0.0, "decoupled weight decay, as in AdamW", minimum=0)
    probes: Literal["full", "none"] = option("full", "none keeps only sensitivity")
    probe_data: Literal["uniform", "rollout"] = option(
        "uniform",
        "states for the content and position probes; rollout is the published, confounded choice",
        applies=lambda config: config.probes == "full",
    )
    width: int = field(init=False, repr=False)  # d, padded

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size > self.transitions:
            problem = f"must be at most the number of transitions, {self.transitions:,}"
            raise OptionError("batch_size", self.batch_size, problem)
        object.__setattr__(self, "width", padded_width(self.d))


def padded_width(d: int) -> int:
    """The static width that `d` shares with its neighbours.

    Each width is one more program to compile, and each padded unit slows every run.
    """
    return next((width for width in (2, 8) if d <= width), -(-d // 32) * 32)
