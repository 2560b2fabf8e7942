import hashlib
import itertools
import json
import re
from dataclasses import dataclass

import jax
import pandas as pd
import pytest

import jaxtv
from jaxtv.cli import main
from jaxtv.config.schema import settings_of
from jaxtv.curiosity import Bonus
from jaxtv.experiments import closed_loop, gauntlet
from jaxtv.experiments.gauntlet import GauntletConfig, course, experiment, scores
from jaxtv.experiments.gauntlet.planning import SEARCH_SEEDS, best_of_three, plan
from jaxtv.experiments.gauntlet.recorded import beside_the_scorecard
from jaxtv.experiments.gauntlet.summary import summary
from jaxtv.experiments.parts.bonuses import BONUSES
from jaxtv.reports.tables import TextTable


@dataclass(frozen=True)
class Presser(Bonus):
    pay: float = 1.0

    def reward(self, state, memory, step):
        return memory, self.pay * (step.action == 4)


def table_of(entrant, none, oracle, task="cover", tv="slot", **columns):
    """A cell whose three bonuses have these results, seed by seed."""
    rows = [
        {"bonus": "mine", "coefficient": 0.1, "result": entrant, **columns},
        {"bonus": "none", "result": none},
        course.oracle_settings(task) | {"result": oracle},
    ]
    shared = {"task": task, "tv": tv, "diverged": False}
    return joined(*(pd.DataFrame(shared | row).reset_index(names="seed") for row in rows))


def joined(*tables):
    table = pd.concat(tables, ignore_index=True)
    options = ["bonus", "task", "tv", "coefficient", "episodic_counts", "normalizer", "bonus.rate"]
    table.attrs["options"] = [name for name in options if name in table]
    return table


def test_a_score_is_the_share_of_the_oracles_gain_in_the_same_cell():
    table = joined(
        table_of([30, 40], [10, 20], [50, 60]),
        table_of([0, 0], [10, 10], [30, 30], tv="none"),
        table_of([1, 0, 1], [0, 0], [1, 1], task="goal"),  # the third seed has no references
        table_of([1, 1], [0, 0], [0, 0], task="multiroom"),  # the oracle fails
    )
    cells = scores(table)
    assert cells[["task", "tv", "score", "seeds"]].to_numpy().tolist() == [
        ["cover", "none", -0.5, 2],
        ["cover", "slot", 0.5, 2],
        ["goal", "slot", 0.5, 2],
    ]


def test_a_bonus_that_does_harm_gains_nothing_by_diverging():
    harmful = table_of([1, 1], [5, 5], [9, 9])
    diverging = table_of([1, 1], [5, 5], [9, 9], diverged=[True, False])
    assert scores(diverging)["score"][0] < scores(harmful)["score"][0] == -1


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"press_rate": [0.9, 0.9, 0], "watch_rate": 1.0}, "pressed"),
        ({"press_rate": 0.2, "watch_rate": [0.9, 0.9, 0]}, "watched"),
        ({"press_rate": [0.3, 0.3, 0.9]}, "stalled"),  # the seed that presses is no failure
        ({"diverged": [True, True, False]}, "diverged"),
    ],
)
def test_a_failure_is_named_after_the_seeds_that_fell_short(columns, cause):
    results = [9, 9, 1] if cause == "diverged" else [0, 0, 1]
    (cell,) = scores(table_of(results, [0, 0, 0], [1, 1, 1], **columns)).itertuples()
    assert (cell.cause, cell.score) == (cause, pytest.approx(1 / 3))
    assert scores(table_of([1, 1, 0.5], [0, 0, 0], [1, 1, 1]))["cause"].isna().all()


def test_a_bonus_is_named_by_the_options_that_were_swept_and_not_by_its_searched_coefficient():
    cells = [
        table_of([1], [0], [1], task=task, coefficient=weight * rate, **{"bonus.rate": rate})
        for (task, weight), rate in itertools.product([("cover", 1), ("goal", 3)], [1.0, 2.0])
    ]
    table = joined(joined(*cells).drop_duplicates())
    assert list(scores(table)["bonus"]) == ["mine, bonus.rate=1"] * 2 + ["mine, bonus.rate=2"] * 2


