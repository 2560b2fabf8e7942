"""Errors whose message is all that a user needs: the command line prints them as one line."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A request that cannot be carried out as given."""


class OptionError(InputError):
    """A value that an option does not allow."""

    def __init__(self, name: str, value: object, problem: str) -> None:
        super().__init__(name, value, problem)
        self.name, self.value, self.problem = name, value, problem

    def __str__(self) -> str:
        return f"{self.name}={self.value!r}: {self.problem}"


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = list(known)
    spellings = {each.lower(): each for each in names}
    nearest = [spellings[near] for near in difflib.get_close_matches(name.lower(), spellings, n=1)]
    choices = f"choose from {', '.join(names)}" if names else "there are none"
    hint = f"did you mean {nearest[0]}?" if nearest else choices
    return InputError(f"unknown {kind} {name!r}: {hint}")
