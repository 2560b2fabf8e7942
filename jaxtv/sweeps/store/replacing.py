"""Moving the rows of edited code out of a folder's table, into a folder of results of their own."""

import copy
import itertools
from pathlib import Path

from jaxtv.sweeps.store.artifact_files import stored_artifacts
from jaxtv.sweeps.store.changes import Changes
from jaxtv.sweeps.store.folder import Folder
from jaxtv.sweeps.store.manifest import Manifest
from jaxtv.sweeps.store.rows import Rows


def changed_chunks(folder: Folder, manifest: Manifest, changes: Changes) -> tuple[list[Path], Rows]:
    """Their files, and their rows."""
    paths, rows = [], Rows()
    for chunk in folder.own_chunks(manifest):
        own = Rows()
        own.add(chunk.table, manifest.upgrades)
        if any((identity, chunk.code_version) in changes for identity in own.identities):
            paths.append(chunk.path)
            rows.add(chunk.table, manifest.upgrades)
    return paths, rows


def set_rows_aside(
    folder: Folder, manifest: Manifest, chunks: list[Path], runs: set[tuple[str, int]], rows: Rows
) -> Path:
    """Moves `chunks`, which hold `rows`, and the artifacts of `runs`. It gives their new folder."""
    paths = (folder.path / "replaced" / str(number) for number in itertools.count(1))
    target, record = Folder(next(p for p in paths if not p.exists())), copy.deepcopy(manifest)
    record.requests = []
    record.request_stored(rows)
    target.path.mkdir(parents=True)
    target.write_manifest(record)
    artifacts = [path for run, path in stored_artifacts(folder, manifest).items() if run in runs]
    for path in (*artifacts, *chunks):  # in this order, no artifact outlives its row
        (target.path / path.parent.name).mkdir(exist_ok=True)
        path.rename(target.path / path.parent.name / path.name)
    return target.path
