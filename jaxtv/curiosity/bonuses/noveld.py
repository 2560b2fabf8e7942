"""Zhang et al. 2021, "NovelD: A Simple yet Effective Exploration Criterion"."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from jaxtv.config.options import option
from jaxtv.curiosity.batched import read_batch
from jaxtv.curiosity.bonuses.rnd import RND
from jaxtv.curiosity.composition import ByPart, Composite
from jaxtv.curiosity.visits import Visits
from jaxtv.types import Transition


@dataclass(frozen=True)
class NovelD(Composite):
    """max(n(s′) − α · n(s), 0) on an episode's first visit to s′, and 0 on later ones.

    The novelty n is the unsquared error of `RND`.

    >>> from jaxtv.curiosity import rewards_along
    >>> (rewards_along(NovelD(), [[0, 0], [3, 4], [0, 0]]) > 0).tolist()
    [True, False]

    Ours differs from the authors' in these ways:

    - RND's networks read the observation, with one hidden layer. Theirs are deeper, and read the
      features of a recurrent encoder that is copied from the policy.
    - The predictor is trained on its squared error, in two passes over each rollout.
    - `Visits` are to the agent's own observations. They count the whole grid, as RIDE does.
    """

    novelty: RND = RND(d=32, whiten=False, learning_rate=1e-4)
    visits: Visits = Visits(first_only=True)
    alpha: float = option(0.5, "α, the weight of the novelty that is left behind", minimum=0)
    search_variants = {"novelty.learning_rate": 1e-3}, {"alpha": 0.1}, {"alpha": 0.9}

    def read_batch(self, state: ByPart, batch: Transition) -> ByPart:
        readings = super().read_batch(state, batch)
        left = read_batch(self.novelty, state["novelty"], batch._replace(next_obs=batch.obs))
        gain = jnp.sqrt(readings["novelty"]) - self.alpha * jnp.sqrt(left)
        return readings | {"novelty": jnp.maximum(gain, 0)}

    def combine(self, rewards: dict[str, Array]) -> Array:
        return rewards["novelty"] * rewards["visits"]
