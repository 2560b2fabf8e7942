"""The measurements of accelerator.py. Each loads what it needs, and prints one line of JSON."""

import functools
import json
import os
import statistics
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from scripts.benchmarks.timing import compiled_runs, timed
from scripts.findings.headline import checked

ROUNDS, ENOUGH_SECONDS = 3, 4
EPOCHS, PPO_STEPS = 15, 102_400
Found = dict[str, Any]


def median_time(call: Callable[[], str]) -> Found:
    """Of three calls, or of fewer if they are long enough for the first one's set-up to vanish."""
    rounds = [timed(call)]
    while len(rounds) < ROUNDS and sum(seconds for seconds, _ in rounds) < ENOUGH_SECONDS:
        rounds.append(timed(call))
    return dict(zip(("seconds", "outcome"), statistics.median_low(rounds), strict=True))


def swept(experiment: str, settings: dict[str, Any], column: str, runs: int) -> Callable[[], str]:
    import jaxtv

    run = compiled_runs(jaxtv.experiments.find(experiment), settings, runs)
    return lambda: f"`{column}` {run(column, runs).mean():.3f}"


def plain(runs: int) -> Callable[[], str]:
    import jax

    from scripts.baselines.plain_jax import train

    keys = jax.random.split(jax.random.key(0), runs)
    run = jax.jit(jax.vmap(train)).lower(keys).compile()
    return lambda: f"`accuracy` {float(run(keys)[:, -1].mean()):.3f}"


def rejax(runs: int) -> Callable[[], str]:
    from scripts.benchmarks.cartpole import rejax_runs

    run = rejax_runs(runs, runs, threads=1)
    return lambda: run() or ""


def stacked(runs: int) -> Found:
    """All epochs cost the same, so one is timed."""
    import torch

    from scripts.baselines.pytorch import stacked_epoch

    has_gpu = torch.cuda.is_available() and os.environ.get("JAX_PLATFORMS") != "cpu"
    device = "cuda" if has_gpu else "cpu"
    torch.set_float32_matmul_precision("high" if device == "cuda" else "highest")  # as in JAX
    stacked_epoch(2, torch.get_num_threads(), device)  # loads the kernels
    seconds, accuracy = stacked_epoch(runs, torch.get_num_threads(), device)
    outcome = f"`accuracy` {accuracy:.3f} after one epoch, on {device}"
    return {"seconds": seconds * EPOCHS, "outcome": outcome}


def device() -> Found:
    import jax

    from jaxtv.sweeps.execute.hardware import local_hardware

    hardware = local_hardware()
    text = f"JAX {jax.__version__} on {hardware}"
    return {"platform": hardware.platform, "cores": hardware.cores, "text": text}


class Measurement(NamedTuple):
    text: str
    compile: Callable[[int], Callable[[], str]] | None  # None for PyTorch, which times itself
    widths: tuple[int, ...]
    rehearsed_widths: tuple[int, ...]
    beside: str = ""  # the measurement of jaxtv that this is a peer of
    needs: str = "jax"


def _sweeping(experiment: str, column: str, **settings: Any) -> Any:
    return functools.partial(swept, experiment, settings, column)


_TRAINING = _sweeping("noisy-tv", "accuracy", d=2, probes="none")
_LOOP = _sweeping("closed-loop", "coverage", steps=PPO_STEPS)
_CARTPOLE = _sweeping("scripts.benchmarks.cartpole:experiment", "episode_return")
MEASUREMENTS = {
    "training": Measurement("Training", _TRAINING, (128, 1024, 8192), (2, 8)),
    "stacked": Measurement("PyTorch, stacked", None, (128, 1024), (8,), "training", "torch"),
    "closed-loop": Measurement("The closed loop with ICM", _LOOP, (32, 256, 2048), (2, 4)),
    "explorer": Measurement(
        "The explorer", _sweeping("explore", "coverage"), (4096, 65_536), (512, 2048)
    ),
    # It renders all of a run's data at once, which takes 40 MB.
    "plain": Measurement("Plain `jit(vmap)`", plain, (128,), (2,), "training"),
    "ppo": Measurement("PPO on CartPole", _CARTPOLE, (1024,), (8,), needs="rejax"),
    "rejax": Measurement("rejax's PPO", rejax, (1024,), (8,), "ppo", "rejax"),
}


def perform(task: str, name: str, runs: int) -> Found:
    if task == "device":
        return device()
    if task == "check":
        return checked(name, runs)
    if (compile_runs := MEASUREMENTS[name].compile) is None:
        return stacked(runs)
    seconds, call = timed(lambda: compile_runs(runs))
    return {"seconds": seconds} if task == "compile" else median_time(call)


if __name__ == "__main__":
    print(json.dumps(perform(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
