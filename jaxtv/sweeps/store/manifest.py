"""manifest.json: what a folder was asked for, and by which code. See docs/reference/format.md."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxtv.errors import InputError
from jaxtv.sweeps.store.migrations import migrate
from jaxtv.sweeps.store.rows import Rows, point_of, run_ids, seed_of

FORMAT_VERSION = 1
_KEYS = {
    "experiment": {"name", "question", "headline", "compare", "has_figures"},
    "code": {"experiment", "revision", "settings", "versions", "programs", "derived"},
    "requests": {"points", "seeds"},
    "launches": {"versions", "devices", "compile_seconds", "chunk_seconds"},
}


class DamagedManifest(InputError):
    pass


@dataclass
class Manifest:
    format_version: int = FORMAT_VERSION
    experiment: dict[str, Any] = field(default_factory=dict)  # what a report needs to know of it
    options: list[str] = field(default_factory=list)
    metrics: list[str] = field(default_factory=list)
    curve_labels: dict[str, str] = field(default_factory=dict)
    code: list[dict[str, Any]] = field(default_factory=list)  # the last is current
    requests: list[dict[str, Any]] = field(default_factory=list)
    upgrades: dict[str, str] = field(default_factory=dict)  # a point as stored: as it is now
    launches: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def decode(cls, contents: bytes, path: Path) -> "Manifest":
        try:
            stored = json.loads(contents)
            if stored["format_version"] <= FORMAT_VERSION:
                manifest = cls(**{name: stored[name] for name in vars(cls())})
                if broken := [name for name in _KEYS if not manifest.has_whole(name)]:
                    raise KeyError(broken[0])
                migrate(manifest)
                return manifest
        except (ValueError, KeyError, TypeError) as error:
            problem = f"{path} is damaged or is not jaxtv's ({type(error).__name__}: {error})"
            raise DamagedManifest(f"{problem}: try `jaxtv repair {path.parent}`") from None
        raise InputError(
            f"{path} has format {stored['format_version']}, and this jaxtv reads up to "
            f"{FORMAT_VERSION}: upgrade jaxtv"
        )

    def about(self, key: str) -> Any:
        """One of the experiment's lists, which is empty if it is absent."""
        return self.experiment.get(key, {} if key in ("follows", "short_names") else [])

    def table(self, rows: Rows, wanted: np.ndarray | None = None) -> pd.DataFrame:
        table = rows.frame(self.options, self.metrics, wanted, self.about("may_be_none"))
        notes = {key: self.about(key) for key in ("follows", "short_names", "lower_is_better")}
        notes["curve_labels"] = dict(self.curve_labels)
        table.attrs |= {key: note for key, note in notes.items() if note}
        return table

    def has_whole(self, name: str) -> bool:
        """Whether the records under this name have the keys that are read."""
        value = getattr(self, name)
        records = value if isinstance(value, list) else [value]
        return name not in _KEYS or all(_KEYS[name] <= set(record) for record in records)

    def encode(self) -> bytes:
        return json.dumps(vars(self), indent=1).encode()

    def add_request(self, identities: list[str], seeds: np.ndarray, **notes: Any) -> None:
        starts = np.flatnonzero(np.diff(seeds, prepend=-2) != 1)
        ranges = np.stack([seeds[starts], seeds[np.append(starts[1:], 0) - 1] + 1], axis=1)
        request = {"points": identities, "seeds": ranges.tolist(), **notes}
        if request not in self.requests:
            self.requests.append(request)

    def ask_again(self, seeds: dict[str, np.ndarray]) -> None:
        """For these points' runs, whose rows have been set aside."""
        self.request_each(seeds, again=True)

    def request_each(self, seeds: dict[str, np.ndarray], **notes: Any) -> None:
        """Points with the same seeds share a request."""
        by_seeds: dict[bytes, list[str]] = {}
        for identity, own in seeds.items():
            by_seeds.setdefault(own.astype(np.int64).tobytes(), []).append(identity)
        for seed_bytes, identities in by_seeds.items():
            self.add_request(identities, np.frombuffer(seed_bytes, np.int64), **notes)

    def runs_asked_again(self) -> set[tuple[str, int]]:
        return {
            (identity, seed)
            for request in self.requests
            if request.get("again")
            for identity in request["points"]
            for bounds in request["seeds"]
            for seed in range(*bounds)
        }

    def withdraw(self, identities: set[str]) -> None:
        """Stops expecting any run of these points."""
        for request in self.requests:
            request["points"] = [point for point in request["points"] if point not in identities]
        self.requests = [request for request in self.requests if request["points"]]

    def upgrade(self, upgrades: dict[str, str]) -> None:
        """Renames points, after their config has changed."""
        self.upgrades = {old: upgrades.get(now, now) for old, now in self.upgrades.items()}
        self.upgrades |= upgrades
        for request in self.requests:
            request["points"] = [upgrades.get(point, point) for point in request["points"]]
        for code in self.code:
            code["derived"] = {upgrades.get(old, old): x for old, x in code["derived"].items()}
            for program in code["programs"]:
                program["point"] = upgrades.get(program["point"], program["point"])

    def points(self) -> list[str]:
        return list(dict.fromkeys(point for asked in self.requests for point in asked["points"]))

    def requested(self, rows: Rows) -> np.ndarray:
        """The id of every run that the folder should hold."""
        ids = (_ids_of(request, rows) for request in self.requests)
        return np.unique(np.concatenate([np.empty(0, np.int64), *ids]))

    def request_stored(self, rows: Rows) -> None:
        """Adds requests for the rows that have none."""
        ids = np.setdiff1d(rows.ids(), self.requested(rows))
        numbers, starts = np.unique(point_of(ids), return_index=True)
        each = zip(numbers, np.split(seed_of(ids), starts[1:]), strict=False)
        self.request_each({rows.identities[number]: seeds for number, seeds in each})

    def drop_unfinished(self, rows: Rows) -> int:
        """Stops expecting the runs that have no row, and counts them."""
        if len(self.requests) < 2:  # the one that has just finished
            return 0
        stored = rows.ids()
        if missing := int(np.isin(self.requested(rows), stored, invert=True).sum()):
            for request in self.requests:
                if not np.isin(_ids_of(request, rows), stored).all():
                    request["seeds"] = []  # its points keep their place in the table
            self.request_stored(rows)
        return missing


def _ids_of(request: dict[str, Any], rows: Rows) -> np.ndarray:
    seeds = np.concatenate([np.arange(0), *(np.arange(*bounds) for bounds in request["seeds"])])
    return run_ids(rows.number(request["points"])[:, None], seeds[None, :]).ravel()
