"""Bonuses that are made of other bonuses."""

import abc
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

import jax
from jax import Array

from jaxtv.config.options import option, options_of
from jaxtv.curiosity.batched import BatchedBonus, read_batch, reward_from
from jaxtv.curiosity.bonus import Bonus
from jaxtv.errors import OptionError
from jaxtv.types import ActionSpec, PyTree, Transition

ByPart = dict[str, PyTree]


@dataclass(frozen=True)
class Composite(BatchedBonus):
    """Each field that holds a bonus is a part, with its own state, memory and training.

    Subclass it as a frozen dataclass. The state and the memory are dicts by the fields' names.
    An update logs each part's scalars as `<part>_<name>`, and the sum of their losses as `loss`.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, declared in options_of(self).items():
            is_part = isinstance(declared.kind, type) and issubclass(declared.kind, Bonus)
            if is_part and not isinstance(value := getattr(self, name), Bonus):
                raise OptionError(name, value, "must be an instance of a bonus, such as RND()")

    @abc.abstractmethod
    def combine(self, rewards: dict[str, Array]) -> Array:
        """The reward, from those of the parts by their names."""

    @property
    def parts(self) -> dict[str, Bonus]:
        fields = {name: getattr(self, name) for name in options_of(self)}
        return {name: value for name, value in fields.items() if isinstance(value, Bonus)}

    @property
    def reads_codes(self) -> bool:
        return super().reads_codes and all(part.reads_codes for part in self.parts.values())

    @property
    def encode(self) -> Callable[[ByPart, PyTree], Array]:
        """That of the first part that has features. Absent if none has."""
        for name, part in self.parts.items():
            if encode := getattr(part, "encode", None):
                return lambda state, obs: encode(state[name], obs)
        raise AttributeError("no part has features")

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> ByPart:
        return {name: part.init(key, obs, action_spec) for name, part, key in self._keyed(key)}

    def begin_episode(self, state: ByPart, obs: PyTree) -> ByPart:
        return {name: part.begin_episode(state[name], obs) for name, part in self.parts.items()}

    def has_scale(self, state: ByPart) -> Array | bool:
        all_have: Array | bool = True
        for name, part in self.parts.items():
            all_have &= part.has_scale(state[name])
        return all_have

    def read_batch(self, state: ByPart, batch: Transition) -> ByPart:
        return {name: read_batch(part, state[name], batch) for name, part in self.parts.items()}

    def reward_from(self, state: ByPart, memory: ByPart, reading: ByPart) -> tuple[ByPart, Array]:
        written, rewards = {}, {}
        for name, part in self.parts.items():
            given = state[name], memory[name], reading[name]
            written[name], rewards[name] = reward_from(part, *given)
        return written, self.combine(rewards)

    def update(
        self, key: Array, state: ByPart, transitions: Transition
    ) -> tuple[ByPart, dict[str, Array]]:
        updated, logs = dict(state), dict[str, Array]()
        for name, part, own_key in self._keyed(key):
            updated[name], own = part.update(own_key, state[name], transitions)
            logs |= {f"{name}_{measure}": value for measure, value in own.items()}
            if "loss" in own:
                logs["loss"] = logs.get("loss", 0) + own["loss"]
        return updated, logs

    def _keyed(self, key: Array) -> list[tuple[str, Bonus, Array]]:
        keys = jax.random.split(key, len(self.parts))
        return [(*item, key) for item, key in zip(self.parts.items(), keys, strict=True)]


@dataclass(frozen=True)
class Sum(Composite):
    """first + weight · second. Nest it for more parts, and give them one scale with `Normalized`.

    >>> from jaxtv.curiosity import E3B, RND, Normalized
    >>> list(Sum(Normalized(E3B()), Normalized(RND()), weight=0.5).parts)
    ['first', 'second']
    """

    first: Bonus
    second: Bonus
    _: KW_ONLY
    weight: float = option(1.0, "of the second part")

    def combine(self, rewards: dict[str, Array]) -> Array:
        return rewards["first"] + self.weight * rewards["second"]


@dataclass(frozen=True)
class Product(Composite):
    """first · second, as when a lifelong bonus scales an episodic one."""

    first: Bonus
    second: Bonus

    def combine(self, rewards: dict[str, Array]) -> Array:
        return rewards["first"] * rewards["second"]
