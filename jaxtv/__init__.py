"""Curiosity research in JAX. Importing this package loads nothing until a name is used."""

import importlib.util
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:  # `X as X` tells a type checker that the name is public
    from jaxtv.errors import InputError as InputError
    from jaxtv.errors import OptionError as OptionError
    from jaxtv.options import Config as Config
    from jaxtv.options import option as option
    from jaxtv.reports import plot as plot
    from jaxtv.reports import plot_profile as plot_profile
    from jaxtv.reports import report as report
    from jaxtv.reports import tabulate as tabulate
    from jaxtv.sweeps.aggregates import aggregate as aggregate
    from jaxtv.sweeps.aggregates import performance_profile as performance_profile
    from jaxtv.sweeps.aggregates import probability_of_improvement as probability_of_improvement
    from jaxtv.sweeps.artifacts import load_artifacts as load_artifacts
    from jaxtv.sweeps.engine import sweep as sweep
    from jaxtv.sweeps.experiment import Experiment as Experiment
    from jaxtv.sweeps.folder import load as load
    from jaxtv.sweeps.merging import merge as merge
    from jaxtv.sweeps.outputs import Curve as Curve
    from jaxtv.sweeps.ranges import Range as Range
    from jaxtv.sweeps.repairing import repair as repair
    from jaxtv.sweeps.stages import Stages as Stages
    from jaxtv.sweeps.stages import Start as Start
    from jaxtv.sweeps.statistics import paired_difference as paired_difference
    from jaxtv.sweeps.statistics import summarize as summarize
    from jaxtv.sweeps.watching import Progress as Progress
    from jaxtv.tallies import Record as Record

_NAMES_BY_MODULE = {
    "jaxtv.errors": "InputError OptionError",
    "jaxtv.options": "Config option",
    "jaxtv.reports": "plot plot_profile report tabulate",
    "jaxtv.sweeps.aggregates": "aggregate performance_profile probability_of_improvement",
    "jaxtv.sweeps.artifacts": "load_artifacts",
    "jaxtv.sweeps.engine": "sweep",
    "jaxtv.sweeps.experiment": "Experiment",
    "jaxtv.sweeps.folder": "load",
    "jaxtv.sweeps.merging": "merge",
    "jaxtv.sweeps.outputs": "Curve",
    "jaxtv.sweeps.ranges": "Range",
    "jaxtv.sweeps.repairing": "repair",
    "jaxtv.sweeps.stages": "Stages Start",
    "jaxtv.sweeps.statistics": "paired_difference summarize",
    "jaxtv.sweeps.watching": "Progress",
    "jaxtv.tallies": "Record",
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    if name.isidentifier() and name[0] != "_" and importlib.util.find_spec(f"jaxtv.{name}"):
        return importlib.import_module(f"jaxtv.{name}")
    raise AttributeError(f"module 'jaxtv' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
