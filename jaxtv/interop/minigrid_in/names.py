"""Farama's environments by name, in any size of the families that papers use."""

import difflib
import re
from collections.abc import Callable
from typing import Any

from jaxtv.errors import InputError, unknown_name
from jaxtv.interop.extras import require
from jaxtv.interop.minigrid_in.rules import MAX_SIDE

_PREFIX, _VERSION = "MiniGrid-", re.compile(r"-v\d+$", re.IGNORECASE)
_USUAL = (
    "Empty-8x8",
    "FourRooms",
    "DoorKey-8x8",
    "LavaCrossingS9N1",
    "Unlock",
    "UnlockPickup",
    "KeyCorridorS3R3",
    "MultiRoom-N7-S4",
)


def _crossing(obstacle: str) -> Callable[..., Any]:
    def make(envs: Any, size: int, crossings: int) -> Any:
        if size % 2 == 0 or not 1 <= crossings <= size - 3:
            raise InputError("it needs an odd size S, and from 1 to S − 3 crossings")
        things = require("minigrid").core.world_object
        return envs.CrossingEnv(size, crossings, getattr(things, obstacle))

    return make


# Each {} is a number. Farama's own MultiRoom-N4-S5-v0 has six rooms, whatever its name says.
_FAMILIES: dict[str, Callable[..., Any]] = {
    "MultiRoom-N{}-S{}": lambda envs, rooms, size: envs.MultiRoomEnv(rooms, rooms, size),
    "KeyCorridorS{}R{}": lambda envs, size, rows: envs.KeyCorridorEnv(rows, room_size=size),
    "DoorKey-{0}x{0}": lambda envs, size: envs.DoorKeyEnv(size),
    "Empty-{0}x{0}": lambda envs, size: envs.EmptyEnv(size),
    "Empty-Random-{0}x{0}": lambda envs, size: envs.EmptyEnv(size, agent_start_pos=None),
    "LavaCrossingS{}N{}": _crossing("Lava"),
    "SimpleCrossingS{}N{}": _crossing("Wall"),
}


def spelled_name(name: str) -> str:
    """Without `MiniGrid-` and a version, in Farama's letter case."""
    given = re.sub(f"^{_PREFIX}", "", name.strip(), flags=re.IGNORECASE)
    if given.lower() == "multiroom-n4-s5-v0":
        raise InputError(f"Farama's {given} has six rooms: name MultiRoom-N6-S5 or MultiRoom-N4-S5")
    if given.lower().startswith(("babyai", "wfc")):
        raise InputError(f"{given.partition('-')[0]} tasks are not implemented")
    known = {each.lower(): each for each in _registered()}
    if given.lower() in known:
        return known[given.lower()]
    bare = _VERSION.sub("", given)
    if family := _family_of(bare):
        return family[0].format(*family[1])
    if bare.lower() not in known:
        relatives = [each for each in known.values() if each.lower().startswith(bare.lower())]
        near = difflib.get_close_matches(bare.lower(), known, n=1)
        raise unknown_name("MiniGrid task", given, relatives or [known[n] for n in near] or _USUAL)
    return known[bare.lower()]


def make_environment(name: str) -> Any:
    name = spelled_name(name)
    if not (family := _family_of(name)):
        return require("gymnasium").envs.registration.make(_registered()[name])
    pattern, numbers = family
    try:
        if max(numbers) > MAX_SIDE:
            raise InputError(f"its numbers must be at most {MAX_SIDE}")
        return _FAMILIES[pattern](require("minigrid").envs, *numbers)
    except (AssertionError, InputError) as error:
        raise InputError(f"Farama cannot generate {name}: {str(error) or 'too small'}") from None


def _family_of(name: str) -> tuple[str, list[int]] | None:
    numbers = [int(digits) for digits in re.findall(r"[0-9]{1,12}", name)]
    for pattern in _FAMILIES if len(numbers) == 2 else ():
        if pattern.format(*numbers).lower() == name.lower():
            return pattern, numbers[:1] if "{0}" in pattern else numbers
    return None


def _registered() -> dict[str, str]:
    """Gymnasium's ids by our names, in which only a version after the first is spelled out."""
    require("minigrid")
    ids = [each for each in require("gymnasium").registry if each.startswith(_PREFIX)]
    names = {each.removeprefix(_PREFIX).removesuffix("-v0"): each for each in ids}
    return {name: each for name, each in names.items() if name != "MultiRoom-N4-S5-v1"}
