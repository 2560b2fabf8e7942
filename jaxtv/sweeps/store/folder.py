"""A folder of results: its lock, its manifest and its chunk files."""

import contextlib
import functools
import gzip
import hashlib
import itertools
import os
import re
import warnings
import zlib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import filelock
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from jaxtv._util.files import UNFINISHED, write_atomically
from jaxtv.errors import InputError, OptionError
from jaxtv.sweeps.store.manifest import DamagedManifest, Manifest
from jaxtv.sweeps.store.origins import Origin, disagree
from jaxtv.sweeps.store.rows import Rows

_RESULT_SUFFIXES = {".csv", ".html", ".json", ".npz", ".parquet", ".pdf", ".png"}
_OWN_NAMES = {
    "chunks": r"[0-9a-f]{24}\.parquet",
    "artifacts": r"[0-9a-f]{16}-\d+\.npz",
    "checkpoints": r"[0-9a-f]{24}\.npz",
}
_MERGE = "; `jaxtv merge` is the way to join folders"


class Chunk(NamedTuple):
    table: pa.Table
    code_version: int
    origin: Origin | None
    path: Path

    def as_version(self, code_version: int) -> pa.Table:
        versions = pa.array(np.full(len(self.table), code_version, np.int32))
        place = self.table.column_names.index("code_version")
        return self.table.set_column(place, "code_version", versions)


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        self.chunks = self.path / "chunks"
        self.artifacts = self.path / "artifacts"
        self.checkpoints = self.path / "checkpoints"
        self.manifest_path = self.path / "manifest.json"
        self._copy = self.path / ".manifest.json.gz"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Makes the folder and holds it. The lock dies with its process, however that ends."""
        lock = filelock.FileLock(self.path / ".lock")
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except filelock.Timeout:
            problem = "another sweep is writing there: wait for it, or choose another folder"
            raise OptionError("out", str(self.path), problem) from None
        except OSError as error:
            problem = f"must be a folder that can be written ({error.strerror})"
            raise OptionError("out", str(self.path), problem) from None
        try:
            for part in (self.chunks, self.artifacts, self.checkpoints):
                for draft in part.glob(f".*{UNFINISHED}"):
                    draft.unlink()
            yield
        finally:
            lock.release()

    def own_files(self, part: Path) -> list[Path]:
        """Those in `chunks`, `artifacts` or `checkpoints` with a name that jaxtv gives."""
        return sorted(p for p in part.glob("*") if re.fullmatch(_OWN_NAMES[part.name], p.name))

    def refuse_foreign_results(self) -> None:
        if os.path.isdir(self.path) and not self.manifest_path.exists():  # noqa: PTH112 (never raises)
            for entry in self.path.iterdir():
                if entry.suffix in _RESULT_SUFFIXES or entry in (self.chunks, self.artifacts):
                    problem = f"holds {entry.name} but no manifest.json: choose an empty folder"
                    raise OptionError("out", str(self.path), problem + self._repair_hint())

    def read_manifest(self, required: bool = True) -> Manifest:
        if self.manifest_path.is_file():
            return Manifest.decode(self.manifest_path.read_bytes(), self.manifest_path)
        if required:
            problem = f"{self.path} holds no jaxtv results: it has no manifest.json"
            raise InputError(problem + self._repair_hint())
        return Manifest()

    def read_manifest_copy(self) -> Manifest | None:
        """None unless its checksum holds."""
        try:
            return Manifest.decode(gzip.decompress(self._copy.read_bytes()), self._copy)
        except (OSError, EOFError, zlib.error, DamagedManifest):
            return None

    def write_manifest(self, manifest: Manifest) -> None:
        contents = manifest.encode()
        copy = gzip.compress(contents, compresslevel=1, mtime=0)
        write_atomically(self._copy, copy, wait_for_disk=False)  # its checksum shows a power cut
        write_atomically(self.manifest_path, contents)

    def write_chunk(self, chunk: pa.Table, origin: Origin | None = None) -> None:
        buffer = pa.BufferOutputStream()
        with pq.ParquetWriter(buffer, chunk.schema, write_statistics=False) as writer:
            writer.write_table(chunk)
            writer.add_key_value_metadata(origin.metadata() if origin else {})
        contents = memoryview(buffer.getvalue())
        self.chunks.mkdir(exist_ok=True)
        write_atomically(self.chunks / _name_for(contents), contents)

    def sound_chunks(self, set_aside_damaged: bool = False) -> Iterator[Chunk]:
        """A damaged one is reported."""
        for path in self.own_files(self.chunks):
            contents = path.read_bytes()
            if path.name == _name_for(contents):
                file = pq.ParquetFile(pa.BufferReader(contents))
                table = file.read(use_threads=False).replace_schema_metadata()
                yield Chunk(table, table["code_version"][0].as_py(), Origin.read(file), path)
                continue
            warnings.warn(f"{path} is damaged: its runs count as not done", stacklevel=2)
            if set_aside_damaged:
                set_aside(path)

    def own_chunks(self, manifest: Manifest) -> Iterator[Chunk]:
        """The sound ones, but for those that other code wrote."""
        is_own = _own_test(manifest)
        return (chunk for chunk in self.sound_chunks() if is_own(chunk.origin, chunk.code_version))

    def read_chunks(
        self, manifest: Manifest, set_aside_damaged: bool = False, without: Collection[Path] = ()
    ) -> Rows:
        """The rows of its own chunks. Warnings tell of any others, and of any in doubt."""
        rows, unsigned, is_own = Rows(), [], _own_test(manifest)
        asked_points = len(rows.number(manifest.points()))
        for table, version, origin, path in self.sound_chunks(set_aside_damaged):
            if path in without:
                continue
            if not is_own(origin, version):
                rows.left_out += len(table)
                continue
            ids = rows.add(table, manifest.upgrades)
            rows.origins.setdefault(version, set()).add(origin)
            unsigned += [] if origin else [ids]
        lost = [found for n, found in rows.origins.items() if not manifest.code[n - 1]["programs"]]
        unasked = len(rows.identities) > asked_points or (
            unsigned and not np.isin(np.concatenate(unsigned), manifest.requested(rows)).all()
        )
        unknown = f"{rows.left_out:,} runs from code that its manifest does not know"
        for is_found, problem in (
            (rows.left_out, f"{unknown}: they are left out"),
            (unasked, "runs that it was never asked for, whose code cannot be checked"),
            (any(map(disagree, lost)), "runs from different code, which its table mixes"),
        ):
            if is_found:
                warnings.warn(f"{self.chunks} holds {problem}{_MERGE}", stacklevel=2)
        return rows

    def _repair_hint(self) -> str:
        return "; `jaxtv repair` can save its chunks" if self.chunks.is_dir() else ""


def _own_test(manifest: Manifest) -> Callable[[Origin | None, int], bool]:
    @functools.cache
    def is_own(origin: Origin | None, version: int) -> bool:
        return version <= len(manifest.code) and (
            not origin or origin.is_known_to(manifest, version)
        )

    return is_own


def set_aside(path: Path) -> None:
    names = (path.with_suffix(f".{n}.damaged" if n else ".damaged") for n in itertools.count())
    path.rename(next(name for name in names if not name.exists()))


def _name_for(contents: bytes | memoryview) -> str:
    """A chunk is named by its checksum, so that any damage shows."""
    return f"{hashlib.sha256(contents).hexdigest()[:24]}.parquet"


def load(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """Every finished run in a folder, one row each, even while a sweep is writing there.

    A partial folder gives a warning, and `table.attrs["missing_runs"]` counts what it lacks.
    """
    source = Folder(folder)
    manifest = source.read_manifest()
    rows = source.read_chunks(manifest)
    table = manifest.table(rows)
    missing = int(np.isin(manifest.requested(rows), rows.ids(), invert=True).sum())
    table.attrs["missing_runs"] = missing
    if missing:
        message = f"{missing:,} of {len(table) + missing:,} runs are missing"
        warnings.warn(f"{source.path} is partial: {message}", stacklevel=2)
    return table
