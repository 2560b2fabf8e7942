"""The bonuses that `--bonus` names, and their options."""

import contextlib
import inspect
from dataclasses import MISSING
from typing import Any

from jaxtv.blueprints import Blueprint, unused_fields
from jaxtv.curiosity import Bonus, Composite
from jaxtv.curiosity.capacities import for_episodes_of, open_capacities
from jaxtv.curiosity.learned import FeatureBonus
from jaxtv.envs.abilities import NumbersStates
from jaxtv.errors import InputError, OptionError
from jaxtv.experiments.closed_loop.worlds import episode_length_of, traits_of
from jaxtv.options import plain
from jaxtv.parts import Fields, Part, remember_last, with_values
from jaxtv.references import canonical, resolve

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

# The first release's flags, by how the name of the option that each stands for ends.
_TWINS_OF_FEATURES = {"features.kind": "features", "stop_gradient": "stop_gradient"}
_TWINS_OF_BUILT_INS = {
    "d": "d",
    "learning_rate": "bonus_learning_rate",
    "episodic": "episodic_counts",
}
# A built-in bonus's networks are of the policy's size.
_SHARED_WITH_BUILT_INS = {"hidden": "hidden", "convnet": "convnet"}
# What the first release ran these with, beside its `d` and its `bonus_learning_rate`.
FIRST_DEFAULTS: dict[str, dict[str, Any]] = {
    "e3b": {"features.layer_norm": False, "epochs": 2},
    "ride": {"beta": 0.2, "squared": True, "epochs": 2},
    "aleatoric": {"clip_features": False, "log_variance_weight": 1.0, "epochs": 2},
}


def _is_bonus(value: Any) -> bool:
    return issubclass(value if isinstance(value, type) else type(value), Bonus)


def _blueprint(name: str) -> tuple[Blueprint, type, bool]:
    """With the bonus's class, and whether that wants to be told the world's `state_count`."""
    found = resolve("bonus", name, BONUSES, _is_bonus)
    if not _is_bonus(found):
        raise OptionError("bonus", name, "must be a jaxtv.curiosity.Bonus, or a subclass of it")
    if isinstance(found, Bonus):
        return Blueprint(found, is_instance=True), type(found), False
    example = None
    with contextlib.suppress(TypeError):  # it has a field without a default
        example = found()
    counts = "state_count" in inspect.signature(found).parameters
    return Blueprint(found, skip=["state_count"], example=example), found, counts


def _offered(name: str) -> Fields:
    blueprint, kind, _ = _blueprint(name)
    twins = _TWINS_OF_FEATURES if issubclass(kind, FeatureBonus | Composite) else {}
    shared: dict[str, str] = {}
    if canonical("bonus", name, BONUSES) in BONUSES:
        twins, shared = twins | _TWINS_OF_BUILT_INS, _SHARED_WITH_BUILT_INS
    following = dict.fromkeys(open_capacities(blueprint.example), "world")
    return {
        name: field._replace(
            twin=_by_ending(name, twins), follows=following.get(name) or _by_ending(name, shared)
        )
        for name, field in blueprint.fields.items()
        if name not in _counting_parts(blueprint, kind)
    }


def _counting_parts(blueprint: Blueprint, kind: type) -> list[str]:
    """The fields of a composition that are told the world's `state_count`."""
    nested = blueprint.fields if issubclass(kind, Composite) else ()
    return [name for name in nested if name.endswith(".state_count")]


def _by_ending(name: str, table: dict[str, str]) -> str | None:
    return next((value for end, value in table.items() if f".{name}".endswith(f".{end}")), None)


def _in_old_rows(name: str) -> dict[str, Any]:
    changed = tuple(_blueprint(each)[1] for each in FIRST_DEFAULTS)
    if name not in BONUSES and issubclass(_blueprint(name)[1], changed):
        raise InputError(f"the defaults that {name} inherits have changed")
    return FIRST_DEFAULTS.get(name, {})


def _with_values(config: Any) -> Fields:
    fields = _offered(config.bonus)
    for name, field in fields.items():
        if field.follows == "world":
            length = episode_length_of(config)
            fields[name] = field._replace(value=length + 1) if length else field
        elif field.follows:
            fields[name] = field._replace(value=plain(getattr(config, field.follows)))
    return with_values(fields, config, config.bonus_options)


def _build(name: str, fields: Fields, state_count: int | None) -> Bonus:
    blueprint, kind, counts = _blueprint(name)
    told = dict.fromkeys(_counting_parts(blueprint, kind), state_count)
    if (counts or told) and state_count is None:
        raise OptionError("bonus", name, "needs true states, which this world lacks")
    values = {name: field.value for name, field in fields.items() if field.value is not MISSING}
    try:
        return blueprint.build(values | told, **{"state_count": state_count} if counts else {})
    except OptionError as error:
        if error.name not in fields:
            raise
        field = fields[error.name]
        typed = field.twin if field.twin and not field.overrides_twin else f"bonus.{error.name}"
        raise OptionError(typed, error.value, error.problem) from None
    except (TypeError, ValueError, AssertionError) as error:
        remedy = "name an instance, since " * isinstance(error, TypeError)
        raise OptionError("bonus", name, f"{remedy}{error}" or "it fails an assertion") from None


@remember_last
def _chosen(config: Any) -> Fields:
    fields = _with_values(config)
    unused = set(unused_fields(_build(config.bonus, fields, traits_of(config).state_count)))
    return {name: field._replace(applies=name not in unused) for name, field in fields.items()}


BONUS = Part("bonus", _offered, _chosen, _in_old_rows)


def default_bonus(name: str, state_count: int | None = 1) -> Bonus:
    """The bonus as its author wrote it."""
    return _build(name, _offered(name), state_count)


def make_bonus(config: Any, env: Any) -> Bonus:
    """The bonus of a run in the world `env`."""
    state_count = env.state_count if isinstance(env, NumbersStates) else None
    # The row has the capacities that are in effect, so PPO must not choose others.
    return for_episodes_of(_build(config.bonus, _with_values(config), state_count), None)
