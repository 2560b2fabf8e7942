"""What `--world` names: a built-in world, a world of another package, or a user's own."""

import dataclasses
import functools

from jaxtv.config.options import options_of
from jaxtv.config.parts import Fields, PartKind, ShortName
from jaxtv.config.references import look_up
from jaxtv.errors import InputError, OptionError
from jaxtv.experiments.parts.world_names import (
    GRIDS,
    PACKAGES,
    SOURCES,
    WORLD_NAMES,
    package_of,
    spelled_world,
)
from jaxtv.experiments.parts.worlds.grids import GridOptions, grid_source
from jaxtv.experiments.parts.worlds.own import own_source
from jaxtv.experiments.parts.worlds.source import Source

_LACKING = "this world has no such option: --help lists its own, as --world.NAME"
_SHORT_NAMES = {
    name: ShortName(name, dataclasses.replace(declared, if_idle=lambda values: _LACKING))
    for name, declared in options_of(GridOptions()).items()
}


class _Worlds(PartKind):
    def spelled(self, chosen: str) -> str:
        return find_world(chosen).name

    def offered(self, chosen: str) -> Fields:
        return find_world(chosen).fields


WORLD_KIND = _Worlds("world", "world.", _SHORT_NAMES)


def find_world(name: str) -> Source:
    if package := package_of(name):
        return _of_package(package, name.partition(":")[2].strip())
    name = spelled_world(name, WORLD_NAMES)
    if name in SOURCES:
        return look_up("world", name, SOURCES, callable)
    return _built_in(name) if name in GRIDS else own_source(name)


@functools.cache
def _built_in(name: str) -> Source:
    return grid_source(name, look_up("world", name, GRIDS, callable), from_corner=True)


@functools.cache
def _of_package(package: str, name: str) -> Source:
    try:
        return look_up("world", package, PACKAGES, callable)(name)
    except OptionError:
        raise
    except InputError as error:
        raise OptionError("world", f"{package}:{name}", str(error)) from None
