"""NovelD, NGU, RE3, ETD, reachability, hindsight and progress, against values on paper."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit

from jaxtv import InputError
from jaxtv.curiosity import (
    ETD,
    NGU,
    RE3,
    RND,
    Episodic,
    Hindsight,
    NovelD,
    Progress,
    PseudoCounts,
    Reachability,
    rewards_along,
)
from jaxtv.curiosity.features.futures import steps_ahead, with_future
from jaxtv.learning.moments import Moments
from tests.curiosity.episodes import KEY, constant, flat, fresh, passing_on, path, raw


def measuring_length(state):
    """RND's state, with the squared length of an observation as its error."""
    network = state.kept["target"]
    silent = jax.tree.map(jnp.zeros_like, network)
    return state._replace(params={"predictor": silent}, kept={"target": passing_on(network)})


def with_plain_encoder(bonus, size=2):
    state = fresh(bonus, size)
    return state._replace(params={"encoder": passing_on(state.params["encoder"])})


def test_noveld_pays_the_gain_in_novelty_on_first_visits():
    bonus = NovelD(RND(d=2, whiten=False))
    state = fresh(bonus)
    state["novelty"] = measuring_length(state["novelty"])
    steps = path([3, 4], [6, 8], [0, 1], [6, 8], [0, 20], [3, 4])
    np.testing.assert_allclose(raw(bonus, state, steps), [10 - 2.5, 0, 0, 20 - 5, 0], rtol=1e-5)


def test_ngu_multiplies_pseudo_counts_by_the_clipped_standardised_error():
    bonus = NGU(
        Episodic("raw", PseudoCounts(2, epsilon=1, cluster_distance=0.5, constant=0.1, prior=0))
    )
    state = fresh(bonus)
    state["lifelong"] = {
        "bonus": measuring_length(state["lifelong"]["bonus"]),
        "moments": Moments(*jnp.array([9.0, 2, 4])),  # mean 2, spread 2
    }
    # Squared distances: 4; 4 and 0; 16 and 36. Their running means: 4, 8/3 and 12.
    kernels = [1 / 1.5, 1 / 2 + 1, 1 / (16 / 12 + 0.5) + 1 / 3.5]
    expected = np.array([2, 1, 5]) / (np.sqrt(kernels) + 0.1)
    found = raw(bonus, state, path([0, 0], [2, 0], [0, 0], [6, 0]))
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_pseudo_counts_stop_paying_above_the_largest_similarity():
    found = rewards_along(Episodic("raw", PseudoCounts(max_similarity=1.5)), [[1]] * 4)
    np.testing.assert_allclose(found, [1 / 1.001, 1 / (2**0.5 + 0.001), 0], rtol=1e-6)


def test_faint_noise_is_standing_still_beside_the_steps_of_the_last_update():
    bonus, jitter = Episodic("raw", PseudoCounts()), [[0], [0.5], [-0.5]]
    after_long_steps = rewards_along(bonus, jitter, after=[[0], [100]])
    np.testing.assert_allclose(after_long_steps, [1 / 1.001, 1 / (2**0.5 + 0.001)], rtol=1e-6)
    assert rewards_along(bonus, jitter, after=[[0], [1]]).min() > 30


@pytest.mark.long
def test_ngus_episodic_reward_is_rlaxs():
    rlax = pytest.importorskip("rlax")
    random, neighbours = np.random.default_rng(0), 10
    points = 10 * random.normal(size=(12, 3)).astype(np.float32)[random.integers(0, 12, 40)]
    points += random.choice([0, 0.3, 3], (40, 1)) * random.normal(size=points.shape)
    memory = PseudoCounts(neighbours, prior=0)
    contents, visit = memory.start(jnp.asarray(points[0]), 1.0), jax.jit(memory.visit)
    for point in points[1:neighbours]:
        contents, _ = visit(contents, point)
    # rlax cannot start with fewer entries than neighbours, so it takes over from here.
    entries = jnp.full((64, 3), jnp.inf).at[:neighbours].set(points[:neighbours])
    _, blank = rlax.episodic_memory_intrinsic_rewards(points[:1], 1, 1.0, max_memory_size=64)
    theirs = blank.replace(
        memory=entries,
        next_memory_index=neighbours,
        distance_sum=-contents.total,  # rlax works with negated distances
        distance_count=contents.neighbours,
    )
    pairs = []
    for point in points[neighbours:]:
        contents, ours = visit(contents, point)
        reward, theirs = rlax.episodic_memory_intrinsic_rewards(
            point[None], neighbours, 1.0, theirs, max_memory_size=64
        )
        pairs.append((ours, reward[0]))
    ours, expected = np.array(pairs).T
    assert ours.max() > 10 * ours.min()
    np.testing.assert_allclose(ours, expected, rtol=1e-3)


