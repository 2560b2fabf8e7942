"""The bonuses that `--bonus` names, with the short names of their options."""

from typing import Literal

from jaxtv.config.catalogs import Catalog
from jaxtv.config.options import Option
from jaxtv.config.parts import ShortName
from jaxtv.curiosity import Bonus
from jaxtv.curiosity.features.spaces import FeatureKind
from jaxtv.curiosity.names import BONUSES

_SHORT_NAMES = {
    "features": ShortName("features.kind", Option(Literal["auto"] | FeatureKind)),
    "d": ShortName("d", Option(int)),
    "bonus_learning_rate": ShortName("learning_rate", Option(float)),
    "stop_gradient": ShortName("stop_gradient", Option(Literal["auto"] | bool)),
    "episodic_counts": ShortName("episodic", Option(bool)),
}
BONUS_KIND = Catalog("bonus", "bonus.", _SHORT_NAMES, base=Bonus, built_in=BONUSES)
