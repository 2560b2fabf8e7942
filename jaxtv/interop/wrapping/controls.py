"""What the wrapper of a bonus offers beside its environment's methods."""

import os
from typing import Any


class Controls:
    addition: Any

    @property
    def frozen(self) -> bool:
        """While true, the bonus and its normaliser learn nothing."""
        return self.addition.frozen

    @frozen.setter
    def frozen(self, value: bool) -> None:
        self.addition.frozen = value

    @property
    def coefficient(self) -> float:
        """The weight of the bonus. It may change at any time."""
        return self.addition.coefficient

    @coefficient.setter
    def coefficient(self, value: float) -> None:
        self.addition.coefficient = value

    @property
    def bonus_state(self) -> Any:
        """What the bonus has learned so far."""
        return self.addition.bonus_state

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes what the bonus has learned, with its normaliser, as arrays."""
        self.addition.save(path)

    def load(self, path: str | os.PathLike[str]) -> None:
        """Takes what `save` wrote for the same bonus, with any number of environments."""
        self.addition.load(path)
