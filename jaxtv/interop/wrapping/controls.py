"""What the wrapper of a bonus offers beside its environment's methods."""

import os
from typing import Any


class Controls:
    """Methods with `bonus` in their names, so that no outer wrapper takes a call for its own."""

    addition: Any

    @property
    def bonus_state(self) -> Any:
        """What the bonus has learned so far."""
        return self.addition.bonus_state

    def freeze_bonus(self, frozen: bool = True) -> None:
        """While it is frozen, the bonus and its normaliser learn nothing."""
        self.addition.freeze(frozen)

    def set_bonus_coefficient(self, coefficient: float) -> None:
        self.addition.set_coefficient(coefficient)

    def save_bonus(self, path: str | os.PathLike[str]) -> None:
        """Writes what the bonus has learned, with its normaliser, as arrays."""
        self.addition.save(path)

    def load_bonus(self, path: str | os.PathLike[str]) -> None:
        """Takes what `save_bonus` wrote for the same bonus, with any number of environments."""
        self.addition.load(path)
