"""Chunks of runs under way, each as one .npz file. docs/reference/format.md has its entries."""

import contextlib
import hashlib
import io
import json
import time
import warnings
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxtv._util.files import write_atomically
from jaxtv.errors import OptionError
from jaxtv.sweeps.compile.programs import Program
from jaxtv.sweeps.compile.staged_programs import Carry
from jaxtv.sweeps.execute.slices import Paused
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.store.folder import Folder, set_aside
from jaxtv.sweeps.store.rows import Rows, point_of, run_ids, seed_of

_DAMAGE = zipfile.BadZipFile, ValueError, EOFError, KeyError, TypeError, NotImplementedError


class Signature(NamedTuple):
    """What a checkpoint says of the code behind it."""

    program: dict[str, Any]  # its experiment, revision, platform and fingerprint
    values: Mapping[str, np.ndarray]  # of each traced field, by point

    @classmethod
    def of(
        cls, experiment: Experiment, program: Program, platform: str, values: Mapping[str, Any]
    ) -> "Signature":
        named = {"experiment": experiment.name, "revision": experiment.revision}
        fingerprint = program.lowering(platform).fingerprint
        return cls(named | {"platform": platform, "fingerprint": fingerprint}, values)

    def digests(self, ids: np.ndarray) -> list[str]:
        """For each run, so that a value that the config works out in a new way shows too."""
        texts = (repr([of[at].item() for of in self.values.values()]) for at in point_of(ids))
        return [hashlib.sha256(text.encode()).hexdigest()[:16] for text in texts]


class _Stored(NamedTuple):
    header: dict[str, Any]
    ids: np.ndarray


class _Unsaved(NamedTuple):
    ids: np.ndarray
    paused: Paused
    signature: Signature


class Checkpoints:
    """Those of a folder that this process has locked."""

    def __init__(
        self, folder: Folder, rows: Rows, upgrades: Mapping[str, str], seconds: float
    ) -> None:
        self._folder, self._rows, self._seconds = folder, rows, seconds
        self._stored: dict[Path, _Stored] = {}
        self._holding: dict[Path, set[int]] = {}  # the runs that a file is still needed for
        self._unsaved: dict[int, _Unsaved] = {}  # by the first run of the chunk, as is the next
        self._saved_at: dict[int, float] = {}
        for path in folder.own_files(folder.checkpoints):
            try:
                self._stored[path] = _read_header(path, rows, upgrades)
            except _DAMAGE:
                _set_aside_damaged(path)
                continue
            self._holding[path] = set(self._stored[path].ids.tolist())

    def resume(
        self,
        runs: np.ndarray,
        program: Program,
        signature_on: Callable[[str], Signature],
        may_restart: bool,
    ) -> list[tuple[np.ndarray, Paused]]:
        """The groups of these runs that can go on, each from its latest checkpoint."""
        groups = []
        for path in sorted(self._stored, key=lambda path: -self._stored[path].header["calls"]):
            header, ids = self._stored[path]
            if not len(places := np.flatnonzero(np.isin(ids, runs))):
                continue
            signature = signature_on(header["program"]["platform"])
            digests = [header["values"][place] for place in places]
            if header["program"] != signature.program or digests != signature.digests(ids[places]):
                self._refuse(path, may_restart)
            elif program.staged and (paused := _read(path, header, program.staged.carry)):
                groups.append((ids[places], paused.take(places)))
                runs = np.setdiff1d(runs, ids)
        return groups

    def note(self, ids: np.ndarray, paused: Paused, signature: Signature, seconds: float) -> None:
        """A chunk's latest state, which took `seconds`. It is saved if that is due."""
        chunk, now = int(ids[0]), time.monotonic()
        self._unsaved[chunk] = _Unsaved(ids, paused, signature)
        if now - self._saved_at.setdefault(chunk, now - seconds) >= self._seconds:
            self._save(chunk)

    def save_all(self) -> None:
        for chunk in list(self._unsaved):
            self._save(chunk)

    def release(self, ids: np.ndarray) -> None:
        """These runs have their rows."""
        for chunk in self._saved_at.keys() & ids[:1].tolist():
            self._unsaved.pop(chunk, None)
            del self._saved_at[chunk]
        for path, needed in list(self._holding.items()):
            needed -= set(ids[np.isin(ids, list(needed))].tolist())
            if not needed:
                path.unlink(missing_ok=True)
                del self._holding[path]
                self._stored.pop(path, None)

    def _save(self, chunk: int) -> None:
        ids, paused, signature = self._unsaved[chunk]
        points = [self._rows.identities[number] for number in point_of(ids)]
        runs = {"points": points, "seeds": seed_of(ids).tolist()}
        about = {
            "program": signature.program,
            "values": signature.digests(ids),
            "calls": paused.calls,
        }
        header, carry = json.dumps(about | runs).encode(), paused.carry()
        # As bytes, since .npz cannot name bfloat16 and its kin.
        arrays: dict[str, Any] = {
            f"arrays/{place}": np.ascontiguousarray(leaf).reshape(-1).view(np.uint8)
            for place, leaf in enumerate([carry.sums, *carry.leaves])
        }
        buffer = io.BytesIO()
        np.savez(buffer, header=np.frombuffer(header, np.uint8), **arrays)
        name = hashlib.sha256(json.dumps(runs).encode()).hexdigest()[:24]
        path = self._folder.checkpoints / f"{name}.npz"
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, buffer.getbuffer())
        self._holding[path], self._saved_at[chunk] = set(ids.tolist()), time.monotonic()
        del self._unsaved[chunk]

    def _refuse(self, path: Path, may_restart: bool) -> None:
        if not may_restart:
            problem = (
                "holds a checkpoint from other code: restore that code, choose another folder, "
                "or rerun_changed to start its runs again"
            )
            raise OptionError("out", str(self._folder.path), problem)
        warnings.warn(f"{path} is from other code: its runs start again", stacklevel=2)
        set_aside(path)
        del self._stored[path], self._holding[path]


def saved_runs(folder: Folder, rows: Rows, upgrades: Mapping[str, str]) -> list[_Stored]:
    """Of each sound checkpoint. It changes nothing, and so needs no lock."""
    found = []
    for path in folder.own_files(folder.checkpoints):
        with contextlib.suppress(OSError, *_DAMAGE):
            found.append(_read_header(path, rows, upgrades))
    return found


def _read_header(path: Path, rows: Rows, upgrades: Mapping[str, str]) -> _Stored:
    with np.load(path, allow_pickle=False) as file:
        header = json.loads(file["header"].tobytes())
    points = rows.number(upgrades.get(point, point) for point in header["points"])
    return _Stored(header, run_ids(points, np.array(header["seeds"])))


def _read(path: Path, header: dict[str, Any], like: Carry) -> Paused | None:
    count = len(header["seeds"])
    try:
        with np.load(path, allow_pickle=False) as file:
            sums, *leaves = (
                file[f"arrays/{place}"].view(one.dtype).reshape(count, *one.shape)
                for place, one in enumerate([like.sums, *like.leaves])
            )
    except _DAMAGE:
        _set_aside_damaged(path)
        return None
    return Paused(header["calls"], Carry(leaves, sums))


def _set_aside_damaged(path: Path) -> None:
    warnings.warn(f"{path} is damaged: its runs start again", stacklevel=3)
    set_aside(path)
