"""From axes, points and seeds to the runs that they ask for."""

import dataclasses
import enum
import itertools
import json
import math
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any, NamedTuple
from warnings import warn

import numpy as np

from jaxtv.errors import InputError, OptionError
from jaxtv.options import Option, Unset, plain
from jaxtv.parts import Fields, part_of
from jaxtv.sweeps.configs import (
    Schema,
    by_option,
    leaves,
    part_fields,
    stored_form,
)
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.offers import offer_parts, without_other_parts
from jaxtv.sweeps.ranges import draw, ranges_of

MAX_RUNS = 10_000_000  # the table of results has to fit in memory
MAX_POINTS = 1_000_000
MAX_PROGRAMS = 1_000
MAX_SEED = 2**32 - 1
RESERVED_COLUMNS = ("seed", "diverged", "code_version")
_UNDECLARED = Option()


class Point(NamedTuple):
    """One resolved config."""

    identity: str  # JSON of its options: null where one does not apply, or left out if a part's
    config: Any
    static: str  # equal for points that share a compiled program
    traced: dict[str, Any]
    derived: dict[str, Any] | None  # numbers that `run` sees and the identity does not show
    traced_in_parts: tuple[str, ...] = ()

    def with_static(self, names: Collection[str]) -> "Point":
        """With these traced options of its parts compiled in."""
        if not names:
            return self
        return self._replace(
            static=self.static + repr({name: self.traced[name] for name in names}),
            traced={name: value for name, value in self.traced.items() if name not in names},
            traced_in_parts=(),
        )


class Resolver:
    """Turns settings into the points of one experiment."""

    def __init__(self, experiment: Experiment) -> None:
        self.schema = schema = Schema(experiment.config)
        if clash := [name for name in RESERVED_COLUMNS if name in schema.options]:
            raise InputError(f"config field {clash[0]!r} has the name of a sweep's own column")
        self.settle: Callable[[Point], Point] = lambda point: point  # see `Programs.settled`
        self._is_traced: dict[str, bool] = {}  # whatever the options declare
        for names, traced in ((experiment.traced, True), (experiment.static, False)):
            listed = [names] if isinstance(names, str) else names
            for name in listed:
                self._is_traced[name if part_of(name, schema.parts) else schema.find(name)] = traced

    def __call__(self, settings: Mapping[str, Any], given: Collection[str] = ()) -> Point:
        """Among the options `given`, twins are refused."""
        config, unused = self.schema.resolve(settings)
        fields = part_fields(config) if self.schema.parts else {}
        _refuse_twins(fields, given)
        fields = {n: field for n, field in fields.items() if field.applies}
        self.schema.part_options |= {name: field.option for name, field in fields.items()}
        sources = ((name, field.twin or field.follows) for name, field in fields.items())
        self.schema.follows |= {name: source for name, source in sources if source}
        owners = {field.twin: part_of(name, self.schema.parts) for name, field in fields.items()}
        unset = (name for name, value in leaves(config) if isinstance(value, Unset))
        for name in unset:
            if source := self.schema.options.get(name, _UNDECLARED).follows or owners.get(name):
                self.schema.follows[name] = source
        options = self.schema.options | {name: field.option for name, field in fields.items()}
        stored, static, traced, derived = {}, [], {}, {}
        for name, value in (*leaves(config), *((n, field.value) for n, field in fields.items())):
            if name in options:
                stored[name] = None if name in unused else stored_form(name, value)
            if isinstance(value, int | float) and (
                name not in stored or isinstance(value, enum.Enum)
            ):
                derived[name] = value + 0
            declared = options.get(name, _UNDECLARED)
            if name in self._is_traced:
                declared = dataclasses.replace(declared, traced=self._is_traced[name])
            if name in fields:
                if fields[name].twin and not fields[name].overrides_twin:
                    continue  # `run` reads it from there
                static.append(name)
            if declared.traces(value):
                traced[name] = _traceable(name, value)
                static.append(type(traced[name]).__name__)
            elif name in stored and not callable(value):
                static.append(repr(value))
            else:
                static.append(_text_of_unstored(value))
        identity = json.dumps(stored, sort_keys=True)
        in_parts = tuple(name for name in fields if name in traced)
        return self.settle(Point(identity, config, repr(static), traced, derived or None, in_parts))


def _refuse_twins(fields: Fields, given: Collection[str]) -> None:
    for name, field in fields.items():
        if name in given and field.twin in given:
            raise OptionError(name, field.value, f"{field.twin} sets the same thing: keep one")


def _text_of_unstored(value: Any) -> str:
    # An array's repr leaves out its middle.
    return repr(np.asarray(value).tolist() if hasattr(value, "__dlpack__") else value)


def _traceable(name: str, value: Any) -> bool | int | float:
    if isinstance(value, enum.IntEnum):
        return value.value
    value = plain(value)
    if not isinstance(value, int | float):
        raise OptionError(name, value, "only numbers, booleans and IntEnum choices can be traced")
    if isinstance(value, int) and not -(2**31) <= value < 2**31:
        raise OptionError(name, value, "a traced whole number must fit 32 bits")
    return value


