"""The model under explanation: whether it is fitted, and its outputs as a table of numbers."""

from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import Floats, count_rows
from skconcepts._core.levels import Codes
from skconcepts._core.targets import find_classes

METHODS = ("predict_proba", "decision_function", "predict", "score_samples")
_LEAST_CHANCE = 1e-12


def is_known_fitted(model: Any) -> bool:
    """Tell a fitted estimator, or anything that cannot be fitted, from what may need fitting."""
    if not hasattr(model, "fit") or not hasattr(model, "get_params"):
        return True
    try:
        check_is_fitted(model)
    except (NotFittedError, AttributeError):  # the second, for an estimator without tags
        return False
    return True


def can_answer(model: Any, method: str, X: Any) -> bool:
    """Tell whether a model works as it is. Some do not show by their attributes that they do."""
    if is_known_fitted(model):
        return True
    try:
        _call(deepcopy(model), method, X)  # a call that fails can leave attributes behind
    except (NotFittedError, AttributeError):
        return False
    return True


def choose_method(model: Any, response_method: str) -> str:
    """Resolve "auto", and check that the model has the method."""
    offered = [name for name in METHODS if hasattr(model, name)]
    if isinstance(model, type) or not (offered or callable(model)):
        raise ValueError(f"estimator must be a model that predicts, or a function; got {model!r}.")
    if response_method == "auto":
        return offered[0] if offered else "call"
    if {"log_odds": "predict_proba"}.get(response_method, response_method) not in offered:
        raise ValueError(
            f"response_method={response_method!r} is not available: estimator has {offered}."
        )
    return response_method


def known_classes(model: Any) -> NDArray[Any] | None:
    """Return the classes of a classifier of one target, also through one of its bound methods."""
    classes = getattr(getattr(model, "__self__", model), "classes_", None)
    return classes if isinstance(classes, np.ndarray) and classes.ndim == 1 else None


def outputs(model: Any, method: str, X: Any) -> Floats:
    """Return an array of shape (n_rows, n_outputs); for a classifier, a column for each class."""
    answers, classes = np.asarray(_call(model, method, X)), known_classes(model)
    name = getattr(model, "__name__", "") if method == "call" else method
    if classes is not None and answers.ndim == 1:
        if name == "predict":
            answers = answers[:, None] == classes
        elif len(classes) == 2:
            answers = np.column_stack([-answers, answers])
    n_rows = count_rows(X)
    if answers.dtype.kind not in "biuf" or answers.ndim not in (1, 2) or len(answers) != n_rows:
        raise ValueError(
            f"estimator must return a number, or a row of numbers, for each of {n_rows:,} rows; "
            f"got {answers.dtype} of shape {answers.shape}. Pass a function that picks the output."
        )
    answers = answers.astype(np.float64, copy=False).reshape(n_rows, -1)
    if method == "log_odds":
        answers = logit(np.clip(answers, _LEAST_CHANCE, 1 - _LEAST_CHANCE))
    if not np.isfinite(answers).all():
        raise ValueError(
            "estimator returned NaN or infinity for a row of X, or for a mixture of its cells "
            "with another row's. It must give a finite output for any such mixture."
        )
    return answers


def choose_outputs(
    model: Any, target: Any, predictions: Floats
) -> tuple[Codes, NDArray[Any] | None]:
    """Return the column of the outputs to explain in each row, and its class or position."""
    n_rows, n_outputs = predictions.shape
    classes = known_classes(model)
    if classes is not None and len(classes) != n_outputs:
        classes = None
    labels = np.arange(n_outputs) if classes is None else classes
    if target is not None:
        position = find_classes(labels, [target])[0] if np.isscalar(target) else -1
        if position < 0:
            raise ValueError(
                f"target={target!r} is not one of the model's "
                f"{'outputs' if classes is None else 'classes'} {labels.tolist()!r:.200}."
            )
        chosen = np.full(n_rows, position)
    elif classes is None and n_outputs > 1:
        raise ValueError(f"The model has {n_outputs} outputs. Pass the position of one as target.")
    else:
        chosen = predictions.argmax(axis=1) if n_outputs > 2 else np.full(n_rows, n_outputs - 1)
    return chosen, None if classes is None and n_outputs == 1 else labels[chosen]


def _call(model: Any, method: str, X: Any) -> Any:
    if method == "call":
        return model(X)
    return getattr(model, "predict_proba" if method == "log_odds" else method)(X)
