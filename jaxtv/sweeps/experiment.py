"""The one way to declare a study."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

Run = Callable[[Any, Any], Mapping[str, Any]]  # (key, config)
Pilot = Callable[[str, Sequence[Mapping[str, Any]], Sequence[int]], list[Any]]
Planned = Mapping[str, Any] | tuple[Mapping[str, Any], Sequence[int]]  # with further seeds
Plan = Callable[[list[dict[str, Any]], Sequence[int], Pilot], Iterable[Planned]]


class AxisWhere(list[Any]):
    """A default axis for those points alone of whose other settings `holds` is true."""

    def __init__(self, values: Iterable[Any], holds: Callable[[dict[str, Any]], bool]) -> None:
        super().__init__(values)
        self.holds = holds


@dataclass(frozen=True)
class Experiment:
    """A `run` and its config under a name, for `jaxtv run` and `jaxtv.sweep`.

    Attributes:
        name: Stored with the results; a folder holds one experiment.
        run: A pure function `(key, config) -> dict`, or `Stages`, which a sweep can pause and save.
        config: A dataclass instance or a dict, possibly nested, with the defaults.
        question: What it asks, in a sentence.
        grid: The default axes. An option that a sweep sets replaces its axis.
        seeds: The default number of seeds.
        revision: Raise it when old rows must not be mixed with new ones.
        traced, static: Fields that are batched, or compiled once per value, against the rule that
            floats are traced and the rest static.
        headline: The metrics that the summary shows. By default, the first few.
        lower_is_better: The metrics in which a diverged run ranks as the highest, not the lowest.
            A loss needs no mention.
        compare: `(option, value, baseline)`: the report gives value − baseline, paired by seed.
        figures: `(table, folder) -> jaxtv.reports.Plot`s, in place of the general curve figures.
        lead: The same, for figures that come before the tables.
        summary: `table -> jaxtv.reports.Plot`s and `TextTable`s that lead the report, in place of
            the means over seeds and their figures.
        plan: `(points, seeds, pilot) -> points`: what to run, given the settings asked for. A pair
            of a point and some seeds runs that point on those too.
            `pilot(name, points, seeds)` first sweeps other points, into the subfolder `name`, and
            gives a table for each. In a dry run those are empty until the pilot is complete.
        quick: The same experiment with a smaller grid or fewer seeds, which `--quick` runs.
    """

    name: str
    run: Run
    config: Any = field(default_factory=dict)
    _: KW_ONLY
    question: str = ""
    grid: Mapping[str, Any] = field(default_factory=dict)
    seeds: int = 8
    revision: int = 1
    traced: Sequence[str] = ()
    static: Sequence[str] = ()
    headline: Sequence[str] = ()
    lower_is_better: Sequence[str] = ()
    compare: tuple[str, Any, Any] | None = None
    figures: Callable[[Any, Path], Iterable[Any]] | None = None
    lead: Callable[[Any, Path], Iterable[Any]] | None = None
    summary: Callable[[Any], Iterable[Any]] | None = None
    plan: Plan | None = None
    quick: "Experiment | None" = None
