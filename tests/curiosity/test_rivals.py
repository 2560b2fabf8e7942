"""DRND, CFN, DEIR and multistep features, against their formulas and what they should learn."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxtv import InputError
from jaxtv.curiosity import CFN, DEIR, DRND, ICM, Disagreement, Features, Hindsight, Progress
from jaxtv.curiosity.features.multistep import with_later_states
from jaxtv.curiosity.reservoir import Reservoir
from tests.curiosity.episodes import KEY, SPEC, constant, flat, fresh, passing_on, path, raw


def drnd_with(bonus, predicted, *targets):
    state = fresh(bonus)
    network = state.params["predictor"]
    stacked = jax.tree.map(lambda *x: jnp.stack(x), *(constant(network, x) for x in targets))
    params = {"predictor": constant(network, predicted)}
    return state._replace(params=params, kept={"target": stacked})


def test_drnd_mixes_the_error_against_the_targets_mean_with_a_clipped_count():
    bonus = DRND(d=3, targets=2, alpha=0.75, whiten=False)
    state = drnd_with(bonus, [2, 5, 1], [-3, 0, 0], [5, 2, 2])  # means of 1, variances 16, 1 and 1
    expected = 0.75 * (1 + 16 + 0) + 0.25 * np.sqrt([3 / 16, 1, 0.001]).mean()
    np.testing.assert_allclose(raw(bonus, state, path([0, 0], [1, 2])), [expected], rtol=1e-5)


def test_drnd_learns_from_one_target_at_a_time_and_from_each_alike():
    bonus = DRND(d=1, targets=2, whiten=False, learning_rate=0, epochs=1)
    steps = path(*np.zeros((4097, 2)))
    loss = jax.jit(bonus.update)(KEY, drnd_with(bonus, [0], [-1], [3]), steps)[1]["loss"]
    assert loss == pytest.approx((1 + 9) / 2, abs=0.25)  # their mean would give 1


def test_a_reservoir_keeps_every_valid_row_with_the_same_chance():
    def fill(key):
        reservoir = Reservoir.like((jnp.zeros(1, int),) * 2, 4)
        for rows in jnp.arange(18).reshape(3, 6):
            reservoir = reservoir.add(jax.random.fold_in(key, rows[0]), (rows, -rows), rows % 3 > 0)
        return reservoir.entries

    kept, partners = jax.jit(jax.vmap(fill))(jax.random.split(KEY, 4000))
    np.testing.assert_array_equal(kept, -partners)
    chances = np.bincount(kept.ravel(), minlength=18) / 4000
    np.testing.assert_allclose(chances, (np.arange(18) % 3 > 0) * 4 / 12, atol=0.03)


@pytest.mark.long
def test_cfn_pays_one_over_the_root_of_the_count():
    bonus = CFN(d=128, hidden=16, buffer_size=96, replayed=512, batch_size=512, learning_rate=0.02)
    counts, states = np.array([1, 4, 16, 64]), np.eye(4)
    steps = path(states[0], *states.repeat(counts, axis=0))

    def learn(state, index):
        once = steps._replace(valid=steps.valid & (index == 0))
        return bonus.update(jax.random.fold_in(KEY, index), state, once)

    state, _ = jax.jit(lambda state: jax.lax.scan(learn, state, jnp.arange(150)))(fresh(bonus, 4))
    np.testing.assert_allclose(raw(bonus, state, path(states[0], *states)), counts**-0.5, rtol=0.2)


def test_deir_divides_the_change_in_view_by_the_change_in_the_way_there():
    bonus, points = DEIR(d=2), np.random.default_rng(0).uniform(0, 3, (6, 2)).astype(np.float32)
    state = fresh(bonus)
    state.params["encoder"] = passing_on(state.params["encoder"])
    histories = [np.zeros(2, np.float32)]
    for point in points:
        histories.append(nn.GRUCell(2).apply(state.params["cell"], histories[-1], point)[0])
    expected = [
        min(
            np.sum((points[now] - points[then]) ** 2)
            / (np.linalg.norm(histories[now] - histories[then]) + 1e-6)
            for then in range(now)
        )
        for now in range(1, 6)
    ]
    np.testing.assert_allclose(raw(bonus, state, path(*points)), expected, rtol=1e-3)


@pytest.mark.long
def test_deir_learns_to_tell_a_true_successor_where_there_is_a_rule():
    bonus, noise = DEIR(d=8, epochs=60, learning_rate=3e-3), np.random.default_rng(0)
    update = jax.jit(bonus.update)

    def final_loss(states):
        steps = jax.tree.map(lambda x: x.reshape(4, 512, *x.shape[2:]), path(*np.eye(4)[states]))
        return update(KEY, update(KEY, fresh(bonus, 4), steps)[0], steps)[1]["loss"]

    assert final_loss(np.arange(2049) % 4) < 0.05
    assert final_loss(noise.integers(0, 4, 2049)) > 0.9 * np.log(2)


def test_multistep_pairs_are_drawn_evenly_within_the_horizon_and_the_episode():
    steps = jax.tree.map(lambda x: x.repeat(3000, axis=1), path(*np.arange(8)[:, None]))
    steps = steps._replace(terminated=steps.obs[..., 0] == 4)
    extras = jax.jit(with_later_states, static_argnums=2)(KEY, steps, 3).extras
    np.testing.assert_array_equal((extras["later_obs"] - steps.obs)[..., 0], extras["later_by"])
    np.testing.assert_allclose(extras["later_by"].mean(1), [2, 2, 2, 1.5, 1, 1.5, 1], atol=0.06)


@pytest.mark.long
def test_multistep_features_learn_the_place_beside_a_screen_that_shows_the_action():
    actions = np.random.default_rng(0).integers(0, 2, 4096)
    places = np.append(0, np.cumsum(2 * actions - 1)) % 7
    steps = path(*np.c_[np.eye(7)[places], np.eye(2)[np.append(0, actions)]], actions=actions)
    pairs = with_later_states(KEY, steps, 2)
    is_second = np.ravel(pairs.extras["later_by"] == 2)
    bonus = ICM(Features("multistep", horizon=2), beta=0, epochs=40)
    state, _ = jax.jit(bonus.update)(KEY, fresh(bonus, 9), steps)
    # Two steps on, the screen shows the second action, and only the places then tell the first.
    assert jax.jit(bonus.pairs)(state, flat(pairs))[2][is_second].mean() < 0.1 * np.log(2)


@pytest.mark.parametrize("kind", [ICM, Disagreement, Hindsight, Progress])
def test_multistep_features_need_steps_in_their_order(kind):
    bonus, steps = kind("multistep"), path([0, 0], [1, 1], [2, 2])
    state = jax.eval_shape(lambda: bonus.init(KEY, jnp.zeros(2), SPEC))
    assert "loss" in jax.eval_shape(bonus.update, KEY, state, steps)[1]
    with pytest.raises(InputError, match=r"lead with \[time, environment\]"):
        jax.eval_shape(bonus.update, KEY, state, flat(steps))
