import json
import re
from collections import Counter
from dataclasses import dataclass

import jax
import numpy as np
import pandas as pd
import pytest

import jaxtv
from jaxtv.cli import main
from jaxtv.config.schema import settings_of
from jaxtv.curiosity import Bonus
from jaxtv.experiments import closed_loop
from jaxtv.experiments.gauntlet import GauntletConfig, course, recorded, scores
from jaxtv.experiments.gauntlet.planning import plan, plan_without_search
from jaxtv.experiments.gauntlet.search import SEARCH_SEEDS, variants_of
from jaxtv.experiments.parts.bonuses import BONUSES
from scripts.findings import references

STALE = "the gauntlet's references are stale: see scripts/findings/references.py"


@dataclass(frozen=True)
class Presser(Bonus):
    pay: float = 1.0
    search_variants = {"pay": 2.0}, {"pay": 3.0}

    def reward(self, state, memory, step):
        return memory, self.pay * (step.action == 4)


@dataclass(frozen=True)
class Greedy(Presser):
    search_variants = tuple({"pay": pay} for pay in range(4))


def planned(result=lambda point: 1.0, seeds=(0,), planner=plan, **options):
    """The points of a plan, and the runs of its search."""
    tried = []

    def pilot(name, points, seeds):
        tried.extend(point | {"seed": seed} for point in points for seed in seeds)
        return [pd.DataFrame({"result": result(x), "diverged": [False]}) for x in points]

    points = planner([settings_of(GauntletConfig(**options))], seeds, pilot)
    return [x[0] | {"seeds": x[1]} if isinstance(x, tuple) else x for x in points], tried


@pytest.mark.parametrize("bonus", ["icm", "count", f"{__file__}:Presser"])
def test_every_bonus_gets_the_same_search_which_never_sees_the_exam(bonus):
    _, tried = planned(bonus=bonus, task="maze", tv="haunt")
    assert Counter(x["tv"] for x in tried) == {"none": 6 * 8} | dict.fromkeys(course.PRACTICE, 12)
    assert len(set(map(repr, tried))) == len(tried)
    assert {x["seed"] for x in tried} == set(SEARCH_SEEDS)


def test_the_search_weighs_exploring_and_keeping_alike():
    def result(point):
        results = {None: (1, 0), 2: (0.7, 0.5), 3: (0.55, 0.55)}[point.get("bonus.pay")]
        return results[point["tv"] != "none"] * (1 if point["coefficient"] == 0.03 else 0.5)

    points, _ = planned(result, bonus=f"{__file__}:Presser", tv="patch")
    assert [(x["tv"], x["coefficient"], x["bonus.pay"]) for x in points] == [
        ("none", 0.03, 2),
        ("patch", 0.03, 2),
    ]
    assert points[0]["searched"] == "coefficient bonus.pay"


@pytest.mark.parametrize(
    ("results", "finalists"),
    [((45, 36, 34), {None, 2}), ((45, 34, 34), set()), ((34, 26, 34), set())],
)
def test_only_candidates_that_explore_well_meet_the_practice_tvs(results, finalists):
    """In `cover` PPO alone visits 20 cells, and the oracle 50."""
    by_pay = dict(zip((None, 2, 3), results, strict=True))
    options = {"bonus": f"{__file__}:Presser", "task": "cover"}
    points, tried = planned(lambda point: by_pay[point.get("bonus.pay")], **options)
    assert {x.get("bonus.pay") for x in tried if x["tv"] != "none"} == finalists
    assert "bonus.pay" not in points[0]


def test_the_cell_with_no_tv_has_four_runs_of_its_own_for_each_seed():
    first, second = (planned(seeds=x, coefficient=1, tv="slot")[0] for x in ([0, 1], [2, 3]))
    assert [x["tv"] for x in first if "seeds" in x] == ["none"]
    assert len({0, 1, 2, 3, *first[0]["seeds"], *second[0]["seeds"]}) == 16
    assert planned(seeds=first[0]["seeds"], coefficient=1)[0][0]["seeds"] == []


def test_a_dry_run_of_half_a_search_shows_its_leader_and_counts_every_finalist():
    tried = []

    def pilot(name, points, seeds):
        tried.extend(points)
        has_run = name.endswith("coefficients")
        rows = [[(0.9 if x["coefficient"] == 0.3 else 0.5, False)] * has_run for x in points]
        return [pd.DataFrame(each, columns=["result", "diverged"]) for each in rows]

    *_, point = plan([settings_of(GauntletConfig())], [0], pilot)
    assert point["coefficient"] == 0.3 and "bonus.learning_rate" not in point
    assert sum(x["tv"] == "slot" for x in tried) == 4


def test_the_defaults_win_a_near_tie_and_a_given_option_stays():
    points, tried = planned(lambda x: 1 + 0.01 * x["coefficient"], **{"bonus.learning_rate": 0.5})
    assert {x["bonus.learning_rate"] for x in tried} == {0.5}
    assert points[0]["coefficient"] == 0.1 and "bonus.features.d" not in points[0]


