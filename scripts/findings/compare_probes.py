"""Scores jaxtv's probes beside scikit-learn's, on the same features of trained encoders."""

import sys
import tempfile
from collections.abc import Iterator

import jax
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import jaxtv
from jaxtv.experiments.noisy_tv import NoisyTVConfig, experiment, make_model
from jaxtv.experiments.noisy_tv.data import draw_datasets, draw_uniform_states, make_world
from jaxtv.probes import logistic_probe, mlp_probe, pair_probe
from scripts.baselines.sklearn_probes import logistic_score, mlp_score

SEEDS = 2
ALLOWED_SHORTFALL = {"logistic": 0.005, "position": 0.005, "mlp": 0.02, "pair": 0.02}


def compare(row: pd.Series, folder: str) -> Iterator[tuple[str, float, float]]:
    config = NoisyTVConfig(tv=row["tv"], d=row["d"], transitions=256)
    params, env = jaxtv.load_artifacts(folder, row)["params"], make_world(config)
    state_key, step_key, key = jax.random.split(jax.random.key(1000 + row["seed"]), 3)

    def encode(states: object) -> np.ndarray:
        obs = jax.vmap(env.observe)(states)
        return np.asarray(make_model(config).apply(params, obs, method="encode"))

    states = draw_uniform_states(state_key, config).state
    phi, bits = encode(states), np.asarray(jax.vmap(env.screen)(states))
    position = np.asarray(states.world.position)
    yield (
        "logistic",
        logistic_probe(phi, bits, standardize=False).accuracy.mean(),
        logistic_score(phi, bits, 1e-6),
    )
    ours = logistic_probe(phi, position, classes=config.cells, standardize=False).accuracy
    yield "position", ours, logistic_score(phi, position[:, None], 1e-6)
    yield "mlp", mlp_probe(key, phi, bits[:, :8]).accuracy.mean(), mlp_score(phi, bits[:, :8])
    if row["tv"] == "slot":
        steps = draw_datasets(step_key, config).probe
        pair = encode(steps.state), encode(steps.next_state)
        pressed = np.asarray(steps.action == env.press)
        theirs = mlp_score(np.hstack(pair), pressed[:, None], hidden=(64,))
        yield "pair", pair_probe(key, *pair, pressed).accuracy, theirs


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        grid = {"d": [2, 32], "probes": "none"}
        runs = jaxtv.sweep(experiment, grid=grid, seeds=SEEDS, out=folder, artifacts="all")
        scores = [
            (probe, row["d"], float(ours), theirs)
            for _, row in runs.iterrows()
            for probe, ours, theirs in compare(row, folder)
        ]
    table = pd.DataFrame(scores, columns=["probe", "d", "jaxtv", "scikit-learn"])
    means = table.groupby(["probe", "d"], as_index=False).mean()
    means["difference"] = means["jaxtv"] - means["scikit-learn"]
    print(means.to_string(index=False, float_format="{:.4f}".format))
    return int((means["difference"] < -means["probe"].map(ALLOWED_SHORTFALL)).any())


if __name__ == "__main__":
    sys.exit(main())
