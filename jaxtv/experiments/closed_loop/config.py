"""The options of the closed loop: which bonus, which world and which TV, and those of PPO."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from jaxtv.agents import PPO
from jaxtv.choices import Screen
from jaxtv.curiosity.features import FeatureKind
from jaxtv.curiosity.scoring import Normalizer
from jaxtv.envs import Arm
from jaxtv.envs.abilities import HasMap, PlacesTV, Renders, Waits
from jaxtv.errors import OptionError
from jaxtv.experiments.closed_loop.bonuses import BONUS, BONUSES
from jaxtv.experiments.closed_loop.worlds import WORLD, stated_by_world, traits_of
from jaxtv.experiments.tv_options import (
    DefaultArm,
    bits_option,
    redraw_option,
    scale_option,
    tv_option,
)
from jaxtv.experiments.world_names import GRIDS, WORLD_NAMES
from jaxtv.experiments.worlds import find_world
from jaxtv.experiments.worlds.grids import twinned
from jaxtv.learning.convolutions import Convnet
from jaxtv.learning.networks import MAX_UNITS
from jaxtv.observations import has_image, one_array_shape
from jaxtv.options import Config, Unset, amended, is_tracer, option, options_of, unset
from jaxtv.parts import Part, part_options, read_settings
from jaxtv.references import canonical
from jaxtv.types import ActionSpec, Discrete

_NAME_A_TV = "this world has a TV only if tv names one, such as slot"


def _can(config: Any, ability: type) -> bool:
    return ability in traits_of(config).abilities


def _is_drawn(config: Any) -> bool:
    return config.observation == "pixels" and _can(config, Renders)


def _sees_pixels(config: Any) -> bool:
    return _is_drawn(config) or has_image(traits_of(config).observation_shape)


def _has_tv(config: Any) -> bool:
    return config.tv is not None


def _has_bonus(config: Any) -> bool:
    return config.bonus != "none"


def _sets(part: Part, twin: str) -> Callable[[Any], bool]:
    """Whether the option `twin` decides one of the chosen part's."""
    return lambda config: any(
        field.twin == twin and field.applies and not field.overrides_twin
        for field in part.chosen(config).values()
    )


def _grid_option(name: str) -> Any:
    declared, default, *_ = twinned(name)[name]
    bounds: dict[str, Any] = {"minimum": declared.minimum, "maximum": declared.maximum}
    default = default if name == "size" else unset(default)
    field = option(default, f"of a grid: {declared.help}", applies=_sets(WORLD, name), **bounds)
    reason = "this is an option of the grids: --help lists this world's own, as --world.NAME"
    return amended(field, follows="world" if name != "size" else None, if_idle=lambda *_: reason)


def _without_a_tv(values: Any, given: set[str]) -> str | None:
    return None if "tv" in given else _NAME_A_TV


def _of_the_tv(field: Any) -> Any:
    return amended(field, if_idle=_without_a_tv)


def _without_pixels(values: Any, given: set[str]) -> str | None:
    return "this world has no render method to draw them" if "pixels" in values else None


def _following_the_world(field: Any) -> Any:
    """With a default that a world's own settings replace."""
    return amended(field, default=unset(field.default), follows="world")


def _of_ppo(name: str) -> Any:
    return _following_the_world(PPO.__dataclass_fields__[name])


