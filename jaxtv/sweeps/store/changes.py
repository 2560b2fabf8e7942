"""Which stored settings the present code would run in another way."""

import contextlib
import functools
import itertools
import json
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from jaxtv.errors import InputError
from jaxtv.sweeps.compile.programs import Program
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.request.grids import Point, Resolver
from jaxtv.sweeps.store import provenance
from jaxtv.sweeps.store.manifest import Manifest
from jaxtv.sweeps.store.rows import Rows, point_of

_MOST_NAMED, _ALL = 6, "every setting"

Changes = dict[tuple[str, int], str]  # by a point's identity and its version of the code: the cause


class CodeCheck:
    """It renames the manifest's points as the config now does, so read the rows after making it."""

    def __init__(
        self,
        manifest: Manifest,
        experiment: Experiment,
        resolver: Resolver,
        asked: Sequence[Point],
        program_of: Callable[[Point], Program],
    ) -> None:
        self._manifest, self._resolver, self._program_of = manifest, resolver, program_of
        self._now = provenance.describe_code(experiment)
        try:
            rebuild = provenance.upgrade_points(manifest, experiment, resolver, asked)
        except InputError:  # `change` says why
            rebuild = provenance.Rebuilder(resolver, asked, {}, manifest)
        self.point = functools.cache(rebuild)  # from a stored identity
        self.entries = functools.cache(self._entries)

    def change(self, identity: str, version: int) -> str | None:
        """What a point's rows of this version came from, unless it is the present code."""
        code = self._manifest.code[version - 1]
        if cause := provenance.declared_difference(code, self._now, self._resolver):
            return cause
        try:
            point = self.point(identity)
        except InputError as error:
            return f"a setting whose code cannot be compared ({error})"
        if other := provenance.differences(code["derived"].get(identity, {}), point.derived or {}):
            return f"a config that worked out other values ({other})"
        candidates = self.entries(version).get(point.static, code["programs"])
        return provenance.traced_difference(self._program_of(point), candidates, code)

    def changes(self, rows: Rows) -> Changes:
        """A chunk is kept or replaced whole, so points that share a program change together."""
        stored = [(point, n) for n in sorted(rows.origins) for point in rows.points_of(n)]
        stored.sort(key=lambda pair: rows.number(pair[:1])[0])
        programs = {pair: (self._static(pair[0]), pair[1]) for pair in stored}
        causes = {programs[pair]: cause for pair in stored if (cause := self.change(*pair))}
        return {pair: causes[program] for pair, program in programs.items() if program in causes}

    def intact(self, changes: Changes, version: int) -> set[str]:
        """The static values of that version's programs in which no stored point has changed."""
        return self.entries(version).keys() - {self._static(x) for x, n in changes if n == version}

    def can_run(self, identity: str) -> bool:
        with contextlib.suppress(InputError):
            return bool(self.point(identity).identity == identity)
        return False

    def is_at_hand(self, identity: str) -> bool:
        """False where a point's code is only missing, such as a module that does not import."""
        schema = self._resolver.schema
        try:
            self.point(identity)
        except provenance.MissingFunction:
            return False
        except InputError:
            try:
                for choice in schema.parts.keys() & json.loads(identity).keys():
                    schema.resolve({choice: json.loads(identity)[choice]})
            except InputError:
                return False
        return True

    def _static(self, identity: str) -> str:
        return self.point(identity).static if self.can_run(identity) else identity

    def _entries(self, version: int) -> dict[str, list[dict[str, Any]]]:
        """That version's programs, by their static values."""
        entries: dict[str, list[dict[str, Any]]] = {}
        for entry in self._manifest.code[version - 1]["programs"]:
            entries.setdefault(self._static(entry["point"]), []).append(entry)
        return entries


def describe(changes: Changes, rows: Rows) -> str:
    by_cause: dict[str, set[str]] = {}
    for (identity, _), cause in changes.items():
        by_cause.setdefault(cause, set()).add(identity)
    told = (f"rows of {name_settings(own, rows)} from {cause}" for cause, own in by_cause.items())
    return ", and ".join(itertools.islice(told, _MOST_NAMED)).replace(f" of {_ALL}", "")


def name_settings(changed: Collection[str], rows: Rows) -> str:
    """By as few options as tell these identities from the others that have rows."""
    stored = [rows.identities[number] for number in np.unique(point_of(rows.ids()))]
    ours, others = (
        [{name: json.dumps(x) for name, x in json.loads(each).items()} for each in identities]
        for identities in (sorted(changed), set(stored) - set(changed))
    )
    if not others:
        return _ALL

    def kinds(points: list[dict[str, str]], names: list[str]) -> list[tuple[str, ...]]:
        return [tuple(point.get(name, "null") for name in names) for point in points]

    def confused(names: list[str]) -> int:
        return sum(map(set(kinds(ours, names)).__contains__, kinds(others, names)))

    every = sorted({name for point in (*ours, *others) for name in point})
    options = [n for n in sorted(every, key=len) if len(set(kinds([*ours, *others], [n]))) > 1]
    names: list[str] = []
    while options and confused(names):
        names.append(min(options, key=lambda name: confused([*names, name])))
        options.remove(names[-1])
    names.sort(key=lambda name: (len(name), name))
    texts = [
        " ".join(f"{name}={_as_typed(value)}" for name, value in zip(names, kind, strict=True))
        for kind in dict.fromkeys(kinds(ours, names))
    ]
    more = [f"{len(texts) - _MOST_NAMED:,} more"] if texts[_MOST_NAMED:] else []
    return ", ".join([*texts[:_MOST_NAMED], *more])


def _as_typed(text: str) -> str:
    return "none" if text == "null" else json.loads(text) if text.startswith('"') else text