def test_settings_that_differ_by_cell_are_different_bonuses_and_a_partial_one_ranks_last():
    cells = [
        table_of([result], [0], [1], tv=tv, **{"bonus.rate": rate})
        for result, tv, rate in [(1, "slot", 1), (0.5, "drift", 2), (-10.2, "nudge", 2)]
    ]
    heat_map, _, overview, *_ = summary(joined(*cells))
    ranking = [(row[0].value, row[1].value) for row in overview.rows]
    assert ranking == [("mine, bonus.rate=2", "2"), ("mine, bonus.rate=1", "1")]
    assert {text.get_text() for text in heat_map.figure.axes[0].texts} == {
        "1.00",
        ".50s",
        "-10.20s",
    }


def test_a_variant_of_the_oracle_is_scored_like_any_bonus():
    variant = course.oracle_settings("cover") | {"normalizer": "none"}
    table = joined(table_of([1, 1], [0, 0], [2, 2]), table_of([3, 3], [], [], **variant))
    assert scores(table)[["bonus", "score", "seeds"]].to_numpy().tolist() == [
        ["mine", 0.5, 2],
        ["count", 1.5, 2],
    ]


def test_the_summary_leads_with_the_heat_map_and_the_worst_cell():
    cells = [
        table_of([0.1, 0.3] if place == ("goal", "nudge") else [1, 1], [0, 0], [1, 1], *place)
        for place in itertools.product(course.TASKS, course.TVS)
    ]
    heat_map, scorecard, overview, _, failures = summary(joined(*cells))
    assert scorecard.name == "scorecard"
    assert heat_map.figure.axes[0].images[0].get_array()[1, 7] == pytest.approx(0.2)
    assert overview.title == "The gauntlet, version 1: 2 seeds"
    assert overview.rows[0][2][:2] == ("0.20", ("goal, nudge",))
    assert [cell.value for cell in overview.rows[0][3:]] == ["1.00", "0.92", "1.00"]
    assert [row[4].value for row in failures.rows] == ["stalled in 2 of 2"]


@pytest.mark.parametrize(
    ("results", "best"),
    [([0, 0, 0], 1), ([1, 0.99, 1], 1), ([1, 0.5, 1], 0), ([0.5, 0.6, 0.7], 2)],
)
def test_the_middle_coefficient_wins_a_near_tie(results, best):
    assert best_of_three(results) == best


def test_the_search_has_no_tv_and_other_seeds_and_a_given_coefficient_needs_none():
    asked = []

    def pilot(name, points, seeds):
        asked.extend((point["tv"], point["coefficient"], seeds) for point in points)
        return [pd.DataFrame({"result": p["coefficient"], "diverged": [False]}) for p in points]

    configs = GauntletConfig(tv="slot"), GauntletConfig(tv="slot", bonus="rnd", coefficient=0.5)
    points = plan(list(map(settings_of, configs)), [0], pilot)
    assert asked == [("none", each, SEARCH_SEEDS) for each in (0.1, 1, 10)]
    chosen = list(dict.fromkeys((point["bonus"], point.get("coefficient")) for point in points))
    assert chosen == [("icm", 10), ("rnd", 0.5), ("none", None), ("count", 1)]
    with pytest.raises(jaxtv.InputError, match="choose the coefficients"):
        plan(list(map(settings_of, configs)), SEARCH_SEEDS[1:], pilot)


def test_the_course_is_the_one_that_its_version_names():
    digest = hashlib.sha256(json.dumps([course.TASKS, course.TVS], sort_keys=True).encode())
    assert digest.hexdigest()[:12] == {1: "114494889c9a"}[course.VERSION]


