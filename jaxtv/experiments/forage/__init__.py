"""The forager of "Build a curious agent": what does a map cost in starvations?"""

from typing import TYPE_CHECKING

from jaxtv.experiments.forage.config import ForageConfig
from jaxtv.lazy import LazyFunction, lazy_attributes
from jaxtv.sweeps import Experiment

if TYPE_CHECKING:
    from jaxtv.experiments.forage.protocol import run

__all__ = ["ForageConfig", "experiment", "run"]

__getattr__ = lazy_attributes(__name__, {"run": "protocol"})

experiment = Experiment(
    "forage",
    LazyFunction(f"{__name__}.protocol", "run"),
    ForageConfig(),
    question="What does curiosity buy a hungry agent, and what does it cost?",
    grid={"policy": ["curious", "random"], "curiosity": [0.01, 0.03, 0.1, 0.3, 1, 3, 10]},
    seeds=100,
    compare=("policy", "curious", "random"),
    figures=LazyFunction(f"{__name__}.figures", "figures"),
)
