"""The measurements of accelerator.py. Each loads what it needs, and prints one line of JSON."""

import functools
import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from typing import Any, NamedTuple

from scripts.benchmarks.timing import compiled_runs, timed

ROUNDS, ENOUGH_SECONDS = 3, 8
EPOCHS, GRID_POINTS, PPO_STEPS = 15, 8, 102_400
Found = dict[str, Any]


def median_time(runs: int, compile_seconds: float, call: Callable[[], str]) -> Found:
    """Of three calls, or of fewer if they are long enough for the first one's set-up to vanish."""
    rounds = [timed(call)]
    while len(rounds) < ROUNDS and sum(seconds for seconds, _ in rounds) < ENOUGH_SECONDS:
        rounds.append(timed(call))
    seconds, outcome = statistics.median_low(rounds)
    return {
        "runs": runs,
        "compile_seconds": compile_seconds,
        "seconds": seconds,
        "outcome": outcome,
    }


def swept(experiment: Any, settings: dict[str, Any], column: str, runs: int) -> Found:
    import jaxtv

    if isinstance(experiment, str):
        experiment = jaxtv.experiments.find(experiment)
    compiling, run = timed(lambda: compiled_runs(experiment, settings, runs))
    return median_time(runs, compiling, lambda: f"`{column}` {run(column, runs).mean():.3f}")


def plain(runs: int) -> Found:
    import jax

    from scripts.baselines.plain_jax import train

    keys = jax.random.split(jax.random.key(0), runs)
    compiling, run = timed(lambda: jax.jit(jax.vmap(train)).lower(keys).compile())
    return median_time(runs, compiling, lambda: f"`accuracy` {float(run(keys)[:, -1].mean()):.3f}")


def stacked(device: str, runs: int) -> Found:
    """All epochs cost the same, so one is timed."""
    import torch

    from scripts.baselines.pytorch import stacked_epoch

    torch.set_float32_matmul_precision("high" if device == "cuda" else "highest")  # as in JAX
    stacked_epoch(2, torch.get_num_threads(), device)  # loads the kernels
    seconds, accuracy = stacked_epoch(runs, torch.get_num_threads(), device)
    outcome = f"`accuracy` {accuracy:.3f} after one epoch"
    return {"runs": runs, "compile_seconds": 0, "seconds": seconds * EPOCHS, "outcome": outcome}


def published_grid(runs: int) -> Found:
    """The whole command but for its imports, with nothing cached."""
    import jaxtv
    from jaxtv.cli import main
    from jaxtv.sweeps.store.folder import Folder

    with tempfile.TemporaryDirectory() as out:
        seeds = str(-(-runs // GRID_POINTS))
        seconds, status = timed(
            lambda: main(["run", "noisy-tv", "--seeds", seeds, "--out", out, "--no-cache"])
        )
        if status:
            raise SystemExit(status)
        table, launch = jaxtv.load(out), Folder(out).read_manifest().launches[-1]
    walls = table[table["d"] == 2].groupby("tv")["wall_accuracy"].mean()
    return {
        "runs": len(table),
        "compile_seconds": launch["compile_seconds"],
        "seconds": seconds,
        "outcome": f"`wall_accuracy` {walls['slot']:.3f} slot, {walls['frozen']:.3f} frozen",
    }


def ppo(runs: int) -> Found:
    from scripts.benchmarks.ppo import CARTPOLE

    return swept(CARTPOLE, {}, "episode_return", runs)


def rejax(runs: int) -> Found:
    from scripts.benchmarks.ppo import rejax_runs

    compiling, run = timed(lambda: rejax_runs(runs, runs, threads=1))
    return median_time(runs, compiling, lambda: run() or "")


def device(_: int) -> Found:
    import jax

    from jaxtv.sweeps.execute.hardware import local_hardware

    hardware = local_hardware()
    return {"platform": hardware.platform, "text": f"JAX {jax.__version__} on {hardware}"}


class Measurement(NamedTuple):
    text: str
    take: Callable[[int], Found]
    runs: int
    rehearsed_runs: int
    beside: str = ""  # the measurement of jaxtv that this is a peer of


def _sweeping(experiment: str, column: str, **settings: Any) -> Callable[[int], Found]:
    return functools.partial(swept, experiment, settings, column)


# The plain version renders all of a run's data at once, which takes 40 MB.
MEASUREMENTS = {
    "training": Measurement(
        "jaxtv, training", _sweeping("noisy-tv", "accuracy", d=2, probes="none"), 8192, 8
    ),
    "stacked": Measurement(
        "PyTorch, stacked", functools.partial(stacked, "cpu"), 1024, 16, "training"
    ),
    "plain": Measurement("Plain `jit(vmap)`", plain, 256, 2, "training"),
    "explorer": Measurement("The explorer", _sweeping("explore", "coverage"), 65_536, 2048),
    "ppo": Measurement("jaxtv, PPO on CartPole", ppo, 1024, 8),
    "rejax": Measurement("rejax, PPO on CartPole", rejax, 1024, 8, "ppo"),
    "grid": Measurement("The published grid, with compiling", published_grid, 2048, 8),
    "closed-loop": Measurement(
        "PPO with ICM", _sweeping("closed-loop", "coverage", steps=PPO_STEPS), 256, 2
    ),
}

if __name__ == "__main__":
    takes = {name: measurement.take for name, measurement in MEASUREMENTS.items()}
    takes |= {"device": device, "stacked-cuda": functools.partial(stacked, "cuda")}
    print(json.dumps(takes[sys.argv[1]](int(sys.argv[2]))))
