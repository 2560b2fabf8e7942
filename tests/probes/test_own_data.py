import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from jaxtv import InputError
from jaxtv.probes import classification_probe, regression_probe

GENERATOR = np.random.default_rng(0)
LATENT = GENERATOR.normal(size=(600, 5))
UNITS = np.array([1e-4, 1, 1e3, 1, 0])
FEATURES = LATENT * UNITS + [0, 0, 0, 1e9, 7]
NOISY = LATENT[:, :2] + LATENT[:, 2:4] + GENERATOR.normal(size=(600, 2))


@pytest.mark.parametrize("edges", [[1.5], [-1, 0.5, 2]])
@pytest.mark.parametrize("standardize", [True, False])
def test_classification_is_scikit_learns(edges, standardize):
    labels = np.array(["wall", "door", "TV", "key"])[np.digitize(NOISY[:, 0], edges)]
    x = FEATURES if standardize else LATENT * 0.1
    found = classification_probe(x, labels, standardize=standardize, l2=2)
    scaler, truth = StandardScaler(with_std=standardize), labels[found.test]
    peer = make_pipeline(scaler, LogisticRegression(C=0.5, tol=1e-8))
    peer.fit(x[~found.test], labels[~found.test])
    guess, chances = peer.predict(x[found.test]), peer.predict_proba(x[found.test])
    assert found.classes.tolist() == peer.classes_.tolist()
    np.testing.assert_allclose(found.probabilities, chances, atol=2e-3)
    scores = chances[:, 1] if len(edges) == 1 else chances
    assert found.auc == pytest.approx(metrics.roc_auc_score(truth, scores, multi_class="ovr"), 1e-3)
    assert found.accuracy == metrics.accuracy_score(truth, guess)
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(truth, guess))
    assert found.chance == (truth == pd.Series(labels[~found.test]).mode()[0]).mean()
    assert pd.Series(found.test).groupby(labels).mean().between(0.32, 0.35).all()


@pytest.mark.parametrize("examples, l2", [(600, 1), (600, 1e3), (6, 1)])
def test_regression_is_scikit_learns(examples, l2):
    x, y = FEATURES[:examples], NOISY[:examples]
    found = regression_probe(pd.DataFrame(x), y, l2=l2)
    peer = make_pipeline(StandardScaler(), Ridge(l2)).fit(x[~found.test], y[~found.test])
    guess, truth = peer.predict(x[found.test]), y[found.test]
    np.testing.assert_allclose(found.predictions, guess, atol=1e-5)
    np.testing.assert_allclose(
        found.r2, metrics.r2_score(truth, guess, multioutput="raw_values"), 1e-4
    )
    one = regression_probe(x, y[:, 0].tolist(), l2=l2)
    assert one.rmse == pytest.approx(
        metrics.root_mean_squared_error(truth[:, 0], guess[:, 0]), 1e-4
    )


@pytest.mark.filterwarnings("ignore:whole groups hold out")
@given(
    st.lists(st.integers(0, 9), min_size=2, max_size=60), st.floats(0.01, 0.99), st.integers(0, 9)
)
def test_no_group_is_on_both_sides(groups, share, seed):
    groups = np.array([*groups, 10])
    test = regression_probe(groups, groups, groups=groups, test=share, seed=seed).test
    assert test.any() and not test.all() and set(groups[test]).isdisjoint(groups[~test])
    assert abs(test.mean() - share) <= np.bincount(groups).max() / len(groups)


def test_a_split_that_misses_its_share_says_so():
    with pytest.warns(UserWarning, match="whole groups hold out (5|95)%"):
        regression_probe(LATENT, NOISY, groups=np.arange(600) < 30)


def test_groups_stop_a_probe_from_passing_by_recognising_the_episode():
    episodes = np.repeat(np.arange(60), 10)
    signatures = GENERATOR.normal(size=(60, 80))[episodes]
    labels = pd.Series(GENERATOR.choice(["won", "lost"], 60)[episodes], dtype="category")
    assert classification_probe(signatures, labels).auc > 0.99
    assert classification_probe(signatures, labels, groups=[f"e{n}" for n in episodes]).auc < 0.8


def test_a_class_that_only_the_test_has_counts_as_missed():
    labels, test = np.repeat(["a", "b", "c"], 10), np.arange(30) % 2 + np.arange(30) // 20 > 0
    with pytest.warns(UserWarning, match=r"no training example has \['c'\]"):
        found = classification_probe(labels == "a", labels, test=test)
    assert found.balanced_accuracy == pytest.approx(2 / 3) and found.accuracy == 0.5


@pytest.mark.parametrize(
    "change, message",
    [
        ({"features": np.where(LATENT > 3, np.nan, LATENT)}, "example .* has nan in column"),
        ({"features": ["a"] * 600}, "array of numbers"),
        ({"labels": ["a"] * 599}, "one entry for each of 600"),
        ({"labels": ["a", "b", None] * 200}, "missing in example 2"),
        ({"labels": ["a", "b", np.nan] * 200}, "missing in example 2"),
        ({"labels": ["a"] * 600}, "all training examples have the label 'a'"),
        ({"labels": NOISY[:, 0]}, "use regression_probe"),
        ({"groups": [1] * 600}, "one group"),
        ({"test": 0}, "leaves none"),
        ({"test": 1}, "leaves none"),
        ({"test": 30}, "from 0 to 1"),
        ({"test": np.arange(600) % 2}, "booleans"),
        ({"test": np.arange(600) < 5, "groups": np.arange(600) // 10}, "group 0 on both sides"),
    ],
)
def test_bad_data_is_refused_by_name(change, message):
    with pytest.raises(InputError, match=message):
        classification_probe(**{"features": LATENT, "labels": NOISY[:, 0] > 0} | change)


def test_tiny_features_are_read_and_rounding_is_not():
    labels = LATENT[:, 0] > 0
    assert classification_probe(1e-200 * LATENT, labels).accuracy > 0.95
    assert regression_probe(1e-200 * LATENT, LATENT[:, 0]).r2 == pytest.approx(1, abs=1e-3)
    rounded = np.float32(0.7) + np.spacing(np.float32(0.7)) * labels[:, None].astype("f")
    assert classification_probe(rounded, labels).accuracy < 0.6
    assert regression_probe(rounded, 1.0 * labels).r2 < 0.01
