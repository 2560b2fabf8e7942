"""The studies that ship with jaxtv, and users' own, by name."""

from pathlib import Path
from typing import TYPE_CHECKING

from jaxtv.config.references import look_up
from jaxtv.errors import InputError

if TYPE_CHECKING:
    from jaxtv.sweeps.experiment import Experiment

__all__ = ["find"]

BUILT_IN = {
    "noisy-tv": "jaxtv.experiments.noisy_tv:experiment",
    "forward-error": "jaxtv.experiments.forward_error:experiment",
    "closed-loop": "jaxtv.experiments.closed_loop:experiment",
    "gauntlet": "jaxtv.experiments.gauntlet:experiment",
    "explore": "jaxtv.experiments.explore:experiment",
    "stopping": "jaxtv.experiments.stopping:experiment",
    "forage": "jaxtv.experiments.forage:experiment",
}


def find(name: str, near: Path = Path()) -> "Experiment":
    """A built-in experiment, or a user's `module:attribute` or `file.py:attribute`.

    A user's module is looked for in the folder `near` first.
    """
    from jaxtv.sweeps.experiment import Experiment

    found = look_up("experiment", name, BUILT_IN, lambda value: isinstance(value, Experiment), near)
    if not isinstance(found, Experiment):
        raise InputError(f"{name} is no experiment: define jaxtv.Experiment(name, run, config)")
    return found
