"""One run of the noisy-TV experiment: train an encoder, then read it out."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxtv.experiments.noisy_tv.ceilings import accuracy_ceiling, discovery_epoch, wall_ceiling
from jaxtv.experiments.noisy_tv.config import NoisyTVConfig
from jaxtv.experiments.noisy_tv.data import Datasets, draw_datasets, draw_uniform_states
from jaxtv.experiments.noisy_tv.readout import SCATTER_SIZE, read_out
from jaxtv.experiments.noisy_tv.training import make_model, train
from jaxtv.sweeps.compile.outputs import Curve
from jaxtv.types import PyTree


def run(key: Array, config: NoisyTVConfig) -> dict[str, Any]:
    """The columns of one row, as docs/guides/noisy-tv.md defines them."""
    return train_and_read(key, config)[0]


def train_and_read(key: Array, config: NoisyTVConfig) -> tuple[dict[str, Any], Datasets]:
    """The columns, and the data that they came from."""
    data_key, training_key, uniform_key, probe_key = jax.random.split(key, 4)
    data, uniform = draw_datasets(data_key, config), draw_uniform_states(uniform_key, config)
    initial, params, history = train(training_key, config, data)
    model = make_model(config)

    def read(params: PyTree) -> PyTree:
        def encode(obs: Array) -> Array:
            return jnp.asarray(model.apply(params, obs, method="encode"))

        return read_out(jax.random.clone(probe_key), config, encode, uniform, data.probe)

    both = jax.lax.map(read, jax.tree.map(lambda *pair: jnp.stack(pair), params, initial))
    scores, _, features = jax.tree.map(lambda leaf: leaf[0], both)
    untrained, chances, _ = jax.tree.map(lambda leaf: leaf[1], both)

    curves = history.evaluation | {"loss": history.loss}
    learned = {name: curve[-1] for name, curve in curves.items()} | scores
    ceilings = {}
    if config.objective == "inverse":
        ceilings["accuracy_ceiling"] = accuracy_ceiling(config)
        ceilings["wall_ceiling"] = wall_ceiling(config)
        learned["discovery_epoch"] = discovery_epoch(curves["wall_accuracy"], wall_ceiling(config))

    epochs = jnp.arange(1, config.epochs + 1)
    columns = {
        # A diverged network still names some action, so its accuracy would pass for a result.
        **{name: jnp.where(history.diverged, jnp.nan, value) for name, value in learned.items()},
        **ceilings,
        **{f"{name}_untrained": value for name, value in untrained.items()},
        **chances,
        **{f"{name}_curve": Curve(curve, epochs, "epoch") for name, curve in curves.items()},
        "diverged": history.diverged,
        "artifacts": {
            "params": params,
            "features": features,
            "position": uniform.state.world.position[:SCATTER_SIZE],
        },
    }
    return columns, data