def test_re3_averages_the_distances_to_the_nearest_of_its_latest_valid_states():
    bonus, asked = RE3("raw", neighbours=2, buffer_size=4, added=3), path([9, 9], [0, 0])
    state, update = fresh(bonus), jax.jit(bonus.update)
    assert raw(bonus, state, asked) == 0 and not bonus.has_scale(state)
    seen = path([0, 0], [3, 4], [0, 1], [0, 0.1])._replace(valid=np.array([[1], [1], [0]]))
    state, _ = update(KEY, state, seen)
    np.testing.assert_allclose(raw(bonus, state, asked), [(5 + 1) / 2], rtol=1e-6)
    unchanged, _ = update(KEY, state, seen._replace(valid=0 * seen.valid))
    np.testing.assert_allclose(raw(bonus, unchanged, asked), [(5 + 1) / 2], rtol=1e-6)
    for _ in range(2):
        state, _ = update(KEY, state, path([0, 0], [0, 10], [0, 10], [0, 10]))
    np.testing.assert_allclose(raw(bonus, state, asked), [10], rtol=1e-6)


def test_etd_pays_the_least_quasimetric_distance_from_the_episode():
    bonus = ETD(d=4)
    steps = path([3, 1, 0, 0], [1, 2, 3, 4], [4, 2, 0, 1], [1, 2, 3, 4])
    found = raw(bonus, with_plain_encoder(bonus, 4), steps)
    np.testing.assert_allclose(found, [2 + 5, 0 + 1, 0], atol=1e-5)


def test_etds_loss_is_symmetric_infonce_among_the_valid_pairs():
    bonus = ETD(d=2)
    steps = flat(path([2, 0, 0], [0, 1, 1], [1, 3, 2], [7, 7, 7]))
    steps = steps._replace(valid=jnp.array([True, True, False]))
    logits = np.array([[1 - 3, 2 - 4], [1 - 0, 2 - 2]])  # by origin and future
    normalisers = np.log(np.exp(logits).sum(0)) + np.log(np.exp(logits).sum(1))
    found = bonus.losses(with_plain_encoder(bonus, 3), steps)[:2]
    np.testing.assert_allclose(found, normalisers / 2 - logits.diagonal(), rtol=1e-5)


def test_futures_stay_in_their_episode_and_before_an_invalid_pair():
    steps = path(*np.arange(8)[:, None])
    time = np.arange(7)[:, None]
    steps = steps._replace(truncated=time == 1, valid=time != 4)
    ahead = steps_ahead(steps)
    assert ahead.ravel().tolist() == [2, 1, 2, 1, 0, 2, 1]
    assert with_future(steps, ahead).next_obs.ravel().tolist() == [2, 2, 4, 4, 5, 7, 7]


def mean_of_pairs(kind, measure, **settings):
    """Of the pairs that an update draws from 2,000 episodes that count from 0 to 8."""

    @dataclass(frozen=True)
    class Reporting(kind):
        def losses(self, state, batch):
            return measure(batch, (batch.next_obs - batch.obs)[:, 0])

    bonus = Reporting(epochs=1, batch_size=16_000, **settings)
    steps = jax.tree.map(lambda x: x.repeat(2000, axis=1), path(*np.arange(9)[:, None]))
    return jax.jit(bonus.update)(KEY, fresh(bonus, 1), steps)[1]["loss"]


def test_etd_draws_its_offsets_from_a_geometric_distribution_that_ends_with_the_episode():
    means = [np.average(k, weights=0.7**k) for k in (np.arange(1, n + 1) for n in range(1, 9))]
    found = mean_of_pairs(ETD, lambda _, offset: offset, discount=0.7)
    np.testing.assert_allclose(found, np.mean(means), atol=0.04)


def test_reachability_labels_near_and_far_pairs_and_weighs_them_alike():
    def mistakes_and_imbalance(batch, offset):
        is_near = batch.extras["is_near"]
        wrong = jnp.where(is_near, (offset < 1) | (offset > 2), offset <= 5)
        return wrong + jnp.where(is_near, 1, -1) * batch.extras["weight"]

    assert abs(mean_of_pairs(Reachability, mistakes_and_imbalance, near=2, far=5)) < 1e-5
    far_share = mean_of_pairs(Reachability, lambda _, offset: 1.0 * (offset > 5), near=2, far=5)
    np.testing.assert_allclose(far_share, 3 / 8 / 2, atol=0.01)


