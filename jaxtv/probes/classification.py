"""A linear read-out of labels of any kind, with the measures that a paper asks for."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import scipy

from jaxtv._util.arrays import as_real
from jaxtv.config.options import Option
from jaxtv.errors import InputError
from jaxtv.probes.examples import TEST_FRACTION, centred, held_out, read_labels, read_numbers
from jaxtv.probes.linear import fitted_logits

MAX_CLASSES = 1000


class Classification(NamedTuple):
    """What `classification_probe` measured on the test examples.

    Attributes:
        accuracy: The share that it named rightly.
        balanced_accuracy: The mean of that share over the classes among them. A constant guess
            gets 1 ÷ the number of those classes.
        auc: The area under the ROC curve, where chance is 0.5. With more than two classes, the
            mean of each against the rest. NaN if the test examples have only one class.
        chance: The accuracy of always naming the commonest class of the training examples.
        classes: The distinct labels, sorted.
        test: `[examples]` bool, which were held out.
        probabilities: `[test examples, classes]`.
    """

    accuracy: float
    balanced_accuracy: float
    auc: float
    chance: float
    classes: np.ndarray
    test: np.ndarray
    probabilities: np.ndarray


def classification_probe(
    features: Any,
    labels: Any,
    *,
    groups: Any = None,
    test: Any = TEST_FRACTION,
    standardize: bool = True,
    l2: float = 1.0,
    seed: int = 0,
) -> Classification:
    """How well a linear read-out of `features` names each example's label.

    It is scikit-learn's `LogisticRegression(C=1 / l2)`. It takes NumPy, pandas and JAX arrays, but
    does not run under `jit`: `logistic_probe` does.

    >>> x = np.linspace(-1, 1, 60)
    >>> classification_probe(np.sign(x), np.where(x > 0, "right", "left")).balanced_accuracy
    1.0

    Args:
        features: `[examples, ...]`, all finite.
        labels: `[examples]` of text, numbers or booleans.
        groups: `[examples]`, such as the episode of each. No group is then on both sides.
        test: The share of the examples to hold out, at random, or `[examples]` booleans that say
            which. Without `groups`, each class gives that share.
        standardize: Scale each feature to a spread of 1 in the training examples.
        l2: The strength of the penalty.
        seed: Decides the split.
    """
    x, l2 = read_numbers(features, "features"), Option(float, minimum=0).read("l2", l2)
    codes, classes = read_labels(labels, "labels", len(x))
    if len(classes) > min(MAX_CLASSES, max(len(x) // 2, 2)):
        problem = f"{len(x):,} labels have {len(classes):,} different values"
        limit = f"a class needs examples, and {MAX_CLASSES:,} classes are the most"
        raise InputError(f"{problem}: {limit}; for a quantity, use regression_probe")
    test = held_out(len(x), groups, test, seed, codes)
    taught, known = np.unique(codes[~test], return_inverse=True)
    if len(taught) < 2:
        raise InputError(f"all training examples have the label {classes.tolist()[taught[0]]!r}")
    if unseen := classes[np.setdiff1d(codes[test], taught)].tolist():
        warnings.warn(f"no training example has {unseen}, which is never named", stacklevel=2)
    x = centred(x, test, standardize)
    ordered = as_real(np.concatenate([x[~test], x[test]]), "features")
    count = 1 if len(taught) == 2 else len(taught)
    logits = np.asarray(fitted_logits(ordered, known[None], l2, count)[0], float)
    logits = np.pad(logits, ((0, 0), (int(count == 1), 0)))
    probabilities = np.zeros((test.sum(), len(classes)))
    probabilities[:, taught] = scipy.special.softmax(logits, axis=1)

    truth = codes[test]
    hits, tested = probabilities.argmax(axis=1) == truth, np.unique(truth)
    aucs = [_auc(probabilities[:, each], truth == each) for each in tested if len(tested) > 1]
    return Classification(
        accuracy=float(hits.mean()),
        balanced_accuracy=float(np.mean([hits[truth == each].mean() for each in tested])),
        auc=float(np.mean(aucs)) if aucs else np.nan,
        chance=float((truth == np.bincount(codes[~test]).argmax()).mean()),
        classes=classes,
        test=test,
        probabilities=probabilities,
    )


def _auc(scores: np.ndarray, is_positive: np.ndarray) -> float:
    """The chance that a positive example outranks a negative one, from the sum of the ranks."""
    positives = is_positive.sum()
    wins = scipy.stats.rankdata(scores)[is_positive].sum() - positives * (positives + 1) / 2
    return wins / (positives * (len(scores) - positives))
