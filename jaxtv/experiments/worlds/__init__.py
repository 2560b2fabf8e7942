"""What `--world` names: a built-in grid, a world of another package, or a user's own."""

import functools

from jaxtv.errors import InputError, OptionError
from jaxtv.experiments.world_names import GRIDS, PACKAGES, WORLD_NAMES, package_of, spelled_world
from jaxtv.experiments.worlds.grids import grid_source, make_grid
from jaxtv.experiments.worlds.own import own_source
from jaxtv.experiments.worlds.source import Source
from jaxtv.references import resolve

__all__ = ["Source", "find_world", "make_grid"]


def find_world(name: str) -> Source:
    if package := package_of(name):
        return _of_package(package, name.partition(":")[2].strip())
    name = spelled_world(name, WORLD_NAMES)
    return _built_in(name) if name in GRIDS else own_source(name)


@functools.cache
def _built_in(name: str) -> Source:
    return grid_source(name, resolve("world", name, GRIDS, callable), from_corner=True)


@functools.cache
def _of_package(package: str, name: str) -> Source:
    try:
        return resolve("world", package, PACKAGES, callable)(name)
    except OptionError:
        raise
    except InputError as error:
        raise OptionError("world", f"{package}:{name}", str(error)) from None
