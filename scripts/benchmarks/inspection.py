"""Times `jaxtv inspect` beside the sweep that made its runs, and the recording of visits."""

import contextlib
import statistics
import subprocess
import sys
import tempfile
from unittest import mock

import jax

from jaxtv.experiments.closed_loop import experiment, training
from scripts.benchmarks.timing import compiled_runs, timed

WORLDS = {"four-rooms": 409_600, "minigrid:MultiRoom-N7-S4": 102_400}  # the steps of a round
SWEEP = "--world four-rooms --size 11 --bonus icm steady --tv frozen slot --seeds 2 --steps 1024"
ROUNDS = 15


def seconds_of(*arguments: str) -> float:
    command = [sys.executable, "-m", "jaxtv", *arguments, "--no-cache"]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True))[0]


def cost_of_visits(world: str, steps: int) -> list[float]:
    """Quartiles of the time with them over that without, in neighbouring runs."""
    runs = []
    for is_recorded in (True, False):
        nothing = {"Places": lambda _: mock.Mock(exist=False), "has_levels": lambda _: False}
        with contextlib.nullcontext() if is_recorded else mock.patch.multiple(training, **nothing):
            runs.append(compiled_runs(experiment, {"world": world, "tv": "slot", "steps": steps}))
    rounds = [[timed(lambda run=run: run("loss", 1))[0] for run in runs] for _ in range(ROUNDS)]
    return statistics.quantiles([recorded / bare for recorded, bare in rounds])


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    with tempfile.TemporaryDirectory() as folder:
        sweep = seconds_of("run", "closed-loop", *SWEEP.split(), "--out", folder)
        print(f"8 runs of one update take {sweep:.1f} s")
        print(f"inspecting them takes {seconds_of('inspect', folder):.1f} s")
    for world, steps in WORLDS.items():
        low, middle, high = cost_of_visits(world, steps)
        print(f"visits in {world}: time × {middle:.3f}, quartiles {low:.3f} and {high:.3f}")
