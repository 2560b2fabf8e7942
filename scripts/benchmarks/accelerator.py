"""A whole first visit to a GPU or TPU, in under eight minutes. On a CPU it rehearses.

It checks the headline findings while it compiles every program into a cache, side by side. Then it
times each alone, in a fresh process that has all of the device's memory. Whatever fails, or would
pass the deadline, is reported as such, and the rest goes on.
"""

import argparse
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from scripts.benchmarks.measurements import MEASUREMENTS
from scripts.findings.headline import STUDIES

TOTAL_SECONDS, FIRST_PART_SECONDS, MOST_SECONDS_EACH = 465, 230, 75
SEEDS = 16
Found = dict[str, Any] | str  # or why nothing was found


def perform(python: str, deadline: float, *task: Any) -> Found:
    command = [python, "-m", "scripts.benchmarks.measurements", *map(str, task)]
    seconds = max(deadline - time.monotonic(), 0)
    try:
        process = subprocess.run(command, capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return f"not finished in {seconds:.0f} s"
    if process.returncode:
        print(process.stderr[-4000:], file=sys.stderr)
        return f"failed with status {process.returncode}"
    return json.loads(process.stdout.splitlines()[-1])


class Visit:
    def __init__(self, write: Callable[[str], None], torch_python: str) -> None:
        self.start, self.is_whole = time.monotonic(), True
        self._write, self._torch_python = write, torch_python
        self._compiled: dict[tuple[str, int], Found] = {}

    def check_and_compile(
        self, studies: list[str], rows: list[tuple[str, int]], processes: int
    ) -> None:
        deadline = self.start + FIRST_PART_SECONDS
        self._write("| Finding | Must be | Measured |\n|---|---|---|")
        with ThreadPoolExecutor(processes) as pool:

            def begin(*task: Any) -> Any:
                return pool.submit(perform, sys.executable, deadline, *task)

            checks = {begin("check", study, SEEDS): study for study in studies}
            compiles = {row: begin("compile", *row) for row in rows if MEASUREMENTS[row[0]].compile}
            for check in as_completed(checks):
                found = check.result()
                cells = {f"{checks[check]} |": (found, False)} if isinstance(found, str) else found
                for finding, (figure, holds) in cells.items():
                    self.is_whole &= holds
                    self._write(f"| {finding} | {figure} |")
        self._compiled = {row: future.result() for row, future in compiles.items()}

    def time_each(self, rows: list[tuple[str, int]]) -> None:
        self._write("\n| | Runs | Set-up s | Run s | ms per run | ÷ jaxtv | Outcome |")
        self._write("|---" * 7 + "|")
        seconds: dict[tuple[str, int], float] = {}
        for name, runs in rows:
            row, compiled = MEASUREMENTS[name], self._compiled.get((name, runs))
            python = sys.executable if row.compile else self._torch_python
            deadline = min(self.start + TOTAL_SECONDS, time.monotonic() + MOST_SECONDS_EACH)
            cells = [row.text, f"{runs:,}"]
            cells.append(f"{compiled['seconds']:.0f}" if isinstance(compiled, dict) else "")
            if isinstance(found := perform(python, deadline, "time", name, runs), str):
                self.is_whole = False
                cells += ["", "", "", found]
            else:
                spent = seconds[name, runs] = found["seconds"]
                ours = seconds.get((row.beside, runs))
                cells += [f"{spent:.2f}", f"{1e3 * spent / runs:,.3f}"]
                cells += [f"{spent / ours:.1f}" if ours else "", found["outcome"]]
            self._write(f"| {' | '.join(cells)} |")


def main() -> int:
    parser, parts = argparse.ArgumentParser(description=__doc__), ["findings", *MEASUREMENTS]
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--torch-python", default=sys.executable, help="a Python with PyTorch")
    parser.add_argument("--runs", type=int, help="in place of each measurement's own widths")
    parser.add_argument("--out", type=Path, default=Path("results", "accelerator.md"))
    options = parser.parse_args()
    options.out.parent.mkdir(parents=True, exist_ok=True)
    with options.out.open("a", encoding="utf-8") as out, tempfile.TemporaryDirectory() as cache:
        os.environ["JAX_COMPILATION_CACHE_DIR"] = cache
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the processes share the device

        def write(line: str) -> None:
            for file in (sys.stdout, out):
                print(line, file=file, flush=True)

        visit = Visit(write, options.torch_python)
        device = perform(sys.executable, visit.start + MOST_SECONDS_EACH, "device", "", 0)
        if isinstance(device, str):
            raise SystemExit(f"asking JAX for its device {device}")
        rehearses = device["platform"] == "cpu"
        write(f"\n{device['text']}{': a rehearsal, at small sizes' if rehearses else ''}\n")
        rows = []
        elsewhere = {"findings", "stacked"} if device["platform"] == "tpu" else {"findings"}
        for name in (name for name in options.only if name not in elsewhere):
            row = MEASUREMENTS[name]
            is_elsewhere = row.needs == "torch" and options.torch_python != sys.executable
            if is_elsewhere or importlib.util.find_spec(row.needs):
                widths = row.rehearsed_widths if rehearses else row.widths
                rows += [(name, runs) for runs in ([options.runs] if options.runs else widths)]
            else:
                write(f"{row.text} is left out, since {row.needs} is not installed.\n")
        visit.check_and_compile(
            list(STUDIES) if "findings" in options.only else [],
            rows,
            1 if device["platform"] == "tpu" else device["cores"],  # a TPU takes one process
        )
        visit.time_each(rows)
        write(f"\nIn all: {time.monotonic() - visit.start:.0f} s")
    return int(not visit.is_whole)


if __name__ == "__main__":
    sys.exit(main())
