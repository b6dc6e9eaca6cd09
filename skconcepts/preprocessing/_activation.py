"""The activation functions of neural networks, as a transformer."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import validate_data

from skconcepts._core.softmax import softmax
from skconcepts._core.validation import check_option
from skconcepts.preprocessing._numeric import (
    StatelessTransformer,
    find_outside,
    log_odds,
    read_matrix,
    sigmoid,
)

_FUNCTIONS: dict[str, Any] = {
    "sigmoid": sigmoid,
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
    "softmax": softmax,
}
_KEEP_ZERO = ("tanh", "relu")


class ActivationTransformer(StatelessTransformer):
    """Apply sigmoid, tanh or ReLU to each cell, or softmax to each row, without overflow.

    Missing values stay missing, and under softmax so does the rest of their row. Sparse input
    stays sparse under tanh and ReLU; the others, which would fill it in, refuse it.

    Parameters
    ----------
    activation : {"sigmoid", "tanh", "relu", "softmax"}, default="sigmoid"
        The function. Only sigmoid and tanh have an ``inverse_transform``.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from skconcepts.preprocessing import ActivationTransformer
    >>> ActivationTransformer().fit_transform([[-1000, 0, 1000]])
    array([[0. , 0.5, 1. ]])
    >>> ActivationTransformer(activation="softmax").fit_transform([[1000, 1000]])
    array([[0.5, 0.5]])
    """

    def __init__(self, *, activation: str = "sigmoid") -> None:
        self.activation = activation

    def transform(self, X: Any) -> Any:
        """Return the activations, in the shape of X."""
        X = self._read(X, reset=False)
        return _apply(_FUNCTIONS[self.activation], X)

    @available_if(lambda self: self.activation in ("sigmoid", "tanh"))
    def inverse_transform(self, X: Any) -> Any:
        """Undo ``transform``. The ends of the function's range give infinity."""
        X, is_tanh = self._read(X, reset=None), self.activation == "tanh"
        if sparse.issparse(X):
            fault = "X holds a value outside [-1, 1]" if (abs(X.data) > 1).any() else None
        else:
            fault = find_outside(self, X, -1 if is_tanh else 0, 1)
        if fault:
            raise ValueError(f"{fault}, the range of {self.activation}.")
        with np.errstate(divide="ignore"):
            return _apply(np.arctanh if is_tanh else log_odds, X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.activation in _KEEP_ZERO
        return tags

    def _read(self, X: Any, *, reset: bool | None) -> Any:
        check_option("activation", self.activation, _FUNCTIONS)
        if not (sparse.issparse(X) and self.activation in _KEEP_ZERO):
            return read_matrix(self, X, reset=reset)
        if reset is not None:
            validate_data(self, X, reset=reset, skip_check_array=True)
        X = X.tocsr().astype(np.float32 if X.dtype == np.float32 else np.float64)
        X.sum_duplicates()
        return X


def _apply(function: Any, X: Any) -> Any:
    if not sparse.issparse(X):
        return function(X)
    X.data = function(X.data)  # X is a copy already
    X.eliminate_zeros()
    return X
