import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxtv
from jaxtv.agents.explorers.stopping import STORAGE_BITS, worth_storing
from jaxtv.experiments.stopping import experiment
from jaxtv.experiments.stopping.streams import description_length


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stopping")
    grid = {"storage_bits": [STORAGE_BITS, 1e6]}
    return jaxtv.sweep(experiment, grid=grid, seeds=200, out=folder, progress=False), folder


@given(st.integers(0, 2**32), st.floats(0, 30))
def test_the_rule_is_the_best_of_all_sets_of_states(seed, storage_bits):
    rng = np.random.default_rng(seed)
    surprise, stream = rng.uniform(0, 8, 8), rng.choice(8, 30, p=rng.dirichlet(np.ones(8)))

    def cost(stored):
        return storage_bits * len(stored) + sum(surprise[s] for s in stream if s not in stored)

    subsets = (subset for size in range(9) for subset in itertools.combinations(range(8), size))
    counts = np.bincount(stream, minlength=8)
    stored = worth_storing(surprise, counts, storage_bits)
    total = description_length(stored, surprise, counts, storage_bits)
    assert total == pytest.approx(min(map(cost, subsets)), rel=1e-5, abs=1e-5)


def test_storing_nothing_costs_the_streams_expected_surprise(swept):
    means = swept[0].query("storage_bits == 1e6").groupby("stream")["bits_rule"].mean()
    assert means["original"] == pytest.approx(1800 * 0.025 + 40 * 6 + 800 * 1, rel=0.02)
    assert means["shifted"] == pytest.approx(1800 * 0.025 + 8 * 6 + 1600 * 1, rel=0.02)


def test_known_recurrence_is_never_beaten_and_its_frontier_is_used_up(swept):
    table = swept[0].query("storage_bits < 100")
    known, estimated = (table[table["recurrence"] == how] for how in ("known", "estimated"))
    assert (known["bits_rule"] <= known["bits_best_threshold"] + 1e-3).all()
    by_seed = {stream: rows.set_index("seed") for stream, rows in known.groupby("stream")}
    for seed, tuned in by_seed["original"].filter(like="bits_above").idxmin(axis=1).items():
        assert (
            by_seed["shifted"].at[seed, "bits_tuned_threshold"]
            == by_seed["shifted"].at[seed, tuned]
        )
    regret = estimated["bits_rule"].to_numpy() - known["bits_rule"].to_numpy()
    assert regret.min() >= -1e-3 and regret.mean() > 1
    frontier = np.stack(known["frontier_curve"])
    assert (
        frontier[:, 0].min() >= 15 and (np.diff(frontier) <= 0).all() and not frontier[:, -1].any()
    )


def test_the_report_draws_the_comparison_and_the_frontier(swept):
    jaxtv.report(swept[1], experiment)
    assert {"description_length", "frontier"} <= {path.stem for path in swept[1].glob("*.png")}
