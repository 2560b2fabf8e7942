"""The forager of "Build a curious agent": what does a map cost in starvations?"""

from jaxtv._util.lazy import LazyFunction
from jaxtv.experiments.forage.config import ForageConfig
from jaxtv.sweeps.experiment import Experiment

__all__ = ["ForageConfig", "experiment", "run"]

run = LazyFunction(f"{__name__}.protocol", "run")

experiment = Experiment(
    "forage",
    run,
    ForageConfig(),
    question="What does curiosity buy a hungry agent, and what does it cost?",
    grid={"policy": ["curious", "random"], "curiosity": [0.01, 0.03, 0.1, 0.3, 1, 3, 10]},
    seeds=100,
    compare=("policy", "curious", "random"),
    figures=LazyFunction(f"{__name__}.figures", "figures"),
)
