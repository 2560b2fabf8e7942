"""Keeping rows from different code apart."""

import importlib.metadata
import json
import platform
from collections.abc import Callable, Sequence
from typing import Any

import jaxtv
from jaxtv.errors import InputError, OptionError
from jaxtv.sweeps.configs import leaves, stored_form
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.grids import Point, Resolver
from jaxtv.sweeps.manifest import Manifest
from jaxtv.sweeps.programs import Program, current_settings


def package_versions() -> dict[str, str]:
    found = {name: importlib.metadata.version(name) for name in ("jax", "jaxlib", "flax", "optax")}
    return {"jaxtv": jaxtv.__version__, "python": platform.python_version(), **found}


def describe_code(experiment: Experiment) -> dict[str, Any]:
    """A new entry for the manifest's list of code versions."""
    return {
        "experiment": experiment.name,
        "revision": experiment.revision,
        "settings": current_settings(),
        "versions": package_versions(),
        "programs": [],
        "derived": {},
    }


def reconcile(
    manifest: Manifest,
    experiment: Experiment,
    resolver: Resolver,
    points: Sequence[Point],
    program_of: Callable[[Point], Program],
) -> str | None:
    """Why the folder's rows came from other code, or None if they did not.

    Stored points gain the values that fields added since declare for them.
    """
    stored, now = manifest.code[-1], describe_code(experiment)
    for what in ("experiment", "revision"):
        if stored[what] != now[what]:
            return f"{what} {stored[what]!r}, and this is {now[what]!r}"
    if changed := _differences(stored["settings"], now["settings"]):
        return f"other JAX settings ({changed})"

    options = resolver.schema.options
    old_names = json.loads(stored["programs"][0]["point"]).keys()
    if removed := [name for name in old_names if name not in options]:
        return f"a config that had the field {removed[0]!r}"
    added = {name: declared for name, declared in options.items() if name not in old_names}
    if undeclared := [name for name, declared in added.items() if not declared.in_old_rows]:
        return f"a config without {undeclared[0]!r} (option(in_old_rows=...) gives them a value)"
    rebuild = _Rebuilder(resolver, points, {n: o.in_old_rows[0] for n, o in added.items()})
    try:
        if added:
            older = (old for old in manifest.points() if json.loads(old).keys() == old_names)
            manifest.upgrade({old: rebuild(old).identity for old in older})
        for identity, derived in stored["derived"].items():
            if changed := _differences(derived, rebuild(identity).derived or {}):
                return f"a config that worked out other values ({changed})"
        # Every stored program is traced again: an edit may touch only those not asked for now.
        checks = [(rebuild(entry["point"]), entry) for entry in stored["programs"]]
    except InputError as error:
        return f"a setting whose code cannot be compared ({error})"
    for point, entry in checks:
        program, platform = program_of(point), entry.get("platform", "cpu")
        try:
            fingerprint = program.lowering(platform).fingerprint
        except InputError as error:
            return f"code that cannot be compared ({error})"
        if fingerprint != entry["fingerprint"]:
            changed = _differences(stored["versions"], now["versions"])
            return "a run that traces to another program: " + (changed or "the code was edited")
    return None


def _differences(stored: dict[str, Any], now: dict[str, Any]) -> str:
    changed = [name for name in stored if repr(stored[name]) != repr(now.get(name))]
    return ", ".join(f"{name} was {stored[name]} and is {now.get(name)}" for name in changed)


class _Rebuilder:
    """From a stored identity back to its point. Functions are known from the request alone."""

    def __init__(self, resolver: Resolver, points: Sequence[Point], added: dict[str, Any]) -> None:
        self._resolver, self._added = resolver, added
        self._originals: dict[str, dict[str, Any]] = {}
        configs = {point.static: point.config for point in points}
        for config in (resolver.schema.config, *configs.values()):
            for name, value in leaves(config):
                if name in resolver.schema.options:
                    text = json.dumps(stored_form(name, value))
                    self._originals.setdefault(name, {})[text] = value

    def __call__(self, identity: str) -> Point:
        settings = dict(self._added)
        for name, value in json.loads(identity).items():
            originals = self._originals[name]
            if json.dumps(value) in originals:
                settings[name] = originals[json.dumps(value)]
            elif any(map(callable, originals.values())):
                raise OptionError(name, value, "add this function to the grid")
            elif value is not None or not self._resolver.schema.options[name].applies:
                settings[name] = value
        return self._resolver(settings)
