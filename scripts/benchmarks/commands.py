"""Times whole commands as a user types them, on the default device."""

import statistics
import subprocess
import sys
import tempfile

from scripts.benchmarks.timing import time_command, timed

ROUNDS = 3
TWO_RUNS = "noisy-tv", "--d", "2", "--seeds", "1"


def show(command: str, seconds: float, peak: int) -> None:
    print(f"{command:56}{seconds:10.1f}{peak / 1e9:10.2f}", flush=True)


if __name__ == "__main__":
    ask = [sys.executable, "-m", "jaxtv", "--help"]
    tries = [timed(lambda: subprocess.check_output(ask))[0] for _ in range(ROUNDS)]
    print(f"jaxtv --help answers in {statistics.median(tries):.2f} s\n")
    print(f"{'jaxtv run':56}{'seconds':>10}{'peak GB':>10}")
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (time_command(*TWO_RUNS, cache=cache)[:2] for _ in range(1 + ROUNDS))
    show(f"{' '.join(TWO_RUNS)}, cold", *cold)
    show(f"{' '.join(TWO_RUNS)}, warm", *statistics.median_low(warm))
    for arguments in (["noisy-tv"], ["noisy-tv", "--seeds", "100"]):
        show(f"{' '.join(arguments)}, cold", *time_command(*arguments)[:2])
