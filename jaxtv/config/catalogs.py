"""The parts of one kind, by a built-in name or by `module:attribute`."""

import contextlib
import functools
from collections.abc import Collection, Mapping
from dataclasses import MISSING, dataclass
from typing import Any

from jaxtv.config.blueprints import Blueprint, unused_fields
from jaxtv.config.hyperparameters import followed
from jaxtv.config.parts import Fields, PartKind, ends_with, in_effect, values_of
from jaxtv.config.references import SameObject, canonical, look_up
from jaxtv.errors import OptionError


@dataclass(frozen=True, eq=False)
class Catalog(PartKind):
    """A name leads to a subclass of `base`, or to an instance. Its fields are its options."""

    base: type
    built_in: Mapping[str, str]  # a reference for each name

    @property
    def help(self) -> str:
        return f"{', '.join(self.built_in)}, or your own module:attribute"

    def spelled(self, name: str) -> str:
        """A reference to a built-in part becomes its name."""
        if (name := canonical(self.choice, name, self.built_in)) in self.built_in:
            return name
        return next((n for n in self.built_in if self.find(n) is self.find(name)), name)

    def offered(self, name: str) -> Fields:
        fields = self._blueprint(name).fields
        return {option: each for option, each in fields.items() if not _is_state_count(option)}

    def choose(
        self,
        name: str,
        given: Mapping[str, Any],
        facts: Mapping[str, Any],
        idle: Collection[str] = (),
    ) -> Fields:
        """Its options with their values in effect. One that does not apply keeps its default.

        `facts` are what a default may follow, and `idle` names options that the run has no use for.
        """
        fields = in_effect(self.offered(name), given, facts)
        unused = {*idle, *unused_fields(self.build(name, values_of(fields), facts))}
        for option, default in in_effect(self.offered(name), {}, facts).items():
            if option in unused:
                kept = fields[option] if default.value is MISSING else default
                fields[option] = kept._replace(applies=False)
        return fields

    def build(self, name: str, chosen: Mapping[str, Any], facts: Mapping[str, Any]) -> Any:
        """The part, with the `chosen` values of its options."""
        blueprint, values = self._blueprint(name), dict(chosen)
        for option in filter(_is_state_count, blueprint.fields):
            if "world.state_count" not in facts:
                raise OptionError(self.choice, name, "needs true states, which this world lacks")
            values[option] = facts["world.state_count"]
        try:
            return followed(blueprint.build(values), {})  # so that the row's values stay in effect
        except OptionError as error:
            if error.name not in chosen:
                raise
            raise OptionError(self.prefix + error.name, error.value, error.problem) from None
        except (TypeError, ValueError, AssertionError) as error:
            remedy = "name an instance, since " if isinstance(error, TypeError) else ""
            problem = f"{remedy}{error}" or "it fails an assertion"
            raise OptionError(self.choice, name, problem) from None

    def _fits(self, value: Any) -> bool:
        return issubclass(value if isinstance(value, type) else type(value), self.base)

    def find(self, name: str) -> Any:
        """The class or the instance."""
        if not self._fits(found := look_up(self.choice, name, self.built_in, self._fits)):
            base = ".".join([*self.base.__module__.split(".")[:2], self.base.__name__])
            raise OptionError(self.choice, name, f"must be a {base}, or a subclass of it")
        return found

    def _blueprint(self, name: str) -> Blueprint:
        return _blueprint_of(SameObject(self.find(name)))


def _is_state_count(field: str) -> bool:
    """Such a field is no option: it is always the world's."""
    return ends_with(field, "state_count")


@functools.lru_cache(maxsize=256)
def _blueprint_of(same: SameObject) -> Blueprint:
    if not isinstance(found := same.value, type):
        return Blueprint(found, is_instance=True)
    with contextlib.suppress(TypeError):  # it has a field without a default
        return Blueprint(found, example=found())
    return Blueprint(found)
