"""Times whole commands as a user types them, on the CPU, and optionally beside another commit's.

The two take turns in the same environment, so that a drifting machine slows them alike.
"""

import argparse
import compileall
import functools
import itertools
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from scripts.benchmarks.timing import Command, time_command

ROOT = Path(__file__).parents[2]
LOOP = "closed-loop --world four-rooms --size 11 --seeds 2"
SHORT, LONG_STEPS = f"{LOOP} --steps 100000", 1_000_000
OWN_BONUS = """
from dataclasses import dataclass
from jaxtv.curiosity import ICM

@dataclass(frozen=True)
class Mine(ICM):
    def forward_losses(self, state, before, after, batch):
        return (abs(self.predict(state, before, batch.action) - after) ** {power}).sum(axis=-1)
"""
_edits = itertools.count()


def cold(command: str, source: Path, scratch: Path) -> Command:
    return time_command(*command.split(), PYTHONPATH=str(source))


def warm(command: str, source: Path, scratch: Path) -> Command:
    run = functools.partial(time_command, *command.split(), cache=scratch / "cache")
    if not (scratch / "cache").exists():
        run(PYTHONPATH=str(source))
    return run(PYTHONPATH=str(source))


def edited(source: Path, scratch: Path) -> Command:
    def run() -> Command:
        file = scratch / "mine.py"
        file.write_text(OWN_BONUS.format(power=1.5 + next(_edits) / 100))
        command = *SHORT.split(), "--tv", "slot", "--bonus", f"{file}:Mine"
        given = {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": "1"}
        return time_command(*command, cache=scratch / "cache", **given)

    if not (scratch / "cache").exists():
        run()
    return run()


def compiled(bonus: str, source: Path, scratch: Path) -> Command:
    """With the seconds of a core for each run, so without starting, compiling or reporting."""
    command = f"{LOOP} --steps {LONG_STEPS} --tv slot --bonus {bonus}"
    found = time_command(*command.split(), cache=scratch / "cache", PYTHONPATH=str(source))
    return found._replace(seconds=found.launch["chunk_seconds"] / found.launch["runs"])


WORK: dict[str, tuple[Callable[[Path, Path], Command], int]] = {  # with the number of rounds
    "icm": (functools.partial(cold, f"{SHORT} --tv slot --bonus icm"), 3),
    "icm-warm": (functools.partial(warm, f"{SHORT} --tv slot --bonus icm"), 1),
    "edited": (edited, 1),
    "grid": (functools.partial(cold, f"{SHORT} --tv none slot --bonus icm rnd e3b steady"), 1),
    "icm-compiled": (functools.partial(compiled, "icm"), 3),
    "steady-compiled": (functools.partial(compiled, "steady"), 3),
    "two-runs": (functools.partial(cold, "noisy-tv --d 2 --seeds 1"), 3),
    "published": (functools.partial(cold, "noisy-tv"), 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", metavar="COMMIT")
    parser.add_argument("--only", nargs="+", choices=WORK, default=WORK)
    parser.add_argument("--rounds", type=int, help="in place of each row's own number")
    options = parser.parse_args()
    os.environ["JAX_PLATFORMS"] = "cpu"
    with tempfile.TemporaryDirectory() as folder:
        sources, heading = [ROOT], f"{'':18}{'seconds':>10}{'peak GB':>10}"
        if options.beside:
            sources.append(Path(folder, "other"))
            subprocess.run(["git", "clone", "--quiet", ROOT, sources[1]], check=True)
            subprocess.run(["git", "checkout", "-q", options.beside], cwd=sources[1], check=True)
            heading += f"{options.beside:>10}{'peak GB':>10}{'ratio':>8}"
        for source in sources:
            compileall.compile_dir(source / "jaxtv", quiet=1)
        print(heading)
        for name in options.only:
            measure, rounds = WORK[name]
            places = [(source, Path(tempfile.mkdtemp(dir=folder))) for source in sources]
            turns = [[measure(*place) for place in places] for _ in range(options.rounds or rounds)]
            line = f"{name:18}"
            for tries in zip(*turns, strict=True):
                line += f"{statistics.median(each.seconds for each in tries):10.1f}"
                line += f"{max(each.peak_bytes for each in tries) / 1e9:10.2f}"
            if options.beside:
                line += f"{statistics.median(b.seconds / a.seconds for a, b in turns):8.2f}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
