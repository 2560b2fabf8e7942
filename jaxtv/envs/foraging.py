"""A line with hidden food, and an agent whose energy runs down."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.config.options import Config, option
from jaxtv.envs.world import Step
from jaxtv.errors import OptionError
from jaxtv.types import Discrete

FIRST_ENERGY, MEAL, MAX_ENERGY = 12, 8, 16


class ForagingState(NamedTuple):
    position: Array  # [] int32
    energy: Array  # [] int32
    food: Array  # [cells] bool, which an agent senses only where it stands
    time: Array  # [] int32


@jax.tree_util.register_static
@dataclass(frozen=True)
class ForagingLine(Config):
    """The foraging world of "Build a curious agent", whose unpublished rules are reconstructed.

    A reset hides `food` sources and puts the agent in the middle with energy 12. A step costs 1.
    Ending it on a source gives 8, up to 16, and sources never run out. At 0 the agent starves, and
    goes on with 12.

    - Observation: the position, one-hot, then the energy, then 1 on food: `[cells + 2]`.
    - Actions: 0 left, 1 right. Walking into a wall leaves the position as it is.
    - Reward: −1 for a starvation.
    - End: truncated after `episode_length` steps.
    """

    cells: int = option(30, minimum=2)
    food: int = option(4, minimum=0)
    episode_length: int = option(800, minimum=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.food > self.cells:
            raise OptionError("food", self.food, f"must be at most the {self.cells:,} cells")

    @property
    def action_spec(self) -> Discrete:
        return Discrete(2)

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (self.cells + 2,)

    @property
    def state_count(self) -> int:
        return self.cells

    def reset(self, key: Array) -> tuple[ForagingState, Array]:
        food = jax.random.permutation(key, self.cells) < self.food
        state = ForagingState(
            jnp.int32(self.cells // 2), jnp.int32(FIRST_ENERGY), food, jnp.int32(0)
        )
        return state, self.observe(state)

    def step(self, key: Array, state: ForagingState, action: Array) -> tuple[ForagingState, Step]:
        position = state.position + 2 * jnp.asarray(action, jnp.int32) - 1
        return self.wait(key, state._replace(position=jnp.clip(position, 0, self.cells - 1)))

    def wait(self, key: Array, state: ForagingState) -> tuple[ForagingState, Step]:
        """Time passes, at the usual cost, and the agent stays where it is."""
        meal = state.food[state.position].astype(jnp.int32) * MEAL
        energy = jnp.minimum(state.energy - 1 + meal, MAX_ENERGY)
        starved = energy <= 0
        state = state._replace(energy=jnp.where(starved, FIRST_ENERGY, energy), time=state.time + 1)
        step = Step.unrewarded(self.observe(state), state.time >= self.episode_length)
        return state, step._replace(reward=step.reward - starved)

    def observe(self, state: ForagingState) -> Array:
        position = jax.nn.one_hot(state.position, self.cells, dtype=jnp.float32)
        body = jnp.array([state.energy, state.food[state.position]], jnp.float32)
        return jnp.concatenate([position, body])

    def state_id(self, state: ForagingState) -> Array:
        return state.position
