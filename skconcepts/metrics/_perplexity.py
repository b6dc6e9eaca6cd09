"""Perplexity, of class probabilities and of log-likelihoods."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_outlier_detector

from skconcepts._core.columns import as_numbers
from skconcepts._core.targets import find_classes, read_classes
from skconcepts._core.validation import check_length, check_weights
from skconcepts.metrics._labels import undefined
from skconcepts.metrics._ranked import read_columns, read_positives, read_scores
from skconcepts.metrics._scorer import Scorer, final_model

# Wide enough for float32, and for probabilities that were printed to a few places.
_SUM_TOLERANCE = 0.005


def perplexity(
    y_true: Any = None,
    y_proba: Any = None,
    *,
    log_likelihood: Any = None,
    n_tokens: Any = None,
    sample_weight: Any = None,
    labels: Any = None,
    pos_label: Any = None,
) -> float:
    """Return the exponential of the mean negative log-likelihood of a token.

    A model that is as unsure as a fair choice among k has perplexity k. Give it classes with their
    predicted probabilities, or ``log_likelihood``. Nothing is clipped: an outcome of probability
    zero makes it infinite. It is NaN, with an ``UndefinedMetricWarning``, if there is no token.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,), optional
        The classes that occurred.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes), optional
        The probability of the positive class, or of each class, as from ``predict_proba``.
    log_likelihood : array-like of shape (n_samples,), optional
        The natural logarithm of each row's probability or density, as from ``score_samples``.
    n_tokens : array-like of shape (n_samples,), optional
        How many tokens each log-likelihood covers. By default, one.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights.
    labels : array-like, optional
        The class of each column of ``y_proba``. By default, the sorted classes of ``y_true``.
    pos_label : label, optional
        The class that 1-D probabilities are for; see :func:`roc_auc_score`.

    Examples
    --------
    >>> import numpy as np
    >>> from skconcepts.metrics import perplexity
    >>> perplexity(["cat", "dog"], [[0.5, 0.5], [0.5, 0.5]])
    2.0
    >>> round(perplexity(log_likelihood=np.log([6.0**-3, 6.0**-2]), n_tokens=[3, 2]), 9)
    6.0
    """
    if log_likelihood is not None and y_true is None and y_proba is None:
        logs = _read_log_likelihoods(log_likelihood)
    elif log_likelihood is None and n_tokens is None and not (y_true is None or y_proba is None):
        logs = _log_probabilities(y_true, y_proba, labels, pos_label)
    else:
        raise ValueError(
            "Pass either y_true and y_proba, or log_likelihood (by name) with optional n_tokens."
        )
    counts = np.ones(len(logs)) if n_tokens is None else _read_counts(n_tokens, len(logs))
    if (weights := check_weights(sample_weight, len(logs))) is not None:
        logs, counts = np.where(weights > 0, logs, 0) * weights, counts * weights
    if not counts.any():
        return undefined("Perplexity", "there is no token to score")
    with np.errstate(over="ignore"):
        return float(np.exp(-logs.sum() / counts.sum()))


class PerplexityScorer(Scorer):
    """Score a model by minus its :func:`perplexity`, so that greater is better.

    - A model with ``count_tokens(X)``, which gives each row's number of scored tokens, is scored
      per token, from ``score_samples``.
    - A classifier is scored per row, from ``predict_proba``. Only this needs y.
    - Any other density model is scored per row, from ``score_samples``.

    The model may end a Pipeline, or be the best of a search.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from skconcepts.metrics import PerplexityScorer
    >>> X, y = [[0]] * 4, ["cat", "dog", "cat", "dog"]
    >>> PerplexityScorer()(DummyClassifier().fit(X, y), X, y)
    -2.0
    """

    def _check_parameters(self) -> None:
        """There are none."""

    def _evaluate(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
        model, X = final_model(estimator, X)
        counts_tokens = hasattr(model, "count_tokens") and hasattr(model, "score_samples")
        if not counts_tokens and is_classifier(model) and hasattr(model, "predict_proba"):
            classes = np.asarray(model.classes_)
            if (find_classes(classes, read_classes(y, "y")[0].tolist()) < 0).any():
                return undefined("Perplexity", "y holds a class that the estimator never saw")
            if len(classes) == 1:
                return -1.0
            probabilities = model.predict_proba(X)
            return -perplexity(y, probabilities, labels=classes, sample_weight=sample_weight)
        # An outlier detector has ``score_samples`` too, but those are not log-likelihoods.
        if not counts_tokens and (
            not hasattr(model, "score_samples") or is_outlier_detector(model)
        ):
            raise ValueError(
                f"{model!r} gives no probabilities. Perplexity needs a classifier with "
                "predict_proba, or a model whose score_samples are log-likelihoods."
            )
        return -perplexity(
            log_likelihood=model.score_samples(X),
            n_tokens=model.count_tokens(X) if counts_tokens else None,
            sample_weight=sample_weight,
        )


def _read_log_likelihoods(log_likelihood: Any) -> NDArray[np.float64]:
    logs = np.asarray(log_likelihood, dtype=np.float64)
    if logs.ndim != 1 or not len(logs):
        raise ValueError(f"log_likelihood must have one number a row; got shape {logs.shape}.")
    if not (valid := logs < np.inf).all():
        row = valid.argmin()
        raise ValueError(f"log_likelihood must be finite or -inf; got {logs[row]} in row {row}.")
    return logs


def _read_counts(n_tokens: Any, n_rows: int) -> NDArray[Any]:
    counts = as_numbers(n_tokens, "n_tokens")
    if counts.ndim != 1 or (counts < 0).any():
        raise ValueError("n_tokens must have one non-negative count for each log-likelihood.")
    check_length("n_tokens", len(counts), n_rows)
    return counts


def _log_probabilities(
    y_true: Any, y_proba: Any, labels: Any, pos_label: Any
) -> NDArray[np.float64]:
    table = read_scores(y_proba, None, "y_proba")[0].astype(np.float64, copy=False)
    if table.min() < 0 or table.max() > 1 + _SUM_TOLERANCE:
        raise ValueError(
            f"y_proba must hold probabilities; got values from {table.min()} to {table.max()}."
        )
    if table.ndim == 1:
        chances = np.where(read_positives(y_true, pos_label, len(table)), table, 1 - table)
    else:
        sums = table @ np.ones(table.shape[1])
        if (errors := abs(sums - 1)).max() > _SUM_TOLERANCE:
            row = errors.argmax()
            raise ValueError(f"Each row of y_proba must sum to 1; row {row} sums to {sums[row]}.")
        chances = table[np.arange(len(table)), read_columns(y_true, table, labels)[1]]
    with np.errstate(divide="ignore"):
        return np.log(chances.clip(0, 1))
