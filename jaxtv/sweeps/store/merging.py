"""`merge`: the runs of several folders in one, if the same code made them."""

import contextlib
import copy
import os
from collections.abc import Iterable

import pandas as pd

from jaxtv._util.files import write_atomically
from jaxtv.errors import InputError
from jaxtv.sweeps.experiment import Experiment
from jaxtv.sweeps.request.grids import Resolver
from jaxtv.sweeps.store import provenance
from jaxtv.sweeps.store.comparing import difference
from jaxtv.sweeps.store.folder import Folder, load
from jaxtv.sweeps.store.manifest import Manifest


def merge(
    folders: Iterable[str | os.PathLike[str]],
    out: str | os.PathLike[str],
    *,
    experiment: Experiment | None = None,
    allow_mixed_code: bool = False,
) -> pd.DataFrame:
    """Adds the runs and artifacts of `folders` to `out`, and returns its whole table.

    Args:
        folders: They stay as they are. A run that several of them hold counts once.
        out: A new folder, or one with results.
        experiment: To compare folders with, if they ran different settings.
        allow_mixed_code: Take rows from other code too, under another `code_version`.
    """
    target = Folder(out)
    named = [folders] if isinstance(folders, str | os.PathLike) else folders
    sources = [Folder(path) for path in named]
    if not sources:
        raise InputError("name at least one folder to merge")
    for source in sources:
        source.read_manifest()  # refuses what is no folder of results
    target.refuse_foreign_results()
    sources = [source for source in sources if source.path.resolve() != target.path.resolve()]
    manifests = [_in_use(source, experiment) for source in sources]

    def plan() -> tuple[Manifest, list[list[int]]]:
        merged = _in_use(target, experiment)
        versions = [
            _add(merged, copy.deepcopy(manifest), source, experiment, allow_mixed_code)
            for source, manifest in zip(sources, manifests, strict=True)
        ]
        if not merged.code:
            raise InputError("none of these folders holds a finished run")
        return merged, versions

    with contextlib.ExitStack() as stack:
        if target.path.exists():
            stack.enter_context(target.locked())
            merged, versions = plan()
        else:  # a refusal leaves no folder behind
            merged, versions = plan()
            stack.enter_context(target.locked())
        newest = len(_in_use(target, None).code)
        target.write_manifest(merged)
        for source, manifest, renumbered in zip(sources, manifests, versions, strict=True):
            if renumbered:
                _copy_artifacts(source, target, replace=min(renumbered) > newest)
                _copy_chunks(source, manifest, renumbered, target)
                newest = max(newest, *renumbered)
    return load(target.path)


def _in_use(folder: Folder, experiment: Experiment | None) -> Manifest:
    """Its manifest without code that stored no row, and with its points as they are named now."""
    manifest = folder.read_manifest(required=False)
    provenance.forget_unused_code(manifest, folder.read_chunks(manifest))
    if experiment and manifest.code:
        with contextlib.suppress(InputError):  # the comparison of the code will say why
            provenance.upgrade_points(manifest, experiment, Resolver(experiment), [])
    return manifest


def _add(
    merged: Manifest, other: Manifest, source: Folder, experiment: Experiment | None, mixed: bool
) -> list[int]:
    """Adds `other` to `merged`, and gives the new number of each of its versions of the code."""
    earlier, versions = list(merged.code), []
    for code in other.code:
        causes = [difference(known, merged, code, other, experiment) for known in earlier]
        if None in causes:
            versions.append(causes.index(None) + 1)
            known = merged.code[versions[-1] - 1]
            have = {(each["point"], each["fingerprint"]) for each in known["programs"]}
            known["programs"] += [
                each
                for each in code["programs"]
                if (each["point"], each["fingerprint"]) not in have
            ]
            known["derived"] |= code["derived"]
        elif causes and not mixed:
            problem = f"{source.path} cannot join the other rows: {causes[-1]}"
            raise InputError(f"{problem}; allow_mixed_code merges them all the same")
        else:
            merged.code.append(code)
            versions.append(len(merged.code))
    follows = {"follows": merged.about("follows") | other.about("follows")}
    searched = list(dict.fromkeys([*merged.about("searched"), *other.about("searched")]))
    merged.experiment = (merged.experiment or other.experiment) | follows | {"searched": searched}
    merged.curve_labels |= other.curve_labels
    merged.upgrades |= other.upgrades
    for name in ("options", "metrics", "requests", "launches"):
        kept = getattr(merged, name)
        kept += [each for each in getattr(other, name) if each not in kept]
    return versions


def _copy_artifacts(source: Folder, target: Folder, replace: bool) -> None:
    """Of a run that is stored twice the newer code's row counts, and so must its artifacts."""
    for path in source.own_files(source.artifacts):
        target.artifacts.mkdir(exist_ok=True)
        if replace or not (target.artifacts / path.name).exists():
            write_atomically(target.artifacts / path.name, path.read_bytes())


def _copy_chunks(source: Folder, manifest: Manifest, versions: list[int], target: Folder) -> None:
    for chunk in source.own_chunks(manifest):
        target.write_chunk(chunk.as_version(versions[chunk.code_version - 1]), chunk.origin)
