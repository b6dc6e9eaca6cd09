"""A classifier that is fitted again and again on the same rows, with new labels and weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from skconcepts._core.columns import Flags, Floats, take_rows
from skconcepts._core.wrapping import clone_for_weights, routing_enabled, take_row_params
from skconcepts.fairness._wrapper import Split, fit_clone, score_rows


class Learner:
    """Fits on a split's training rows and scores its test rows; without a split, all rows.

    A Pipeline's earlier steps are fitted once, on the true labels, and shared by all the models.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        labels: NDArray[Any],
        classes: NDArray[Any],
        params: dict[str, Any],
        split: Split | None = None,
    ) -> None:
        self.train: Any = split[0] if split else slice(None)
        self.test: Any = split[1] if split else slice(None)
        self.classes, self.params = classes, params
        self.X_train = self.X_test = X
        if split:
            self.X_train, self.X_test = (take_rows(X, rows) for rows in split)
            self.params = take_row_params(params, len(labels), split[0])
        self.transformer, self.final = None, estimator
        if not params and _can_share_steps(estimator):
            self.transformer, self.final = clone(estimator[:-1]), estimator[-1]
            self.X_train = self.transformer.fit_transform(self.X_train, labels[self.train])
            self.X_test = self.transformer.transform(self.X_test)

    def fit(self, is_yes: Flags, weights: Floats) -> tuple[Any, Floats]:
        """Return a fitted final step, and its scores of the test rows."""
        is_yes, weights = is_yes[self.train], weights[self.train]
        if len(np.unique(is_yes[weights > 0])) < 2:  # which few classifiers accept
            model = DummyClassifier().fit(
                np.zeros((2, 1)), self.classes, [1 - is_yes.mean(), is_yes.mean()]
            )
        else:
            labels = self.classes.take(is_yes.astype(np.intp))
            model = fit_clone(self.final, self.X_train, labels, weights, self.params)
        return model, score_rows(model, self.X_test, self.classes)


def _can_share_steps(estimator: Any) -> bool:
    if type(estimator) is not Pipeline or len(estimator) < 2:
        return False
    if not routing_enabled():
        return True
    earlier = get_routing_for_object(clone_for_weights(estimator)[:-1])
    return not earlier.consumes("fit_transform", ["sample_weight"])
