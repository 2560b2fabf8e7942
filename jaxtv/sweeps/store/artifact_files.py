"""Which file holds which run's artifacts."""

import functools
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxtv.config.schema import stored_form
from jaxtv.errors import InputError
from jaxtv.stats.columns import NONE
from jaxtv.sweeps.store.folder import Folder
from jaxtv.sweeps.store.manifest import Manifest
from jaxtv.sweeps.store.origins import Origin

MAX_BYTES, MAX_FILES = 2 * 10**9, 4096
BUDGET = f"the folder's budget of {MAX_BYTES // 10**9} GB and {MAX_FILES:,} files"


def _stem(identity: str) -> str:
    return hashlib.sha256(identity.encode()).hexdigest()[:16]


def artifact_path(folder: Folder, identity: str, seed: int) -> Path:
    return folder.artifacts / f"{_stem(identity)}-{seed}.npz"


def stored_artifacts(folder: Folder, manifest: Manifest) -> dict[tuple[str, int], Path]:
    """The file of each point and seed that has one."""
    points = {point: point for point in manifest.points()} | manifest.upgrades
    by_stem = {_stem(stored): now for stored, now in points.items()}
    named = ((*path.stem.partition("-")[::2], path) for path in folder.artifacts.glob("*.npz"))
    return {
        (by_stem[stem], int(seed)): path
        for stem, seed, path in named
        if stem in by_stem and seed.isdecimal()
    }


def first_seed_over_budget(folder: Folder, seeds: list[np.ndarray], sizes: list[int]) -> int | None:
    """If runs are kept from the lowest seed up. Each program has its `seeds`, and a run's size."""
    stored = [path.stat().st_size for path in folder.own_files(folder.artifacts)]
    joined = np.concatenate([np.empty(0, np.int64), *seeds])
    order = np.argsort(joined, kind="stable")
    totals = sum(stored) + np.repeat(sizes, list(map(len, seeds)))[order].cumsum()
    fitting = max(min(int((totals <= MAX_BYTES).sum()), MAX_FILES - len(stored)), 0)
    return int(joined[order[fitting]]) if fitting < len(joined) else None


class NoArtifacts(InputError):
    pass


def find_point(folder: Folder, row: Mapping[str, Any] | pd.Series) -> str:
    """The identity of the one point that `row` singles out."""
    index = _index_of(folder)
    wanted = {name: _stored(name, row[name]) for name in index.manifest.options if name in row}
    points = index.matching(wanted, is_from_table=isinstance(row, pd.Series))
    if len(points) != 1:
        raise InputError(f"{len(points)} points in {folder.path} match {wanted}: one must")
    return points[0]


def is_own_code(folder: Folder, origin: Origin) -> bool:
    manifest = _index_of(folder).manifest
    return any(origin.is_known_to(manifest, n + 1) for n in range(len(manifest.code)))


def find_file(folder: Folder, row: Mapping[str, Any] | pd.Series) -> Path:
    """Of the one run that `row` singles out."""
    stored_as = _index_of(folder).stored_as[find_point(folder, row)]
    if "seed" in row:
        seed = int(row["seed"])
    else:
        files = (file for name in stored_as for file in folder.artifacts.glob(f"{_stem(name)}-*"))
        seeds = (file.name.partition("-")[2].removesuffix(".npz") for file in files)
        seed = min((int(seed) for seed in seeds if seed.isdecimal()), default=0)
    for path in (artifact_path(folder, identity, seed) for identity in stored_as):
        if path.exists():
            return path
    raise NoArtifacts(f"seed {seed} has no artifacts: run it again with artifacts all")


class _PointIndex:
    """A manifest's points by the values of their options."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self.stored_as = {point: [point] for point in manifest.points()}
        for old, now in manifest.upgrades.items():
            self.stored_as.setdefault(now, [now]).append(old)
        self._values = {point: json.loads(point) for point in self.stored_as}
        self._having: dict[tuple[str, Any], set[str]] = {}
        for point, values in self._values.items():
            for name in manifest.options:
                value = values.get(name)
                spellings = [json.dumps(value), *([NONE] if value is None else [])]
                for key in spellings if isinstance(value, list) else (*spellings, value):
                    self._having.setdefault((name, key), set()).add(point)

    def matching(self, wanted: Mapping[str, Any], is_from_table: bool) -> list[str]:
        """Where 1, 1.0 and "1" all match, a table holds the JSON of the one that it means."""
        keys = ((n, json.dumps(x) if isinstance(x, list) else x) for n, x in wanted.items())
        fewest, *rest = sorted((self._having.get(key, set()) for key in keys), key=len) or [
            set(self._values)
        ]
        points = [point for point in fewest if all(point in others for others in rest)]
        for name, given in wanted.items():
            text = given if is_from_table and isinstance(given, str) else json.dumps(given)
            text = "null" if text == NONE else text
            exact = [point for point in points if json.dumps(self._values[point].get(name)) == text]
            points = exact or points
        return points


def _index_of(folder: Folder) -> _PointIndex:
    if not folder.manifest_path.is_file():
        folder.read_manifest()  # says what is wrong
    status = folder.manifest_path.stat()
    return _index(folder.path.resolve(), (status.st_ino, status.st_mtime_ns, status.st_size))


@functools.lru_cache(maxsize=4)
def _index(folder: Path, manifest_version: tuple[int, ...]) -> _PointIndex:
    return _PointIndex(Folder(folder).read_manifest())


def _stored(name: str, given: Any) -> Any:
    is_missing = not isinstance(given, list | tuple) and pd.isna(given)
    return None if is_missing else stored_form(name, given)
