"""Keeping rows from different code apart."""

import contextlib
import importlib.metadata
import json
import platform
import sys
import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import jax.extend.core

import jaxtv
from jaxtv.config.schema import Schema, leaves, part_fields, stored_form
from jaxtv.errors import InputError, OptionError
from jaxtv.sweeps.compile.programs import Program, current_settings
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.request.grids import Point, Resolver
from jaxtv.sweeps.store import migrations
from jaxtv.sweeps.store.manifest import Manifest
from jaxtv.sweeps.store.rows import Rows

_WORLD_PACKAGES = ("gymnax", "gymnasium", "craftax", "xminigrid", "minigrid", "brax", "jumanji")
CANNOT_TELL = (
    "run gets values from a callback or a foreign call, so jaxtv cannot tell whether that code "
    "is the same for all rows: when you edit it, raise the experiment's revision"
)
_CALLS_OUT = {"buffer_callback", "ffi_call", "io_callback", "pure_callback"}


def package_versions() -> dict[str, str]:
    """Of what computes, and of the packages of worlds that are loaded."""
    found = {}
    for name in ("jax", "jaxlib", "flax", "optax", *filter(sys.modules.get, _WORLD_PACKAGES)):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):  # a bare checkout
            found[name] = importlib.metadata.version(name)
    return {"jaxtv": jaxtv.__version__, "python": platform.python_version(), **found}


def describe_code(experiment: Experiment) -> dict[str, Any]:
    """A new entry for the manifest's list of code versions."""
    return {
        "experiment": experiment.name,
        "revision": experiment.revision,
        "settings": current_settings(),
        "versions": package_versions(),
        "options": sorted(Schema(experiment.config).options),
        "programs": [],
        "derived": {},
    }


class MissingFunction(OptionError):
    """A stored point names a function that the request lacks."""


class Comparison(NamedTuple):
    cause: str | None  # why the folder's rows came from other code, or None if they did not
    entries: dict[str, list[dict[str, Any]]] = {}  # then its programs, by their static values  # noqa: RUF012


def reconcile(
    manifest: Manifest,
    experiment: Experiment,
    resolver: Resolver,
    points: Sequence[Point],
    program_of: Callable[[Point], Program],
    done: Collection[str] = (),
) -> Comparison:
    """Compares the folder's last code, which gave rows for the identities `done`, with this.

    Stored points gain the values that fields added since declare for them.
    """
    stored = manifest.code[-1]
    if cause := declared_difference(stored, describe_code(experiment), resolver):
        with contextlib.suppress(InputError):  # rows of an earlier revision keep their settings
            upgrade_points(manifest, experiment, resolver, points)
        return Comparison(cause)
    try:
        rebuild = upgrade_points(manifest, experiment, resolver, points)
        for identity, derived in stored["derived"].items():
            if changed := differences(derived, rebuild(identity).derived or {}):
                return Comparison(f"a config that worked out other values ({changed})")
        # Every stored program is traced again: an edit may touch only those not asked for now.
        checks = [(rebuild(entry["point"]), [entry]) for entry in stored["programs"]]
    except InputError as error:
        return Comparison(f"a setting whose code cannot be compared ({error})")

    entries: dict[str, list[dict[str, Any]]] = {}
    for point, (entry,) in checks:
        entries.setdefault(point.static, []).append(entry)
    # A point that has rows ran one of the stored programs, even if no entry is named after it.
    done = {manifest.upgrades.get(identity, identity) for identity in done}
    unnamed = {p.static: p for p in points if p.static not in entries and p.identity in done}
    checks += [(point, stored["programs"]) for point in unnamed.values()]
    for point, candidates in checks:
        if cause := traced_difference(program_of(point), candidates, stored):
            return Comparison(cause)
    if any(calls_out(program_of(point).traced.jaxpr.jaxpr) for point, _ in checks):
        warnings.warn(CANNOT_TELL, stacklevel=2)
    return Comparison(None, entries)


def upgrade_points(
    manifest: Manifest, experiment: Experiment, resolver: Resolver, points: Sequence[Point]
) -> Callable[[str], Point]:
    """Renames the stored points as this config does, and gives the way from a name to its point."""
    stored, options = manifest.code[-1], resolver.schema.options
    any_revision = describe_code(experiment) | {"revision": stored["revision"]}
    if cause := declared_difference(stored, any_revision, resolver):
        raise InputError(cause)
    added = {n: options[n].in_old_rows[0] for n in options if n not in stored["options"]}
    rebuild, has_parts = Rebuilder(resolver, points, added, manifest), bool(resolver.schema.parts)
    renamed, may_differ = {}, added or has_parts or any(x.applies for x in options.values())
    for old in manifest.points() if may_differ else ():
        if [n for n in json.loads(old) if n in options or not has_parts] == stored["options"]:
            # A point of earlier code may name a part that is gone, or has other options.
            with contextlib.suppress(*[InputError] if has_parts else []):
                renamed[old] = rebuild(old).identity
    manifest.upgrade({old: now for old, now in renamed.items() if old != now})
    stored["options"] = sorted(options)
    return rebuild


