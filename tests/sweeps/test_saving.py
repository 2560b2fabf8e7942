"""Repairing and merging folders, and keeping other code's rows out of them."""

import dataclasses
import errno
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import jaxtv
from jaxtv import Experiment, InputError, load, load_artifacts, merge, repair, sweep
from jaxtv.cli import main
from jaxtv.sweeps.execute.workers import Runner

RELEASED = Path(__file__).parents[1] / "releases/de9c447"
DAMAGE = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": lambda path: path.unlink(),
    "changed": lambda path: path.write_bytes(path.read_bytes().replace(b"a", b"b")),
}


def study(**values):
    def run(key, config):
        y = values.get(config["mode"], 1.0) + config["scale"] * jax.random.normal(key)
        return {"y": y, "path": y + np.arange(2), "artifacts": {"y": y}}

    return Experiment("toy", run, {"scale": 1.0, "mode": "a"}, grid={"mode": ["a", "b"]}, seeds=2)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    sweep(study(), out=folder)
    return folder


@pytest.fixture
def folder(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "ours")


@pytest.mark.filterwarnings("ignore:.*is partial")
@pytest.mark.parametrize("damage", DAMAGE)
def test_after_damage_to_any_file_the_sweep_ends_with_the_same_table(stored, tmp_path, damage):
    table, files = load(stored), [path for path in stored.rglob("*") if path.is_file()]
    assert len(files) >= 6
    for number, file in enumerate(files):
        copy = shutil.copytree(stored, tmp_path / str(number))
        DAMAGE[damage](copy / file.relative_to(stored))
        repair(copy)
        assert len(load(copy)) == (2 if file.suffix == ".parquet" else 4)
        assert_frame_equal(sweep(study(), out=copy, artifacts="first"), table)
        assert_frame_equal(load(copy), table)
        assert repair(copy) == "nothing was damaged\n4 runs are sound"


def test_a_damaged_artifact_is_set_aside_and_made_again(folder):
    DAMAGE["cut"](next(folder.glob("artifacts/*")))
    assert "artifacts all" in repair(folder)
    for _, row in sweep(study(), out=folder, artifacts="all").iterrows():
        assert load_artifacts(folder, row)["y"] == row["y"]


@pytest.mark.parametrize("kept", [0, 0.3, 0.6, 0.95])
def test_a_released_folder_is_saved_without_a_copy_of_its_manifest(tmp_path, kept, capsys):
    folder = shutil.copytree(RELEASED / "own", tmp_path / "own")
    table, text = load(folder), (folder / "manifest.json").read_text()
    (folder / "manifest.json").write_text(cut := text[: int(kept * len(text))])
    assert main(["report", str(folder)]) == 2 and "jaxtv repair" in capsys.readouterr().err
    assert main(["repair", str(folder)]) == 0
    assert ("--allow-mixed-code" in capsys.readouterr().out) == ('\n "requests"' not in cut)
    assert_frame_equal(load(folder), table, check_like=True)
    assert (folder / "manifest.damaged").read_text() == cut
    assert kept or "Means over seeds" in jaxtv.report(folder)


def test_rows_whose_code_is_no_longer_known_are_not_extended_unsaid(folder):
    for name in ("manifest.json", ".manifest.json.gz"):
        (folder / name).unlink()
    repair(folder)
    with pytest.raises(InputError, match="record was lost"):
        sweep(study(), seeds=3, out=folder)
    assert len(sweep(study(), seeds=3, out=folder, allow_mixed_code=True)) == 6


def test_merged_seeds_are_the_sweep_of_them_all(folder, tmp_path, capsys):
    theirs, both = tmp_path / "theirs", tmp_path / "both"
    sweep(study(), seeds=[1, 2, 3], out=theirs)
    for _ in range(2):
        assert main(["merge", str(folder), str(theirs), "--out", str(both)]) == 0
    assert "holds 8 runs" in capsys.readouterr().out
    assert_frame_equal(load(both), table := sweep(study(), seeds=4))
    assert load_artifacts(both, table.iloc[1])["y"] == table["y"][1]
    assert sweep(study(), seeds=5, out=both, dry_run=True)["runs_to_do"].sum() == 2
    assert_frame_equal(merge([folder, theirs], folder), table)


