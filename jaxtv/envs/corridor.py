"""A line of cells with a wall at each end."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.config.options import Config, option
from jaxtv.envs.world import Step
from jaxtv.types import Discrete


class CorridorState(NamedTuple):
    position: Array  # [] int32
    time: Array  # [] int32


@jax.tree_util.register_static
@dataclass(frozen=True)
class Corridor(Config):
    """The world of "Giving the noisy TV a button", without its TV.

    - Observation: the position, one-hot, `[cells]`. An episode starts at a uniform position.
    - Actions: 0 left, 1 right. Walking into a wall leaves the position as it is.
    - Reward: always 0.
    - End: truncated after `episode_length` steps.
    """

    cells: int = option(8, minimum=2)
    episode_length: int = option(100, minimum=1)
    resets_cheaply = True

    @property
    def action_spec(self) -> Discrete:
        return Discrete(2)

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (self.cells,)

    @property
    def state_count(self) -> int:
        return self.cells

    def reset(self, key: Array) -> tuple[CorridorState, Array]:
        position = jax.random.randint(key, (), 0, self.cells, jnp.int32)
        state = CorridorState(position, jnp.zeros((), jnp.int32))
        return state, self.observe(state)

    def step(self, key: Array, state: CorridorState, action: Array) -> tuple[CorridorState, Step]:
        position = state.position + 2 * jnp.asarray(action, jnp.int32) - 1
        return self.wait(key, state._replace(position=jnp.clip(position, 0, self.cells - 1)))

    def wait(self, key: Array, state: CorridorState) -> tuple[CorridorState, Step]:
        """Time passes and the agent stays where it is."""
        state = state._replace(time=state.time + 1)
        return state, Step.unrewarded(self.observe(state), state.time >= self.episode_length)

    def observe(self, state: CorridorState) -> Array:
        return jax.nn.one_hot(state.position, self.cells, dtype=jnp.float32)

    def render(self, state: CorridorState, scale: int = 1) -> Array:
        """`[scale, cells * scale, 1]`: the agent is 1."""
        return self.observe(state).repeat(scale)[None, :, None].repeat(scale, axis=0)

    def state_id(self, state: CorridorState) -> Array:
        return state.position