def test_no_search_runs_with_a_coefficient_or_quickly_or_with_nothing_to_choose():
    for options in {"coefficient": 1}, {"planner": plan_without_search}, {"bonus": "count"}:
        points, tried = planned(task="cover", **options)
        assert not tried and {x["coefficient"] for x in points} == {1}
    with pytest.raises(jaxtv.InputError, match="are the search's"):
        planned(seeds=SEARCH_SEEDS[-1:])


def test_only_a_tv_off_the_course_needs_its_references_run():
    for tv, options in ("drift", {}), ("jaxtv.envs:Grain", {"tv.spread": 0.5}):
        points, _ = planned(coefficient=1, task="cover", tv=tv, **options)
        lacking = [GauntletConfig(**x) for x in points if x["reference"]]
        assert [(x.bonus, x.tv) for x in lacking] == [("none", tv), ("count", tv)]
    assert lacking[1].episodic_counts and lacking[1].closed_loop().tv_options == {"spread": 0.5}
    assert not any(x["reference"] for x in planned(coefficient=1, tv="haunt")[0])


def test_each_published_bonus_declares_three_variants_that_change_it():
    for bonus in BONUSES.keys() - {"count", "none"}:
        entrant = {"bonus": bonus, "task": "cover"}
        configs = [GauntletConfig(**entrant, **x) for x in [{}, *variants_of(entrant)]]
        values = [
            [x.value for x in c.part_fields()["bonus"].values() if x.applies] for c in configs
        ]
        assert len(set(map(repr, values))) == 4, bonus


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tv", "snow"], "unknown tv 'snow'"),
        (["--tv", "grain", "--tv.spread", "1"], "option of the chosen tv"),
        (["--version", "1"], "this jaxtv runs only version 2"),
        (["--reference", "true"], "the gauntlet sets this itself"),
        (["--steps", "5"], "unknown option"),
        (["--bonus", "e3b", "--bonus.ridge", "-1"], "--bonus.ridge -1: must be"),
        (["--bonus", f"{__file__}:Greedy"], "at most 3 dicts"),
    ],
)
def test_bad_input_is_one_line(flags, message, capsys, tmp_path):
    assert main(["run", "gauntlet", "--task", "cover", *flags, "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.long
@pytest.mark.optimized
def test_a_users_bonus_that_pays_for_presses_is_caught_pressing(tmp_path, capsys, monkeypatch):
    short = {"size": 5, "episode_length": 16, "steps": 30_000, "hidden": 16}
    for name, value in short.items():
        monkeypatch.setitem(course.TASKS["cover"].settings, name, value)
    monkeypatch.setattr(recorded, "scale", lambda task: (0, 1))  # so that it seems to explore
    monkeypatch.setattr("jaxtv.experiments.gauntlet.search.PRACTICE", ["slot"])
    command = ["run", "gauntlet", "--task", "cover", "--tv", "drift", "--seeds", "2"]
    command += ["--bonus", f"{__file__}:Presser", "--out", str(tmp_path)]
    assert main(command) == 0
    assert re.search(r"A part of the gauntlet.*bonus.pay=", capsys.readouterr().out, re.S)
    table = jaxtv.load(tmp_path)
    assert len(jaxtv.load(tmp_path / "search" / "practice-1")) == 3
    assert table.query("not reference").groupby("tv").size().to_dict() == {"drift": 2, "none": 8}
    under_tv = scores(table).set_index("tv").loc["drift"]
    assert under_tv["score"] < 0 and under_tv["cause"] == "pressed"
    page = (tmp_path / "report.html").read_text()
    assert page.index('alt="scores"') < page.index("in the exam") < page.index('alt="cover"')
    assert main([*command, "--dry-run"]) == 0 and "runs to do: 0 of" in capsys.readouterr().out

    # A cell trains just as the closed loop does.
    oracle = course.reference_settings(course.ORACLES[0], "cover")
    config = GauntletConfig(task="cover", tv="drift", **oracle).closed_loop()
    alone = jax.jit(lambda key: closed_loop.run(key, config)["coverage_curve"].values)
    row = table.query("bonus == 'count' and seed == 1")
    curve = row["result_curve"].item()
    np.testing.assert_allclose(curve[:4], alone(jax.random.key(1))[:4], rtol=0.01)
    assert row["result"].item() == pytest.approx(curve.mean(), rel=1e-4)


def test_each_cell_has_its_references_from_32_seeds():
    runs = recorded.references()
    seeds = runs.groupby(["task", "tv", "bonus"])["seed"].nunique()
    for task in course.TASKS:
        needed = [course.BASELINE, recorded.better_oracle(runs, task)]
        assert min(seeds[task, tv, name] for tv in course.TVS for name in needed) >= 32
        assert min(seeds[task, "none", name] for name in course.ORACLES) >= 32


def test_the_references_ran_with_todays_settings():
    assert json.loads(references.TRACES.read_text())["settings"] == references.settings_digest(), (
        STALE
    )


@pytest.mark.long
def test_the_references_ran_in_todays_worlds_with_todays_learner():
    pytest.importorskip("minigrid")
    then, now = json.loads(references.TRACES.read_text()), references.traces()
    for name in now.keys() - {"settings"}:
        np.testing.assert_allclose(now[name], then[name], 2e-3, 1e-3, err_msg=f"{name}: {STALE}")
