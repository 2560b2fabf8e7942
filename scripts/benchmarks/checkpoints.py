"""Times the default closed loop as one compiled call, in watched stages, and with those saved.

They are saved thirty times as often as by default, so that a short run shows the cost.
"""

import dataclasses
import statistics
import tempfile
import time

import jax

import jaxtv
from jaxtv.experiments.closed_loop import experiment
from jaxtv.sweeps.execute.hardware import local_worker_count
from jaxtv.sweeps.request.reading import CHECKPOINT_SECONDS
from scripts.benchmarks.timing import compiled_runs, show_rates, timed

SETTINGS = {"tv": "slot", "steps": 1_024_000}
ROUNDS = 5
INTERVALS = {"stages": None, "stages, saved": CHECKPOINT_SECONDS / 30}


def rate_in_stages(cores: int, checkpoint_seconds: float | None) -> float:
    """From each run's first report to its last, so that compiling is left out."""
    seen: dict[int, list[tuple[float, float]]] = {}

    def note(progress: jaxtv.Progress) -> None:
        seen.setdefault(progress.seed, []).append((time.perf_counter(), progress.steps))

    with tempfile.TemporaryDirectory() as folder:
        given = {"checkpoint_seconds": checkpoint_seconds, "on_progress": note}
        jaxtv.sweep(experiment, grid=SETTINGS, seeds=cores, out=folder, progress=False, **given)
    rates = []
    for points in seen.values():
        first = max(point for point in points if point[0] < points[0][0] + 0.1)  # of that slice
        rates.append((points[-1][1] - first[1]) / (points[-1][0] - first[0]))
    return sum(rates)


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    cores = local_worker_count()
    plain = dataclasses.replace(experiment, run=lambda *given: experiment.run(*given))
    in_one_call = compiled_runs(plain, SETTINGS)
    rates: dict[str, list[float]] = {name: [] for name in ["one call", *INTERVALS]}
    with tempfile.TemporaryDirectory() as cache:
        jax.config.update("jax_compilation_cache_dir", cache)
        for _ in range(ROUNDS):
            seconds = timed(lambda: in_one_call("loss", cores))[0]
            rates["one call"].append(cores * SETTINGS["steps"] / seconds)
            for name, interval in INTERVALS.items():
                rates[name].append(rate_in_stages(cores, interval))
    reference = statistics.median(rates["one call"])
    ordered = {name: sorted(measured) for name, measured in rates.items()}
    show_rates(ordered, "time ÷ one call's", lambda rate: reference / rate)
