"""Opening a folder to add to: reading its rows, and dealing with any that other code made."""

import itertools
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxtv.errors import OptionError
from jaxtv.sweeps.compile.programs import Program
from jaxtv.sweeps.request.grids import Point
from jaxtv.sweeps.request.reading import Request
from jaxtv.sweeps.store import provenance
from jaxtv.sweeps.store.artifact_files import stored_artifacts
from jaxtv.sweeps.store.changes import Changes, CodeCheck, name_settings
from jaxtv.sweeps.store.folder import Folder, set_aside
from jaxtv.sweeps.store.replacing import changed_chunks, set_rows_aside
from jaxtv.sweeps.store.rows import run_ids


class OpenFolder:
    """Making one refuses other code, unless the request says what to do about it.

    Attributes:
        code: The manifest's entry that new rows join. With `None` they need a new one.
        entries: Its programs, by their static values.
        again: The points whose rows were set aside, with their seeds.
    """

    def __init__(
        self,
        folder: Folder,
        request: Request,
        points: Sequence[Point],
        program_of: Callable[[Point], Program],
        may_write: bool,
    ) -> None:
        self._folder, self._request, self._may_write = folder, request, may_write
        self._compared = request.experiment, request.resolver, points, program_of
        self._left_out: list[Path] = []
        self._has_forgotten = False
        self.manifest = folder.read_manifest(required=False)
        self.rows = folder.read_chunks(self.manifest, may_write)
        self.entries: dict[str, list[dict[str, Any]]] = {}
        self.again: list[tuple[Point, np.ndarray]] = []

        cause = self._reconcile()
        if request.other_code == "rerun" and (cause or self.manifest.code[1:]):
            self._set_changed_aside()
            cause = self._reconcile()
        elif cause and request.other_code == "refuse":
            self._refuse_unless_unchanged(cause, points)
            cause = None
        self.code = None if cause or not self.manifest.code else self.manifest.code[-1]
        if may_write and (self._has_forgotten or self.rows.left_out):
            self._set_aside_artifacts_without_rows()

    def _reconcile(self) -> str | None:
        """Why the last code is not known to be the present one."""
        upgrades, cause = dict(self.manifest.upgrades), self._compare()
        if cause and provenance.forget_unused_code(self.manifest, self.rows):
            self._has_forgotten, cause = True, self._compare()
        if self.manifest.upgrades != upgrades:
            self._read_again()
        return cause

    def _compare(self) -> str | None:
        cause, self.entries = None, {}
        if self.manifest.code:
            done = self.rows.points_of(len(self.manifest.code))
            cause, self.entries = provenance.reconcile(self.manifest, *self._compared, done)
        return cause

    def _read_again(self) -> None:
        with warnings.catch_warnings(action="ignore"):  # given at the first reading
            self.rows = self._folder.read_chunks(self.manifest, without=self._left_out)

    def _refuse_unless_unchanged(self, cause: str, points: Sequence[Point]) -> None:
        """A program that is new to the folder might hold the edit, so only stored ones may grow."""
        check, last = CodeCheck(self.manifest, *self._compared), len(self.manifest.code)
        changes = check.changes(self.rows)
        intact = check.intact(changes, last)
        named, cause = self._names(changes), next(iter(changes.values()), cause)
        is_known = (p.static in intact and not check.change(p.identity, last) for p in points)
        if changes and points and all(is_known):
            self.entries = check.entries(last)
            problem = f"{self._folder.path} holds rows of {named} from {cause}"
            warnings.warn(f"{problem}; rerun_changed runs them again", stacklevel=2)
            return
        problem = f"holds rows from {cause}" + (f", for {named}" if changes else "")
        remedy = "rerun_changed sets them aside and runs them again"
        remedy += "; or choose another folder, or allow_mixed_code"
        raise OptionError("out", str(self._folder.path), f"{problem}: {remedy}")

    def _set_changed_aside(self) -> None:
        manifest, check = self.manifest, CodeCheck(self.manifest, *self._compared)
        if not (changes := check.changes(self.rows)):
            return
        named = self._names(changes)
        self._left_out, replaced = changed_chunks(self._folder, manifest, changes)
        self._read_again()
        runs = replaced.runs() - self.rows.runs()
        if self._may_write:
            home = set_rows_aside(self._folder, manifest, self._left_out, runs, replaced)
            warnings.warn(
                f"the {len(runs):,} earlier runs of {named} are now in {home}", stacklevel=2
            )
        for identity, version in changes:
            manifest.code[version - 1]["derived"].pop(identity, None)

        dropped = set()
        for identity, own in itertools.groupby(sorted(runs), key=lambda run: run[0]):
            # A plan chose its points by what the earlier code did, and will choose anew.
            if check.can_run(identity) and not self._request.experiment.plan:
                self.again.append((check.point(identity), np.array([seed for _, seed in own])))
            else:
                dropped.add(identity)
        manifest.withdraw(dropped - {identity for identity, _ in self.rows.runs()})
        provenance.forget_unused_code(manifest, self.rows)
        self._has_forgotten = True
        self._read_again()

    def _names(self, changes: Changes) -> str:
        stored = [point for version in self.rows.origins for point in self.rows.points_of(version)]
        return name_settings(list(dict.fromkeys(point for point, _ in changes)), stored)

    def _set_aside_artifacts_without_rows(self) -> None:
        """Other code made them, and they would pass for those of the rows to come."""
        folder, rows = self._folder, self.rows
        files = stored_artifacts(folder, self.manifest)
        seeds = np.array([seed for _, seed in files], np.int64)
        has_row = np.isin(run_ids(rows.number(point for point, _ in files), seeds), rows.ids())
        kept = set(itertools.compress(files.values(), has_row))
        for path in set(folder.own_files(folder.artifacts)) - kept:
            set_aside(path)
