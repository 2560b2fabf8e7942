"""Times jaxtv beside its baselines on Slot at d = 2, all on every core of the CPU.

The contenders take turns, round after round, so that a drifting machine slows them alike.
"""

import argparse
import multiprocessing
import os
import statistics
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from scripts.benchmarks.limits import matrix_product_rate
from scripts.benchmarks.timing import compiled_runs, timed

EPOCHS, TRAINING, EVALUATION = 15, 100_000, 20_000
JAXTV_RUNS_PER_CORE, PLAIN_RUNS = 4, 4
TRAINS, PROBES = "jaxtv, training", "jaxtv, with probes"
STACKED, PLAIN = "PyTorch, stacked", "plain jit(vmap)"
PUBLISHED, PIPELINE = "PyTorch as published", "PyTorch and scikit-learn as published"

Timer = Callable[[], dict[str, tuple[float, float]]]  # name: seconds per run, accuracy


def jaxtv_timer(name: str, probes: str, cores: int, compiles: dict[str, float]) -> Timer:
    from jaxtv.experiments.noisy_tv import experiment

    settings = {"tv": "slot", "d": 2, "probes": probes}
    compiles[name], run = timed(lambda: compiled_runs(experiment, settings))

    def measure() -> dict[str, tuple[float, float]]:
        seconds, scores = timed(lambda: run("accuracy", JAXTV_RUNS_PER_CORE * cores))
        return {name: (seconds / len(scores), scores.mean())}

    return measure


def plain_timer(compiles: dict[str, float]) -> Timer:
    import jax

    from scripts.baselines.plain_jax import train

    keys = jax.random.split(jax.random.key(0), PLAIN_RUNS)
    compiles[PLAIN], compiled = timed(lambda: jax.jit(jax.vmap(train)).lower(keys).compile())

    def measure() -> dict[str, tuple[float, float]]:
        seconds, curves = timed(lambda: np.asarray(compiled(keys)))
        return {PLAIN: (seconds / PLAIN_RUNS, curves[:, -1].mean())}

    return measure


def published_on_one_core(seed: int) -> dict[str, float]:
    from scripts.baselines.pytorch import published_run

    with threadpool_limits(1):
        return published_run(seed)


def published_timer(processes: Executor, cores: int) -> Timer:
    def measure() -> dict[str, tuple[float, float]]:
        runs = list(processes.map(published_on_one_core, range(cores)))
        mean = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
        return {
            PUBLISHED: (mean["training_seconds"] / cores, mean["accuracy"]),
            PIPELINE: (mean["seconds"] / cores, mean["accuracy"]),
        }

    return measure


def stacked_timer(processes: Executor, cores: int) -> Timer:
    """In the fastest of several arrangements. All epochs cost the same, so one is timed."""
    from scripts.baselines.pytorch import stacked_epoch

    def measure(stack: int, threads: int) -> tuple[float, float]:
        copies = cores // threads
        results = list(processes.map(stacked_epoch, [stack] * copies, [threads] * copies))
        seconds, accuracy = np.mean(results, axis=0)
        return seconds * EPOCHS / (stack * copies), accuracy

    arrangements = [(8, 1), (16, 1), (32, 1), (32, cores), (64, cores)]
    stack, threads = min(arrangements, key=lambda arrangement: measure(*arrangement))
    print(f"stacked PyTorch is fastest with {stack} runs in each process of {threads} thread(s)")
    return lambda: {STACKED: measure(stack, threads)}


def training_flop(d: int = 2) -> float:
    """The matrix products of one run. The first layer needs no gradient for its input."""
    first, rest = 2 * 40 * 64, 2 * 64 * d + 2 * d * 64 + 64 * 3
    return 2 * EPOCHS * (TRAINING * (2 * first + 3 * rest) + EVALUATION * (first + rest))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax
    import torch

    from jaxtv.sweeps.execute.hardware import local_worker_count

    cores, compiles = local_worker_count(), {}
    print(f"JAX {jax.__version__}, PyTorch {torch.__version__}, {cores} cores", end=", ")
    print(f"{psutil.cpu_percent(1):.0f}% busy before the start")
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as processes:
        timers = [
            jaxtv_timer(TRAINS, "none", cores, compiles),
            stacked_timer(processes, cores),
            plain_timer(compiles),
            jaxtv_timer(PROBES, "full", cores, compiles),
            published_timer(processes, cores),
        ]
        results = [{k: v for timer in timers for k, v in timer().items()} for _ in range(rounds)]

    median = {name: statistics.median(each[name][0] for each in results) for name in results[0]}
    print(f"\n{'':38}{'s per run':>10}{'range':>15}{'÷ jaxtv':>9}{'compile s':>11}{'accuracy':>10}")
    for name in (TRAINS, STACKED, PLAIN, PUBLISHED, PROBES, PIPELINE):
        times = [each[name][0] for each in results]
        ratio = median[name] / median[PROBES if name in (PROBES, PIPELINE) else TRAINS]
        span = f"{min(times):.2f} to {max(times):.2f}"
        compiling = f"{compiles[name]:.1f}" if name in compiles else ""
        accuracy = f"{results[-1][name][1]:.3f}" + (" (after one epoch)" if name == STACKED else "")
        print(f"{name:38}{median[name]:10.2f}{span:>15}{ratio:9.1f}{compiling:>11}     {accuracy}")
    rate = matrix_product_rate()
    print(
        f"\njaxtv's training reaches {training_flop() / median[TRAINS] / rate:.0%} of the "
        f"{rate / 1e9:.0f} GFLOP/s of a large matrix product"
    )


if __name__ == "__main__":
    main()
