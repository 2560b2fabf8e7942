"""A part of a composition, on a scale of its own past rewards."""

from dataclasses import KW_ONLY, dataclass

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv._util.eager import compiled_if_eager
from jaxtv.config.options import is_tracer, option
from jaxtv.curiosity.batched import memory_shape, read_batch
from jaxtv.curiosity.bonus import Bonus
from jaxtv.curiosity.composition import ByPart, Composite
from jaxtv.curiosity.scoring import score, start_scoring
from jaxtv.curiosity.transitions import as_batch, as_rollout
from jaxtv.errors import OptionError
from jaxtv.learning.moments import Moments
from jaxtv.types import ActionSpec, PyTree, Transition


@dataclass(frozen=True)
class Normalized(Composite):
    """A bonus over the spread of its rewards in all updates so far, and clipped.

    With a `mean`, the rewards are first moved so that this is their mean. For these statistics
    alone, an episodic bonus begins its episodes anew with each update's first step.

    >>> from jaxtv.curiosity import RND
    >>> multiplier = Normalized(RND(), mean=1.0, minimum=1.0, maximum=5.0)
    """

    bonus: Bonus
    _: KW_ONLY
    mean: float | None = option(None, "what the mean becomes; none leaves 0 at 0")
    minimum: float | None = option(None, "the least that it pays")
    maximum: float | None = option(None, "the most that it pays")

    def __post_init__(self) -> None:
        super().__post_init__()
        low, high = self.minimum, self.maximum
        if low is None or high is None or is_tracer(low) or is_tracer(high):
            return
        if low > high:
            raise OptionError("minimum", low, f"must be at most the maximum, {high}")

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> ByPart:
        return super().init(key, obs, action_spec) | {"moments": Moments.empty()}

    def has_scale(self, state: ByPart) -> Array:
        return state["moments"].seen > 0

    def combine(self, rewards: dict[str, Array]) -> Array:
        return rewards["bonus"]

    def reward_from(self, state: ByPart, memory: ByPart, reading: ByPart) -> tuple[ByPart, Array]:
        memory, reward = super().reward_from(state, memory, reading)
        moments = state["moments"]
        if self.mean is not None:
            reward += self.mean * moments.scale - moments.mean
        return memory, jnp.clip(reward / moments.scale, self.minimum, self.maximum)

    @compiled_if_eager
    def update(
        self, key: Array, state: ByPart, transitions: Transition
    ) -> tuple[ByPart, dict[str, Array]]:
        inner, batch = state["bonus"], as_batch(transitions)
        if jax.tree.leaves(memory_shape(self.bonus, inner, batch)):
            steps = as_rollout(transitions, "Normalized, of an episodic bonus,")
            carry = start_scoring(self.bonus, inner, jax.tree.map(lambda x: x[0], steps.obs))
            rewards = score(self.bonus, inner, carry, steps, "none")[1].ravel()
        else:
            rewards = read_batch(self.bonus, inner, batch)
        moments = state["moments"].add(rewards, batch.valid & self.bonus.has_scale(inner))
        return super().update(key, state | {"moments": moments}, transitions)
