import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from jaxtv import InputError
from jaxtv.probes import logistic_probe, mlp_probe, pair_probe, sensitivity
from jaxtv.probes.whitening import centre, whitener

KEY = jax.random.key(0)
SIZE, TRAIN = 3000, 2000
RNG = np.random.default_rng(0)
CAUSES = RNG.normal(size=(SIZE, 6)).astype(np.float32)
NOISE = RNG.normal(size=(SIZE, 6))
MIXING = (np.logspace(1, -2, 6)[:, None] * np.linalg.qr(RNG.normal(size=(6, 6)))[0]).astype("f")
FEATURES = CAUSES @ MIXING + 5  # ill-conditioned and off centre, as learned features are


@pytest.mark.parametrize(("l2", "standardize"), [(1.0, False), (1000.0, False), (30.0, True)])
@pytest.mark.parametrize("classes", [2, 6])
def test_the_logistic_probe_is_scikit_learn_s(classes, l2, standardize):
    noisy = CAUSES + 0.5 * NOISE
    targets = noisy > 0.3 if classes == 2 else noisy.argmax(axis=1)[:, None]
    model, x = LogisticRegression(tol=1e-9, max_iter=5000), FEATURES.astype(float)
    x = StandardScaler().fit(x[:TRAIN]).transform(x) if standardize else x
    expected = [
        model.fit(x[:TRAIN], y[:TRAIN], sample_weight=1 / l2).score(x[TRAIN:], y[TRAIN:])
        for y in targets.T
    ]
    score = logistic_probe(FEATURES, targets, classes=classes, l2=l2, standardize=standardize)
    np.testing.assert_allclose(score.accuracy, expected, atol=0.005)


def test_the_logistic_probe_reaches_the_optimum_where_classes_are_nearly_separable():
    rng = np.random.default_rng(0)
    labels = rng.integers(8, size=3000)
    x = (3.0 * labels[:, None] * rng.normal(size=24) + rng.normal(size=(3000, 24))).astype("f")
    x = x @ np.diag(np.geomspace(1, 0.01, 24)).astype("f")
    peer = LogisticRegression(solver="newton-cholesky", tol=1e-9).fit(
        x[:2000].astype(float), labels[:2000]
    )
    # Far from the training examples, only the same weights give the same classes.
    x[2000:] += 5 * rng.normal(size=(1000, 24))
    labels[2000:] = peer.predict(x[2000:].astype(float))
    assert logistic_probe(x, labels, classes=8, standardize=False).accuracy > 0.97


def test_the_logistic_probe_reaches_the_bayes_rate_of_two_gaussians():
    labels = np.arange(30_000) % 2
    x = np.random.default_rng(1).normal(size=(30_000, 1)) + 2 * labels[:, None]
    assert logistic_probe(x, labels).accuracy == pytest.approx(stats.norm.cdf(1), abs=0.012)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_mlp_probe_reads_what_is_tangled_as_well_as_scikit_learn(classes):
    tangled = (CAUSES[:, 0] * CAUSES[:, 4] > 0) + (classes - 2) * (CAUSES[:, 1] > 0)
    peer = MLPClassifier((64, 64), early_stopping=True, random_state=0)
    expected = peer.fit(CAUSES[:TRAIN], tangled[:TRAIN]).score(CAUSES[TRAIN:], tangled[TRAIN:])
    assert mlp_probe(KEY, FEATURES, tangled, classes=classes).accuracy > max(expected - 0.02, 0.9)
    assert logistic_probe(FEATURES, tangled, classes=classes).accuracy < 0.6


def test_the_pair_probe_finds_a_small_change():
    changed = np.arange(SIZE) % 3 == 0
    score = pair_probe(KEY, FEATURES, FEATURES + 1e-3 * NOISE * changed[:, None], changed)
    assert score.accuracy > 0.98
    assert score.chance == pytest.approx(2 / 3, abs=0.001)


def test_unrelated_labels_score_at_chance_which_is_the_majority():
    labels = NOISE[:, 0] > stats.norm.ppf(0.2)
    for score in (logistic_probe(FEATURES, labels), mlp_probe(KEY, FEATURES, labels)):
        assert score.chance == pytest.approx(labels[TRAIN:].mean())
        assert score.accuracy <= score.chance + 0.01