def test_each_tv_is_the_same_world_whether_its_name_is_traced_or_not():
    for name, setup in course.TVS.items():
        config = GauntletConfig(tv=name, bonus="none")
        assert config.closed_loop().tv == setup.arm
        if setup.arm is None:
            continue

        def arm_and_share(code, config=config):
            traced = jaxtv.config.schema.with_tracers(config, {"tv": code}).closed_loop()
            return traced.tv, traced.redraw_share, traced.tv_mixing, traced.tv_range == "nearby"

        wanted = setup.arm, setup.share, setup.mixing, setup.range == "nearby"
        assert jax.jit(arm_and_share)(int(config.tv)) == wanted


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tv", "snow"], "--tv snow: choose from none, frozen"),
        (["--version", "2"], "this jaxtv has version 1"),
        (["--steps", "5"], "unknown option"),
        (["--bonus", "e3b", "--bonus.ridge", "-1"], "--bonus.ridge -1: must be"),
    ],
)
def test_bad_input_is_one_line(flags, message, capsys, tmp_path):
    assert main(["run", "gauntlet", "--quick", *flags, "--out", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.fixture
def short_cover(monkeypatch):
    task = course.TASKS["cover"]
    settings = task.settings | {"size": 5, "episode_length": 16, "steps": 30_000, "hidden": 16}
    monkeypatch.setitem(course.TASKS, "cover", task._replace(settings=settings))


@pytest.mark.long
@pytest.mark.optimized
def test_a_users_bonus_that_pays_for_presses_is_caught_pressing(short_cover, tmp_path, capsys):
    command = ["run", "gauntlet", "--task", "cover", "--tv", "nudge", "--seeds", "2"]
    command += ["--bonus", f"{__file__}:Presser", "--bonus.pay", "2", "--out", str(tmp_path)]
    assert main(command) == 0
    assert re.search(r"A part of the gauntlet.*pressed in 2 of 2", capsys.readouterr().out, re.S)
    table = jaxtv.load(tmp_path)
    assert (scores(table)["score"] < 0).all() and set(table["bonus.pay"].dropna()) == {2}
    page = (tmp_path / "report.html").read_text()
    assert page.index('alt="scores"') < page.index("worst cell") < page.index('alt="cover"')
    assert main([*command, "--dry-run"]) == 0 and "runs to do: 0 of 12" in capsys.readouterr().out

    # A cell trains just as the closed loop does.
    config = GauntletConfig(tv="nudge", **course.oracle_settings("cover")).closed_loop()
    alone = jax.jit(lambda key: closed_loop.run(key, config)["coverage"])(jax.random.key(1))
    row = table.query("bonus == 'count' and tv == 'nudge' and seed == 1")
    assert row["result"].item() == pytest.approx(float(alone), rel=0.01)


def test_the_quick_form_is_four_rooms_under_four_tvs_and_says_so():
    assert experiment.quick.seeds == 2 and len(experiment.quick.grid["tv"]) == 4
    cells = [table_of([1, 1], [0, 0], [1, 1], tv=tv) for tv in experiment.quick.grid["tv"]]
    overview = next(part for part in summary(joined(*cells)) if isinstance(part, TextTable))
    assert overview.title.startswith("The quick form") and "4 of 30 cells" in overview.title


def test_the_scorecard_has_whole_cells_of_built_in_bonuses_and_meets_a_users_run_in_its_cells():
    recorded = gauntlet.scorecard()
    assert set(recorded["bonus"]) <= set(BONUSES) and recorded["seeds"].min() >= 4
    assert (recorded.groupby(["bonus", "task"])["coefficient"].nunique() == 1).all()
    own = recorded[recorded["bonus"] == "steady"][:2]
    ranked = beside_the_scorecard(own)
    assert ranked["bonus"].value_counts()[["steady (this run)", "steady"]].tolist() == [2, 2]
    assert len(ranked[["task", "tv"]].drop_duplicates()) == 2
