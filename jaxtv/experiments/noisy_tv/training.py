"""Training the encoder, and scoring it after each epoch."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxtv.curiosity import Autoencoder, InverseModel
from jaxtv.envs import Experience
from jaxtv.envs.corridor import CorridorState
from jaxtv.envs.tvs.wrapper import TVState
from jaxtv.experiments.noisy_tv.config import NoisyTVConfig
from jaxtv.experiments.noisy_tv.data import Datasets, encoder_inputs, make_world
from jaxtv.learning import Encoder, History, fit
from jaxtv.learning.blocks import map_in_blocks
from jaxtv.types import PyTree


class Trained(NamedTuple):
    initial_params: PyTree
    params: PyTree
    history: History  # evaluates `accuracy` and `wall_accuracy`, or nothing for an autoencoder


def make_model(config: NoisyTVConfig) -> InverseModel | Autoencoder:
    """The network of a run, which also takes its stored `params`."""
    encoder = Encoder(config.width, config.d, config.hidden, config.convnet)
    if config.objective == "reconstruct":
        return Autoencoder(encoder, config.hidden)
    return InverseModel(encoder, make_world(config).action_spec, config.hidden)


def train(key: Array, config: NoisyTVConfig, data: Datasets) -> Trained:
    weight_key, order_key = jax.random.split(key)
    model = make_model(config)

    def observe(states: TVState) -> Any:
        if config.objective == "reconstruct":  # its target is the observation spelled out
            return jax.vmap(make_world(config).observe)(states)
        return encoder_inputs(config, states)

    def render(batch: Array) -> tuple[Any, Array, Any]:
        state, action, next_state = _from_rows(batch)
        return observe(state), action, observe(next_state)

    def is_right(params: PyTree, batch: Array) -> Array:
        obs, action, next_obs = render(batch)
        return jnp.asarray(model.apply(params, obs, next_obs)).argmax(axis=1) == action

    def evaluate(params: PyTree) -> dict[str, Array]:
        if config.objective == "reconstruct":
            return {}
        right = map_in_blocks(lambda batch: is_right(params, batch), evaluation)
        at_wall = is_wall_transition(data.evaluation, config.cells)
        return {
            "accuracy": right.mean(dtype=jnp.float32),
            "wall_accuracy": right.mean(dtype=jnp.float32, where=at_wall),
        }

    training, evaluation = _as_rows(data.training), _as_rows(data.evaluation)
    initial = model.init(weight_key, *render(training[:1]), method="losses")
    params, history = fit(
        order_key,
        initial,
        lambda params, batch: jnp.asarray(model.apply(params, *render(batch), method="losses")),
        training,
        optax.adamw(config.learning_rate, weight_decay=config.weight_decay),
        epochs=config.epochs,
        batch_size=config.batch_size,
        evaluate=evaluate,
        flatten=True,
    )
    return Trained(initial, params, history)


def _as_rows(steps: Experience) -> Array:
    """All that the model sees of each step, in one row: a shuffle then moves one array."""
    before, after = steps.state, steps.next_state
    parts = steps.action, before.world.position, before.tv, after.world.position, after.tv
    return jnp.column_stack([part.astype(jnp.uint32) for part in parts])


def _from_rows(rows: Array) -> tuple[TVState, Array, TVState]:
    def state(columns: Array) -> TVState:
        position = columns[:, 0].astype(jnp.int32)
        return TVState(CorridorState(position, jnp.zeros_like(position)), columns[:, 1:])

    before, after = map(state, jnp.split(rows[:, 1:], 2, axis=1))
    return before, rows[:, 0].astype(jnp.int32), after


def is_wall_transition(steps: Experience, cells: int) -> Array:
    """Starts in an end cell and stays there: a bump, or a press."""
    position = steps.state.world.position
    at_end = (position == 0) | (position == cells - 1)
    return at_end & (steps.next_state.world.position == position)
