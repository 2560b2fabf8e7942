"""The bonuses that `--bonus` names."""

from typing import Literal

from jaxtv.config.catalogs import Catalog
from jaxtv.config.options import Option
from jaxtv.config.parts import ShortName
from jaxtv.curiosity import Bonus
from jaxtv.curiosity.features.spaces import FeatureKind

BONUSES = {
    "icm": "jaxtv.curiosity:ICM",
    "rnd": "jaxtv.curiosity:RND",
    "disagreement": "jaxtv.curiosity:Disagreement",
    "aleatoric": "jaxtv.curiosity:Aleatoric",
    "ride": "jaxtv.curiosity:RIDE",
    "e3b": "jaxtv.curiosity:E3B",
    "noveld": "jaxtv.curiosity:NovelD",
    "ngu": "jaxtv.curiosity:NGU",
    "re3": "jaxtv.curiosity:RE3",
    "etd": "jaxtv.curiosity:ETD",
    "reachability": "jaxtv.curiosity:Reachability",
    "hindsight": "jaxtv.curiosity:Hindsight",
    "progress": "jaxtv.curiosity:Progress",
    "familiarity": "jaxtv.curiosity:Familiarity",
    "steady": "jaxtv.curiosity:Steady",
    "count": "jaxtv.curiosity:Count",
    "none": "jaxtv.curiosity:NoBonus",
}

_SHORT_NAMES = {
    "features": ShortName("features.kind", Option(Literal["auto"] | FeatureKind)),
    "d": ShortName("d", Option(int)),
    "bonus_learning_rate": ShortName("learning_rate", Option(float)),
    "stop_gradient": ShortName("stop_gradient", Option(Literal["auto"] | bool)),
    "episodic_counts": ShortName("episodic", Option(bool)),
}
BONUS_KIND = Catalog("bonus", "bonus.", _SHORT_NAMES, base=Bonus, built_in=BONUSES)
