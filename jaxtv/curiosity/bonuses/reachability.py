"""Savinov et al. 2019, "Episodic Curiosity through Reachability"."""

from dataclasses import KW_ONLY, dataclass

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxtv._util.eager import compiled_if_eager
from jaxtv.config.options import option
from jaxtv.curiosity.distances import DistanceBonus, width_option
from jaxtv.curiosity.features.forward import squared_distance
from jaxtv.curiosity.features.futures import steps_ahead, with_future
from jaxtv.curiosity.learned import LearnedState, learning_rate_option
from jaxtv.curiosity.ring import Ring, capacity_option, smallest
from jaxtv.curiosity.transitions import as_rollout
from jaxtv.errors import InputError, OptionError
from jaxtv.types import ActionSpec, PyTree, Transition

_SAME_STATE = 3.0  # the logit of a state with itself


@dataclass(frozen=True)
class Reachability(DistanceBonus):
    """0.5 − the 90th percentile of the similarity of s′ to the episode's memory.

    The similarity σ(3 − ‖φ(x) − φ(y)‖²) is trained to tell pairs within `near` steps from pairs
    of one episode that are more than `far` apart. A state is stored only if it is dissimilar.

    >>> from jaxtv.curiosity import rewards_along
    >>> rewards_along(Reachability(), [[0, 0], [0, 0], [900, 900]]).round(2)
    Array([-0.45,  0.5 ], dtype=float32)

    Ours differs from the authors' in these ways:

    - The similarity is a distance between 16 features. Theirs is a deep perceptron on a pair of
      ResNet embeddings.
    - It learns online, from each rollout alone, with the two classes weighted equally. So rollouts
      must be longer than `far`. Where no episode of a rollout is, `far` becomes half the longest,
      and `near` shrinks with it.
    - A full memory drops its oldest state, where theirs drops a random one.
    - The last step of an episode is paid like any other.
    - It pays from the start. They wait 60,000 steps, which is `warm_up`, and for their ant they
      store every state, which is a `threshold` of 1.
    """

    d: int = width_option(16)
    near: int = option(5, "steps within which a pair is a positive", minimum=1)
    far: int = option(25, "steps beyond which it is a negative", minimum=1)
    percentile: int = option(90, "of the similarities to the memory", minimum=0, maximum=100)
    threshold: float = option(0.5, "the similarity under which a state is stored", minimum=0)
    baseline: float = option(0.5, "what the similarity is subtracted from")
    capacity: int = capacity_option(200)
    _: KW_ONLY
    warm_up: int = option(0, "steps before it first pays", minimum=0, maximum=2**30, in_old_rows=0)
    learning_rate: float = learning_rate_option(1e-3)
    search_variants = {"threshold": 1.0}, {"warm_up": 60_000}, {"threshold": 1.0, "warm_up": 60_000}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.near > self.far:
            raise OptionError("near", self.near, f"must be at most far, {self.far}")

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> LearnedState:
        steps_left = jnp.int32(self.warm_up) if self.warm_up else ()
        return super().init(key, obs, action_spec)._replace(kept=steps_left)

    def has_scale(self, state: LearnedState) -> Array | bool:
        return not self.warm_up or state.kept == 0

    def reward_from(self, state: LearnedState, memory: Ring, reading: Array) -> tuple[Ring, Array]:
        ring, share = memory.offer(reading), 1 - self.percentile / 100
        nearest = smallest(ring.squared_distances(reading), int(share * self.capacity) + 2)
        rank = share * (jnp.minimum(ring.added, self.capacity) - 1).astype(jnp.float32)
        # A percentile lies between the two entries on either side of its rank.
        weights = jnp.maximum(1 - abs(jnp.arange(len(nearest), dtype=jnp.float32) - rank), 0)
        similarity = (weights * jax.nn.sigmoid(_SAME_STATE - nearest)).sum()
        reward = jnp.where(self.has_scale(state), self.baseline - similarity, 0)
        return ring.keep(similarity < self.threshold), reward

    def losses(self, state: LearnedState, batch: Transition) -> Array:
        first, second, _ = self.encode_pair(state, batch)
        logits = _SAME_STATE - squared_distance(first, second)
        each = optax.sigmoid_binary_cross_entropy(logits, batch.extras["is_near"])
        return batch.extras["weight"] * each

    @compiled_if_eager
    def update(
        self, key: Array, state: LearnedState, transitions: Transition
    ) -> tuple[LearnedState, dict[str, Array]]:
        label_key, offset_key, fit_key = jax.random.split(key, 3)
        steps = as_rollout(transitions, "Reachability")
        if len(steps.valid) <= self.far:
            problem = f"Reachability needs rollouts of more steps than its far, {self.far}"
            raise InputError(f"{problem}, and these have {len(steps.valid)}")
        ahead = steps_ahead(steps)
        far = jnp.where(ahead.max() > self.far, self.far, jnp.maximum(ahead.max() // 2, 1))
        near = jnp.maximum(self.near * far // self.far, 1)
        is_far = jax.random.bernoulli(label_key, jnp.float32(0.5), ahead.shape) & (ahead > far)
        least = jnp.where(is_far, far + 1, 1)
        most = jnp.where(is_far, ahead, jnp.minimum(ahead, near))
        offsets = jax.random.randint(offset_key, ahead.shape, least, most + 1, jnp.int32)
        far_share = is_far.sum(dtype=jnp.float32) / jnp.maximum(
            steps.valid.sum(dtype=jnp.float32), 1
        )
        extras = {"is_near": ~is_far, "weight": jnp.where(is_far, 1 - far_share, far_share)}
        if self.warm_up:
            state = state._replace(kept=jnp.maximum(state.kept - steps.valid.sum(dtype="int32"), 0))
        return super().update(fit_key, state, with_future(steps, offsets)._replace(extras=extras))
