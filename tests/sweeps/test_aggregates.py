import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import jaxtv
from jaxtv import InputError, aggregate, performance_profile, probability_of_improvement

RLIABLE = json.loads((Path(__file__).parent / "rliable" / "values.json").read_text())
ENDS = ["estimate", "low", "high"]


def runs_of(scores):
    return pd.DataFrame(
        {"method": name, "game": f"game {task}", "seed": seed, "score": score}
        for name, runs in scores.items()
        for (seed, task), score in np.ndenumerate(runs)
    )


TABLE = runs_of(RLIABLE["scores"])
GIVEN = {"by": "method", "tasks": "game", "normalize": False}


def assert_like_rliable(found, expected):
    """The estimates exactly. Its bootstrap is narrower, but within a factor of three."""
    found, expected = found[ENDS].to_numpy(), np.array(expected)
    np.testing.assert_allclose(found[:, 0], expected[:, 0], atol=1e-12)
    assert 1 < np.ptp(found, axis=1).sum() / np.ptp(expected, axis=1).sum() < 3


@pytest.mark.parametrize("statistic", RLIABLE["statistics"])
def test_aggregates_are_rliables(statistic):
    found = aggregate(TABLE, "score", statistic=statistic, **GIVEN)
    place = RLIABLE["statistics"].index(statistic)
    assert_like_rliable(found, [RLIABLE["aggregates"][name][place] for name in found["method"]])
    assert found[["tasks", "runs", "left_out"]].to_numpy().tolist() == [[5, 35, 0], [5, 50, 0]]


def test_profiles_and_the_probability_of_improvement_are_rliables():
    profile = performance_profile(TABLE, "score", thresholds=RLIABLE["thresholds"], **GIVEN)
    assert_like_rliable(profile, np.concatenate([*RLIABLE["profiles"].values()]))
    found = probability_of_improvement(TABLE, "method", "new", "old", "score", tasks="game")
    assert_like_rliable(found, RLIABLE["improvement"]["new"])


@given(st.integers(1, 6), st.integers(1, 4), st.integers(0, 1000))
def test_any_shape_gives_scipys_trimmed_mean_and_rank_statistic(runs, tasks, seed):
    a, b = np.random.default_rng(seed).integers(0, 5, (2, runs, tasks))
    table = runs_of({"a": a, "b": b}).sample(frac=1, random_state=seed)
    found = aggregate(table, "score", **GIVEN).set_index("method")
    assert found["estimate"]["a"] == pytest.approx(scipy.stats.trim_mean(a, 0.25, axis=None))
    assert runs > 1 or found["low"].isna().all()
    chance = probability_of_improvement(table, "method", "a", "b", "score", tasks="game")
    expected = scipy.stats.mannwhitneyu(a, b).statistic.mean() / runs**2
    assert chance["estimate"][0] == pytest.approx(expected)


def test_a_task_with_more_runs_weighs_no_more():
    table = pd.DataFrame({"world": ["a"] * 2 + ["b"] * 10, "score": [0.0] * 2 + [1.0] * 10})
    for statistic in RLIABLE["statistics"]:
        found = aggregate(table, "score", statistic=statistic, normalize=False)
        assert found["estimate"][0] == pytest.approx(0.5)


def test_each_tasks_unit_is_removed_by_default():
    units = TABLE["game"].str[-1].astype(int) * 100 + 1
    scaled = TABLE.assign(score=TABLE["score"] * units + units)
    pd.testing.assert_frame_equal(
        *(aggregate(each, "score", by="method", tasks="game") for each in (TABLE, scaled))
    )
    ends = {game: (unit, 2 * unit) for game, unit in zip(TABLE["game"], units, strict=True)}
    pd.testing.assert_frame_equal(
        aggregate(TABLE, "score", **GIVEN)[ENDS],
        aggregate(scaled, "score", **GIVEN | {"normalize": ends})[ENDS],
    )


