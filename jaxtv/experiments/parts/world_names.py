"""The names of worlds, which a config checks without loading JAX."""

import inspect

from jaxtv.config.references import canonical, look_up
from jaxtv.errors import InputError, OptionError

GRIDS = {
    "room": "jaxtv.experiments.parts.worlds.grids:room",
    "four-rooms": "jaxtv.experiments.parts.worlds.grids:four_rooms",
    "maze": "jaxtv.envs:maze",
}
SOURCES = {"point-maze": "jaxtv.experiments.parts.worlds.point_maze:SOURCE"}  # the other built-in
PACKAGES = {  # by the prefix of `--world PREFIX:NAME`, the function from NAME to its `Source`
    "minigrid": "jaxtv.experiments.parts.worlds.packages:minigrid_source",
    "gymnax": "jaxtv.experiments.parts.worlds.packages:gymnax_source",
    "craftax": "jaxtv.experiments.parts.worlds.packages:craftax_source",
    "xminigrid": "jaxtv.experiments.parts.worlds.packages:xminigrid_source",
}
WORLD_NAMES = ", ".join([*GRIDS, *SOURCES, *(f"{prefix}:NAME" for prefix in PACKAGES)])
_FOREIGN = "gymnasium:", "gym:"
NO_GRID = "must be a function (key, size) that returns a Grid"


def package_of(name: str) -> str | None:
    prefix, colon, _ = name.strip().lower().partition(":")
    return prefix if colon and prefix in PACKAGES else None


def is_built_in_grid(name: str) -> bool:
    return str(name).strip().lower().replace("_", "-") in GRIDS


def spelled_world(name: str, choices: str) -> str:
    """A built-in world in its one spelling, or a user's reference."""
    if name.strip().lower().startswith(_FOREIGN):
        problem = "that package is not written in JAX: choose from " + choices
        raise OptionError("world", name, f"{problem}, or use jaxtv.interop.with_bonus")
    try:
        return canonical("world", name, GRIDS | SOURCES)
    except InputError:
        problem = f"choose from {choices}, or give module:attribute"
        raise OptionError("world", name, problem) from None


def grid_name(name: str) -> str:
    found = package_of(name) or spelled_world(name, ", ".join(GRIDS))
    if found in PACKAGES | SOURCES:
        raise OptionError("world", name, f"this experiment needs a grid; closed-loop takes {found}")
    if (name := found) not in GRIDS:
        build = look_up("world", name, GRIDS, callable)
        try:
            inspect.signature(build).bind("key", "size")
        except TypeError:
            raise OptionError("world", name, NO_GRID) from None
    return name
