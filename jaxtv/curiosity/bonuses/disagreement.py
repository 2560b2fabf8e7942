"""Pathak et al. 2019, "Self-Supervised Exploration via Disagreement"."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.eager import compiled_if_eager
from jaxtv.config.options import option
from jaxtv.curiosity.features.forward import squared_distance
from jaxtv.curiosity.features.spaces import Features
from jaxtv.curiosity.learned import ForwardBonus, LearnedState
from jaxtv.curiosity.transitions import batch_of_one, with_extras
from jaxtv.types import ActionSpec, PyTree, Transition


@dataclass(frozen=True)
class Disagreement(ForwardBonus):
    """The variance across forward models of f(φ(s), a), summed over the features.

    Each model learns from its own resample of the batch. The reward never looks at s′.

    >>> from jaxtv.curiosity import rewards_along
    >>> near, far = (rewards_along(Disagreement(), [[3, 4], [to, 0]])[0] for to in (3, 90))
    >>> bool(near == far > 0)
    True

    Ours differs from the authors' in these ways:

    - φ has 8 random features, and each model one hidden layer. Theirs has 512, from a convnet.
    - The policy learns from it as a reward. They also differentiate the policy through it.
    """

    features: Features = Features("random")
    models: int = option(5, "forward models", minimum=2)
    search_variants = (
        {"learning_rate": 3e-4},
        {"features.d": 32},
        {"features.d": 32, "learning_rate": 3e-4},
    )

    def initial_forward(
        self, key: Array, action_spec: ActionSpec, features: Array, action: Array
    ) -> PyTree:
        one = super().initial_forward
        keys = jax.random.split(key, self.models)
        return jax.vmap(lambda key: one(key, action_spec, features, action))(keys)

    def predict(self, state: LearnedState, before: Array, action: Array) -> Array:
        """`[models, batch, features]`."""
        model = self.forward_model(state.action_spec, before.shape[1])
        each = jax.vmap(lambda params: jnp.asarray(model.apply(params, before, action)))
        return each(state.params["forward"])

    def forward_losses(
        self, state: LearnedState, before: Array, after: Array, batch: Transition
    ) -> Array:
        errors = squared_distance(self.predict(state, before, batch.action), after[None]) / 2
        return (jnp.stack(batch.extras["copies"]) * errors).mean(axis=0)

    def reward(
        self, state: LearnedState, memory: PyTree, transition: Transition
    ) -> tuple[PyTree, Array]:
        batch = batch_of_one(transition)
        return memory, self.predict(state, self.encode(state, batch.obs), batch.action).var(0).sum()

    @compiled_if_eager
    def update(
        self, key: Array, state: LearnedState, transitions: Transition
    ) -> tuple[LearnedState, dict[str, Array]]:
        resample_key, fit_key = jax.random.split(key)
        size = jnp.size(transitions.valid)
        drawn = jax.random.randint(resample_key, (self.models, size), 0, size, jnp.int32)
        copies = jax.vmap(lambda indices: jnp.bincount(indices, length=size))(drawn)
        each = jnp.unstack(copies.astype(jnp.float32))
        return super().update(fit_key, state, with_extras(transitions, copies=each))
