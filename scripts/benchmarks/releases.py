"""Times this checkout beside an earlier commit, each set up by its own Makefile, on the CPU.

The two take turns, so that a drifting machine slows them alike. Package caches are off.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from scripts.benchmarks.commands import TWO_RUNS
from scripts.benchmarks.timing import time_command, timed

ROOT = Path(__file__).parents[2]
TRAINING_RUNS = "noisy-tv", "--d", "2", "--tv", "slot", "--probes", "none", "--seeds", "16"
CHUNK_SECONDS = """
import sys, tempfile, json, pathlib
from jaxtv.cli import main
with tempfile.TemporaryDirectory() as out:
    assert main(["run", *sys.argv[1:], "--out", out]) == 0
    manifest = json.loads(pathlib.Path(out, "manifest.json").read_text())
print(manifest["launches"][0]["chunk_seconds"])
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--rounds", type=int, default=3, help="of all but the two long ones")
    options = parser.parse_args()
    os.environ |= {"ACCELERATOR": "cpu", "PIP_NO_CACHE_DIR": "1", "UV_NO_CACHE": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        clones = [Path(scratch, name) for name in ("then", "now")]
        for clone, commit in zip(clones, (options.commit, "HEAD"), strict=True):
            subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
            subprocess.run(["git", "checkout", "--quiet", commit], cwd=clone, check=True)
        os.chdir(scratch)  # or `python -m jaxtv` would find this checkout

        def compare(text: str, rounds: int, measure: Callable[[Path], tuple[float, ...]]) -> None:
            each = zip(*([measure(clone) for clone in clones] for _ in range(rounds)), strict=True)
            then, now = map(statistics.median_low, each)
            peaks = [f"{found[1] / 1e9:.2f}" if len(found) > 1 else "" for found in (then, now)]
            cells = text, f"{then[0]:.1f}", f"{now[0]:.1f}", f"{then[0] / now[0]:.2f}", *peaks
            print(f"| {' | '.join(cells)} |", flush=True)

        print(f"| | Seconds at {options.commit} | Now | Speed-up | Peak GB then | Now |")
        print("|---" * 6 + "|")
        compare("Set-up, as far as `--help`", 1, set_up)
        compare("Training, core seconds for 16 runs", options.rounds, train)
        compare("Two runs, cold", options.rounds, lambda clone: command(clone, TWO_RUNS))
        for clone in clones:
            command(clone, TWO_RUNS, warm=True)
        compare("Two runs, warm", options.rounds, lambda clone: command(clone, TWO_RUNS, True))
        compare("The default command, cold", 1, lambda clone: command(clone, ("noisy-tv",)))


def set_up(clone: Path) -> tuple[float]:
    make = ["make", "run", "ARGS=--help"]
    return timed(lambda: subprocess.run(make, cwd=clone, capture_output=True, check=True))[:1]


def train(clone: Path) -> tuple[float]:
    script = [clone / ".venv/bin/python", "-c", CHUNK_SECONDS, *TRAINING_RUNS]
    return (float(subprocess.check_output(script, stderr=subprocess.DEVNULL).split()[-1]),)


def command(clone: Path, arguments: tuple[str, ...], warm: bool = False) -> tuple[float, ...]:
    cache = str(clone / "cache") if warm else None
    return time_command(*arguments, cache=cache, python=str(clone / ".venv/bin/python"))[:2]


if __name__ == "__main__":
    main()