def expand(
    resolver: Resolver,
    default_grid: Mapping[str, Any],
    grid: Mapping[str, Any],
    points: Iterable[Mapping[str, Any]] | None,
    seed_count: int,
    search: int | None = None,
) -> tuple[list[Point], list[str]]:
    """Each of `points` crossed with the axes, in order and without repeats.

    Ranges together count as one axis of `search` draws. Their names are the second result.
    """
    schema, points = resolver.schema, _listed_points(points)
    if schema.parts and isinstance(grid, Mapping):  # it is read twice, and may hold a generator
        grid = {name: _as_list(x) if isinstance(x, Iterator) else x for name, x in leaves(grid)}
    offer_parts(schema, default_grid, grid, points)
    given = read_axes(schema, grid)
    axes = read_axes(schema, without_other_parts(schema, default_grid)) | given
    crossings, named = [], []
    for point in points:
        fixed = by_option(schema, point)
        if clash := sorted(fixed.keys() & given.keys()):
            raise InputError(f"{clash[0]} is set both by a point and for all points: keep one")
        crossings.append(axes | {n: _axis_of_point(schema, n, x) for n, x in fixed.items()})
        named.append({*given, *fixed})

    ranges = [ranges_of(crossing, schema.all_options, search) for crossing in crossings]
    if search and not any(ranges):
        raise OptionError("search", search, "needs an option with a range, such as 1e-4:1e-2:log")
    sizes = (math.prod(map(len, crossing.values())) for crossing in crossings)
    draws = [search if search and ranged else 1 for ranged in ranges]
    check_run_count(sum(map(operator.mul, sizes, draws)), seed_count)

    unique: dict[str, Point] = {}
    programs: dict[str, str] = {}
    resolved = (
        resolver(settings | drawn, names)
        for axes, names, ranged in zip(crossings, named, ranges, strict=True)
        for drawn in draw(ranged, search or 1)
        for settings in _products(axes)
    )
    for point_ in resolved:
        static = programs.setdefault(point_.static, point_.static)  # one copy of the text
        if unique.setdefault(point_.identity, point_._replace(static=static)).static != static:
            raise InputError(f"two different configs would be stored as {point_.identity}")
        if len(programs) > MAX_PROGRAMS:
            raise InputError(
                f"the static axes need over {MAX_PROGRAMS:,} compiled programs: trace one of them"
            )
    for name, values in given.items():
        key = f"{json.dumps(name)}: "
        may_not_apply = name in schema.part_options or schema.options[name].applies
        is_gap = (key not in each or f"{key}null" in each for each in unique)
        if may_not_apply and None not in values and "none" not in values and all(is_gap):
            if reason := schema.all_options[name].if_idle(values, set().union(*named)):
                raise OptionError(name, values[0], reason)
            warn(f"{name} applies to none of these runs, and changes nothing", stacklevel=3)
    return list(unique.values()), list(dict.fromkeys(itertools.chain(*ranges)))


def check_run_count(points: int, seeds: int) -> None:
    if points > MAX_POINTS:
        raise InputError(f"the grid has {points:,} points: the limit is {MAX_POINTS:,}")
    if points * seeds > MAX_RUNS:
        problem = f"at {points:,} points that is {points * seeds:,} runs"
        raise OptionError("seeds", seeds, f"{problem}: the limit is {MAX_RUNS:,}")


def _axis_of_point(schema: Schema, name: str, value: Any) -> Sequence[Any]:
    """A list is several values, for an option that holds one number, word or choice."""
    is_several = isinstance(value, list) and schema.all_options[name].holds_one_value
    return read_axes(schema, {name: value})[name] if is_several else [value]


def _as_list(values: Iterable[Any]) -> list[Any]:
    """Cut off just past the limit."""
    return list(itertools.islice(values, MAX_POINTS + 1))


def _listed_points(points: Iterable[Mapping[str, Any]] | None) -> list[Mapping[str, Any]]:
    listed = [{}] if points is None else _as_list(points)
    if not listed or not all(isinstance(point, Mapping) for point in listed):
        raise InputError("points must be a list of one or more dicts")
    return listed


def _products(axes: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))


def read_axes(schema: Schema, grid: Mapping[str, Any]) -> dict[str, Sequence[Any]]:
    axes: dict[str, Sequence[Any]] = {}
    for name, given in by_option(schema, grid).items():
        several = isinstance(given, Iterable) and not isinstance(given, str | enum.Enum)
        if several and getattr(given, "ndim", 1) != 0:
            source = np.asarray(given) if hasattr(given, "ndim") else given
            values = _as_list(source)
        else:
            values = [given]
        if not values:
            raise OptionError(name, given, "needs at least one value")
        is_one_tuple = schema.all_options[name].is_tuple and not isinstance(values[0], list | tuple)
        axes[name] = [given] if is_one_tuple else values
    return axes


def read_seeds(seeds: Any, first_seed: Any) -> np.ndarray:
    """A count from `first_seed`, or the seeds listed, as sorted int64 without repeats."""
    any_seed = Option(int, minimum=0, maximum=MAX_SEED)
    first = any_seed.read("first_seed", first_seed)
    if isinstance(seeds, str) or not isinstance(seeds, Sized) or getattr(seeds, "ndim", 1) == 0:
        count = Option(int, minimum=1, maximum=MAX_RUNS).read("seeds", seeds)
        Option(int, minimum=0, maximum=MAX_SEED - count + 1).read("first_seed", first)
        return np.arange(first, first + count)
    if first:
        raise OptionError("first_seed", first, "goes with a number of seeds, not with a list")
    if not 0 < len(seeds) <= MAX_RUNS:
        raise InputError(f"seeds lists {len(seeds):,} seeds: list from 1 to {MAX_RUNS:,}")
    listed = seeds.tolist() if hasattr(seeds, "tolist") else seeds
    return np.unique([any_seed.read("seeds", seed) for seed in listed])  # type: ignore[union-attr]
