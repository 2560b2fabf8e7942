"""Times the default closed loop with each bonus, beside the same loop with none.

It runs a tenth of the default steps, with a tenth of the points at which the curves are measured.
Every network has the policy's hidden width. The bonuses take turns, so that a drifting machine
slows them alike. Names as arguments choose some of them.
"""

import functools
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor

import jax

from jaxtv import tallies
from jaxtv.experiments.closed_loop import experiment
from jaxtv.experiments.parts.bonuses import BONUSES
from jaxtv.sweeps.execute.hardware import local_worker_count
from scripts.benchmarks.timing import compiled_runs, show_rates, steps_per_second

STEPS = 102_400


def time_bonuses(names: list[str], cores: int) -> None:
    def compiled(name: str) -> functools.partial:
        runs = compiled_runs(experiment, {"bonus": name, "steps": STEPS})
        return functools.partial(runs, "loss", cores)

    with ThreadPoolExecutor(cores) as pool:
        runs = dict(zip(names, pool.map(compiled, names), strict=True))
    rates = steps_per_second(runs, cores * STEPS, rounds=5)
    show_rates(rates, "time ÷ none's", lambda rate: statistics.median(rates["none"]) / rate)


if __name__ == "__main__":
    jax.config.update("jax_platforms", "cpu")
    tallies.CURVE_POINTS //= 10
    print(f"JAX {jax.__version__}, {local_worker_count()} cores")
    time_bonuses(list(dict.fromkeys(["none", *(sys.argv[1:] or BONUSES)])), local_worker_count())
