"""The TVs that `--tv` names. An `Arm` names `RandomScreen`, and is a traced value of it."""

from collections.abc import Mapping
from typing import Any

from jaxtv.config.catalogs import Catalog
from jaxtv.config.choices import Arm
from jaxtv.config.options import options_of
from jaxtv.config.parts import AUTO, Fields, ShortName
from jaxtv.envs import TV, RandomScreen
from jaxtv.envs.tvs.names import TVS
from jaxtv.errors import OptionError

_SCREEN = "jaxtv.envs:RandomScreen"


class _TVs(Catalog):
    """The choice `None` is no TV, and has no options."""

    def spelled(self, name: Any) -> Any:
        if name is None or _is_arm(name):
            return name
        if ":" not in name and name.lower() not in self.built_in:
            raise OptionError("tv", name, f"choose from {self.help}")
        return Arm.slot if self.find(name) is RandomScreen else super().spelled(name)

    @property
    def help(self) -> str:
        return f"{', '.join(['none', *Arm.__members__, *TVS])}, or your own module:attribute"

    def offered(self, name: Any) -> Fields:
        if _is_arm(name):
            return {n: field for n, field in super().offered(_SCREEN).items() if n != "arm"}
        return {} if name is None else super().offered(self.spelled(name))

    def build(self, name: Any, chosen: Mapping[str, Any], facts: Mapping[str, Any]) -> Any:
        if _is_arm(name):
            return RandomScreen(name, **chosen)
        return name and super().build(name, chosen, facts)


def _is_arm(name: Any) -> bool:
    """Or the tracer of one. `auto` has the options of an arm too."""
    return name == AUTO if isinstance(name, str) else name is not None


_ENDINGS = {"tv_range": "range", "tv_mixing": "mixing"}
_ENDINGS |= {name: name for name in ("bits", "redraw", "redraw_share", "screen", "during_press")}
_SHORT_NAMES = {n: ShortName(end, options_of(RandomScreen())[end]) for n, end in _ENDINGS.items()}
_BUILT_IN = {name: f"{kind.__module__}:{kind.__name__}" for name, kind in TVS.items()}
TV_KIND = _TVs("tv", prefix="tv.", short_names=_SHORT_NAMES, base=TV, built_in=_BUILT_IN)
