"""Each bonus against values worked out on paper."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtv.curiosity import (
    E3B,
    ICM,
    RIDE,
    RND,
    Aleatoric,
    Count,
    Disagreement,
    Familiarity,
    NoBonus,
    score,
    start_scoring,
)
from tests.curiosity.episodes import KEY, SPEC, constant, flat, fresh, path, predicting, raw


def test_icm_pays_half_the_squared_error_on_the_successor():
    icm, steps = ICM("raw"), path([9, 9], [4, 6], [1, 2])
    state = predicting(icm, [1, 2])
    np.testing.assert_allclose(raw(icm, state, steps), [12.5, 0])
    batch = flat(steps)
    np.testing.assert_allclose(icm.losses(state, batch), [0.2 * 12.5, 0])


def test_icms_loss_weighs_the_inverse_model_by_one_minus_beta():
    icm = ICM(beta=0.25)
    state = jax.tree.map(jnp.zeros_like, fresh(icm))  # φ = 0, and both actions are equally likely
    state.params["forward"] = constant(state.params["forward"], [1] * 8)
    batch = jax.tree.map(lambda leaf: leaf[:, 0], path([0, 1], [1, 0]))
    np.testing.assert_allclose(icm.losses(state, batch), [0.75 * np.log(2) + 0.25 * 4], rtol=1e-6)


@pytest.mark.parametrize(
    ("bonus", "moves"),
    [
        (ICM(), True),
        (E3B(), True),
        (ICM("random", stop_gradient=False), False),
        (ICM(beta=1), False),
        (ICM(beta=1, stop_gradient=False), True),
    ],
)
def test_the_encoder_gets_a_gradient_exactly_where_it_should(bonus, moves):
    state, steps = fresh(bonus), path([0, 1], [1, 0], [1, 1], actions=[0, 1])
    trained, _ = jax.jit(bonus.update)(KEY, state, steps)
    before, after = (bonus.encode(each, steps.obs[:, 0]) for each in (state, trained))
    assert bool((before != after).any()) == moves


def test_aleatoric_subtracts_the_predicted_variance():
    steps, outputs = path([0, 0], [3, 4], [0, 0]), [0, 0, np.log(2), np.log(8)]
    bonus = Aleatoric(min_variance=0, beta=1, clip_features=False, log_variance_weight=1)
    state = predicting(bonus, outputs)
    np.testing.assert_allclose(raw(bonus, state, steps), [15, -10], rtol=1e-6)
    clipped = Aleatoric(min_variance=0, eta=0.5, clip=True, clip_features=False)
    np.testing.assert_allclose(raw(clipped, state, steps), [20, 0], rtol=1e-6)
    likelihood = bonus.losses(state, jax.tree.map(lambda leaf: leaf[0], steps))
    np.testing.assert_allclose(likelihood, [(9 / 2 + 16 / 8 + np.log(16)) / 2], rtol=1e-6)


def test_aleatoric_clips_each_feature_and_weighs_the_log_variance():
    bonus, steps = Aleatoric(min_variance=0, beta=1), path([0, 0], [3, 1], [0, 0])
    state = predicting(bonus, [0, 0, np.log(2), np.log(8)])
    np.testing.assert_allclose(raw(bonus, state, steps), [9 - 2, 0], rtol=1e-6)
    expected = (9 / 2 + 1 / 8 + 0.1 * np.log(16)) / 2
    np.testing.assert_allclose(bonus.losses(state, flat(steps))[0], expected, rtol=1e-6)


def test_ride_trains_on_the_unsquared_error_whose_gradient_is_finite_at_zero():
    bonus, steps = RIDE("raw"), flat(path([9, 9], [4, 6], [1, 2]))
    state = predicting(bonus, [1, 2])
    np.testing.assert_allclose(bonus.losses(state, steps), [0.99 * 5, 0], rtol=1e-6)
    np.testing.assert_allclose(RIDE("raw", 0.2, squared=True).losses(state, steps), [2.5, 0])
    slopes = jax.grad(lambda p: bonus.losses(state._replace(params=p), steps).sum())(state.params)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(slopes))


def test_a_kind_keeps_the_bonuss_own_width_and_its_layer_norm():
    bonus = E3B("random")
    features = bonus.encode(fresh(bonus), jnp.array([[5.0, 1], [-3, 9]]))
    assert features.shape == (2, 64)
    np.testing.assert_allclose([features.mean(1), features.var(1)], [[0, 0], [1, 1]], atol=1e-3)


def test_disagreement_is_the_variance_across_models():
    bonus = Disagreement("raw")
    state = predicting(bonus, [[0, 1], [1, 1], [2, 1], [3, 1], [4, 6]])
    np.testing.assert_allclose(raw(bonus, state, path([0, 0], [5, 5])), [2 + 4], rtol=1e-6)


def test_equal_models_come_apart_on_their_own_resamples():
    bonus = Disagreement("raw")
    state, steps = (
        predicting(bonus, [[0, 0]] * 5),
        path(*np.random.default_rng(0).normal(size=(9, 2))),
    )
    assert not raw(bonus, state, steps).any()
    assert raw(bonus, jax.jit(bonus.update)(KEY, state, steps)[0], steps).min() > 1e-7


def test_rnd_compares_its_networks_on_the_whitened_clipped_successor():
    bonus = RND(d=1, hidden=1, learning_rate=0)
    state = fresh(bonus, 1)
    target = jax.tree.map(jnp.ones_like, state.kept["target"])  # x + 2, for x above −1
    state = state._replace(
        params={"predictor": constant(state.params["predictor"], [2])},
        kept=state.kept | {"target": target},
    )
    state, _ = jax.jit(bonus.update)(KEY, state, path([100], [8], [12]))  # mean 10, spread 2
    np.testing.assert_allclose(
        raw(bonus, state, path([0], [10], [16], [1000])), [0, 9, 25], atol=1e-5
    )


def test_ride_divides_the_impact_by_the_root_of_the_visits():
    bonus, steps = RIDE("raw"), path([0, 0], [3, 4], [-0.0, 0], [3, 4], [4, 3], [3, 4])
    expected = [5, 5 / 2**0.5, 5 / 2**0.5, 2**0.5, (2 / 3) ** 0.5]
    np.testing.assert_allclose(raw(bonus, fresh(bonus), steps), expected, rtol=1e-6)


def test_e3b_is_an_inverse_count_on_one_hot_states_and_a_quadratic_form_on_any():
    bonus = E3B("raw")
    rewards = raw(bonus, fresh(bonus), path([1, 0], [0, 1], [0, 1], [0, 1], [1, 0]))
    np.testing.assert_allclose(rewards, [10, 1 / 1.1, 1 / 2.1, 1 / 1.1], rtol=1e-5)
    points = np.random.default_rng(0).normal(size=(5, 2))
    expected = [
        x @ np.linalg.solve(0.1 * np.eye(2) + points[:time].T @ points[:time], x)
        for time, x in enumerate(points)
    ]
    np.testing.assert_allclose(raw(bonus, fresh(bonus), path(*points)), expected[1:], rtol=1e-4)


def test_familiarity_follows_its_gaussian_kernel_in_units_of_a_step():
    bonus = Familiarity("raw", dim=8192, capacity=4, length_scale=1)
    state, _ = bonus.update(KEY, fresh(bonus), path([0, 0], [6, 8]))  # a step of 10
    rewards = raw(bonus, state, path([0, 0], [10, 0], [0, 0], [0, 500]))
    np.testing.assert_allclose(rewards, [1 - np.exp(-0.5), 0, 1], atol=0.04)


def test_counts_are_lifelong_or_episodic_and_none_pays_nothing():
    steps, lifelong = path([0], [1], [1], [1], [2]), Count(3)
    state, _ = lifelong.update(KEY, fresh(lifelong), steps)
    np.testing.assert_allclose(raw(lifelong, state, steps), [0.5, 0.5, 0.5, 2**-0.5], rtol=1e-6)
    np.testing.assert_allclose(raw(Count(3, True), (), steps), [1, 2**-0.5, 3**-0.5, 1], rtol=1e-6)
    assert not raw(NoBonus(), (), steps).any()


def test_hyperparameters_vmap():
    steps = path([1, 0], [0, 1])
    rewards = jax.vmap(lambda ridge: raw(E3B("raw", ridge=ridge), fresh(E3B("raw")), steps))
    np.testing.assert_allclose(rewards(jnp.array([0.1, 0.5])), [[10], [2]], rtol=1e-6)


@pytest.mark.parametrize("kind", [RND, ICM, Aleatoric])
def test_what_is_seen_again_and_again_stops_paying(kind):
    bonus, steps = kind(epochs=300), path([0, 3], [3, 0], [3, 3], [0, 0], actions=[0, 1, 0])
    state = fresh(bonus)
    trained, _ = jax.jit(bonus.update)(KEY, state, steps)
    before, after = (abs(raw(bonus, each, steps)).mean() for each in (state, trained))
    assert after < before / 3


@pytest.mark.parametrize(("unit", "origin"), [(100, 500), (1e-6, 0)])
def test_after_its_first_update_rnd_pays_the_same_in_any_unit(unit, origin):
    points = np.random.default_rng(0).normal(size=(33, 2))
    found = [later_rnd_rewards(path(*x)) for x in (points, unit * points + origin)]
    np.testing.assert_allclose(*found, 1e-3, 1e-4)


@jax.jit
def later_rnd_rewards(steps):
    bonus = RND(epochs=1)
    state = bonus.init(KEY, steps.obs[0, 0], SPEC)
    carry, _ = score(bonus, state, start_scoring(bonus, state, steps.obs[0]), steps)
    return score(bonus, bonus.update(KEY, state, steps)[0], carry, steps)[1]


def test_an_episode_still_knows_its_states_after_the_length_scale_changed():
    bonus, there = Familiarity("raw"), path((5, 5), (15, 5), (5, 15))
    state = fresh(bonus)
    carry, first = score(bonus, state, start_scoring(bonus, state, there.obs[0]), there, "none")
    updated, _ = bonus.update(KEY, state, there)
    assert updated.kept.length_scale[0] > 10 * state.kept.length_scale[0] and first.min() > 0.7
    np.testing.assert_allclose(score(bonus, updated, carry, there, "none")[1], 0, atol=1e-5)


def test_disagreement_hands_on_a_callers_extras_without_their_invalid_values():
    class Weighted(Disagreement):
        def losses(self, state, batch):
            return batch.extras["weight"] * super().losses(state, batch)

    bonus, steps = Weighted(epochs=1), path((0, 0), (1, 0), (0, 1))
    weight = jnp.array([[1], [jnp.nan]])
    steps = steps._replace(valid=weight == 1, extras={"weight": weight})
    state, _ = jax.jit(bonus.update)(KEY, fresh(bonus), steps)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state.params))
