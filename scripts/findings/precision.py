"""Runs the headline findings with a GPU's and a TPU's rounding, emulated on the CPU.

The status is 1 if one does not hold.
"""

import argparse
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

os.environ["JAX_PLATFORMS"] = "cpu"

from scripts.findings.headline import STUDIES, checked
from scripts.findings.rounding import ROUNDINGS, emulate


def column(rounding: str, seeds: int) -> dict[str, tuple[str, bool]]:
    emulate(rounding)
    return {row: cell for study in STUDIES for row, cell in checked(study, seeds).items()}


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
