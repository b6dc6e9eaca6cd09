"""What the two wrappers share: fitting a classifier, and scoring rows that it has not seen."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.base import MetaEstimatorMixin, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from skconcepts._core.columns import Floats, count_rows, take_rows
from skconcepts._core.levels import Codes
from skconcepts._core.targets import find_classes
from skconcepts._core.validation import check_number
from skconcepts._core.wrapping import (
    clone_for_weights,
    final_step,
    take_row_params,
    weight_parameter,
)
from skconcepts.fairness._base import LEAST_MARGIN, FairClassifier, Training

Split = tuple[Codes, Codes]

_LEAST_CHANCE = 1e-12
_LEAST_TIE = 20  # rows


class FairWrapper(MetaEstimatorMixin, FairClassifier):
    """A fair classifier that is built from the scores of another."""

    estimator: Any
    cv: Any

    def get_metadata_routing(self) -> MetadataRouter:
        """Describe the metadata that this estimator and its classifier take."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        if isinstance(self.estimator, FrozenEstimator):
            return router
        mapping = MethodMapping().add(caller="fit", callee="fit")
        return router.add(estimator=clone_for_weights(self.estimator), method_mapping=mapping)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags

    def _check_estimator(self) -> None:
        if not hasattr(self.estimator, "fit") or is_regressor(self.estimator):
            raise ValueError(f"estimator must be a classifier; got {self.estimator!r}.")
        if get_tags(self.estimator).input_tags.pairwise:
            raise ValueError("estimator takes a precomputed matrix, which cannot be cut in folds.")

    def _check_cv(self, *also: str | None) -> None:
        is_splitter = hasattr(self.cv, "split") and not isinstance(self.cv, str)
        if not (is_splitter or isinstance(self.cv, list | tuple | Iterator)):
            check_number("cv", self.cv, at_least=2, integer=True, also=also)

    def _split(self, cv: Any, training: Training, X: Any, y: Any, rng: Any) -> list[Split]:
        """Return folds of the training rows. A number of them is stratified by class and group."""
        problem = training.problem
        n_kept = len(training.rows)
        if isinstance(cv, Integral):
            if min(problem.is_yes.sum(), (~problem.is_yes).sum()) < 2:
                raise ValueError("Out-of-fold scores need at least two rows of each class.")
            folds = np.empty(n_kept, np.intp)
            order = np.lexsort((rng.random(n_kept), problem.groups, problem.is_yes))
            folds[order] = np.arange(n_kept) % int(cv)
            tests = [folds == fold for fold in range(min(int(cv), n_kept))]
            return [((~test).nonzero()[0], test.nonzero()[0]) for test in tests]
        places = np.full(count_rows(X), -1)
        places[training.rows] = np.arange(n_kept)
        pairs = ((places[train], places[test]) for train, test in check_cv(cv).split(X, y))
        splits = [(train[train >= 0], test[test >= 0]) for train, test in pairs]
        if (np.bincount(np.concatenate([s[1] for s in splits]), minlength=n_kept) != 1).any():
            raise ValueError("cv must put each row in exactly one test fold, as KFold does.")
        return [split for split in splits if len(split[1])]


def fit_clone(
    estimator: Any, X: Any, y: NDArray[Any], weights: Floats | None, params: dict[str, Any]
) -> Any:
    """Fit a clone, with the weights going to the final step of a Pipeline."""
    estimator = clone_for_weights(estimator)
    if weights is not None:
        if (name := weight_parameter(estimator)) is None:
            raise ValueError(
                f"estimator must take weights, and {type(final_step(estimator)[1]).__name__} "
                "does not take or request sample_weight."
            )
        if name in params:
            raise ValueError(f"Pass the weights as sample_weight, not as {name}.")
        params = params | {name: weights}
    estimator.fit(X, y, **params)
    return estimator


def fit_on_rows(
    estimator: Any,
    X: Any,
    y: NDArray[Any],
    weights: Floats | None,
    params: dict[str, Any],
    rows: Codes,
) -> Any:
    own = None if weights is None else weights[rows]
    params = take_row_params(params, len(y), rows)
    return fit_clone(estimator, take_rows(X, rows), y[rows], own, params)


def score_rows(model: Any, X: Any, classes: NDArray[Any]) -> Floats:
    """Return the log-odds of the second class, or else the model's own margin."""
    own = np.asarray(model.classes_)
    positions = find_classes(own, classes.tolist())
    if len(own) != 2 or positions.min() < 0:
        raise ValueError(
            f"estimator was fitted on the classes {own.tolist()}, and y has {classes.tolist()}."
        )
    if hasattr(model, "predict_proba"):
        chances = np.asarray(model.predict_proba(X), np.float64)[:, positions[1]]
    elif hasattr(model, "decision_function"):
        return np.ravel(model.decision_function(X)) * (2.0 * positions[1] - 1)
    else:
        chances = (np.asarray(model.predict(X)) == own[positions[1]]).astype(np.float64)
    return logit(np.clip(chances, _LEAST_CHANCE, 1 - _LEAST_CHANCE))


def margins_over(scores: Floats, thresholds: Floats) -> Floats:
    """Return how far scores pass thresholds. An infinite one moves a score only just across 0."""
    margins = np.where(np.isfinite(thresholds), scores - thresholds, scores)
    return np.where(
        scores > thresholds, np.maximum(margins, LEAST_MARGIN), np.minimum(margins, -LEAST_MARGIN)
    )


def restore_ties(held_out: Floats, own: Floats) -> Floats:
    """Put back the final model's score where many rows share it, as in a large leaf of a tree.

    Each fold gives such a leaf a slightly different score. A threshold could fall among those, and
    so divide rows that the final model cannot. A score that so many share, and that the folds
    agree with on average, owes little to any one row's label.
    """
    values, ties, counts = np.unique(own, return_inverse=True, return_counts=True)
    drift = np.bincount(ties, np.tanh(held_out / 2)) / counts - np.tanh(values / 2)
    is_leaf = (counts >= _LEAST_TIE) & (abs(drift) < 0.25 * np.tanh(held_out / 2).std())
    # Shares of votes, and pure leaves, take the same values in every fold.
    is_leaf &= ~np.isin(values, held_out)
    return np.where(is_leaf[ties], own, held_out)