@dataclass(frozen=True)
class _Question:
    """Apart from PPO's fields only so that these come first."""

    bonus: str = option("icm", f"{', '.join(BONUSES)}, or your own module:attribute")
    features: Literal["auto"] | FeatureKind = option(
        "auto",
        "the space that the bonus works in; auto is the choice of its paper",
        applies=_sets(BONUS, "features"),
    )
    world: str = option("room", f"{WORLD_NAMES}, or your own module:attribute")
    size: int = _grid_option("size")
    goal: bool = _grid_option("goal")
    episode_length: int = _grid_option("episode_length")
    observation: Literal["vector", "pixels"] = amended(
        option(
            "vector",
            "pixels shows a picture of the whole world in place of its own observation",
            applies=lambda config: _can(config, Renders),
        ),
        if_idle=_without_pixels,
    )
    scale: int = scale_option(lambda c: _is_drawn(c) or (_sees_pixels(c) and _has_tv(c)))
    tv: Arm | None = amended(tv_option(DefaultArm.slot), follows="world")
    tv_range: Literal["everywhere", "nearby"] = _of_the_tv(
        option("everywhere", "where the screen shows and the button works", applies=_has_tv)
    )
    bits: int = _of_the_tv(bits_option(_has_tv))
    redraw: float = _of_the_tv(redraw_option())
    during_press: int = _of_the_tv(
        option(
            0,
            "the action that a world takes during a press, if it cannot wait",
            minimum=0,
            applies=lambda config: _has_tv(config) and not _can(config, Waits),
        )
    )
    d: int = option(
        unset(8),
        "features of a built-in bonus's encoder",
        minimum=1,
        maximum=1024,
        applies=_sets(BONUS, "d"),
    )
    bonus_learning_rate: float = option(
        unset(3e-3),
        "Adam's step size in a built-in bonus",
        minimum=0,
        applies=_sets(BONUS, "bonus_learning_rate"),
    )
    stop_gradient: Literal["auto"] | bool = option(
        "auto",
        "keep the forward loss from shaping inverse features; auto does, except in ride",
        applies=_sets(BONUS, "stop_gradient"),
    )
    episodic_counts: bool = _following_the_world(
        option(False, "count anew in each episode", applies=_sets(BONUS, "episodic_counts"))
    )
    _: KW_ONLY
    redraw_share: float = _of_the_tv(
        option(
            1.0,
            "the share of the screen that a redraw resamples; a small one drifts, or nudges",
            minimum=0,
            maximum=1,
            applies=lambda config: config.tv in (Arm.slot, Arm.flicker),
            in_old_rows=1.0,
        )
    )
    screen: Screen = _of_the_tv(
        option(
            "bits",
            "random bits, one of eight fixed pictures, or normal noise",
            applies=lambda config: config.tv not in (None, Arm.blank),
            in_old_rows="bits",
        )
    )
    tv_mixing: bool = _of_the_tv(
        option(
            False,
            "turn the whole observation by a fixed random rotation",
            applies=_has_tv,
            in_old_rows=False,
        )
    )
    bonus_options: Mapping[str, Any] = part_options(BONUS)  # what `--bonus.NAME` sets
    world_options: Mapping[str, Any] = part_options(WORLD)

    @property
    def is_foreign(self) -> bool:
        """Whether the world is no grid."""
        return not _can(self, HasMap)


