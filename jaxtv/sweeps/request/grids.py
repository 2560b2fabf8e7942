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

from jaxtv.config.options import Option, plain
from jaxtv.config.parts import Fields, part_of
from jaxtv.config.schema import (
    RESERVED_COLUMNS,
    Schema,
    by_option,
    leaves,
    part_fields,
    stored_form,
)
from jaxtv.errors import InputError, OptionError
from jaxtv.sweeps.experiment import AxisWhere, Experiment
from jaxtv.sweeps.request.ranges import draw, ranges_of

MAX_RUNS = 10_000_000  # the table of results has to fit in memory
MAX_POINTS = 1_000_000
MAX_PROGRAMS = 1_000
MAX_SEED = 2**32 - 1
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
        if experiment.traced or experiment.static:
            schema.offer_parts(experiment.grid, {}, [{}])
        for names, traced in ((experiment.traced, True), (experiment.static, False)):
            listed = [names] if isinstance(names, str) else names
            for name in listed:
                self._is_traced[name if part_of(name, schema.parts) else schema.find(name)] = traced

    def __call__(self, settings: Mapping[str, Any]) -> Point:
        schema = self.schema
        config, unused = schema.resolve(settings)
        fields = part_fields(config) if schema.parts else {}
        self._note_part_options(fields, settings)
        options = schema.options | {name: field.option for name, field in fields.items()}
        for typed, is_traced in self._is_traced.items():
            for name in schema.stored_names(typed, options):
                options[name] = dataclasses.replace(options[name], traced=is_traced)
        stored, static, traced, derived = {}, [], {}, {}
        for name, value in (*leaves(config), *((n, field.value) for n, field in fields.items())):
            if name in fields:
                static.append(name)
            if fields[name].applies if name in fields else name in options:
                stored[name] = None if name in unused else stored_form(name, value)
            is_shown = name in options and not isinstance(value, enum.Enum)
            if isinstance(value, int | float) and not is_shown:
                derived[name] = value + 0
            if options.get(name, _UNDECLARED).traces(value):
                traced[name] = _traceable(name, value)
                static.append(type(traced[name]).__name__)
            elif name in options and not callable(value):
                static.append(repr(value))
            else:
                static.append(_text_of_unstored(value))
        identity = json.dumps(stored, sort_keys=True)
        in_parts = tuple(name for name in fields if name in traced)
        return self.settle(Point(identity, config, repr(static), traced, derived or None, in_parts))

    def _note_part_options(self, fields: Fields, settings: Mapping[str, Any]) -> None:
        """And what decides the default of each, so that a report does not take it for an axis."""
        schema = self.schema
        plain_choices = [choice for choice, kind in schema.parts.items() if not kind.prefix]
        for name, field in fields.items():
            schema.part_options.setdefault(name, field.option)
            sources = [] if name in settings or part_of(name, schema.parts) else plain_choices
            if field.follows:
                choice, _, fact = field.follows.partition(".")
                sources = [*sources, fact if choice in plain_choices else choice]
            if sources:
                schema.follows[name] = sorted({*schema.follows.get(name, ()), *sources})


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
    schema.offer_parts(default_grid, grid, points)
    given, defaults = read_axes(schema, grid), read_axes(schema, schema.default_axes(default_grid))
    crossings = []
    for point in points:
        fixed = by_option(schema, point)
        if clash := sorted(fixed.keys() & given.keys()):
            raise InputError(f"{clash[0]} is set both by a point and for all points: keep one")
        asked = given | {name: _axis_of_point(schema, name, x) for name, x in fixed.items()}
        kept = {n: x for n, x in defaults.items() if n in asked or not schema.overlaps(n, asked)}
        crossings.append(kept | asked)

    ranges = [ranges_of(crossing, schema.typed_options, search) for crossing in crossings]
    if search and not any(ranges):
        raise OptionError("search", search, "needs an option with a range, such as 1e-4:1e-2:log")
    sizes = (math.prod(map(len, crossing.values())) for crossing in crossings)
    draws = [search if search and ranged else 1 for ranged in ranges]
    check_run_count(sum(map(operator.mul, sizes, draws)), seed_count)

    unique: dict[str, Point] = {}
    programs: dict[str, str] = {}
    resolved = (
        resolver(settings | drawn)
        for axes, ranged in zip(crossings, ranges, strict=True)
        for drawn in draw(ranged, search or 1)
        for settings in _products(axes, schema.config)
    )
    for point_ in resolved:
        static = programs.setdefault(point_.static, point_.static)  # one copy of the text
        if unique.setdefault(point_.identity, point_._replace(static=static)).static != static:
            raise InputError(f"two different configs would be stored as {point_.identity}")
        if len(programs) > MAX_PROGRAMS:
            raise InputError(
                f"the static axes need over {MAX_PROGRAMS:,} compiled programs: trace one of them"
            )
    _warn_of_idle_options(schema, given, unique)
    searched = (schema.stored_names(n, schema.all_options) for n in itertools.chain(*ranges))
    return list(unique.values()), list(dict.fromkeys(itertools.chain(*searched)))


