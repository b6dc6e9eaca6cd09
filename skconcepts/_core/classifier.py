"""What the classifiers share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from skconcepts._core.targets import read_class_pair
from skconcepts._core.validation import check_weights


class Classifier(ClassifierMixin):
    """A classifier of one label a row, whose ``score`` reads y as its ``fit`` does."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows whose class is predicted right."""
        return accuracy(y, self.predict(X), sample_weight)


def accuracy(y_true: Any, y_pred: Any, sample_weight: Any) -> float:
    """Return the share of right predictions, whatever holds the labels."""
    _, true, predicted = read_class_pair(y_true, y_pred)
    return weighted_share(true == predicted, sample_weight)


def weighted_share(flags: NDArray[np.bool_], sample_weight: Any) -> float:
    """Return the share of the rows that are flagged."""
    if (weights := check_weights(sample_weight, len(flags))) is None:
        return int(np.count_nonzero(flags)) / len(flags)
    return float(np.average(flags, weights=weights))
