"""Explorers that look one step ahead."""

from dataclasses import dataclass, field, replace
from typing import Self

import jax
from jax import Array
from jax.typing import ArrayLike

from jaxtv._util.pytrees import register_dataclass
from jaxtv.agents.explorers.senses import Lookahead, Sensation, StateVectors
from jaxtv.agents.explorers.stopping import StoppingRule
from jaxtv.agents.explorers.ties import Ties, break_tie, lowest
from jaxtv.agents.explorers.walks import Choice
from jaxtv.vsa import Memory


@register_dataclass
@dataclass(frozen=True)
class CuriousExplorer:
    """The agent of "Build a curious agent": it steps to the least familiar of its neighbours.

    With a `rule` it considers only neighbours that pay, and stops when there is none.
    """

    vectors: StateVectors
    memory: Memory
    rule: StoppingRule | None = None
    ties: Ties = field(default="random", metadata={"static": True})

    def notice(self, here: Sensation, where: ArrayLike = True) -> Self:
        return replace(self, memory=self.memory.write(self.vectors(here), where))

    def choose(self, uniform: Array, here: Sensation, ahead: Lookahead) -> tuple[Self, Choice]:
        familiarity = self.memory.familiarity(self.vectors(ahead.sensed))
        wanted = ahead.allowed
        if self.rule is not None:
            wanted &= self.rule.pays(familiarity, ahead.sensed.place)
        action = break_tie(lowest(familiarity, wanted), uniform, self.ties, ahead.visits)
        return self, Choice(action, familiarity[action], self.rule is not None and ~wanted.any())


@jax.tree_util.register_static
@dataclass(frozen=True)
class RandomExplorer:
    """Takes any action that no wall blocks."""

    def notice(self, here: Sensation, where: ArrayLike = True) -> Self:
        return self

    def choose(self, uniform: Array, here: Sensation, ahead: Lookahead) -> tuple[Self, Choice]:
        return self, Choice(break_tie(ahead.allowed, uniform))


@jax.tree_util.register_static
@dataclass(frozen=True)
class CountExplorer:
    """Steps to its least visited neighbour. It counts places, so a TV shows it nothing new."""

    ties: Ties = "random"

    def notice(self, here: Sensation, where: ArrayLike = True) -> Self:
        return self

    def choose(self, uniform: Array, here: Sensation, ahead: Lookahead) -> tuple[Self, Choice]:
        least = lowest(ahead.visits, ahead.allowed)
        return self, Choice(break_tie(least, uniform, self.ties, ahead.visits))
