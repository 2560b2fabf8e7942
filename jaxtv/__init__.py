"""Curiosity research in JAX. Importing this package loads nothing until a name is used."""

import ast
import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:  # `X as X` tells a type checker that the name is public
    from jaxtv.config.options import Config as Config
    from jaxtv.config.options import option as option
    from jaxtv.errors import InputError as InputError
    from jaxtv.errors import OptionError as OptionError
    from jaxtv.inspection import inspect as inspect
    from jaxtv.inspection import open_run as open_run
    from jaxtv.reports import plot as plot
    from jaxtv.reports import plot_profile as plot_profile
    from jaxtv.reports import report as report
    from jaxtv.reports import tabulate as tabulate
    from jaxtv.stats.aggregates import aggregate as aggregate
    from jaxtv.stats.aggregates import performance_profile as performance_profile
    from jaxtv.stats.aggregates import probability_of_improvement as probability_of_improvement
    from jaxtv.stats.summaries import paired_difference as paired_difference
    from jaxtv.stats.summaries import summarize as summarize
    from jaxtv.sweeps.compile.outputs import Curve as Curve
    from jaxtv.sweeps.engine import sweep as sweep
    from jaxtv.sweeps.execute.watching import Progress as Progress
    from jaxtv.sweeps.experiment import Experiment as Experiment
    from jaxtv.sweeps.request.ranges import Range as Range
    from jaxtv.sweeps.stages import Stages as Stages
    from jaxtv.sweeps.stages import Start as Start
    from jaxtv.sweeps.store.artifacts import load_artifacts as load_artifacts
    from jaxtv.sweeps.store.folder import load as load
    from jaxtv.sweeps.store.merging import merge as merge
    from jaxtv.sweeps.store.repairing import repair as repair
    from jaxtv.tallies import Record as Record

# The imports above never run. They are read for the module in which each name lives.
_HOMES = {
    node.names[0].name: str(node.module)
    for node in ast.walk(ast.parse(Path(__file__).read_bytes()))
    if isinstance(node, ast.ImportFrom) and node.names[0].asname
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    if name.isidentifier() and name[0] != "_" and importlib.util.find_spec(f"jaxtv.{name}"):
        return importlib.import_module(f"jaxtv.{name}")
    raise AttributeError(f"module 'jaxtv' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
