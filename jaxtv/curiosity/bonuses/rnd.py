"""Burda et al. 2018, "Exploration by Random Network Distillation"."""

from dataclasses import KW_ONLY, dataclass

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.eager import compiled_if_eager
from jaxtv.config.options import option
from jaxtv.curiosity.features.forward import squared_distance
from jaxtv.curiosity.features.spaces import convnet_option, hidden_option
from jaxtv.curiosity.learned import LearnedBonus, LearnedState
from jaxtv.curiosity.transitions import as_batch
from jaxtv.learning import Encoder
from jaxtv.learning.convolutions import Convnet
from jaxtv.learning.moments import Moments
from jaxtv.observations import as_float, as_input, with_batch_axis
from jaxtv.types import ActionSpec, PyTree, Transition

_CLIP = 5
_ROUNDING = 1e-5  # of an entry's mean: a smaller spread is not real


@dataclass(frozen=True)
class RND(LearnedBonus):
    """‖predictor(x) − target(x)‖², where the target is a fixed random network.

    x is s′, whitened per entry by the mean and spread of all updates so far, and clipped to ±5.
    Before the first update it has the input's own units, so those rewards set no later scale.

    >>> from jaxtv.curiosity import rewards_along
    >>> first, _, again = rewards_along(RND(), [[0, 0], [3, 4], [0, 0], [3, 4]])
    >>> bool(abs(first - again) < 1e-3 * first)  # only an update makes a state familiar
    True

    Ours differs from the authors' in these ways:

    - Both networks have one hidden layer and 8 outputs. Theirs have three convolutions and 512
      outputs, and their predictor is deeper than the target.
    - The whitening starts with the first update, not with some steps of a random policy.
    - The predictor learns from every transition, where they keep a random quarter at their widest.
    """

    d: int = option(8, "outputs of both networks", minimum=1)
    hidden: int = hidden_option()
    convnet: Convnet = convnet_option()
    _: KW_ONLY
    whiten: bool = option(True, "whiten and clip the observation")
    search_variants = {"learning_rate": 3e-4}, {"d": 32}, {"d": 32, "learning_rate": 3e-4}

    def initial_params(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> dict[str, PyTree]:
        return {"predictor": self._network.init(key, as_float(with_batch_axis(obs)))}

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> LearnedState:
        predictor_key, target_key = jax.random.split(key)
        batch = as_float(with_batch_axis(obs))
        kept = {"target": self._initial_target(target_key, batch)}
        if self.whiten:
            kept["moments"] = jax.tree.map(lambda part: Moments.empty(part.shape[1:]), batch)
        return super().init(predictor_key, obs, action_spec)._replace(kept=kept)

    def has_scale(self, state: LearnedState) -> Array | bool:
        return not self.whiten or jax.tree.leaves(state.kept["moments"])[0] > 0  # how many it saw

    def encode(self, state: LearnedState, obs: PyTree) -> Array:
        """The target's features of a batch of observations."""
        return self._outputs(state.kept["target"], state, obs)

    def losses(self, state: LearnedState, batch: Transition) -> Array:
        return self._errors(state, batch.next_obs)

    def reward(
        self, state: LearnedState, memory: PyTree, transition: Transition
    ) -> tuple[PyTree, Array]:
        return memory, self._errors(state, with_batch_axis(transition.next_obs))[0]

    @compiled_if_eager
    def update(
        self, key: Array, state: LearnedState, transitions: Transition
    ) -> tuple[LearnedState, dict[str, Array]]:
        return super().update(key, self._having_seen(state, transitions), transitions)

    def _initial_target(self, key: Array, batch: PyTree) -> PyTree:
        return self._network.init(key, batch)

    def _having_seen(self, state: LearnedState, transitions: Transition) -> LearnedState:
        if not self.whiten:
            return state
        batch = as_batch(transitions)
        moments = jax.tree.map(
            lambda part, moments: moments.add(part, batch.valid),
            as_float(batch.next_obs),
            state.kept["moments"],
        )
        return state._replace(kept=state.kept | {"moments": moments})

    def _errors(self, state: LearnedState, obs: PyTree) -> Array:
        predicted = self._outputs(state.params["predictor"], state, obs)
        return squared_distance(predicted, self.encode(state, obs))

    def _outputs(self, params: PyTree, state: LearnedState, obs: PyTree) -> Array:
        return jnp.asarray(self._network.apply(params, _whitened(state, obs)))

    @property
    def _network(self) -> Encoder:
        return Encoder(self.d, hidden=self.hidden, convnet=self.convnet)


def _whitened(state: LearnedState, obs: PyTree) -> PyTree:
    def whiten(part: Array, moments: Moments) -> Array:
        variance = moments.variance + (_ROUNDING * moments.mean) ** 2 + 1e-30
        return jnp.clip((part - moments.mean[None]) * jax.lax.rsqrt(variance)[None], -_CLIP, _CLIP)

    if "moments" not in state.kept:
        return as_input(obs)
    return jax.tree.map(whiten, as_float(obs), state.kept["moments"])