@pytest.mark.long
def test_probes_vmap_and_ignore_padding_while_one_bad_input_spoils_no_other():
    def scores(x):
        labels = CAUSES[:, :2] + NOISE[:, :2] > 0
        return jnp.stack([logistic_probe(x, labels).accuracy, mlp_probe(KEY, x, labels).accuracy])

    padded = np.pad(FEATURES, ((0, 0), (0, 3)))
    good, broken, blind = jax.jit(jax.vmap(scores))(
        jnp.stack([padded, padded * np.nan, 0 * padded])
    )
    np.testing.assert_allclose(good, scores(FEATURES), atol=0.003)
    assert np.isnan(broken).all()
    np.testing.assert_allclose(blind, 0.5, atol=0.06)


def test_whitening_holds_in_float32_and_survives_a_repeated_feature():
    x = centre(jnp.asarray(np.hstack([FEATURES, FEATURES[:, :1]])), SIZE)
    white = np.asarray(x @ whitener(x, 1e-4 * x.std(axis=0)).T, float)
    np.testing.assert_allclose(white.T @ white / SIZE, np.diag([1] * 6 + [0]), atol=0.02)


def test_sensitivity_is_a_ratio_of_mean_squared_distances():
    origin = jnp.zeros((2, 2))
    result = sensitivity(origin, jnp.array([[3.0, 4.0], [1.0, 0.0]]), origin + 1)
    assert tuple(result) == (6.5, 13, 2)
    assert sensitivity(origin, origin, origin.at[0].set(1), jnp.array([True, False])).signal == 2


@pytest.mark.parametrize(
    ("targets", "settings", "problem"),
    [
        (np.zeros(5), {}, "examples"),
        (np.arange(SIZE) % 3, {}, "set classes"),
        (np.full(SIZE, 0.5), {}, "whole numbers"),
        (np.zeros(SIZE), {"train_size": SIZE}, "train_size"),
    ],
)
def test_bad_input_is_refused(targets, settings, problem):
    with pytest.raises(InputError, match=problem):
        logistic_probe(FEATURES, targets, **settings)


@pytest.mark.parametrize("examples", [60, 300, 1200])
@pytest.mark.long
def test_a_network_separates_easy_classes_from_few_examples_of_many_features(examples):
    random = np.random.default_rng(1)
    labels, features = random.integers(0, 2, examples), random.normal(size=(examples, 128))
    features[:, :64] += 4 * labels[:, None]
    assert mlp_probe(jax.random.key(0), features, labels, steps=40).accuracy > 0.98


PROBES = {
    "logistic": logistic_probe,
    "jitted": jax.jit(logistic_probe),
    "mlp": lambda x, labels: mlp_probe(KEY, x, labels, steps=60),
    "pair": lambda x, labels: pair_probe(KEY, x[::-1], x, labels, steps=60),
}
LABELS = (np.arange(300) % 5 < 2).astype(int)
SEPARABLE = (NOISE[:300, :2] + 10 * LABELS[:, None]).astype("f")


@pytest.mark.parametrize("name", PROBES)
def test_the_unit_of_the_features_does_not_decide_a_score(name):
    for unit in (1, 1e-4, 1e-30, 1e30):
        assert PROBES[name](np.float32(unit) * SEPARABLE, LABELS).accuracy == 1, unit


@pytest.mark.parametrize("name", PROBES)
def test_a_feature_that_only_rounding_moves_holds_nothing(name):
    constant = np.float32(0.7) + np.spacing(np.float32(0.7)) * np.tile(LABELS[:, None], 2)
    assert PROBES[name](constant.astype("f"), LABELS).accuracy == pytest.approx(0.6)


def test_sensitivity_does_not_depend_on_the_unit():
    origin = jnp.zeros((2, 2))
    for unit in (1e-30, 1e30):
        redrawn = unit * jnp.array([[3.0, 4.0], [1.0, 0.0]])
        assert sensitivity(origin, redrawn, origin + unit)[0] == pytest.approx(6.5)


def test_a_warning_says_where_a_feature_is_not_finite():
    features = np.ones((300, 2))
    features[7, 1] = np.nan
    with pytest.warns(UserWarning, match="nan, in example 7 and feature 1"):
        assert np.isnan(logistic_probe(features, np.arange(300) % 2).accuracy)


@pytest.mark.long
def test_a_network_still_finds_a_faint_direction_among_few_examples():
    random = np.random.default_rng(0)
    labels, loud = random.integers(0, 2, 900), random.normal(size=(900, 16))
    features = loud @ random.normal(size=(16, 64)) + 0.02 * np.outer(labels, random.normal(size=64))
    assert mlp_probe(jax.random.key(0), features, labels).accuracy > 0.97
