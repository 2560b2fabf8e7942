"""Nothing of the user's is lost, and nothing that they gave up on is held against them."""

import os
import warnings

import jax
import numpy as np
import pytest

import jaxtv
from jaxtv.cli import main
from jaxtv.sweeps.store import artifact_files


def run(key, config):
    return {"score": config["x"], "artifacts": {"params": jax.random.normal(key, (250,))}}


def sweep(out, **more):
    return jaxtv.sweep(run, {"x": 1.0}, out=out, progress=False, **{"seeds": 2} | more)


def test_a_report_leaves_a_file_that_it_did_not_write_or_that_was_edited(tmp_path):
    (tmp_path / "tables.tex").write_text("by hand")
    sweep(tmp_path)
    with pytest.warns(match="tables.tex is not as a report left it"):
        jaxtv.report(tmp_path)
    (tmp_path / "runs.csv").write_text("edited")
    sweep(tmp_path, seeds=3)
    with pytest.warns(match="not as a report left it"):
        jaxtv.report(tmp_path)
    assert [(tmp_path / n).read_text() for n in ("tables.tex", "runs.csv")] == ["by hand", "edited"]
    assert {path.name for path in tmp_path.glob("*.jaxtv.*")} == {
        "tables.jaxtv.tex",
        "runs.jaxtv.csv",
    }
    assert "3 runs" in (tmp_path / "report.html").read_text()


def test_a_table_for_print_replaces_only_its_own_earlier_self(tmp_path, capsys):
    sweep(tmp_path / "out")
    path = tmp_path / "paper.tex"
    command = ["report", str(tmp_path / "out"), "--metric", "score", "--table", str(path)]
    assert main(command) == main([*command, "--digits", "5"]) == 0 and "1.00000" in path.read_text()
    path.write_text("by hand")
    assert main(command) == 2 and path.read_text() == "by hand"
    assert "move it, or choose another name" in capsys.readouterr().err


def test_a_report_without_a_record_is_set_aside_but_for_later_edits(tmp_path):
    sweep(tmp_path)
    jaxtv.report(tmp_path)
    (tmp_path / ".written-by-jaxtv").unlink()
    (tmp_path / "tables.md").write_text("edited")
    os.utime(tmp_path / "tables.md", (2**31, 2**31))
    assert (
        main(["report", str(tmp_path), "--metric", "score", "--table", str(tmp_path / "a.tex")])
        == 0
    )
    with pytest.warns(match="is now in earlier-report|not as a report left it"):
        jaxtv.report(tmp_path)
    moved = {path.name for path in tmp_path.glob("earlier-report-*/*")}
    assert {"report.html", "metrics.pdf", "runs.csv"} <= moved and "tables.md" not in moved
    assert [path.name for path in tmp_path.glob("*.jaxtv.*")] == ["tables.jaxtv.md"]


@pytest.mark.filterwarnings("ignore:.*not as a report left it")
def test_a_first_report_leaves_namesakes_and_says_where_its_page_is(tmp_path, capsys):
    sweep(tmp_path)
    for name in ("report.html", "runs.csv"):
        (tmp_path / name).write_text("mine")
    command = ["report", str(tmp_path)]
    assert main([*command, "--metric", "score", "--table", str(tmp_path / "tables.md")]) == 0
    before = {
        name: (tmp_path / name).read_text() for name in ("report.html", "runs.csv", "tables.md")
    }
    assert main(command) == 0
    assert before == {name: (tmp_path / name).read_text() for name in before}
    assert capsys.readouterr().err.endswith("report.jaxtv.html\n")


def test_the_users_files_in_jaxtvs_subfolders_stay_where_they_are(tmp_path):
    sweep(tmp_path)
    names = "checkpoints/model.npz", "artifacts/mine.npz", "chunks/notes.parquet"
    for path in (tmp_path / name for name in names):
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    sweep(tmp_path, seeds=3)
    assert jaxtv.repair(tmp_path).startswith("nothing was damaged")
    assert all((tmp_path / name).read_text() == "mine" for name in names)


def test_an_abandoned_request_is_dropped_once_another_has_finished(tmp_path):
    def ctrl_c(progress):
        raise KeyboardInterrupt

    grid = {"x": [3.0, 1.0, 2.0]}
    with pytest.raises(KeyboardInterrupt):
        sweep(tmp_path, grid=grid, seeds=5000, chunk=4, on_progress=ctrl_c)
    with pytest.warns(match="is partial"):
        assert jaxtv.load(tmp_path).attrs["missing_runs"] > 10_000
    with pytest.warns(match="no longer waits for 1[45],... runs"):
        sweep(tmp_path, grid=grid, chunk=4)
    table = jaxtv.load(tmp_path)
    assert table.attrs["missing_runs"] == 0 and table["x"].unique().tolist() == grid["x"]
    assert set(sweep(None, confirm=tmp_path, maximize="score")["x"]) == {3}


@pytest.mark.parametrize(
    ("limit", "value", "kept"),
    [("MAX_FILES", 99, 5), ("MAX_FILES", 7, 3), ("MAX_BYTES", 4500, 2), ("MAX_BYTES", 1, 1)],
)
def test_every_seeds_artifacts_are_kept_within_the_budget(
    tmp_path, monkeypatch, limit, value, kept
):
    monkeypatch.setattr(artifact_files, limit, value)
    with warnings.catch_warnings(record=True, action="always") as said:
        table = sweep(tmp_path, grid={"x": [1.0, 2.0]}, seeds=5)
    assert [str(each.message).split()[0] for each in said] == [str(10 - 2 * kept)] * (kept < 5)
    assert len(list(tmp_path.glob("artifacts/*"))) == 2 * kept
    last = jaxtv.load_artifacts(tmp_path, table.iloc[5 + kept - 1])["params"]
    np.testing.assert_allclose(
        last, run(jax.random.key(kept - 1), {"x": 0})["artifacts"]["params"], 1e-5
    )
