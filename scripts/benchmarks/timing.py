"""What the benchmarks share. JAX is loaded late, so that a baseline's process stays free of it."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


def timed(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def steps_per_second(
    runs: dict[str, Callable[[], Any]], steps: int, rounds: int
) -> dict[str, list[float]]:
    times = [{name: timed(run)[0] for name, run in runs.items()} for _ in range(rounds)]
    return {name: sorted(steps / each[name] for each in times) for name in runs}


def show_rates(
    rates: dict[str, list[float]], heading: str, ratio: Callable[[float], float]
) -> None:
    print(f"{'':24}{'steps per s':>12}{'range':>26}{heading:>20}")
    for name, measured in rates.items():
        rate, span = statistics.median(measured), f"{measured[0]:,.0f} to {measured[-1]:,.0f}"
        print(f"{name:24}{rate:12,.0f}{span:>26}{ratio(rate):20.2f}")


def compiled_runs(
    experiment: Any, settings: Mapping[str, Any], runs: int = 1
) -> Callable[[str, int], np.ndarray]:
    """Compiles one point as a sweep of `runs` would. The result gives one column of some seeds."""
    from jaxtv.sweeps.compile.programs import Inputs, Program, Recipe
    from jaxtv.sweeps.execute.hardware import local_worker_count
    from jaxtv.sweeps.execute.slices import runner_for
    from jaxtv.sweeps.request.grids import Resolver

    point = Resolver(experiment)(settings)
    recipe = Recipe.of(experiment.run, point)
    runner = runner_for(Program(recipe))
    sizing = runner.size(runs, 1, None)
    width, span = sizing.chunk, sizing.chunk * sizing.devices
    runner.prepare(width)
    values = {n: np.full(span, value, recipe.dtypes[n]) for n, value in point.traced.items()}

    def run(column: str, seeds: int) -> np.ndarray:
        def chunk(first: int) -> np.ndarray:
            inputs = Inputs(np.arange(first, first + span, dtype=np.uint32), values)
            return runner.run(width, inputs, []).columns[column]

        with ThreadPoolExecutor(local_worker_count()) as pool:
            return np.concatenate([*pool.map(chunk, range(0, seeds, span))])

    return run


class Command(NamedTuple):
    seconds: float
    peak_bytes: int
    page_bytes: int
    launch: dict[str, Any]  # its record in the manifest


def time_command(*arguments: str, cache: Path | None = None, **environment: str) -> Command:
    """Of `jaxtv run`, from its start to its report. The default `cache` is empty."""
    with tempfile.TemporaryDirectory() as folder:
        environment["JAX_COMPILATION_CACHE_DIR"] = str(cache or Path(folder, "cache"))
        start, out = time.perf_counter(), Path(folder, "out")
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "jaxtv", "run", *arguments, "--out", out],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | environment,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise SystemExit(f"jaxtv run {' '.join(arguments)} failed")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        launch = json.loads((out / "manifest.json").read_bytes())["launches"][-1]
        return Command(seconds, peak, (out / "report.html").stat().st_size, launch)