def test_reachability_takes_a_percentile_of_a_memory_of_dissimilar_states():
    bonus, points = Reachability(d=1), [0, 1, 2, 5, 4, 9, 2]
    memories = [[0], [0], [0, 2], [0, 2, 5], [0, 2, 5], [0, 2, 5, 9]]
    expected = [
        0.5 - np.percentile(expit(3 - (np.array(memory) - point) ** 2), 90)
        for memory, point in zip(memories, points[1:], strict=True)
    ]
    found = raw(bonus, with_plain_encoder(bonus, 1), path(*np.array(points)[:, None]))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_reachability_pays_nothing_until_it_has_warmed_up():
    bonus, steps = Reachability(near=1, far=1, warm_up=3, learning_rate=0), path([0], [0], [0])
    state, update, paid = fresh(bonus, 1), jax.jit(bonus.update), []
    for _ in range(3):
        paid.append(raw(bonus, state, steps)[0])
        state, _ = update(KEY, state, steps)
    np.testing.assert_allclose(paid, [0, 0, 0.5 - expit(3)], rtol=1e-5)


@pytest.mark.parametrize("bonus", [ETD(), Reachability()], ids=["etd", "reachability"])
def test_learning_from_order_refuses_a_flat_batch(bonus):
    with pytest.raises(InputError, match=r"lead with \[time, environment\]"):
        bonus.update(KEY, fresh(bonus), flat(path([0, 0], [1, 1])))


def test_reachability_refuses_what_it_could_not_learn_from():
    with pytest.raises(InputError, match="more steps than its far, 25"):
        Reachability().update(KEY, fresh(Reachability()), path([0, 0], [1, 1]))
    with pytest.raises(InputError, match="at most far"):
        Reachability(near=30)


def test_hindsight_adds_the_contrast_to_the_reconstruction_error():
    bonus = Hindsight("raw", latent=1, negatives=2, invariance_weight=3)
    state = fresh(bonus)
    outputs = {"generator": [np.arctanh(0.5)], "reconstructor": [1, 2], "critic": [2, 4]}
    params = {name: constant(state.params[name], each) for name, each in outputs.items()}
    state = state._replace(params=state.params | params, kept=jnp.array([[0.0], [-1]]))
    contrast = 2 - np.log(np.exp([2, 0, 2]).mean())
    found = raw(bonus, state, path([0, 0], [4, 6]))
    np.testing.assert_allclose(found, [25 + 3 * contrast], rtol=1e-5)


@pytest.mark.long
def test_hindsight_learns_to_explain_noise_that_no_forward_model_could_predict():
    bonus = Hindsight("raw", epochs=100, learning_rate=3e-3)
    steps = path(*np.random.default_rng(0).normal(size=(1025, 2)))
    state, _ = jax.jit(bonus.update)(KEY, fresh(bonus), steps)
    unseen = path(*np.random.default_rng(1).normal(size=(257, 2)))
    assert abs(raw(bonus, state, unseen).mean()) < 0.2  # the best prediction errs by 2


def test_progress_is_the_expected_error_less_the_present_one():
    bonus, steps = Progress("raw", beta=1), path([0, 0], [4, 6], [1, 4])
    state = fresh(bonus)
    outputs = {"forward": [1, 2], "monitor": [np.log(5)]}
    params = {name: constant(state.params[name], each) for name, each in outputs.items()}
    state = state._replace(params=state.params | params)
    np.testing.assert_allclose(raw(bonus, state, steps), [5 - 12.5, 5 - 2], rtol=1e-5)
    expected = np.mean([error + np.log(5 / error) ** 2 for error in (12.5, 2)])
    still = Progress("raw", beta=1, learning_rate=0)
    np.testing.assert_allclose(jax.jit(still.update)(KEY, state, steps)[1]["loss"], expected, 1e-5)


@pytest.mark.long
@pytest.mark.parametrize(("expects", "mean"), [("log", np.exp(-np.euler_gamma) - 1), ("error", 0)])
def test_progress_fines_plain_noise_unless_it_expects_the_error_itself(expects, mean):
    """The mean square of two normal numbers is exponential, with a mean of 1."""
    bonus = Progress("raw", expects=expects, epochs=20, batch_size=2048)
    steps = path(*np.random.default_rng(0).normal(size=(8193, 2)))
    state, update = fresh(bonus), jax.jit(bonus.update)
    for _ in range(2):  # the first makes real progress, from an untrained model
        state, _ = update(KEY, state, steps)
    assert raw(bonus, state, steps).mean() == pytest.approx(mean, abs=0.1)
