import dataclasses

import pytest

import jaxtv
from jaxtv.cli import main
from jaxtv.reports import Cell, TextTable


def run(key, config):
    return {"miss": abs(config["x"] - config["target"])}


def plan(points, seeds, pilot):
    """Each point gets the x of 1, 2 and 3 that is nearest to its target."""
    tables = pilot("tuning", [p | {"x": x} for p in points for x in (3, 1, 2, 1)], [70, 71])
    for place, point in enumerate(points):
        tried = [table for table in tables[4 * place : 4 * place + 4] if len(table)]
        best = min(tried, key=lambda table: table["miss"].mean())["x"].iloc[0] if tried else 0
        yield point | {"x": best}


def summary(table):
    yield TextTable("<Chosen>", ["x"], [], [[Cell(f"{x:g}")] for x in table["x"].unique()])


SETTINGS = {"name": "tuned", "run": run, "config": {"x": 0.0, "target": 0.0}}
SETTINGS |= {"plan": plan, "summary": summary}
QUICK = jaxtv.Experiment(**SETTINGS, grid={"target": [0.9]}, seeds=1)
TUNED = jaxtv.Experiment(**SETTINGS, grid={"target": [0.9, 2.8]}, seeds=3, quick=QUICK)


def test_a_plan_runs_what_its_pilot_chose_and_both_resume(tmp_path):
    before = jaxtv.sweep(TUNED, out=tmp_path / "out", dry_run=True)
    assert before[["stage", "runs_to_do"]].to_numpy().tolist() == [["tuning", 12], ["sweep", 6]]
    assert not (tmp_path / "out").exists()

    table = jaxtv.sweep(TUNED, out=tmp_path / "out", progress=False)
    assert list(table["x"]) == [1, 1, 1, 3, 3, 3] and list(table["seed"]) == [0, 1, 2] * 2
    assert set(jaxtv.load(tmp_path / "out" / "tuning")["seed"]) == {70, 71}
    assert not jaxtv.sweep(TUNED, out=tmp_path / "out", dry_run=True)["runs_to_do"].any()
    assert table.equals(jaxtv.sweep(TUNED, progress=False))


def test_a_plan_can_give_one_point_further_seeds(tmp_path):
    def uneven_plan(points, seeds, pilot):
        return [(points[0], [9, 1, 9]), (points[1], [0]), (points[0], [1]), *points]

    uneven = dataclasses.replace(TUNED, plan=uneven_plan)
    assert jaxtv.sweep(uneven, seeds=2, dry_run=True)["runs_to_do"].sum() == 5
    for table in jaxtv.sweep(uneven, seeds=2, out=tmp_path, progress=False), jaxtv.load(tmp_path):
        assert list(table["seed"]) == [0, 1, 9, 0, 1]
    assert not jaxtv.sweep(uneven, seeds=2, out=tmp_path, dry_run=True)["runs_to_do"].any()


def test_a_folder_of_another_experiment_is_refused_before_the_pilot(tmp_path):
    jaxtv.sweep(run, SETTINGS["config"], seeds=1, out=tmp_path, progress=False)
    with pytest.raises(jaxtv.InputError, match="holds rows from experiment 'run'"):
        jaxtv.sweep(TUNED, out=tmp_path, progress=False)
    assert not (tmp_path / "tuning").exists()


def test_quick_runs_the_smaller_form_and_a_summary_leads_the_report(tmp_path, capsys):
    command = ["run", f"{__file__}:TUNED", "--out", str(tmp_path)]
    assert main([*command, "--quick"]) == 0 and len(jaxtv.load(tmp_path)) == 1
    assert capsys.readouterr().out.split() == ["<Chosen>", "x", "-", "1"]
    assert main(command) == 0 and len(jaxtv.load(tmp_path)) == 6
    page = (tmp_path / "report.html").read_text()
    assert page.index("&lt;Chosen&gt;") < page.index("Means over seeds")
