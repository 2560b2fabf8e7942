"""Episodic counts, in features that are trained to ignore noise."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxtv._util.eager import compiled_if_eager
from jaxtv.config.options import option
from jaxtv.curiosity.episodic import Episodic
from jaxtv.curiosity.features.spaces import Features
from jaxtv.curiosity.learned import FeatureBonus, LearnedState, typical_step
from jaxtv.curiosity.memories import EpisodicMemory, SoftCounts
from jaxtv.observations import with_batch_axis
from jaxtv.types import ActionSpec, PyTree, Transition


class Averaged(NamedTuple):
    params: dict[str, PyTree]  # a weighted mean of those after each update
    total: Array  # of the mean's weights
    step: Array  # the typical step of its features


@dataclass(frozen=True)
class Steady(Episodic):
    """`SoftCounts` of `steady` features: 1 for a state that is new in this episode, else under ¼.

    With Δ = φ(s′) − φ(s), the features minimise

        −log softmax(log π(· | s) + g(φ(s) + ε, Δ + ε′))[a] + cost · m · ‖Δ − f(φ(s), a)‖²

    where ε and ε′ are noise of spread `jitter`, and m is the minibatch's mean ‖Δ‖², as a constant.
    π is `extras["log_probs"]`. Without those, and for continuous actions, a network learns it.

    The reward and `encode` use a running average of φ's weights. Adam keeps the weights that read
    noise trembling around 0, and their average is much closer to it.

    >>> from jaxtv.curiosity import rewards_along
    >>> rewards_along(Steady("raw"), [[0, 0], [1, 0], [0, 0], [0, 1]]).round(3)
    Array([1.   , 0.177, 1.   ], dtype=float32)
    """

    features: Features = Features("steady")
    memory: EpisodicMemory = SoftCounts()
    averaging: float = option(
        0.9,
        "how slowly the reward's φ follows the trained one",
        minimum=0,
        maximum=1,
        applies=lambda bonus: bonus.features.is_trained,
    )
    search_variants = {"memory.radius": 0.25}, {"averaging": 0.98}, {"learning_rate": 1e-3}

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> LearnedState:
        state = super().init(key, obs, action_spec)
        copied = jax.tree.map(jnp.copy, state.params)  # one buffer cannot be donated twice
        return state._replace(kept=Averaged(copied, jnp.zeros((), jnp.float32), state.kept))

    def encode(self, state: LearnedState, obs: PyTree) -> Array:
        return super().encode(state._replace(params=state.kept.params), obs)

    def begin_episode(self, state: LearnedState, obs: PyTree) -> PyTree:
        first, step = self.encode(state, with_batch_axis(obs))[0], state.kept.step
        if self.features.kind == "steady":
            # An agent that only presses would shrink the unit to its noise, and be paid for that.
            step = jnp.maximum(step, self.features.steadiness.jitter * len(first) ** 0.5)
        return self.memory.start(first, step)

    @compiled_if_eager
    def update(
        self, key: Array, state: LearnedState, transitions: Transition
    ) -> tuple[LearnedState, dict[str, Array]]:
        state, logs = FeatureBonus.update(self, key, state, transitions)
        total = self.averaging * state.kept.total + 1
        params = optax.incremental_update(state.params, state.kept.params, 1 / total)
        step = typical_step(self, state._replace(params=params), transitions)
        kept = Averaged(params, total, jnp.where(step > 0, step, state.kept.step))
        kept = jax.tree.map(lambda new, old: new.astype(old.dtype), kept, state.kept)
        return state._replace(kept=kept), logs
