"""Pathak et al. 2017, "Curiosity-driven Exploration by Self-supervised Prediction"."""

from dataclasses import dataclass

from jax import Array

from jaxtv.curiosity.features.forward import squared_distance
from jaxtv.curiosity.learned import ForwardBonus, LearnedState
from jaxtv.curiosity.transitions import batch_of_one
from jaxtv.types import PyTree, Transition


@dataclass(frozen=True)
class ICM(ForwardBonus):
    """The error of a forward model: ½‖f(φ(s), a) − φ(s′)‖².

    φ is trained by inverse dynamics, so it keeps only what tells which action was taken. With no
    memory, a step pays the same each time, until an update has learned it:

    >>> from jaxtv.curiosity import rewards_along
    >>> first, _, again = rewards_along(ICM(), [[0, 0], [3, 4], [0, 0], [3, 4]])
    >>> bool(abs(first - again) < 1e-3 * first)
    True

    Ours differs from the authors' in these ways:

    - φ has 8 features, from one hidden layer. Theirs has 288, from four convolutions.
    - The forward loss does not shape φ, unless `stop_gradient` is false.
    - It has its own optimizer. They add its loss to that of their A3C agent.
    """

    search_variants = {"learning_rate": 1e-3}, {"learning_rate": 3e-4}, {"features.d": 32}

    def forward_losses(
        self, state: LearnedState, before: Array, after: Array, batch: Transition
    ) -> Array:
        return squared_distance(self.predict(state, before, batch.action), after) / 2

    def reward(
        self, state: LearnedState, memory: PyTree, transition: Transition
    ) -> tuple[PyTree, Array]:
        batch = batch_of_one(transition)
        before, after, _ = self.pairs(state, batch)
        return memory, self.forward_losses(state, before, after, batch)[0]
