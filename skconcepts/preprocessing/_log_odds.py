"""Probabilities as log-odds."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts._core.validation import check_number, check_option
from skconcepts.preprocessing._numeric import (
    Matrix,
    StatelessTransformer,
    find_outside,
    log_odds,
    read_matrix,
    sigmoid,
)


class LogOddsTransformer(StatelessTransformer):
    """Turn each probability p into ``log(p / (1 - p))``, the scale of a logistic regression.

    Missing values stay missing.

    Parameters
    ----------
    eps : float in [0, 0.5), default=1e-15
        Neither p nor ``1 - p`` is taken as less than this, so that 0 and 1 give about -34.5 and
        34.5. Under 0 they give infinity.
    out_of_range : {"nan", "clip", "raise"}, default="nan"
        A value outside [0, 1] has no log-odds. It gives NaN with an ``UndefinedMetricWarning``,
        counts as the nearer end, or is an error.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> from skconcepts.preprocessing import LogOddsTransformer
    >>> LogOddsTransformer().fit_transform([[0.5, 0.7]]).round(3)
    array([[0.   , 0.847]])
    """

    def __init__(self, *, eps: float = 1e-15, out_of_range: str = "nan") -> None:
        self.eps = eps
        self.out_of_range = out_of_range

    def transform(self, X: Any) -> Matrix:
        """Return the log-odds, in the shape of X."""
        X = self._read(X, reset=False)
        if fault := find_outside(self, X, 0, 1):
            # A sum of probabilities may pass 1 by rounding alone.
            slack = np.inf if self.out_of_range == "clip" else 4 * np.finfo(X.dtype).eps
            if (outside := (-slack > X) | (1 + slack < X)).any():
                message = f"{fault}, and so has no log-odds. Divide percentages by 100."
                if self.out_of_range == "raise":
                    raise ValueError(message)
                warnings.warn(f"{message} It is NaN.", UndefinedMetricWarning, stacklevel=3)
            X = X.clip(0, 1)
            X[outside] = np.nan
        return log_odds(X, float(self.eps))

    def inverse_transform(self, X: Any) -> Matrix:
        """Return the probabilities: the sigmoid of X."""
        return sigmoid(self._read(X, reset=None))

    def _read(self, X: Any, *, reset: bool | None) -> Matrix:
        check_number("eps", self.eps, at_least=0, below=0.5)
        check_option("out_of_range", self.out_of_range, ["nan", "clip", "raise"])
        return read_matrix(self, X, reset=reset)
