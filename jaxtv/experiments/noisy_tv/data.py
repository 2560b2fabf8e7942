"""The world of a run and the data drawn from it."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.envs import Arm, Corridor, Experience, Pixels, WithTV, collect
from jaxtv.envs.tvs.wrapper import TVState
from jaxtv.experiments.noisy_tv.config import NoisyTVConfig
from jaxtv.learning.packed import MAX_BITS, Packed

EVALUATION_SIZE = 20_000
PROBE_SIZE = 15_000


class Datasets(NamedTuple):
    """Random-policy steps in the run's own arm. No episode is in two of them."""

    evaluation: Experience
    probe: Experience
    training: Experience


class UniformStates(NamedTuple):
    """Independent uniform states, the same in every arm, and two counterfactuals of each."""

    state: TVState
    redrawn: TVState
    moved: TVState  # one step left or right, which a wall may block


def make_world(config: NoisyTVConfig) -> WithTV:
    corridor = Corridor(config.cells, config.episode_length)
    seen = Pixels(corridor, config.scale) if config.observation == "pixels" else corridor
    return WithTV(seen, config.tv, config.bits, config.redraw, scale=config.scale)


def encoder_inputs(config: NoisyTVConfig, states: TVState) -> Any:
    """The observations of a batch of states, packed where an encoder is faster for it."""
    if config.observation == "pixels" or config.bits > MAX_BITS:
        return jax.vmap(make_world(config).observe)(states)
    return Packed(states.world.position, states.tv[:, 0], config.cells, config.bits)


def draw_datasets(key: Array, config: NoisyTVConfig) -> Datasets:
    env, length = make_world(config), config.episode_length
    sizes = (EVALUATION_SIZE, PROBE_SIZE, config.transitions)
    episodes = [-(-size // length) for size in sizes]
    # Episodes are independent and of one length, so they run side by side.
    keys = jax.random.split(key, sum(episodes))
    walks = jax.vmap(lambda key: collect(key, env, length, resets=False))(keys)

    def cut(part: int) -> Experience:
        start, size = sum(episodes[:part]) * length, sizes[part]
        return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[start : start + size], walks)

    return Datasets(cut(0), cut(1), cut(2))


def draw_uniform_states(key: Array, config: NoisyTVConfig) -> UniformStates:
    env = WithTV(Corridor(config.cells), Arm.frozen, config.bits)

    def draw(key: Array) -> UniformStates:
        reset_key, redraw_key, direction_key, step_key = jax.random.split(key, 4)
        state, _ = env.reset(reset_key)
        rightward = jax.random.bernoulli(direction_key, jnp.float32(0.5))
        moved, _ = env.world.step(step_key, state.world, rightward)
        return UniformStates(state, env.redraw(redraw_key, state), state._replace(world=moved))

    return jax.vmap(draw)(jax.random.split(key, PROBE_SIZE))
