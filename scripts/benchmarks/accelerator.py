"""Times all that the docs need from a GPU or TPU, in under ten minutes. On a CPU it rehearses.

Each measurement has a fresh process, and so all of the device's memory. One that fails, or would
pass the deadline, is reported as such, and the rest go on.
"""

import argparse
import json
import subprocess
import sys
import time
from typing import Any

from scripts.benchmarks.measurements import MEASUREMENTS

TOTAL_SECONDS, MOST_SECONDS_EACH = 580, 200


def measure(python: str, name: str, runs: int, seconds: float) -> dict[str, Any] | str:
    """What the measurement found, or why it found nothing."""
    command = [python, "-m", "scripts.benchmarks.measurements", name, str(runs)]
    try:
        process = subprocess.run(command, capture_output=True, text=True, timeout=max(seconds, 0))
    except subprocess.TimeoutExpired:
        return f"not finished in {max(seconds, 0):.0f} s"
    if process.returncode:
        print(process.stderr, file=sys.stderr)
        return f"failed with status {process.returncode}"
    return json.loads(process.stdout.splitlines()[-1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASUREMENTS, default=MEASUREMENTS)
    parser.add_argument("--torch-python", default=sys.executable, help="a Python with PyTorch")
    parser.add_argument("--runs", type=int, help="in place of each measurement's own number")
    options = parser.parse_args()
    start = time.monotonic()
    device = measure(sys.executable, "device", 0, MOST_SECONDS_EACH)
    if isinstance(device, str):
        raise SystemExit(f"asking JAX for its device {device}")
    rehearses = device["platform"] == "cpu"
    print(f"{device['text']}{': a rehearsal, at small sizes' if rehearses else ''}\n")
    print("| | Runs | Compile s | Run s | ms per run | ÷ jaxtv | Outcome |")
    print("|---" * 7 + "|")
    per_run, failed = {}, False
    for name in options.only:
        row = MEASUREMENTS[name]
        if name == "stacked" and device["platform"] == "tpu":
            continue
        found = measure(
            options.torch_python if name == "stacked" else sys.executable,
            name if name != "stacked" or rehearses else "stacked-cuda",
            options.runs or (row.rehearsed_runs if rehearses else row.runs),
            min(MOST_SECONDS_EACH, start + TOTAL_SECONDS - time.monotonic()),
        )
        if isinstance(found, str):
            failed, cells = True, [row.text, *[""] * 5, found]
        else:
            per_run[name] = found["seconds"] / found["runs"]
            cells = [
                row.text,
                f"{found['runs']:,}",
                f"{found['compile_seconds']:.0f}",
                f"{found['seconds']:.2f}",
                f"{1e3 * per_run[name]:,.3f}",
                f"{per_run[name] / per_run[row.beside]:.1f}" if row.beside in per_run else "",
                found["outcome"],
            ]
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nIn all: {time.monotonic() - start:.0f} s")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
