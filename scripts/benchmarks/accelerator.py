"""Times training on a GPU or TPU beside the baselines that batch, and then the published grid.

The contenders take turns, each in a fresh process, so that each has all of the device's memory.
"""

import argparse
import multiprocessing
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from scripts.benchmarks.timing import compiled_runs, time_command, timed

SEEDS, ROUNDS, EPOCHS = 1024, 3, 15
PLAIN_WIDTH = 256  # it renders all of a run's data at once, which takes 40 MB


def alone(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def default_device() -> tuple[str, str]:
    import jax

    return jax.default_backend(), jax.devices()[0].device_kind


def jaxtv_seconds(seeds: int) -> float:
    from jaxtv.experiments.noisy_tv import experiment

    run = compiled_runs(experiment, {"tv": "slot", "d": 2, "probes": "none"}, seeds)
    run("accuracy", seeds)
    seconds, scores = timed(lambda: run("accuracy", seeds))
    return seconds / len(scores)


def plain_seconds(seeds: int) -> float:
    import jax

    from scripts.baselines.plain_jax import train

    keys, run = (
        jax.random.split(jax.random.key(0), min(seeds, PLAIN_WIDTH)),
        jax.jit(jax.vmap(train)),
    )
    run(keys).block_until_ready()
    return timed(lambda: run(keys).block_until_ready())[0] / len(keys)


def stacked_seconds(seeds: int) -> float:
    import torch

    from scripts.baselines.pytorch import stacked_epoch

    device, threads = "cuda" if torch.cuda.is_available() else "cpu", torch.get_num_threads()
    stacked_epoch(1, threads, device)  # loads the kernels
    return stacked_epoch(seeds, threads, device)[0] * EPOCHS / seeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, help=f"{SEEDS} by default; give it to run on a CPU")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    options = parser.parse_args()
    backend, kind = alone(default_device)
    if backend == "cpu" and options.seeds is None:
        print("JAX finds no accelerator, so none is timed")
        return
    seeds = options.seeds or SEEDS
    timers = {"jaxtv, training": jaxtv_seconds, "plain jit(vmap)": plain_seconds}
    if backend != "tpu":
        timers["PyTorch, stacked"] = stacked_seconds
    rounds = [[alone(timer, seeds) for timer in timers.values()] for _ in range(options.rounds)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print(f"{kind:24}{'ms per run':>12}{'÷ jaxtv':>9}")
    for name, seconds in zip(timers, medians, strict=True):
        print(f"{name:24}{1e3 * seconds:12.2f}{seconds / medians[0]:9.1f}")
    seconds, _, _ = time_command("noisy-tv", "--seeds", str(seeds))
    print(f"\njaxtv run noisy-tv --seeds {seeds}: {seconds:.0f} s")


if __name__ == "__main__":
    main()