def test_merging_other_code_is_refused_or_marked(folder, tmp_path):
    theirs, both = tmp_path / "theirs", tmp_path / "both"
    sweep(study(b=100.0), first_seed=2, out=theirs)
    with pytest.raises(InputError, match="another program"):
        merge([folder, theirs], both)
    assert not both.exists()
    table = merge([folder, theirs], both, allow_mixed_code=True)
    assert (table["code_version"] == 1 + (table["seed"] >= 2)).all() and len(table) == 8


def test_folders_with_no_program_in_common_are_compared_by_their_experiment(tmp_path):
    for mode in "ab":
        sweep(study(b=2.0), grid={"mode": mode}, out=tmp_path / mode)
    folders = tmp_path / "a", tmp_path / "b"
    with pytest.raises(InputError, match="--experiment"):
        merge(folders, tmp_path / "both")
    with pytest.raises(InputError, match="was edited"):
        merge(folders, tmp_path / "both", experiment=study(b=3.0))
    assert len(merge(folders, tmp_path / "both", experiment=study(b=2.0))) == 4


def test_chunks_copied_from_other_code_are_left_out(folder, tmp_path):
    table = load(folder)
    sweep(study(a=100.0, b=100.0), seeds=3, out=tmp_path / "theirs")
    shutil.copytree(tmp_path / "theirs/chunks", folder / "chunks", dirs_exist_ok=True)
    with pytest.warns(UserWarning, match="6 runs from code that its manifest does not know"):
        assert_frame_equal(load(folder), table)
        assert sweep(study(), seeds=3, out=folder)["y"].max() < 10


def test_unsigned_chunks_that_nobody_asked_for_are_pointed_out(tmp_path):
    folder = shutil.copytree(RELEASED / "own", tmp_path / "own")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["requests"][0]["seeds"] = [[0, 1]]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.warns(UserWarning, match="never asked for"):
        assert load(folder)["seed"].max() == 1


@pytest.mark.parametrize("one_entry_for_both", [False, True])
def test_an_edit_to_one_of_two_equal_programs_is_refused(folder, one_entry_for_both):
    if one_entry_for_both:  # as the first release stored them
        manifest = json.loads((folder / "manifest.json").read_text())
        del manifest["code"][0]["programs"][1]
        (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="the code was edited"):
        sweep(study(b=100.0), seeds=4, out=folder)
    assert len(sweep(study(), seeds=4, out=folder)) == 8


def test_resuming_behind_a_callback_says_that_it_cannot_tell(tmp_path):
    def run(key, config):
        shape = jax.ShapeDtypeStruct((), "float32")
        return {"y": jax.jit(lambda: jax.pure_callback(lambda: np.float32(1), shape))()}

    sweep(run, seeds=1, out=tmp_path)
    with pytest.warns(UserWarning, match="cannot tell"):
        sweep(run, seeds=2, out=tmp_path)


@pytest.mark.parametrize("before", ["nothing", "another program", "other code"])
def test_a_launch_that_stored_no_row_does_not_lock_out_its_correction(
    tmp_path, monkeypatch, before
):
    if before != "nothing":
        sweep(study(), grid={"mode": "a"}, out=tmp_path)
    faulty = dataclasses.replace(study(b=5.0), revision=1 + (before == "other code"))
    with monkeypatch.context() as failing, pytest.raises(ZeroDivisionError):
        failing.setattr(Runner, "run", lambda *_: 1 / 0)
        sweep(faulty, out=tmp_path, allow_mixed_code=True)
    assert_frame_equal(sweep(study(b=7.0), out=tmp_path), sweep(study(b=7.0)))
    with pytest.raises(InputError, match="the code was edited"):
        sweep(study(b=5.0), out=tmp_path)