@dataclass(frozen=True)
class ClosedLoopConfig(PPO, _Question):
    """It has the methods of the run's `PPO` too.

    Unless they are given, `d` and `bonus_learning_rate` hold the bonus's own defaults, and `tv`,
    `coefficient` and PPO's main settings hold the world's. Such a default follows the bonus or the
    world into another config. To carry the number itself over, give `int(config.d)`.
    """

    coefficient: float = _following_the_world(
        option(1.0, "the weight of the bonus, the reward's being 1", minimum=0, applies=_has_bonus)
    )
    environments: int = _of_ppo("environments")
    rollout_length: int = _of_ppo("rollout_length")
    hidden: int = _of_ppo("hidden")
    learning_rate: float = _of_ppo("learning_rate")
    discount: float = _of_ppo("discount")
    gae_lambda: float = _of_ppo("gae_lambda")
    entropy_weight: float = _of_ppo("entropy_weight")
    anneal: bool = _of_ppo("anneal")
    normalizer: Normalizer = option(
        "returns", "whose running spread the bonus is divided by", applies=_has_bonus
    )
    episodic_return: bool = option(
        True, "whether the bonus's return ends with an episode", applies=_has_bonus
    )
    convnet: Convnet = option("small", "what reads an image", applies=_sees_pixels)

    def __post_init__(self) -> None:
        Config.__post_init__(self)
        vars(self).update(
            world=find_world(self.world).name, bonus=canonical("bonus", self.bonus, BONUSES)
        )
        vars(self).update(
            world_options=read_settings(WORLD, self.world, self.world_options),
            bonus_options=read_settings(BONUS, self.bonus, self.bonus_options),
        )
        own = {field.twin: field.value for field in BONUS.offered(self.bonus).values()}
        for name in ("d", "bonus_learning_rate"):
            if isinstance(getattr(self, name), Unset):
                vars(self)[name] = unset(own.get(name, getattr(_Question, name)))
        self._follow_the_world()
        super().__post_init__()
        self._check_world()
        for part in (WORLD, BONUS):
            self._refuse_overridden_twins(part)

    def _follow_the_world(self) -> None:
        def fill(defaults: Mapping[str, Any], names: Iterable[str]) -> None:
            for name in (name for name in names if isinstance(getattr(self, name), Unset)):
                vars(self)[name] = unset(defaults.get(name, getattr(ClosedLoopConfig, name)))

        shaping = ["goal", "episode_length"]  # the traits depend on these
        fill(stated_by_world(self), shaping)
        settings = traits_of(self).settings
        following = [name for name, each in options_of(self).items() if each.follows]
        fill({**settings, **settings.get(self.bonus, {})}, set(following) - {*shaping, "tv"})
        if isinstance(self.tv, Unset) and self.world not in GRIDS:
            vars(self)["tv"] = None  # so that its return is the benchmark's
            for name in (n for n, x in options_of(self).items() if x.if_idle is _without_a_tv):
                value = getattr(self, name)
                if is_tracer(value) or value != getattr(ClosedLoopConfig, name):
                    raise OptionError(name, value, _NAME_A_TV)

    def _check_world(self) -> None:
        traits = traits_of(self)
        if not isinstance(traits.action_spec, ActionSpec):
            problem = f"its action_spec is {traits.action_spec!r}: use jaxtv.types.Discrete(count)"
            raise OptionError("world", self.world, problem)
        if not isinstance(traits.action_spec, Discrete):
            problem = "its actions are continuous, and PPO needs discrete ones: use your own loop"
            raise OptionError("world", self.world, problem)
        inputs = math.prod(one_array_shape(traits.observation_shape)) + self.bits * _has_tv(self)
        if inputs > MAX_UNITS and not _sees_pixels(self):
            limit = f"a network reads at most {MAX_UNITS:,} inputs"
            remedy = ": use pixels, with the icm convnet" * _can(self, Renders)
            if _sets(WORLD, "size")(self) and 0 <= (others := inputs - self.size**2) < MAX_UNITS:
                side = math.isqrt(MAX_UNITS - others)
                raise OptionError("size", self.size, f"{limit}, so a side of {side}{remedy}")
            raise OptionError("world", self.world, f"{limit}, and this has {inputs:,}{remedy}")
        has_places = _can(self, HasMap) or _can(self, PlacesTV)
        if _has_tv(self) and self.tv_range == "nearby" and not has_places:
            problem = "needs a grid, or a world with is_beside_tv: this one has no places"
            raise OptionError("tv_range", "nearby", problem)

    def _refuse_overridden_twins(self, part: Part) -> None:
        for name, field in part.chosen(self).items():
            if field.twin and field.overrides_twin and not is_tracer(field.value):
                value = getattr(self, field.twin)
                if is_tracer(value) or isinstance(value, Unset) or _sets(part, field.twin)(self):
                    continue
                if value != getattr(type(self), field.twin):
                    problem = f"{field.twin} sets the same thing: keep one"
                    raise OptionError(f"{part.choice}.{name}", field.value, problem)
