"""Badia et al. 2020, "Never Give Up: Learning Directed Exploration Strategies"."""

from dataclasses import dataclass

from jax import Array

from jaxtv.curiosity.bonus import Bonus
from jaxtv.curiosity.bonuses.rnd import RND
from jaxtv.curiosity.composition import Composite
from jaxtv.curiosity.episodic import Episodic
from jaxtv.curiosity.features.spaces import Features
from jaxtv.curiosity.memories import PseudoCounts
from jaxtv.curiosity.normalized import Normalized


@dataclass(frozen=True)
class NGU(Composite):
    """`PseudoCounts` of inverse features, times 1 + RND's standardised error, clipped to [1, 5].

    >>> from jaxtv.curiosity import rewards_along
    >>> *_, new, old = rewards_along(NGU(), [[0, 0], [1, 0], [0, 1], [1, 0]])
    >>> bool(new > 10 * old)
    True

    Ours differs from the authors' in these ways:

    - It is only their reward. Their agent also learns a family of policies, each with its own
      coefficient and discount, from a replay buffer.
    - Their mean distance to neighbours runs on across episodes. Ours starts each episode from the
      typical step of φ in the last update.
    - Each network has one hidden layer, and RND reads observations that are not whitened.
    - The memory holds the last `capacity` states, where theirs holds 30,000.
    """

    episodic: Bonus = Episodic(
        Features("inverse", d=32), PseudoCounts(), learning_rate=5e-4, epochs=1
    )
    lifelong: Bonus = Normalized(
        RND(d=32, whiten=False, learning_rate=5e-4, epochs=1), mean=1.0, minimum=1.0, maximum=5.0
    )
    search_variants = (
        {"episodic.learning_rate": 3e-3},
        {"episodic.learning_rate": 1e-4},
        {"lifelong.bonus.learning_rate": 1e-4},
    )

    def combine(self, rewards: dict[str, Array]) -> Array:
        return rewards["episodic"] * rewards["lifelong"]
