"""Writes tests/releases/COMMIT: the surface of the installed jaxtv, and a folder per experiment.

Run it once for each release, where that release is the installed one.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from jaxtv.cli import main
from scripts.releases.surface import surface

_ENCODER = "--tv slot --d 2 --hidden 4 --transitions 256 --epochs 2"
_PPO = "--tv slot --steps 128 --environments 2 --rollout-length 32 --batch-size 32 --hidden 4"
# Small, and with the options that bring each experiment's every column.
COMMANDS = {
    "noisy-tv": f"noisy-tv {_ENCODER} --bits 2",
    "forward-error": f"forward-error {_ENCODER} --forward-epochs 2",
    "closed-loop": f"closed-loop {_PPO} --size 3 --episode-length 8 --goal --tv-range nearby",
    "closed-loop-gymnax": f"closed-loop {_PPO} --world gymnax:CartPole-v1 --bonus none",
    "explore": "explore --policy planner --size 3 --steps 8 --dim 32 --tv slot --bits 2 --stop",
    "stopping": "stopping --stream shifted --recurrence estimated",
    "forage": "forage --policy curious --curiosity 0.3 --steps 8",
    "own": "examples/bandit.py:experiment --steps 8",
}


def record(home: Path) -> None:
    home.mkdir(parents=True)
    described = surface() | {"commands": COMMANDS}
    (home / "surface.json").write_text(json.dumps(described, indent=1) + "\n", "utf-8")
    for name, command in COMMANDS.items():
        with tempfile.TemporaryDirectory() as out:
            if main(["run", *command.split(), "--seeds", "2", "--chunk", "1", "--out", out]):
                raise SystemExit(f"jaxtv run {command} failed")
            # The CSV stays, as the release's own reading of the folder.
            derived = shutil.ignore_patterns(".lock", "*.html", "*.pdf", "*.png", "runs.parquet")
            shutil.copytree(out, home / name, ignore=derived)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    record(Path(__file__).parents[2] / "tests" / "releases" / parser.parse_args().commit)
