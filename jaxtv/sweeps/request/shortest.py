"""The shortest way to ask for a stored point."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any

from jaxtv.config.schema import leaves, stored_form
from jaxtv.errors import InputError
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.request.grids import Resolver


def fewest_settings(
    resolver: Resolver, experiment: Experiment, identity: str, axes: Sequence[str] = ()
) -> dict[str, Any]:
    """Those of `axes`, and no other default: it then follows a new world or bonus as usual."""
    wanted, schema = json.loads(identity), resolver.schema
    named = {*schema.parts, *axes, *(name for name, _ in leaves(experiment.grid))}
    defaults = {n: stored_form(n, x) for n, x in leaves(schema.config) if n in schema.options}
    # A null is an option that does not apply, unless the option takes None.
    idle = [n for n, each in schema.options.items() if each.applies and "none" not in each.words]
    settings = {
        name: value
        for name, value in wanted.items()
        if name in named or value != defaults.get(name, ())
        if name not in idle or value is not None
    }

    def makes_it(settings: dict[str, Any]) -> bool:
        with contextlib.suppress(InputError):
            found = json.loads(resolver(settings).identity)
            return all(found.get(name) == value for name, value in wanted.items())
        return False

    if not makes_it(settings):
        raise InputError(f"this experiment can no longer make the point {identity}")
    for name in sorted(settings.keys() - named):
        if makes_it(fewer := {other: x for other, x in settings.items() if other != name}):
            settings = fewer
    return settings
