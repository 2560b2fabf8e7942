"""`repair`: a folder that opens again, with every sound row."""

import contextlib
import json
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from jaxtv.config.schema import RESERVED_COLUMNS
from jaxtv.errors import InputError
from jaxtv.stats.columns import CURVE
from jaxtv.sweeps.store.folder import Chunk, Folder, set_aside
from jaxtv.sweeps.store.manifest import DamagedManifest, Manifest
from jaxtv.sweeps.store.rows import POINT, Rows


def repair(folder: str | os.PathLike[str]) -> str:
    """Mends a folder of results, and says what it did. Damaged files are renamed, never deleted.

    The manifest comes back from its copy, or else from what is left of it and from the chunks. The
    sweep's own command then runs whatever is missing.
    """
    target = Folder(folder)
    if not (target.manifest_path.exists() or target.chunks.is_dir()):
        raise InputError(f"{target.path} holds no jaxtv results: it has no manifest and no chunks")
    with target.locked():
        done = [*_mend_manifest(target)]
        manifest = target.read_manifest()
        with warnings.catch_warnings(record=True, action="always") as findings:
            rows = target.read_chunks(manifest, set_aside_damaged=True)
        done += [str(finding.message) for finding in findings]
        done += _set_aside_artifacts(target)
    ids = np.unique(rows.ids())
    missing = np.isin(manifest.requested(rows), ids, invert=True).sum()
    rest = f"; the sweep's command will run the other {missing:,}" if missing else ""
    return "\n".join([*(done or ["nothing was damaged"]), f"{len(ids):,} runs are sound{rest}"])


def _mend_manifest(folder: Folder) -> Iterator[str]:
    found, copy = None, folder.read_manifest_copy()
    if folder.manifest_path.exists():
        with contextlib.suppress(InputError if copy else DamagedManifest):
            found = folder.read_manifest()
    if found and (found == copy or (_has_grown(copy, found) if copy else _fits(found, folder))):
        folder.write_manifest(found)
        return
    source = "its copy" if copy else "the chunks and what was left of it"
    manifest = copy or _rebuilt(folder)
    if folder.manifest_path.exists():
        set_aside(folder.manifest_path)
    folder.write_manifest(manifest)
    yield f"restored manifest.json from {source}"
    if not manifest.code[-1]["programs"]:
        yield "the record of the code was lost, so adding runs needs allow_mixed_code"


def _has_grown(copy: Manifest, manifest: Manifest) -> bool:
    """Whether the copy is only out of date."""
    pairs = (copy.launches, manifest.launches), (copy.requests, manifest.requests)
    goes_on = all(now[: len(then)] == then for then, now in pairs)
    return goes_on and any(len(now) > len(then) for then, now in pairs)


def _fits(manifest: Manifest, folder: Folder) -> bool:
    """Whether it names every column and option that the chunks hold."""
    named = {POINT, *RESERVED_COLUMNS, *manifest.metrics, *manifest.options}

    def upgraded(identity: str) -> str:
        return manifest.upgrades.get(identity, identity)

    with warnings.catch_warnings(action="ignore"):
        return all(
            named >= {*table.column_names, *json.loads(upgraded(table[POINT][0].as_py()))}
            for table, *_ in folder.own_chunks(manifest)
        )


def _rebuilt(folder: Folder) -> Manifest:
    manifest, rows = Manifest(**_readable_parts(folder)), Rows()
    columns: dict[str, None] = {}
    chunks: dict[int, Chunk] = {}  # one for each version of the code
    with warnings.catch_warnings(action="ignore"):  # they come again, once there is a manifest
        for chunk in folder.sound_chunks():
            rows.add(chunk.table, manifest.upgrades)
            columns |= dict.fromkeys(chunk.table.column_names)
            chunks[chunk.code_version] = chunk
    if not chunks:
        raise InputError(
            f"{folder.path} has no sound chunk to save: start again in an empty folder"
        )

    for version in range(len(manifest.code) + 1, max(chunks) + 1):
        origin = chunks[version].origin if version in chunks else None
        name = origin.experiment if origin else manifest.experiment.get("name", folder.path.name)
        revision = origin.revision if origin else None
        unknown: dict[str, Any] = {"settings": {}, "versions": {}, "programs": [], "derived": {}}
        manifest.code.append({"experiment": name, "revision": revision, **unknown})
    manifest.experiment = manifest.experiment or {
        "name": manifest.code[-1]["experiment"],
        "question": "",
        "headline": [],
        "compare": None,
        "has_figures": False,
    }
    options = dict.fromkeys(name for point in rows.identities for name in json.loads(point))
    manifest.options = _in_order(options, manifest.options)
    metrics = [name for name in columns if name not in (POINT, *RESERVED_COLUMNS)]
    manifest.metrics = _in_order(metrics, manifest.metrics)
    curves = [name for name in manifest.metrics if name.endswith(CURVE)]
    manifest.curve_labels = dict.fromkeys(curves, "step") | manifest.curve_labels
    manifest.request_stored(rows)
    return manifest


def _in_order(names: Collection[str], remembered: list[str]) -> list[str]:
    return list(dict.fromkeys([*(name for name in remembered if name in names), *names]))


def _readable_parts(folder: Folder) -> dict[str, Any]:
    """The top-level values of a damaged manifest that are still whole."""
    path, parts = folder.manifest_path, {}
    text = path.read_text("utf-8", "replace") if path.exists() else ""
    for name, empty in vars(Manifest()).items():
        if start := re.search(rf'^ "{name}": ', text, re.MULTILINE):
            with contextlib.suppress(ValueError):
                value = json.JSONDecoder().raw_decode(text, start.end())[0]
                if type(value) is type(empty) and Manifest(**{name: value}).has_whole(name):
                    parts[name] = value
    return parts


def _set_aside_artifacts(folder: Folder) -> Iterator[str]:
    for path in folder.own_files(folder.artifacts):
        try:
            with zipfile.ZipFile(path) as archive:
                is_sound = archive.testzip() is None
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError):
            is_sound = False
        if not is_sound:
            set_aside(path)
            yield f"{path} is damaged: a sweep with artifacts all makes it again"
