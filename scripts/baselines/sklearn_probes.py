"""The published probes, by scikit-learn. The first two thirds of the examples train."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler


def logistic_score(features: np.ndarray, targets: np.ndarray, tolerance: float = 1e-4) -> float:
    return _mean_score(LogisticRegression(tol=tolerance, max_iter=2000), features, targets)


def mlp_score(features: np.ndarray, targets: np.ndarray, hidden: tuple = (64, 64)) -> float:
    # Early stopping makes the baseline several times faster, and keeps it from overfitting.
    network = MLPClassifier(hidden, early_stopping=True, random_state=0)
    return _mean_score(network, StandardScaler().fit_transform(features), targets)


def _mean_score(
    model: LogisticRegression | MLPClassifier, features: np.ndarray, targets: np.ndarray
) -> float:
    cut = 2 * len(features) // 3
    scores = [model.fit(features[:cut], y[:cut]).score(features[cut:], y[cut:]) for y in targets.T]
    return float(np.mean(scores))