def forget_unused_code(manifest: Manifest, rows: Rows) -> bool:
    """Drops the latest code and programs that stored no row, and says whether there were any."""
    if not rows.origins:
        vars(manifest).update(vars(Manifest()))
        return True
    before = len(manifest.code), len(manifest.code[-1]["programs"])
    del manifest.code[max(rows.origins) :]
    code, origins = manifest.code[-1], rows.origins[max(rows.origins)]
    if None not in origins:
        ran = {(manifest.upgrades.get(o.point, o.point), o.fingerprint) for o in origins}
        used = [each for each in code["programs"] if (each["point"], each["fingerprint"]) in ran]
        if len(used) == len(ran):
            code["programs"] = used
    return before != (len(manifest.code), len(code["programs"]))


def declared_difference(
    stored: dict[str, Any], now: dict[str, Any], resolver: Resolver
) -> str | None:
    if not stored["programs"]:
        return "code whose record was lost"
    for what in ("experiment", "revision"):
        if stored[what] != now[what]:
            return f"{what} {stored[what]!r}, and this is {now[what]!r}"
    if changed := differences(stored["settings"], now["settings"]):
        return f"other JAX settings ({changed})"
    options, old_names = resolver.schema.options, stored["options"]
    if removed := [name for name in old_names if name not in options]:
        return f"a config that had the field {removed[0]!r}"
    if undeclared := [n for n in options if n not in old_names and not options[n].in_old_rows]:
        return f"a config without {undeclared[0]!r} (option(in_old_rows=...) gives them a value)"
    return None


def traced_difference(
    program: Program, candidates: list[dict[str, Any]], stored: dict[str, Any]
) -> str | None:
    try:
        for entry in candidates:
            if program.lowering(entry["platform"]).fingerprint == entry["fingerprint"]:
                return None
    except InputError as error:
        return f"code that cannot be compared ({error})"
    now = package_versions()
    changed = differences({n: v for n, v in stored["versions"].items() if n in now}, now)
    return "a run that traces to another program: " + (changed or "the code was edited")


def calls_out(jaxpr: Any) -> bool:
    """Whether results depend on code that the program only names."""
    return any(
        (eqn.primitive.name in _CALLS_OUT and eqn.outvars)
        or any(map(calls_out, jax.extend.core.jaxprs_in_params(eqn.params)))
        for eqn in jaxpr.eqns
    )


def differences(stored: dict[str, Any], now: dict[str, Any]) -> str:
    changed = [name for name in stored if repr(stored[name]) != repr(now.get(name))]
    return ", ".join(f"{name} was {stored[name]} and is {now.get(name)}" for name in changed)


class Rebuilder:
    """From a stored identity back to its point. Functions are known from the request alone."""

    def __init__(
        self, resolver: Resolver, points: Sequence[Point], added: dict[str, Any], manifest: Manifest
    ) -> None:
        self._resolver, self._added = resolver, added
        self._left_to_defaults = migrations.left_to_defaults(manifest.upgrades)
        self._originals: dict[str, dict[str, Any]] = {}
        configs = {point.static: point.config for point in points}
        for config in (resolver.schema.config, *configs.values()):
            for name, value in leaves(config):
                if name in resolver.schema.options:
                    text = json.dumps(stored_form(name, value))
                    self._originals.setdefault(name, {})[text] = value

    def __call__(self, identity: str) -> Point:
        stored, schema = json.loads(identity), self._resolver.schema
        settings = self._added | {n: x for n, x in stored.items() if n not in schema.options}
        for name in (name for name in stored if name in schema.options):
            value, originals = stored[name], self._originals[name]
            if json.dumps(value) in originals:
                settings[name] = originals[json.dumps(value)]
            elif any(map(callable, originals.values())):
                raise MissingFunction(name, value, "add this function to the grid")
            elif value is not None or not schema.options[name].applies:
                settings[name] = value
        point = self._resolver(settings)
        now = json.loads(point.identity)
        if removed := sorted(stored.keys() - now.keys()):
            raise InputError(f"a part had the option {removed[0]!r}")
        old_values, is_open = {}, identity in self._left_to_defaults
        for name in sorted(now.keys() - stored.keys() - schema.options.keys()):
            if declared := part_fields(point.config)[name].option.in_old_rows:
                old_values[name] = declared[0]
            elif not (is_open and migrations.may_take_default(name, stored.get("bonus", ""))):
                raise InputError(f"{name!r} is new: option(in_old_rows=...) gives it a value")
        return self._resolver(settings | old_values) if old_values else point
