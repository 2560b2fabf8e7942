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


def next_home(folder: Folder) -> Path:
    paths = (folder.path / "replaced" / str(number) for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def set_rows_aside(
    folder: Folder,
    home: Path,
    manifest: Manifest,
    chunks: list[Path],
    runs: set[tuple[str, int]],
    rows: Rows,
) -> None:
    """Moves `chunks`, which hold `rows`, and the artifacts of `runs`."""
    target, record = Folder(home), copy.deepcopy(manifest)
    record.requests = []
    record.request_stored(rows)
    target.path.mkdir(parents=True)
    target.write_manifest(record)
    artifacts = [path for run, path in stored_artifacts(folder, manifest).items() if run in runs]
    for path in (*artifacts, *chunks):  # in this order, no artifact outlives its row
        (target.path / path.parent.name).mkdir(exist_ok=True)
        path.rename(target.path / path.parent.name / path.name)


def join_last_code(folder: Folder, manifest: Manifest) -> None:
    """For rows of several versions that all prove to be from the present code."""
    last, version = manifest.code[-1], len(manifest.code)
    earlier = [x for x in folder.own_chunks(manifest) if x.origin and x.code_version < version]
    for chunk in earlier:
        code = manifest.code[chunk.code_version - 1]
        last["derived"] = code["derived"] | last["derived"]
        for entry in code["programs"]:
            is_its = chunk.origin and entry["fingerprint"] == chunk.origin.fingerprint
            last["programs"] += [entry] if is_its and entry not in last["programs"] else []
    folder.write_manifest(manifest)
    for chunk in earlier:
        folder.write_chunk(chunk.as_version(version), chunk.origin)
        chunk.path.unlink()
