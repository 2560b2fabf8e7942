"""One run: the encoder of the noisy-TV experiment, frozen, and a forward model on it."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxtv.curiosity import ForwardModel
from jaxtv.curiosity.features.forward import squared_distance
from jaxtv.experiments.forward_error.config import ForwardErrorConfig
from jaxtv.experiments.noisy_tv import make_model
from jaxtv.experiments.noisy_tv.data import Datasets, encoder_inputs, make_world
from jaxtv.experiments.noisy_tv.protocol import train_and_read
from jaxtv.learning import History, fit
from jaxtv.learning.blocks import map_in_blocks
from jaxtv.learning.encoders import keep_first
from jaxtv.sweeps.compile.outputs import Curve
from jaxtv.types import PyTree


def run(key: Array, config: ForwardErrorConfig) -> dict[str, Any]:
    """The columns of noisy-tv for the same seed, and those of docs/guides/closed-loop.md."""
    columns, data = train_and_read(key, config)
    forward_key = jax.random.fold_in(key, 2**31 - 1)  # far from the keys that splitting gives
    history, floor = _fit_forward(forward_key, config, columns["artifacts"]["params"], data)
    curves = history.evaluation
    curves["press_ratio"] = curves["press_error"] / curves["move_error"]
    epochs = jnp.arange(1, config.forward_epochs + 1)
    return {
        **{name: curve[-1] for name, curve in curves.items()},
        "irreducible_press_error": floor,
        **columns,
        **{f"{name}_curve": Curve(y, epochs, "forward epoch") for name, y in curves.items()},
        "diverged": columns["diverged"] | history.diverged,
    }


def _fit_forward(
    key: Array, config: ForwardErrorConfig, encoder_params: PyTree, data: Datasets
) -> tuple[History, Array]:
    """The errors by epoch and their floor, in units of φ's variance."""
    press_key, weight_key, order_key = jax.random.split(key, 3)
    env, train, test = make_world(config), data.training, data.evaluation
    size = len(test.action)
    presses = jnp.full(size, env.press)
    # Two independent presses from each state: half their squared distance is the variance.
    pressed = [
        jax.vmap(env.step)(keys, test.state, presses)[0]
        for keys in jax.random.split(press_key, (2, size))
    ]
    groups = [test.state, test.next_state, *pressed, train.state, train.next_state]
    features = map_in_blocks(
        lambda states: make_model(config).apply(
            encoder_params, encoder_inputs(config, states), method="encode"
        ),
        jax.tree.map(lambda *leaves: jnp.concatenate(leaves), *groups),
    )
    spread = jnp.sqrt(features[:size].var(axis=0).sum())
    features = (features - features[:size].mean(axis=0, keepdims=True)) / spread
    phi, phi_next, *phi_pressed, before, after = jax.lax.split(
        features, [size] * 4 + [config.transitions] * 2
    )
    model = ForwardModel(env.action_spec, config.width, config.hidden, config.d)

    def predict(params: PyTree, features: Array, action: Array) -> Array:
        return keep_first(config.d, jnp.asarray(model.apply(params, features, action)))

    def evaluate(params: PyTree) -> dict[str, Array]:
        asked = jnp.concatenate([phi, phi]), jnp.concatenate([presses, test.action])
        on_press, on_step = jnp.split(map_in_blocks(lambda x: predict(params, *x), asked), 2)
        return {
            "press_error": squared_distance(on_press[None], jnp.stack(phi_pressed)).mean(),
            "move_error": squared_distance(on_step, phi_next).mean(where=test.action != env.press),
        }

    _, history = fit(
        order_key,
        model.init(weight_key, phi[:1], presses[:1]),
        lambda params, batch: squared_distance(predict(params, *batch[:2]), batch[2]) / 2,
        (before, train.action, after),
        optax.adamw(config.learning_rate, weight_decay=config.weight_decay),
        epochs=config.forward_epochs,
        batch_size=config.batch_size,
        evaluate=evaluate,
        flatten=True,
    )
    return history, squared_distance(*phi_pressed).mean() / 2
