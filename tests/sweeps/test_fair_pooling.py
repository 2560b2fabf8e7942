"""Neither a failure, a unit nor rounding moves a method up a pooled ranking."""

import numpy as np
import pandas as pd
import pytest

import jaxtv


def table_of(columns, task="world"):
    return pd.DataFrame(
        {"method": method, task: name, "seed": seed, **columns(method, name, seed)}
        for method in ("sound", "other")
        for name in "ab"
        for seed in range(4)
    )


def with_failures(metric):
    table = table_of(lambda method, _, seed: {metric: 4.0 + seed, "diverged": method == "other"})
    table.loc[table["diverged"], metric] = np.nan
    table.attrs["lower_is_better"] = ["cost"]
    return table


@pytest.mark.parametrize("metric", ["loss", "val_loss", "cost"])
def test_a_diverged_run_has_the_highest_cost(metric):
    assert jaxtv.aggregate(with_failures(metric), metric)["estimate"].tolist() == [0.5, 1]


@pytest.mark.parametrize(("ends", "expected"), [((10, 0), [0.45, 0]), ((0, 10), [0.55, 1])])
def test_and_the_worse_reference_whichever_comes_first(ends, expected):
    found = jaxtv.aggregate(with_failures("cost"), "cost", normalize=dict.fromkeys("ab", ends))
    assert found["estimate"].tolist() == pytest.approx(expected)


def test_the_optimality_gap_of_a_cost_needs_a_scale_that_rises():
    table, gap = with_failures("cost"), {"statistic": "optimality_gap"}
    with pytest.raises(jaxtv.InputError, match="lower is better in cost"):
        jaxtv.aggregate(table, "cost", **gap)
    found = jaxtv.aggregate(table, "cost", normalize=dict.fromkeys("ab", (10, 0)), **gap)
    assert found["estimate"].tolist() == pytest.approx([0.55, 1])


def test_runs_that_differ_only_by_rounding_tie():
    table = table_of(lambda method, *_: {"score": 1e9 + 64 * (method == "sound")})
    assert jaxtv.aggregate(table, "score")["estimate"].tolist() == [0, 0]


def test_a_boolean_is_pooled_as_a_share():
    table = table_of(lambda method, task, seed: {"won": task == "a" or seed == 0})
    (estimate, low, high), _ = jaxtv.aggregate(table, "won", statistic="mean")[
        ["estimate", "low", "high"]
    ].to_numpy()
    assert estimate == 5 / 8 and 0 < low < high < 1
    text = jaxtv.tabulate(table, "won", tasks="world", format="markdown", digits=3)
    assert f"0.625 [{low:.3f}, {high:.3f}]" in text and "normalised" not in text


def test_worlds_are_not_averaged_in_their_own_units():
    table = table_of(lambda *_: {"score": 1.0})
    with pytest.raises(jaxtv.InputError, match="use aggregate"):
        jaxtv.summarize(table, "score", by="method")
    with pytest.raises(jaxtv.InputError, match="as tasks"):
        jaxtv.tabulate(table, "score", pool="world")


def test_a_users_settings_weigh_the_same_and_a_pool_that_lost_one_has_no_mean():
    table = table_of(lambda _, level, seed: {"score": 10.0 * (level == "a")}, task="level")
    table = table[(table["level"] == "a") | (table["seed"] < 2)]
    table = table.assign(diverged=(table["method"] == "other") & (table["level"] == "b"))
    table["name"] = [f"run {number}" for number in range(len(table))]
    np.testing.assert_equal(
        jaxtv.summarize(table, "score", by="method")["estimate"].tolist(), [5, np.nan]
    )
