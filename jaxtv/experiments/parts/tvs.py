"""The TVs that `--tv` names. An `Arm` names `RandomScreen`, and is a traced value of it."""

from collections.abc import Mapping
from typing import Any

from jaxtv.catalogs import Catalog
from jaxtv.choices import Arm
from jaxtv.envs import TV, RandomScreen
from jaxtv.errors import InputError, OptionError
from jaxtv.options import options_of
from jaxtv.parts import AUTO, Fields, PartKind, ShortName

TVS: dict[str, str] = {}  # those that are no arm
TV_NAMES = ", ".join([*Arm.__members__, *TVS, "none"])
_CATALOG = Catalog("tv", TV, TVS, "tv.")
_SCREEN = "jaxtv.envs:RandomScreen"


def _is_arm(choice: Any) -> bool:
    return choice == AUTO if isinstance(choice, str) else choice is not None


def _spelled(choice: Any) -> Any:
    try:
        return choice if choice is None or _is_arm(choice) else _CATALOG.spelled(choice)
    except InputError:
        if ":" in choice:
            raise
        raise OptionError(
            "tv", choice, f"choose from {TV_NAMES}, or give module:attribute"
        ) from None


def _offered(choice: Any) -> Fields:
    if _is_arm(choice):
        return {name: field for name, field in _CATALOG.offered(_SCREEN).items() if name != "arm"}
    return {} if choice is None else _CATALOG.offered(_spelled(choice))


def choose_tv(
    choice: Any, given: Mapping[str, Any], facts: Mapping[str, Any], waits: bool
) -> Fields:
    """Its options with their values in effect. A world that cannot wait takes action 0."""
    if choice is None:
        return {}
    name, arm = (_SCREEN, {"arm": choice}) if _is_arm(choice) else (choice, {})
    needs_action = not waits and _offered(choice)["during_press"].value is None
    given = {**({"during_press": 0} if needs_action else {}), **given, **arm}
    fields = _CATALOG.choose(name, given, facts, idle=["during_press"] if waits else [])
    return {name: field for name, field in fields.items() if name not in arm}


def build_tv(choice: Any, values: Mapping[str, Any]) -> TV:
    return RandomScreen(choice, **values) if _is_arm(choice) else _CATALOG.build(choice, values, {})


_SHORT = {"tv_range": "range", "tv_mixing": "mixing"}
_SHORT |= {name: name for name in ("bits", "redraw", "redraw_share", "screen", "during_press")}
_OPTIONS = options_of(RandomScreen())
_SHORT_NAMES = {short: ShortName(name, _OPTIONS[name]) for short, name in _SHORT.items()}
TV_KIND = PartKind("tv", "tv.", _spelled, _offered, _SHORT_NAMES)
