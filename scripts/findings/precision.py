"""Runs the headline findings with a GPU's and a TPU's rounding, emulated on the CPU.

A finding holds if the whole of its 95% interval is on the right side of its bound. The status is 1
if one does not.
"""

import argparse
import multiprocessing
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

os.environ["JAX_PLATFORMS"] = "cpu"

from scripts.findings.rounding import ROUNDINGS, emulate


class Finding(NamedTuple):
    text: str
    values: Any  # one per seed
    above: float = -float("inf")
    below: float = float("inf")


def findings(seeds: int) -> Iterator[Finding]:
    import jaxtv

    def arms(name: str, option: str, levels: list[str], **grid: Any) -> list[Any]:
        experiment = jaxtv.experiments.find(name)
        table = jaxtv.sweep(experiment, grid={option: levels, **grid}, seeds=seeds)
        return [table[table[option] == level].set_index("seed") for level in levels]

    frozen, slot = arms("noisy-tv", "tv", ["frozen", "slot"], d=2)
    yield Finding("`wall_accuracy`, slot", slot["wall_accuracy"], above=0.9)
    yield Finding("`wall_accuracy`, frozen", frozen["wall_accuracy"], below=0.55)
    yield Finding("`change`, slot", slot["change"], above=0.95)
    yield Finding("`content_mlp`, slot", slot["content_mlp"], below=0.6)
    yield Finding("`content_linear`, slot", slot["content_linear"], below=0.6)
    yield Finding("`position`, frozen", frozen["position"], above=0.5)  # chance is 1/8

    curious, random = arms("explore", "policy", ["curious", "random"])
    yield Finding("`coverage` of 36 cells, curious", curious["coverage"], above=35)
    ahead = (curious["coverage_curve"] - random["coverage_curve"]).map(lambda cells: cells[79])
    yield Finding("Cells ahead of a random walk after 80 steps", ahead, above=5)

    frozen, slot = arms("closed-loop", "tv", ["frozen", "slot"])
    yield Finding("`press_rate` of PPO with ICM, slot", slot["press_rate"], above=0.5)
    yield Finding("`press_rate` of PPO with ICM, frozen", frozen["press_rate"], below=0.2)


def column(rounding: str, seeds: int) -> dict[str, tuple[str, bool]]:
    emulate(rounding)
    from jaxtv.stats.intervals import interval

    cells = {}
    for text, values, above, below in findings(seeds):
        mean, low, high = interval(values.to_numpy(float))
        agree = values.nunique() == 1  # and so have no interval
        low, high = (mean, mean) if agree else (low, high)
        bound = f"above {above:g}" if above > -float("inf") else f"below {below:g}"
        holds = above < low and high < below
        places = 3 if high <= 1 else 1
        layout = "{:.{n}f}" if agree else "{:.{n}f} [{:.{n}f}, {:.{n}f}]"
        figure = layout.format(mean, low, high, n=places)
        cells[f"{text} | {bound}"] = figure + ("" if holds else " **fails**"), holds
    return cells


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=16)
    parser.add_argument("--roundings", nargs="+", choices=ROUNDINGS, default=list(ROUNDINGS))
    options = parser.parse_args()
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh:
        columns = [fresh.submit(column, name, options.seeds).result() for name in options.roundings]
    print(f"| Finding | Must be | {' | '.join(options.roundings)} |")
    print("|---" * (2 + len(columns)) + "|")
    for row in columns[0]:
        print(f"| {row} | {' | '.join(cells[row][0] for cells in columns)} |")
    return int(not all(holds for cells in columns for _, holds in cells.values()))


if __name__ == "__main__":
    sys.exit(main())
