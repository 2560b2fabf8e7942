"""The built-in bonuses, by name."""

from jaxtv.config.catalogs import Catalog
from jaxtv.config.hyperparameters import followed
from jaxtv.config.parts import values_of
from jaxtv.curiosity.bonus import Bonus
from jaxtv.errors import OptionError

BONUSES = {
    "icm": "jaxtv.curiosity:ICM",
    "rnd": "jaxtv.curiosity:RND",
    "drnd": "jaxtv.curiosity:DRND",
    "cfn": "jaxtv.curiosity:CFN",
    "disagreement": "jaxtv.curiosity:Disagreement",
    "aleatoric": "jaxtv.curiosity:Aleatoric",
    "ride": "jaxtv.curiosity:RIDE",
    "e3b": "jaxtv.curiosity:E3B",
    "noveld": "jaxtv.curiosity:NovelD",
    "ngu": "jaxtv.curiosity:NGU",
    "re3": "jaxtv.curiosity:RE3",
    "etd": "jaxtv.curiosity:ETD",
    "deir": "jaxtv.curiosity:DEIR",
    "reachability": "jaxtv.curiosity:Reachability",
    "hindsight": "jaxtv.curiosity:Hindsight",
    "progress": "jaxtv.curiosity:Progress",
    "familiarity": "jaxtv.curiosity:Familiarity",
    "steady": "jaxtv.curiosity:Steady",
    "count": "jaxtv.curiosity:Count",
    "none": "jaxtv.curiosity:NoBonus",
}

_CATALOG = Catalog("bonus", prefix="bonus.", short_names={}, base=Bonus, built_in=BONUSES)


def fitted_bonus(
    bonus: Bonus | str, episode_length: int | None = None, state_count: int | None = None
) -> Bonus:
    """From an object or a name, with the defaults that follow these facts of its world."""
    facts = {
        "world.episode_length": episode_length,
        "world.episode_states": episode_length and episode_length + 1,
        "world.state_count": state_count,
    }
    facts = {name: fact for name, fact in facts.items() if fact is not None}
    if isinstance(bonus, str):
        return _CATALOG.build(bonus, values_of(_CATALOG.choose(bonus, {}, facts)), facts)
    if not isinstance(bonus, Bonus):
        raise OptionError("bonus", bonus, 'give an instance such as RND(), or a name such as "rnd"')
    return followed(bonus, facts)
