"""Times the explorer beside NumPy loops, and binding beside torchhd, on every core of the CPU.

The contenders take turns, round after round, so that a drifting machine slows them alike.
"""

import multiprocessing
import os
import statistics
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

from scripts.baselines.numpy_walks import plain_walk, tuned_walk
from scripts.benchmarks.timing import compiled_runs, time_command, timed

ROUNDS, STEPS, DIM, PAIRS = 3, 200, 1024, 4096
JAXTV_STEPS_PER_CORE = 400_000
Walker = Callable[[int], list[int]]
Timer = Callable[[], tuple[float, float]]  # steps per second, mean coverage


def jaxtv_timer(steps: int, cores: int, full_length: bool = False) -> Timer:
    from jaxtv.agents import StateVectors
    from jaxtv.experiments.explore import experiment

    rotate = (lambda vectors, _: vectors) if full_length else StateVectors.in_own_span
    with mock.patch.object(StateVectors, "in_own_span", rotate):
        run = compiled_runs(experiment, {"policy": "curious", "steps": steps})

    def measure() -> tuple[float, float]:
        seconds, coverage = timed(lambda: run("coverage", cores * JAXTV_STEPS_PER_CORE // steps))
        return len(coverage) * steps / seconds, coverage.mean()

    return measure


def walks_on_one_core(walk: Walker, seeds: range) -> list[int]:
    with threadpool_limits(1):
        return [walk(seed)[-1] for seed in seeds]


def numpy_timer(walk: Walker, seeds: int, processes: Executor, cores: int) -> Timer:
    shares = [range(core * seeds, (core + 1) * seeds) for core in range(cores)]

    def measure() -> tuple[float, float]:
        seconds, ends = timed(lambda: [*processes.map(walks_on_one_core, [walk] * cores, shares)])
        return cores * seeds * STEPS / seconds, np.mean(ends)

    measure()  # starts the processes
    return measure


def time_explorers(cores: int) -> None:
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as processes:
        timers = {
            "NumPy, plain": numpy_timer(plain_walk, 32, processes, cores),
            "NumPy, tuned": numpy_timer(tuned_walk, 256, processes, cores),
            "jaxtv, not rotated": jaxtv_timer(STEPS, cores, full_length=True),
            **{f"jaxtv, {n:,} steps": jaxtv_timer(n, cores) for n in (STEPS, 2000, 20_000)},
        }
        rounds = [{name: timer() for name, timer in timers.items()} for _ in range(ROUNDS)]
    rates = {name: sorted(each[name][0] for each in rounds) for name in timers}
    print(f"{'':22}{'steps per s':>12}{'range':>24}{'÷ plain':>9}{'coverage':>10}")
    for name, measured in rates.items():
        rate, span = statistics.median(measured), f"{measured[0]:,.0f} to {measured[-1]:,.0f}"
        ratio = rate / statistics.median(rates["NumPy, plain"])
        print(f"{name:22}{rate:12,.0f}{span:>24}{ratio:9.1f}{rounds[-1][name][1]:10.1f}")


def time_binding() -> None:
    import jax
    import torch
    import torchhd

    from jaxtv import vsa

    pair = np.random.default_rng(0).normal(size=(2, PAIRS, DIM)).astype(np.float32) / DIM**0.5
    ours, theirs = list(map(jax.device_put, pair)), list(map(torchhd.HRRTensor, torch.tensor(pair)))
    bind = jax.jit(vsa.bind)
    calls = {
        "jaxtv": lambda: bind(*ours).block_until_ready(),
        "torchhd": lambda: torchhd.bind(*theirs),
    }
    np.testing.assert_allclose(*(np.asarray(call()) for call in calls.values()), atol=1e-5)
    rounds = [[timed(call)[0] for call in calls.values()] for _ in range(10 * ROUNDS)]
    jaxtv, peer = 1e3 * np.median(rounds, axis=0)
    print(f"\nbinding {PAIRS:,} pairs at D = {DIM}: jaxtv {jaxtv:.1f} ms, torchhd {peer:.1f} ms")
    print(f"jaxtv is {peer / jaxtv:.1f} times as fast")


def main() -> None:
    os.environ["JAX_PLATFORMS"] = "cpu"
    from jaxtv.sweeps.execute.hardware import local_worker_count

    time_explorers(local_worker_count())
    time_binding()
    seconds, peak, *_ = time_command("explore", "--seeds", "10000")
    print(f"\njaxtv run explore --seeds 10000: {seconds:.1f} s and {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
