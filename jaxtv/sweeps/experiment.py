"""The one way to declare a study."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from jaxtv.errors import InputError
from jaxtv.sweeps.stages import Stages

Run = Callable[[Any, Any], Mapping[str, Any]]  # (key, config)
Pilot = Callable[[str, Sequence[Mapping[str, Any]], Sequence[int]], list[Any]]
Plan = Callable[[list[dict[str, Any]], Sequence[int], Pilot], Iterable[Mapping[str, Any]]]


@dataclass(frozen=True)
class Experiment:
    """A `run` and its config under a name, for `jaxtv run` and `jaxtv.sweep`.

    Attributes:
        name: Stored with the results; a folder holds one experiment.
        run: A pure function `(key, config) -> dict`.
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
        summary: `table -> jaxtv.reports.Plot`s and `TextTable`s that lead the report, in place of
            the means over seeds and their figures.
        plan: `(points, seeds, pilot) -> points`: what to run, given the settings asked for.
            `pilot(name, points, seeds)` first sweeps other points, into the subfolder `name`, and
            gives a table for each. In a dry run those are empty until the pilot is complete.
        quick: The same experiment with a smaller grid or fewer seeds, which `--quick` runs.
        init, advance, finish: `run` in three parts, as `Stages` describes them. A sweep then runs
            these, and so can save a run under way and report on it. They are dropped from a copy
            that `dataclasses.replace` gives another `run`.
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
    summary: Callable[[Any], Iterable[Any]] | None = None
    plan: Plan | None = None
    quick: "Experiment | None" = None
    init: Callable[..., Any] | None = None
    advance: Callable[..., Any] | None = None
    finish: Callable[..., Any] | None = None
    _declared: tuple[Any, ...] = field(default=(), repr=False, compare=False)  # run and its stages

    def __post_init__(self) -> None:
        stages = {name: getattr(self, name) for name in Stages._fields}
        if self._declared[1:] == tuple(stages.values()) and self._declared[0] is not self.run:
            stages = dict.fromkeys(stages)
        if any(stages.values()) and not all(map(callable, stages.values())):
            raise InputError("an experiment gives all of init, advance and finish, or none")
        vars(self).update(stages, _declared=(self.run, *stages.values()))

    @property
    def swept(self) -> Any:
        """What a sweep runs: its `Stages`, or else `run`."""
        if self.init and self.advance and self.finish:
            return Stages(self.init, self.advance, self.finish)
        return self.run
