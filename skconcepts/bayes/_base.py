"""What the two regressions share: their input, their draws and the summaries of them."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import column_or_1d

from skconcepts._core.base import Estimator
from skconcepts._core.columns import Floats
from skconcepts._core.features import read_features
from skconcepts._core.tables import input_names
from skconcepts._core.targets import as_target
from skconcepts._core.validation import (
    check_dense_size,
    check_flag,
    check_length,
    check_weights,
)
from skconcepts.bayes._design import Design, row_blocks
from skconcepts.bayes._posterior import Posterior, check_chains

MAX_COEFFICIENTS = 5000


class LinearPosterior(Estimator):
    """A linear model held as draws. Each predictor's intercept comes before its coefficients."""

    __metadata_request__fit: ClassVar = {"sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    fit_intercept: bool
    n_chains: int
    n_draws: int
    coef_draws_: Floats
    intercept_draws_: Floats

    @property
    def posterior_(self) -> Posterior:
        """All the draws by name, with their intervals and diagnostics."""
        self._check_fitted()
        return self._derive("posterior", self._gather)

    def summary(self, confidence_level: float = 0.95) -> pd.DataFrame:
        """Tabulate each parameter's mean, deviation, credible interval and diagnostics."""
        return self.posterior_.summary(confidence_level)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_draws_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _gather(self) -> Posterior:
        raise NotImplementedError

    def _named_draws(self) -> tuple[Floats, list[str]]:
        """Return the draws of the intercept, if it is free, and the coefficients, side by side."""
        names = input_names(self, None).tolist()
        if not self.intercept_draws_.any():
            return self.coef_draws_, names
        draws = np.concatenate([self.intercept_draws_[..., None], self.coef_draws_], axis=-1)
        return draws, ["intercept", *names]

    def _keep(self, draws: Floats) -> None:
        self._forget_derived()
        self.coef_draws_ = np.ascontiguousarray(draws[..., int(self.fit_intercept) :])
        self.intercept_draws_ = draws[..., 0] * self.fit_intercept + 0.0
        self.coef_ = self.coef_draws_.mean(axis=(0, 1))
        self.intercept_ = self.intercept_draws_.mean(axis=(0, 1))

    def _read_training(self, X: Any, y: Any, sample_weight: Any) -> tuple[Design, Any]:
        check_flag("fit_intercept", self.fit_intercept)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        X = self._read(X, reset=True)
        y = y if hasattr(y, "shape") else np.asarray(y, dtype=object)
        y = as_target(column_or_1d(y, warn=True) if len(y.shape) == 2 else y)
        check_length("y", len(y), X.shape[0])
        weights = check_weights(sample_weight, len(y))
        self._check_size(X.shape[1])
        check_dense_size(X.shape[0], X.shape[1], "Fit on fewer rows or columns.")
        if weights is not None and not (kept := weights > 0).all():
            X, y, weights = X[kept], y[kept], weights[kept]
        return Design(X, weights, bool(self.fit_intercept)), y

    def _check_size(self, n_coefficients: int) -> None:
        check_chains(self.n_chains, self.n_draws, n_coefficients)
        if n_coefficients > MAX_COEFFICIENTS:
            raise ValueError(
                f"The model has {n_coefficients:,} coefficients, past the limit of "
                f"{MAX_COEFFICIENTS:,}. Select columns first, or reduce them with TruncatedSVD."
            )

    def _read(self, X: Any, *, reset: bool = False) -> Any:
        if not reset:
            self._check_fitted()
        way_out = "Encode categories first, as with OneHotEncoder or ContrastEncoder."
        return read_features(self, X, np.float64, way_out, reset=reset)

    def _summarise(self, X: Any, summary: Callable[[Floats], Floats]) -> Floats:
        """Summarise the linear predictors, of the shape (rows, outputs, draws), block by block."""
        X = self._read(X)
        coefficients, intercepts = self._derive("by output", self._by_output)
        return np.concatenate(
            [
                summary((X[rows] @ coefficients).reshape(-1, *intercepts.shape) + intercepts)
                for rows in row_blocks(X.shape[0], intercepts.size, at_least=8)
            ]
        )

    def _by_output(self) -> tuple[Floats, Floats]:
        n_draws, width = np.prod(self.coef_draws_.shape[:2]), self.coef_draws_.shape[-1]
        coefficients = self.coef_draws_.reshape(n_draws, -1, width).T.reshape(width, -1)
        intercepts = self.intercept_draws_.reshape(n_draws, -1).T
        return np.ascontiguousarray(coefficients), np.ascontiguousarray(intercepts)
