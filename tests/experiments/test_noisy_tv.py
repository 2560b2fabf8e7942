import dataclasses
from collections import Counter, defaultdict

import chex
import jax
import numpy as np
import pytest

import jaxtv
from jaxtv.experiments.noisy_tv import NoisyTVConfig, experiment, make_model, run
from jaxtv.experiments.noisy_tv.ceilings import accuracy_ceiling, discovery_epoch, wall_ceiling
from jaxtv.experiments.noisy_tv.data import draw_datasets, draw_uniform_states
from jaxtv.experiments.noisy_tv.readout import read_out
from jaxtv.experiments.noisy_tv.training import is_wall_transition

SHORT = NoisyTVConfig(transitions=3000, epochs=2, d=3)
PROBES = ["content_linear", "content_mlp", "change", "change_control", "position", "sensitivity"]


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A grid that mixes seeds, arms, widths and numbers; its folder; and how often it traced."""
    traces, folder = [], tmp_path_factory.mktemp("noisy-tv")

    def counted(key, config):
        traces.append(config)
        return run(key, config)

    points = [
        *({"tv": tv, "d": d} for tv in ("frozen", "slot") for d in (3, 8)),
        {"tv": "flicker", "redraw": 0.5},
        {"tv": "blank"},
        {"learning_rate": 1e30},
    ]
    counting = dataclasses.replace(experiment, run=counted)
    return jaxtv.sweep(counting, SHORT, points=points, seeds=2, out=folder), folder, len(traces)


def test_a_mixed_grid_traces_once(swept):
    assert swept[2] == 1


@pytest.mark.long
def test_a_padded_row_of_a_sweep_equals_the_unpadded_run_alone(swept):
    table, _, _ = swept
    row = table.query("tv == 'slot' and d == 3 and seed == 1 and not diverged").iloc[0]
    unpadded = dataclasses.replace(SHORT)
    assert unpadded.width > unpadded.d
    object.__setattr__(unpadded, "width", unpadded.d)
    alone = jax.jit(run, static_argnums=1)(jax.random.key(1), unpadded)
    np.testing.assert_allclose(row["loss_curve"], alone["loss_curve"].values, rtol=1e-4)
    for name in ("accuracy", "wall_accuracy", *PROBES, *(f"{p}_untrained" for p in PROBES)):
        # Rounding can flip a few borderline examples; other random draws would flip hundreds.
        assert row[name] == pytest.approx(float(alone[name]), abs=0.002, rel=1e-3), name


def test_untrained_content_does_not_differ_between_arms(swept):
    scores = ["content_linear_untrained", "content_mlp_untrained", "position_untrained"]
    at_one_width = swept[0].query("d == 3")
    assert at_one_width["tv"].nunique() == 4
    assert (at_one_width.groupby("seed")[scores].nunique() == 1).all(axis=None)
    assert (at_one_width[scores].nunique() == 2).all()


def test_what_does_not_apply_is_missing(swept):
    table = swept[0].query("not diverged")
    for name in ("change", "change_untrained", "discovery_epoch"):
        assert table[name].notna().equals(table["tv"] == "slot")
    assert table["redraw"].notna().equals(table["tv"].isin(["slot", "flicker"]))
    np.testing.assert_allclose(table["change_chance"].dropna(), 2 / 3, atol=0.03)
    np.testing.assert_allclose(table["position_chance"], 1 / 8, atol=0.02)
    assert (table["change_control_chance"] == 0.5).all()


def test_a_diverged_run_is_marked_and_has_no_scores(swept):
    table = swept[0]
    assert table["diverged"].equals(table["learning_rate"] == 1e30)
    assert table["accuracy"].isna().equals(table["diverged"])


def test_stored_parameters_give_the_stored_features_shape(swept):
    table, folder, _ = swept
    kept = jaxtv.load_artifacts(folder, table.iloc[0])
    phi = make_model(SHORT).apply(kept["params"], np.eye(40, dtype="f"), method="encode")
    for features in (phi, kept["features"]):
        assert (features != 0).any(axis=0).tolist() == [True] * 3 + [False] * 5


def test_the_report_has_the_figures_and_counts_the_diverged(swept):
    summary = jaxtv.report(swept[1], experiment)
    assert "slot − frozen" in summary and "2 of 14 runs diverged" in summary
    assert "not by epoch 2" in summary
    drawn = {path.stem for path in swept[1].glob("*.pdf")}
    assert drawn >= {"wall_accuracy", "detection_and_content", "metrics_by_d"}
    assert "metrics_by_redraw" not in drawn  # each TV has one redraw, so there is no trend


@pytest.mark.long
@pytest.mark.optimized
def test_at_full_size_the_button_and_nothing_else_makes_the_encoder_keep_the_tv(tmp_path):
    grid = {"d": 2, "tv": ["frozen", "slot", "flicker"], "probes": "none"}
    table = jaxtv.sweep(experiment, grid=grid, seeds=2, out=tmp_path)
    mean = table.groupby("tv").mean(numeric_only=True)
    np.testing.assert_allclose(mean.loc[["frozen", "flicker"], "accuracy"], 11 / 12, atol=0.01)
    np.testing.assert_allclose(mean.loc[["frozen", "flicker"], "wall_accuracy"], 0.5, atol=0.03)
    assert mean.loc["slot", "wall_accuracy"] > 0.75
    assert mean.loc["slot", "sensitivity"] > 5 * mean.loc["frozen", "sensitivity"]
    assert "content_mlp" not in table
    jaxtv.report(tmp_path, experiment)
    assert (tmp_path / "features.png").exists()


@pytest.mark.long
@pytest.mark.optimized
def test_an_autoencoder_keeps_the_content_and_rollout_probes_depend_on_the_arm(tmp_path):
    config = NoisyTVConfig(d=8, bits=4, transitions=20_000, epochs=4, objective="reconstruct")
    grid = {"tv": ["frozen", "slot"], "probe_data": "rollout"}
    table = jaxtv.sweep(experiment, config, grid=grid, seeds=1, out=tmp_path)
    assert (table["content_linear"] > 0.99).all()
    assert table["content_linear_untrained"].nunique() == 2
    assert "accuracy" not in table
    jaxtv.report(tmp_path, experiment)
    assert (tmp_path / "loss_curve.png").exists()


def datasets(**settings):
    config = NoisyTVConfig(**settings)
    return config, jax.jit(draw_datasets, static_argnums=1)(jax.random.key(0), config)


def test_sensitivity_of_the_raw_observation_is_half_the_bits_over_two_cells():
    config, data = datasets(probes="none", transitions=256)

    def raw(obs):
        bits = obs.word[:, None] >> np.arange(obs.bits, dtype=np.uint32) & 1
        return jax.numpy.hstack([jax.nn.one_hot(obs.place, obs.places), bits])

    @jax.jit
    def raw_scores(key):
        return read_out(key, config, raw, draw_uniform_states(key, config), data.probe)

    scores = raw_scores(jax.random.key(0))[0]
    assert scores["sensitivity_move"] == 2
    assert float(scores["sensitivity_tv"]) == pytest.approx(16, abs=0.1)


def test_no_training_pair_spans_a_reset():
    _, data = datasets(tv="frozen", episode_length=7, transitions=1000)
    for steps, size in zip(data, (20_000, 15_000, 1000), strict=True):
        assert len(steps.action) == size
        chex.assert_trees_all_equal(steps.state.tv, steps.next_state.tv)
        np.testing.assert_array_equal(steps.next_state.world.time, np.arange(size) % 7 + 1)
    screens = [set(np.ravel(steps.state.tv).tolist()) for steps in data]
    assert len(set.union(*screens)) == sum(map(len, screens)) == 2858 + 2143 + 143


@pytest.mark.parametrize(
    "settings",
    [
        {"tv": "frozen"},
        {"tv": "slot", "bits": 1, "cells": 2},
        {"tv": "slot", "bits": 2, "redraw": 0.4, "cells": 5},
        {"tv": "flicker", "bits": 2, "redraw": 0.5, "cells": 3},
    ],
)
def test_the_ceilings_are_what_a_lookup_table_reaches(settings):
    config, data = datasets(**settings, transitions=200_000, episode_length=10)
    steps = jax.device_get(data.training)
    changed = (steps.state.tv != steps.next_state.tv).any(axis=1)
    seen = np.stack([steps.state.world.position, steps.next_state.world.position, changed], 1)
    for ceiling, among in [
        (accuracy_ceiling, slice(None)),
        (wall_ceiling, is_wall_transition(steps, config.cells)),
    ]:
        actions = defaultdict(Counter)
        for case, action in zip(seen[among].tolist(), steps.action[among].tolist(), strict=True):
            actions[tuple(case)][action] += 1
        best = sum(max(counts.values()) for counts in actions.values()) / len(seen[among])
        assert ceiling(config) == pytest.approx(best, abs=0.008)


@pytest.mark.parametrize(
    ("ceiling", "expected"), [(1.0, 3), (0.7, 2), (1.5, np.inf), (0.5, np.nan)]
)
def test_discovery_is_the_first_epoch_past_halfway(ceiling, expected):
    curve = np.array([0.5, 0.75, 0.8, 0.6])
    np.testing.assert_equal(float(discovery_epoch(curve, ceiling)), expected)
