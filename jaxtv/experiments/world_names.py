"""The names of worlds, which a config checks without loading JAX."""

import inspect

from jaxtv.errors import InputError, OptionError
from jaxtv.references import canonical, resolve

GRIDS = {
    "room": "jaxtv.experiments.worlds:room",
    "four-rooms": "jaxtv.experiments.worlds:four_rooms",
    "maze": "jaxtv.envs:maze",
}
GYMNAX = "gymnax:"
NO_GRID = "must be a function (key, size) that returns a Grid"


def grid_name(name: str) -> str:
    if name.strip().lower().startswith(GYMNAX):
        raise OptionError("world", name, "this experiment needs a grid; closed-loop takes gymnax")
    try:
        name = canonical("world", name, GRIDS)
    except InputError:
        problem = f"choose from {', '.join(GRIDS)}, or give module:attribute"
        raise OptionError("world", name, problem) from None
    if name not in GRIDS:
        build = resolve("world", name, GRIDS, callable)
        try:
            inspect.signature(build).bind("key", "size")
        except TypeError:
            raise OptionError("world", name, NO_GRID) from None
    return name
