"""The oracle: counts of the true, noise-free state."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from jaxtv.config.options import Option, option
from jaxtv.curiosity.bonus import Bonus
from jaxtv.curiosity.transitions import as_batch
from jaxtv.errors import InputError
from jaxtv.types import ActionSpec, PyTree, Transition


@dataclass(frozen=True)
class Count(Bonus):
    """1 / √(arrivals at s′, this one included), by `transition.extras["next_state_id"]`.

    Attributes:
        state_count: The world's.
        episodic: Count the arrivals of this episode. By default those of all earlier updates count.
    """

    state_count: int
    episodic: bool = option(False, "count anew in each episode", follows="world.has_many_levels")

    def __post_init__(self) -> None:
        super().__post_init__()
        Option(int, minimum=1).read("state_count", self.state_count)

    def init(self, key: Array, obs: PyTree, action_spec: ActionSpec) -> PyTree:
        return () if self.episodic else jnp.zeros(self.state_count, jnp.float32)

    def begin_episode(self, state: PyTree, obs: PyTree) -> PyTree:
        return jnp.zeros(self.state_count, jnp.float32) if self.episodic else ()

    def reward(self, state: PyTree, memory: PyTree, transition: Transition) -> tuple[PyTree, Array]:
        arrival = _arrivals(transition)
        if self.episodic:
            return memory.at[arrival].add(1), (1 + memory[arrival]) ** -0.5
        return memory, (1 + state[arrival]) ** -0.5

    def update(
        self, key: Array, state: PyTree, transitions: Transition
    ) -> tuple[PyTree, dict[str, Array]]:
        if self.episodic:
            return state, {}
        # Summed first: past 2²⁴, adding single visits to a float32 would change nothing.
        batch = as_batch(transitions)
        visits = jnp.zeros_like(state).at[_arrivals(batch)].add(batch.valid)
        return state + visits, {}


def _arrivals(transitions: Transition) -> Array:
    if "next_state_id" not in transitions.extras:
        raise InputError("Count needs extras['next_state_id']: use a world that has state_id")
    return jnp.asarray(transitions.extras["next_state_id"], jnp.int32)
