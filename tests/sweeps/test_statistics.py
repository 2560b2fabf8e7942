import numpy as np
import pandas as pd
import pytest
from scipy import stats

from jaxtv import InputError, paired_difference, summarize
from jaxtv.stats.intervals import interval

ESTIMATORS = {
    "mean": np.mean,
    "median": np.median,
    "iqm": lambda values, axis=-1: stats.trim_mean(values, 0.25, axis=axis),
}


@pytest.mark.parametrize("count", [2, 3, 6, 9, 30])
def test_intervals_are_scipys_exact_ones(count):
    values = np.random.default_rng(count).normal(size=count)
    assert interval(values)[1:] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    for hits in (0, 1, count):
        flags = 1.0 * (np.arange(count) < hits)
        exact = stats.binomtest(hits, count).proportion_ci()
        assert interval(flags, "proportion")[1:] == pytest.approx(exact)
    by_signs = stats.quantile_test(values).confidence_interval()
    np.testing.assert_array_equal(interval(values, "median")[1:], by_signs)


@pytest.mark.parametrize("count", [150, 1000])
@pytest.mark.parametrize("statistic", ESTIMATORS)
def test_intervals_agree_with_scipy_s_bootstrap(statistic, count):
    values = np.random.default_rng(0).gamma(4, size=count)
    peer = stats.bootstrap((values,), ESTIMATORS[statistic], method="percentile", rng=0)
    estimate, *ends = interval(values, statistic)
    assert estimate == pytest.approx(ESTIMATORS[statistic](values))
    np.testing.assert_allclose(ends, peer.confidence_interval, atol=0.4 * peer.standard_error)


def test_seeds_that_all_agree_give_no_interval_unless_they_are_flags():
    table = table_of([], seed=range(3), level=0.1, solved=True)
    found = summarize(table).set_index("metric")
    assert found.loc["level", ["low", "high"]].isna().all()
    assert found.loc["solved", ["low", "high"]].tolist() == pytest.approx([0.025 ** (1 / 3), 1])
    with pytest.raises(InputError, match="0 or 1"):
        interval(np.array([0, 0.5]), "proportion")


@pytest.mark.parametrize("statistic", [*ESTIMATORS, "proportion"])
def test_one_seed_gives_no_interval(statistic):
    np.testing.assert_array_equal(interval(np.ones(1), statistic), [1, np.nan, np.nan])


def table_of(options, **columns):
    table = pd.DataFrame({"diverged": False, **columns})
    table.attrs["options"] = options
    return table


def test_diverged_missing_and_unreached_runs_are_counted_apart():
    epochs = [1, 2, 3, 3, np.inf, np.inf, np.nan, 99]
    table = table_of([], seed=range(8), epoch=epochs, diverged=[False] * 7 + [True])
    row = summarize(table, statistic="median").iloc[0]
    wanted = ["estimate", "high", "runs", "unreached", "missing", "diverged"]
    assert row[wanted].tolist() == [3, np.inf, 6, 2, 1, 1]


def test_runs_that_share_a_seed_count_as_one():
    table = table_of(["a"], seed=[0, 1, 2] * 2, a=[0] * 3 + [1] * 3, y=[0, 1, 5, 2, 3, 5])
    pooled = summarize(table, by=[]).iloc[0]
    assert tuple(pooled[["estimate", "low", "high"]]) == pytest.approx(
        interval(np.array([1, 2, 5]))
    )
    assert summarize(table[table["seed"] == 0], by=[])["low"].isna().all()


@pytest.mark.parametrize("statistic", ESTIMATORS)
def test_pooled_settings_weigh_the_same_whatever_their_seeds(statistic):
    sizes = [0.0] * 4 + [10.0] * 40
    table = table_of(["size"], seed=[*range(4), *range(40)], size=sizes, y=sizes)
    assert summarize(table, by=[], statistic=statistic)["estimate"][0] == pytest.approx(5)


def test_runs_from_different_code_are_kept_apart():
    table = table_of(["a"], seed=range(4), a=1, y=[1, 1, 101, 101], code_version=[1, 1, 2, 2])
    for by in (None, [], ["a"]):
        assert summarize(table, "y", by=by)["estimate"].tolist() == [1, 101]
    assert summarize(table.drop(columns="code_version"))["estimate"].tolist() == [51]
    # Where each setting has one version, they can be compared.
    table = table.assign(seed=[0, 1, 0, 1], a=[1, 1, 2, 2])
    assert paired_difference(table, "a", 2, 1)["estimate"].tolist() == [100]


def test_differences_pair_by_seed_and_reuse_a_baseline_without_the_option():
    luck = np.array([100.0, -50.0, 7.0])
    table = table_of(
        ["arm", "dose"],
        seed=[0, 1, 2, 2, 1, 0, 0, 1, 2],
        arm=["off"] * 3 + ["on"] * 6,
        dose=[np.nan] * 3 + [1] * 3 + [2] * 3,
        score=[*luck, *(luck[::-1] + 1), *(luck + np.array([2, 2, 1e9]))],
        diverged=[False] * 8 + [True],
    )
    result = paired_difference(table, "arm", "on", "off")
    wanted = ["dose", "estimate", "runs", "diverged"]
    assert result[wanted].to_numpy().tolist() == [[1, 1, 3, 0], [2, 2, 2, 1]]
    assert result["low"].isna().all()  # the luck of each seed has cancelled
    with pytest.raises(InputError, match="no row has arm='of'"):
        paired_difference(table, "arm", "on", "of")
    with pytest.raises(InputError, match="single out"):
        paired_difference(table, "arm", "on", "off", by=[])
    with pytest.raises(InputError, match="did you mean score"):
        summarize(table, "scor")
