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
from jaxtv.sweeps.store.changes import CodeCheck, describe, name_settings
from jaxtv.sweeps.store.folder import Folder, set_aside
from jaxtv.sweeps.store.replacing import changed_chunks, join_last_code, next_home, set_rows_aside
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

        is_same = self.manifest.experiment.get("name") == request.experiment.name
        if request.other_code == "rerun" and is_same and self.manifest.code:
            self._replace_changed()
        cause = self._reconcile()
        if cause and not is_same and request.other_code != "mix":
            problem = f"holds rows from {cause}: choose another folder, or allow_mixed_code"
            raise OptionError("out", str(folder.path), problem)
        if cause and request.other_code == "refuse":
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
        is_known = (p.static in intact and not check.change(p.identity, last) for p in points)
        problem = f"holds {describe(changes, self.rows) or f'rows from {cause}'}"
        if changes and points and all(is_known):
            self.entries = check.entries(last)
            remedy = "rerun_changed runs them again"
            warnings.warn(f"{self._folder.path} {problem}; {remedy}", stacklevel=2)
            return
        remedy = "Give rerun_changed to replace them, or choose another folder, or allow_mixed_code"
        raise OptionError("out", str(self._folder.path), f"{problem}. {remedy}")

    def _replace_changed(self) -> None:
        """The runs to do again are noted in the manifest first, so an interruption loses none."""
        folder, manifest = self._folder, self.manifest
        check = CodeCheck(manifest, *self._compared)
        self._read_again()
        changes, stored = check.changes(self.rows), self.rows
        for (identity, version), cause in changes.items():
            if not check.is_at_hand(identity):
                problem = f"holds {describe({(identity, version): cause}, stored)}"
                raise OptionError("out", str(folder.path), f"{problem}: mend that first")
        self._left_out, replaced = changed_chunks(folder, manifest, changes)
        self._read_again()
        runs = replaced.runs() - self.rows.runs()
        owed = (runs | manifest.runs_asked_again()) - self.rows.runs()
        lost = {identity for identity, _ in owed if not check.can_run(identity)}
        seeds: dict[str, list[int]] = {identity: [] for identity in stored.identities}
        for identity, seed in sorted(owed):
            seeds[identity] += [] if identity in lost else [seed]
        again = {identity: np.array(own) for identity, own in seeds.items() if own}
        self.again = [(check.point(identity), own) for identity, own in again.items()]

        if changes:
            home, named = next_home(folder), name_settings({x for x, _ in changes}, stored)
            fate = "are now in" if self._may_write else "would move to"
            notice = f"the {len(runs):,} earlier runs of {named} {fate} {home}"
            if lost:
                notice += f"; {name_settings(lost, stored)} cannot be made as it was, and is left"
            warnings.warn(notice, stacklevel=2)
            manifest.ask_again(again)
            if self._may_write:
                folder.write_manifest(manifest)
                set_rows_aside(folder, home, manifest, self._left_out, runs, replaced)
        for identity, version in changes:
            manifest.code[version - 1]["derived"].pop(identity, None)
        manifest.withdraw(lost - {identity for identity, _ in self.rows.runs()})
        self._has_forgotten = provenance.forget_unused_code(manifest, self.rows)
        manifest.ask_again(again)  # a manifest with no rows left begins anew
        if self._may_write and len(self.rows.origins) > 1:
            join_last_code(folder, manifest)
        self._read_again()

    def _set_aside_artifacts_without_rows(self) -> None:
        """Other code made them, and they would pass for those of the rows to come."""
        folder, rows = self._folder, self.rows
        files = stored_artifacts(folder, self.manifest)
        seeds = np.array([seed for _, seed in files], np.int64)
        has_row = np.isin(run_ids(rows.number(point for point, _ in files), seeds), rows.ids())
        kept = set(itertools.compress(files.values(), has_row))
        for path in set(folder.own_files(folder.artifacts)) - kept:
            set_aside(path)