@pytest.mark.parametrize("recorded", [np.nan, 1e9])
@pytest.mark.parametrize("is_cost", [False, True])
def test_a_method_gains_nothing_when_its_weak_runs_diverge(recorded, is_cost):
    sign, new = -1 if is_cost else 1, TABLE[TABLE["method"] == "new"]
    is_weak = TABLE.index.isin(new.index[new.groupby("game")["score"].rank().between(2, 4)])
    whole = TABLE.assign(score=sign * TABLE["score"])
    failing = whole.assign(diverged=is_weak, score=whole["score"].mask(is_weak, sign * recorded))
    merits = []
    for table in (whole, failing):
        table.attrs["lower_is_better"] = ["score"] if is_cost else []
        found = [aggregate(table, "score", statistic=s, **GIVEN) for s in ("iqm", "mean", "median")]
        found.append(
            probability_of_improvement(table, "method", "new", "old", "score", tasks="game")
        )
        merits.append(sign * np.array([each["estimate"][0] for each in found]))
    assert (merits[1] < merits[0]).all()
    assert found[0][["runs", "diverged", "left_out"]].iloc[0].tolist() == [35, 15, 0]


def test_runs_without_the_metric_are_counted_and_repeats_of_a_seed_add_no_confidence():
    found = aggregate(TABLE.assign(score=TABLE["score"].mask(TABLE.index < 2)), "score", **GIVEN)
    assert found["left_out"].tolist() == [2, 0]
    pd.testing.assert_frame_equal(found[ENDS], aggregate(TABLE[2:], "score", **GIVEN)[ENDS])
    thrice = aggregate(pd.concat([TABLE] * 3), "score", **GIVEN)
    np.testing.assert_allclose(thrice[ENDS], aggregate(TABLE, "score", **GIVEN)[ENDS], atol=0.01)


def test_a_sweeps_table_brings_its_groups_even_if_each_world_has_its_own_settings():
    points = [
        {"bonus": bonus, "world": world, "gain": gain}
        for bonus, gains in {"mine": (3.0, 5.0), "none": (1.0, 2.0)}.items()
        for world, gain in zip("ab", gains, strict=True)
    ]
    config = {"bonus": "", "world": "", "gain": 0.0}
    table = jaxtv.sweep(lambda key, c: {"score": c["gain"]}, config, points=points, seeds=2)
    found = aggregate(table, "score", statistic="mean", normalize=False)
    assert found[["bonus", "estimate"]].to_numpy().tolist() == [["mine", 4], ["none", 1.5]]
    assert probability_of_improvement(table, "bonus", "mine", "none", "score")["estimate"][0] == 1


def test_an_option_of_one_side_meets_the_whole_of_the_other():
    new, old = (TABLE[TABLE["method"] == name] for name in ("new", "old"))
    table = pd.concat([new.assign(rate=1.0), new.assign(rate=2.0, score=-1.0), old])
    given = {"by": "rate", "tasks": "game"}
    forth = probability_of_improvement(table, "method", "new", "old", "score", **given)
    back = probability_of_improvement(table, "method", "old", "new", "score", **given)
    assert forth["rate"].tolist() == back["rate"].tolist() == [1, 2]
    np.testing.assert_allclose(forth["estimate"], [RLIABLE["improvement"]["new"][0][0], 0])
    np.testing.assert_allclose(forth["estimate"] + back["estimate"], 1)


@pytest.mark.parametrize(
    "table, more, message",
    [
        (
            TABLE[(TABLE["method"] == "old") | (TABLE["game"] != "game 2")],
            {},
            "no score in.*game 2",
        ),
        (TABLE.assign(score=np.inf), {}, "infinite"),
        (TABLE.assign(method=TABLE["method"].eq("new") + 1), {"by": None}, "differ in method"),
        (TABLE, {"by": "game"}, "both the groups and the tasks"),
        (TABLE, {"tasks": "gme"}, "did you mean game"),
        (TABLE, {"statistic": "max"}, "choose from iqm"),
        (TABLE, {"normalize": {"game 0": (0, 1)}}, "two different scores for the task 'game 1'"),
        (TABLE[:0], {}, "needs some runs"),
    ],
)
def test_what_cannot_be_pooled_is_refused(table, more, message):
    with pytest.raises(InputError, match=message):
        aggregate(table, "score", **GIVEN | more)
