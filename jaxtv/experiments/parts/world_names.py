"""The names of worlds, which a config checks without loading JAX."""

import inspect

from jaxtv.config.references import canonical, look_up
from jaxtv.errors import InputError, OptionError

GRIDS = {
    "room": "jaxtv.experiments.parts.worlds.grids:room",
    "four-rooms": "jaxtv.experiments.parts.worlds.grids:four_rooms",
    "maze": "jaxtv.envs:maze",
}
PACKAGES = {  # by the prefix of `--world PREFIX:NAME`, the function from NAME to its `Source`
    "minigrid": "jaxtv.experiments.parts.worlds.packages:minigrid_source",
    "gymnax": "jaxtv.experiments.parts.worlds.packages:gymnax_source",
    "craftax": "jaxtv.experiments.parts.worlds.packages:craftax_source",
    "xminigrid": "jaxtv.experiments.parts.worlds.packages:xminigrid_source",
}
WORLD_NAMES = ", ".join([*GRIDS, *(f"{prefix}:NAME" for prefix in PACKAGES)])
NO_GRID = "must be a function (key, size) that returns a Grid"


def package_of(name: str) -> str | None:
    prefix, colon, _ = name.strip().lower().partition(":")
    return prefix if colon and prefix in PACKAGES else None


def is_built_in_grid(name: str) -> bool:
    return str(name).strip().lower().replace("_", "-") in GRIDS


def spelled_world(name: str, choices: str) -> str:
    """A built-in grid in its one spelling, or a user's reference."""
    try:
        return canonical("world", name, GRIDS)
    except InputError:
        problem = f"choose from {choices}, or give module:attribute"
        raise OptionError("world", name, problem) from None


def grid_name(name: str) -> str:
    if package := package_of(name):
        problem = f"this experiment needs a grid; closed-loop takes {package}"
        raise OptionError("world", name, problem)
    if (name := spelled_world(name, ", ".join(GRIDS))) not in GRIDS:
        build = look_up("world", name, GRIDS, callable)
        try:
            inspect.signature(build).bind("key", "size")
        except TypeError:
            raise OptionError("world", name, NO_GRID) from None
    return name
