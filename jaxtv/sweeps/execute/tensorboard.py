"""Curves for TensorBoard, with a folder for each run."""

import hashlib
import json
import math
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxtv.config.parts import part_of
from jaxtv.sweeps.execute.watching import Progress

MAX_RUNS = 64  # each writer holds three files open, and macOS allows 256
_MAX_NAME_LENGTH, _POINTS_COMPARED = 100, 1000


class TensorBoard:
    """A listener for `Watcher`. `identities` are those of the sweep's points."""

    def __init__(self, folder: Path, identities: Sequence[str]) -> None:
        self._folder, self._telling = folder, _telling_options(identities)
        self._writers: dict[Path, Any] = {}
        self._started = 0

    def __call__(self, progress: Progress) -> None:
        path = self._folder / self._name_of(progress.options) / f"seed={progress.seed}"
        if path not in self._writers and not self._open(path, progress):
            return
        writer, prefix = self._writers[path], "final/" if progress.is_final else ""
        for name, value in progress.metrics.items():
            if math.isfinite(value) and math.isfinite(progress.steps):
                writer.add_scalar(prefix + name, value, round(progress.steps))
        if progress.is_final:
            self._writers.pop(path).close()

    def close(self) -> None:
        while self._writers:
            self._writers.popitem()[1].close()

    def _open(self, path: Path, progress: Progress) -> bool:
        from tensorboardX import SummaryWriter

        self._started += 1
        if self._started == MAX_RUNS + 1:
            warnings.warn(f"TensorBoard gets only the first {MAX_RUNS} runs", stacklevel=2)
        if self._started <= MAX_RUNS:
            # What an earlier launch wrote from here on is hidden, since it comes again.
            earlier = len(list(path.glob("events.*")))
            self._writers[path] = SummaryWriter(
                str(path),
                flush_secs=1,
                purge_step=round(progress.steps) if earlier else None,
                # Files are named by the second, so a quick relaunch would overwrite the last.
                filename_suffix=f".{earlier:04}",
            )
        return self._started <= MAX_RUNS

    def _name_of(self, options: dict[str, Any]) -> str:
        """It ends in a hash of all the options, by which a later launch finds it again."""
        digest = hashlib.sha256(json.dumps(options, sort_keys=True).encode()).hexdigest()[:8]
        for known in self._folder.glob(f"*{digest}"):
            return known.name
        given = [f"{n}={options[n]}" for n in self._telling if options.get(n) is not None]
        text = re.sub(r"[^\w=,.-]+", "_", ",".join(given), flags=re.ASCII)[:_MAX_NAME_LENGTH]
        return f"{text},{digest}".lstrip(",.")


def _telling_options(identities: Sequence[str]) -> list[str]:
    """Enough of them to tell the points apart."""
    points = [json.loads(identity) for identity in identities[:_POINTS_COMPARED]]
    names = dict.fromkeys(name for point in points for name in point)
    telling: list[str] = []
    kinds = 1
    for name in sorted(names, key=lambda name: bool(part_of(name, names))):
        more = len({repr([point.get(n) for n in (*telling, name)]) for point in points})
        if more > kinds:
            telling, kinds = [*telling, name], more
    return telling