def test_a_read_only_folder_is_reported_elsewhere(folder, tmp_path, monkeypatch, capsys):
    def refusing(path, mode="r", *more, _open=Path.open, **keywords):
        if "w" in mode and path.is_relative_to(folder):
            raise OSError(errno.EROFS, "Read-only file system")
        return _open(path, mode, *more, **keywords)

    monkeypatch.setattr(Path, "open", refusing)
    assert main(["report", str(folder)]) == 2 and "--out" in capsys.readouterr().err
    assert main(["report", str(folder), "--out", str(tmp_path / "new/page")]) == 0
    assert {"report.html", "runs.csv"} <= {path.name for path in (tmp_path / "new/page").iterdir()}


def lose_record(folder):
    for name in ("manifest.json", ".manifest.json.gz"):
        (folder / name).unlink()
    return repair(folder)


def test_lost_records_do_not_make_different_code_alike(folder, tmp_path):
    sweep(study(a=100.0), first_seed=2, out=(theirs := tmp_path / "theirs"))
    lose_record(folder), lose_record(theirs)
    with pytest.raises(InputError, match="was lost"):
        merge([folder, theirs], tmp_path / "both")
    shutil.copytree(theirs / "chunks", folder / "chunks", dirs_exist_ok=True)
    assert "runs from different code" in lose_record(folder)


def test_values_that_a_config_works_out_are_code_too(tmp_path):
    def deriving(factor):
        @dataclasses.dataclass
        class Config:
            x: float = 1.0

            def __post_init__(self):
                self.z = factor * self.x

        return Experiment("toy", lambda key, config: {"y": config.z}, Config(), seeds=1)

    ours, theirs, apart = (tmp_path / name for name in "abc")
    sweep(deriving(1), out=ours)
    sweep(deriving(100), first_seed=1, out=theirs)
    sweep(deriving(100), grid={"x": 2}, out=apart)
    with pytest.raises(InputError, match="other values"):
        merge([ours, apart], tmp_path / "both", experiment=deriving(1))
    with pytest.warns(UserWarning, match="only their programs were compared"):
        merge([ours, apart], tmp_path / "both")
    shutil.copytree(theirs / "chunks", ours / "chunks", dirs_exist_ok=True)
    with pytest.warns(UserWarning, match="left out"):
        assert load(ours)["y"].tolist() == [1]


@pytest.mark.filterwarnings("ignore:.*left out")
def test_artifacts_stay_with_the_code_of_their_row(folder, tmp_path):
    sweep(study(a=100.0), seeds=3, out=(theirs := tmp_path / "theirs"), artifacts="all")
    row = merge([folder, theirs], tmp_path / "both", allow_mixed_code=True).iloc[0]
    assert load_artifacts(tmp_path / "both", row)["y"] == row["y"] > 50
    shutil.copytree(theirs / "chunks", folder / "chunks", dirs_exist_ok=True)
    for path in theirs.glob("artifacts/*-2.npz"):
        shutil.copy(path, folder / "artifacts")
    row = sweep(study(), seeds=3, out=folder).iloc[2]
    assert load_artifacts(folder, row)["y"] == row["y"] < 50


def test_repair_prefers_the_copy_to_another_folders_longer_manifest(folder, tmp_path):
    table = load(folder)
    for seeds in (3, 4):
        sweep(study(a=100.0), seeds=seeds, out=tmp_path / "theirs")
    shutil.copy(tmp_path / "theirs/manifest.json", folder)
    assert "from its copy" in repair(folder)
    assert_frame_equal(load(folder), table)


def test_repair_finds_a_misspelt_column_in_a_released_manifest(tmp_path):
    folder = shutil.copytree(RELEASED / "own", tmp_path / "own")
    table, manifest = load(folder), json.loads((folder / "manifest.json").read_text())
    manifest["metrics"][0] += "x"
    (folder / "manifest.json").write_text(json.dumps(manifest, indent=1))
    assert "restored" in repair(folder)
    assert_frame_equal(load(folder), table, check_like=True)