def _warn_of_idle_options(
    schema: Schema, given: Mapping[str, Sequence[Any]], identities: Collection[str]
) -> None:
    for name, values in given.items():
        always_applies = name in schema.options and not schema.options[name].applies
        if always_applies or None in values or "none" in values:
            continue
        keys = [f"{json.dumps(each)}: " for each in schema.stored_names(name, schema.all_options)]
        if all(key not in each or f"{key}null" in each for key in keys for each in identities):
            if reason := schema.typed_options[name].if_idle(values):
                raise OptionError(name, values[0], reason)
            warn(f"{name} applies to none of these runs, and changes nothing", stacklevel=4)


def check_run_count(points: int, seeds: int, further_runs: int = 0) -> None:
    if points > MAX_POINTS:
        raise InputError(f"the grid has {points:,} points: the limit is {MAX_POINTS:,}")
    if (runs := points * seeds + further_runs) > MAX_RUNS:
        problem = f"at {points:,} points that is {runs:,} runs"
        raise OptionError("seeds", seeds, f"{problem}: the limit is {MAX_RUNS:,}")


def _axis_of_point(schema: Schema, name: str, value: Any) -> Sequence[Any]:
    """A list is several values, for an option that holds one number, word or choice."""
    is_several = isinstance(value, list) and schema.typed_options[name].holds_one_value
    return read_axes(schema, {name: value})[name] if is_several else [value]


def _as_list(values: Iterable[Any]) -> list[Any]:
    """Cut off just past the limit."""
    return list(itertools.islice(values, MAX_POINTS + 1))


def _listed_points(points: Iterable[Mapping[str, Any]] | None) -> list[Mapping[str, Any]]:
    listed = [{}] if points is None else _as_list(points)
    if not listed or not all(isinstance(point, Mapping) for point in listed):
        raise InputError("points must be a list of one or more dicts")
    return listed


def _products(axes: Mapping[str, Sequence[Any]], config: Any) -> Iterator[dict[str, Any]]:
    partial = {name: axis.holds for name, axis in axes.items() if isinstance(axis, AxisWhere)}
    for values in itertools.product(*axes.values()):
        settings = dict(zip(axes, values, strict=True))
        for name, holds in partial.items():
            if not holds(dict(leaves(config)) | settings):
                del settings[name]
        yield settings


def read_axes(schema: Schema, grid: Mapping[str, Any]) -> dict[str, Sequence[Any]]:
    axes: dict[str, Sequence[Any]] = {}
    options = schema.typed_options
    for name, given in by_option(schema, grid).items():
        several = isinstance(given, Iterable) and not isinstance(given, str | enum.Enum)
        if several and getattr(given, "ndim", 1) != 0:
            source = np.asarray(given) if hasattr(given, "ndim") else given
            values = given if isinstance(given, AxisWhere) else _as_list(source)
        else:
            values = [given]
        if not values:
            raise OptionError(name, given, "needs at least one value")
        is_one_tuple = options[name].is_tuple and not isinstance(values[0], list | tuple)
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
