"""Every 95% interval holds the truth in at least 92% of seeded trials, from two seeds up."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import jaxtv
from jaxtv.experiments.gauntlet.course import BASELINE, ORACLES
from jaxtv.experiments.gauntlet.scoring import Entrant
from jaxtv.stats.intervals import interval
from jaxtv.stats.strata import Strata
from jaxtv.stats.task_statistics import (
    chance_above,
    interquartile_mean,
    median_of_means,
    optimality_gap,
)

TRIALS, SEEDS = 800, [2, 3, 4, 6, 12]
# The mean and the spread of each task's scores.
TASKS = {
    "alike": ([0, 0, 0], [1, 1, 1]),
    "apart": ([0, 10], [1, 1]),
    "one-noisy": ([0, 2, 4, 6, 8], [0.1, 2, 0.1, 0.1, 0.1]),
    "tied-in-the-middle": ([0, 0, 0, 9, 9], [1, 1, 1, 1, 1]),
}


def assert_covers(ends, truth):
    low, high = np.array(ends, float).T[-2:]
    assert ((low <= truth) & (truth <= high)).mean() >= 0.92


def scores(noise, means, spreads, seeds, shared):
    """`[trials, seeds, tasks]`. `shared` is the share of the variance that goes with the seed."""
    luck, own = (
        noise.normal(size=(TRIALS, seeds, 1)),
        noise.normal(size=(TRIALS, seeds, len(means))),
    )
    return means + spreads * (np.sqrt(shared) * luck + np.sqrt(1 - shared) * own)


def strata(sample):
    seeds, tasks = np.indices(sample.shape)
    return Strata(sample.ravel(), tasks.ravel(), seeds.ravel())


def table_of(sample, **more):
    trial, seed, task = np.indices(sample.shape).reshape(3, -1)
    table = pd.DataFrame({"trial": trial, "seed": seed, "task": task, "y": sample.ravel(), **more})
    table.attrs["options"] = ["trial", "task"]
    return table


@pytest.mark.parametrize("seeds", [*SEEDS, 5, 8, 50])
@pytest.mark.parametrize("statistic", ["mean", "median", "iqm"])
def test_of_one_setting(statistic, seeds):
    ends = [interval(x, statistic) for x in np.random.default_rng(0).normal(size=(2000, seeds))]
    if statistic == "median" and seeds < 6:
        assert np.isnan(ends)[:, 1:].all()
    else:
        assert_covers(ends, 0)


@pytest.mark.parametrize("seeds", [*SEEDS, 50])
def test_of_a_proportion_exactly(seeds):
    hits, chances = np.arange(seeds + 1), np.linspace(0.001, 0.999, 500)[:, None]
    _, low, high = np.array([interval(1.0 * (hits[1:] <= n), "proportion") for n in hits]).T
    holds = (low <= chances) & (chances <= high)
    assert (stats.binom.pmf(hits, seeds, chances) * holds).sum(axis=1).min() >= 0.95


@pytest.mark.parametrize("seeds", [2, 4])
@pytest.mark.parametrize("shared", [0, 0.9])
def test_of_a_paired_difference_and_of_a_pool_with_unequal_seeds(seeds, shared):
    table = table_of(scores(np.random.default_rng(0), np.array([0, 3]), 1, 12, shared))
    found = jaxtv.paired_difference(table[table["seed"] < seeds], "task", 1, 0)
    assert_covers(found[["low", "high"]], 3)
    unequal = table[(table["seed"] < seeds) | (table["task"] == 1)]
    assert_covers(jaxtv.summarize(unequal, by="trial")[["low", "high"]], 1.5)


@pytest.mark.parametrize("seeds", SEEDS)
@pytest.mark.parametrize("shared", [0, 0.9])
@pytest.mark.parametrize("tasks", TASKS)
def test_of_aggregates(tasks, shared, seeds):
    (means, spreads), noise = np.array(TASKS[tasks], float), np.random.default_rng(0)
    each, target = stats.norm(means, spreads), means.mean()
    own, rivals = (scores(noise, means, spreads, seeds, shared) for _ in range(2))
    trials = list(map(strata, own))

    def shortfall(level):
        z = (level - means) / spreads
        return np.mean(spreads * (z * stats.norm.cdf(z) + stats.norm.pdf(z)))

    def sum_up_to(share):
        level = optimize.brentq(lambda x: each.cdf(x).mean() - share, -99, 99)
        return share * level - shortfall(level)

    iqm = 2 * (sum_up_to(0.75) - sum_up_to(0.25))
    assert_covers([interquartile_mean(runs, 0.95) for runs in trials], iqm)
    assert_covers([runs.mean(0.95) for runs in trials], means.mean())
    assert_covers([median_of_means(runs, 0.95) for runs in trials], np.median(means))
    assert_covers([optimality_gap(strata(x - target + 1), 0.95) for x in own], shortfall(target))
    for level in (means[0] - 1, means[1]):
        assert_covers([strata(1.0 * (x > level)).share(0.95) for x in own], each.sf(level).mean())
    rivals = means + np.sqrt(shared) * (own - means) + np.sqrt(1 - shared) * (rivals - means)
    pairs = zip(own + spreads, rivals, strict=True)
    chances = [chance_above(strata(x), strata(y), 0.95) for x, y in pairs]
    assert_covers(chances, stats.norm.cdf(np.sqrt(0.5)))


def test_of_an_aggregate_by_the_route_of_a_table():
    table = table_of(scores(np.random.default_rng(0), np.zeros(3), 1, 2, 0.9))
    found = jaxtv.aggregate(table, "y", by="trial", tasks="task", normalize=False)
    assert_covers(found[["low", "high"]], 0)


@pytest.mark.long
@pytest.mark.parametrize("seeds", [2, 5])
def test_of_an_aggregate_whose_scale_comes_from_its_own_runs(seeds):
    """Two methods in three tasks. The truth is what such a study gives on average."""
    means, spreads = np.array([0, 0, 0, 1, 10, 100]), np.tile([1, 10, 100], 2)
    table = table_of(scores(np.random.default_rng(0), means, spreads, seeds, 0.5)[:400])
    table = table.assign(method=table["task"] // 3, task=table["task"] % 3)
    found = pd.concat(
        jaxtv.aggregate(runs, "y", by="method", tasks="task")[:1]
        for _, runs in table.groupby("trial")
    )
    assert_covers(found[["low", "high"]], found["estimate"].mean())


def gauntlet_trials(task, results, seeds_under_tvs=np.inf):
    """From `[trial, seed, TV, bonus]`, for PPO alone, a bonus and the oracle."""
    seed, tv, bonus = np.indices(results.shape[1:]).reshape(3, -1)
    runs = pd.DataFrame({"task": task, "tv": np.array(["none", "slot", "echo"])[tv], "seed": seed})
    runs = runs.assign(bonus=np.array([BASELINE, "mine", ORACLES[0]])[bonus], diverged=False)
    ran = (tv == 0) | (seed < seeds_under_tvs)
    for trial in results:
        both = runs.assign(result=trial.ravel())
        yield Entrant(both[ran & (bonus == 1)], both[ran & (bonus != 1)])


@pytest.mark.parametrize(
    ("seeds", "under_tvs", "shared"), [(2, 2, 0), (4, 4, 0), (4, 4, 0.9), (16, 4, 0), (16, 4, 0.9)]
)
def test_of_gauntlet_scores(seeds, under_tvs, shared):
    """The bonus keeps three quarters of its score. The references are in doubt too."""
    means, spreads = np.array([10, 42, 50, *[10, 34, 50] * 2]), np.tile([2, 3, 4], 3)
    sample = scores(np.random.default_rng(0), means, spreads, seeds, shared)[:200]
    entrants = list(gauntlet_trials("cover", sample.reshape(200, seeds, 3, 3), under_tvs))
    assert_covers([x.ends(x.exploration["cover"])[1:] for x in entrants], 0.8)
    assert_covers([x.kept(["cover"], ["slot", "echo"])[0][1:] for x in entrants], 0.75)


@pytest.mark.parametrize(("seeds", "chance"), [(4, 0.8), (8, 0.15)])
def test_of_gauntlet_scores_where_a_run_may_miss_the_goal(seeds, chance):
    noise, results = np.random.default_rng(0), np.tile([0, 0.8, 0.8], (200, seeds, 1, 1))
    results[..., 1] *= (noise.random((200, seeds, 1)) < chance) * noise.normal(1, 0.01, (seeds, 1))
    entrants = gauntlet_trials("goal", results)
    assert_covers([x.ends(x.exploration["goal"])[1:] for x in entrants], chance)
