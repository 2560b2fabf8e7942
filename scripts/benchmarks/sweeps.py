"""Times the sweep engine: on trivial runs, where it is everything, and on real ones."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax

import jaxtv
from jaxtv.sweeps.execute.hardware import local_worker_count
from jaxtv.sweeps.execute.workers import Finished
from scripts.benchmarks.timing import time_command

REAL_RUNS_PER_CORE = 24

trivial = jaxtv.Experiment(
    "trivial",
    lambda key, config: {"draw": config["scale"] * jax.random.normal(key)},
    {"scale": 1.0},
    grid={"scale": [1.0, 2.0, 4.0, 8.0]},
)


class Stopwatch(ThreadPoolExecutor):
    """Notes when each chunk ended, and how long it spent in the compiled program."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self.chunks: list[tuple[float, float]] = []

    def submit(self, function: Callable[..., Any], /, *args: Any) -> Future[Any]:
        def watched() -> Any:
            result = function(*args)
            if isinstance(result, Finished):
                self.chunks.append((time.perf_counter(), result.seconds))
            return result

        return super().submit(watched)


def time_overhead() -> None:
    """From the first chunk's start to the finished table, with workers idle at the end counted."""
    experiment, workers = jaxtv.experiments.find("noisy-tv"), local_worker_count()
    grid = {"d": 2, "tv": "slot", "probes": "none"}
    with tempfile.TemporaryDirectory() as out, Stopwatch(workers) as pool:
        seeds = REAL_RUNS_PER_CORE * workers
        jaxtv.sweep(experiment, grid=grid, seeds=seeds, out=out, executor=pool, progress=False)
        span = time.perf_counter() - min(end - seconds for end, seconds in pool.chunks)
    own = sum(seconds for _, seconds in pool.chunks) / workers
    print(f"\n{seeds} noisy-tv runs: {span:.1f} s, of which {own:.1f} s in the compiled chunks")
    print(f"the engine adds {span / own - 1:.1%}")


if __name__ == "__main__":
    print(f"{'runs':>10}{'seconds':>10}{'peak GB':>10}{'report kB':>12}")
    for count in (4, 100_000, 1_000_000, 4_000_000):
        seconds, peak, page, _ = time_command(f"{__file__}:trivial", "--seeds", str(count // 4))
        print(f"{count:>10,}{seconds:10.1f}{peak / 1e9:10.2f}{page / 1e3:12.0f}")
    time_overhead()
