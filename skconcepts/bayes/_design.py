"""A table and its priors, as a linear model whose parameters are standard normal beforehand."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from skconcepts._core.columns import Floats
from skconcepts._core.tables import column_position

_CELLS_AT_ONCE = 2**17


def row_blocks(n_rows: int, width: int, at_least: int = 1) -> Iterator[slice]:
    """Cut rows into blocks that stay in the cache, and between which Ctrl-C acts."""
    step = max(at_least, _CELLS_AT_ONCE // width)
    return (slice(start, start + step) for start in range(0, n_rows, step))


@dataclass
class Prior:
    """Coefficients are ``mean + factor @ u``, for standard normal u. The intercept is first.

    ``mean`` has a column for each linear predictor. The centred pair gives the same model on
    centred columns, where sums lose no digits.
    """

    mean: Floats
    factor: Floats
    centred_mean: Floats
    centred_factor: Floats


class Design:
    """The rows of X that have weight, centred if the model has an intercept."""

    def __init__(self, X: Any, weights: Floats | None, fit_intercept: bool) -> None:
        self.X = X.toarray() if sparse.issparse(X) else X
        self.weights = np.ones(X.shape[0]) if weights is None else weights
        self.fit_intercept = fit_intercept
        self.width = X.shape[1] + fit_intercept
        self.centres, self.spreads = self.describe(self.X)

    def describe(self, table: Floats) -> tuple[Floats, Floats]:
        """Return each column's centre, and its root mean square about it (1 in place of 0)."""
        shares, blocks = self.weights / self.weights.sum(), list(row_blocks(*table.shape))
        centres = np.zeros(table.shape[1])
        if self.fit_intercept:  # measured from the first row, so that a constant is exact
            centres = table[0] + sum(shares[rows] @ (table[rows] - table[0]) for rows in blocks)
        with np.errstate(over="ignore"):
            variances: Any = sum(shares[rows] @ (table[rows] - centres) ** 2 for rows in blocks)
        if not np.isfinite(variances).all():
            raise ValueError("X or y holds values too large to square. Rescale them.")
        return centres, np.where(variances > 0, np.sqrt(variances), 1.0)

    def centred(self, rows: slice) -> Floats:
        """Return some rows, after a column of ones if there is an intercept."""
        block = self.X[rows] - self.centres
        return np.column_stack([np.ones(len(block)), block]) if self.fit_intercept else block

    def triangle(self, y: Floats) -> Floats:
        """Return the square R of the weighted ``[centred X, y] = QR``, which holds all its sums."""
        triangle: Any = np.zeros((self.width + 1, self.width + 1))
        for rows in row_blocks(len(y), 4 * self.width, at_least=self.width):
            block = np.column_stack([self.centred(rows), y[rows]])
            block *= np.sqrt(self.weights[rows, None])
            triangle = np.linalg.qr(np.vstack([triangle, block]), mode="r")
        return triangle

    def prior(
        self, estimator: Any, scales: Floats, centre: float, scale: float, n_outputs: int = 1
    ) -> Prior:
        """Read an estimator's priors, and give the rest their defaults.

        Those are ``scales`` about 0, and for the average row ``scale`` about ``centre``.
        """
        means, scales = np.zeros((n_outputs, len(scales))), scales.copy()
        if isinstance(estimator.coef_prior, Mapping):
            for column, pair in estimator.coef_prior.items():
                at = column_position(estimator, column, "coef_prior")
                means[:, at], scales[at] = _read_pair(f"coef_prior[{column!r}]", pair, n_outputs)
        elif estimator.coef_prior is not None:
            means, scales = _read_pair("coef_prior", estimator.coef_prior, n_outputs, len(scales))
            _refuse_ambiguous(estimator.coef_prior, getattr(estimator, "feature_names_in_", None))
        if not self.fit_intercept:
            if estimator.intercept_prior is not None:
                raise ValueError("intercept_prior needs fit_intercept=True. Set it, or drop it.")
            return Prior(means.T, np.diag(scales), means.T, np.diag(scales))

        level, width = np.full(n_outputs, centre), np.array(scale)
        if estimator.intercept_prior is not None:
            level, width = _read_pair("intercept_prior", estimator.intercept_prior, n_outputs)
        mean, factor = np.vstack([level, means.T]), np.diag(np.r_[width, scales])
        shift = np.zeros_like(factor)
        shift[0, 1:] = self.centres
        mean_shift, factor_shift = shift @ mean, shift * np.diag(factor)
        # The default is about the prediction at the average row; a user's, about that at zero.
        if estimator.intercept_prior is None:
            return Prior(mean - mean_shift, factor - factor_shift, mean, factor)
        return Prior(mean, factor, mean + mean_shift, factor + factor_shift)


def _refuse_ambiguous(pair: Any, names: Any) -> None:
    """Refuse what reads as (means, deviations) by position, and is likely meant otherwise."""
    way_out = "Pass a dict of (mean, sd) by column, or a tuple (means, sds) in the order of X."
    if isinstance(pair, list) and all(isinstance(part, tuple) and len(part) == 2 for part in pair):
        raise ValueError(f"coef_prior={pair!r} is ambiguous. {way_out}")
    for part in pair:
        is_labelled = isinstance(part, pd.Series) and part.index.inferred_type == "string"
        if is_labelled and names is not None and list(part.index) != list(names):
            raise ValueError(
                f"coef_prior is labelled {list(part.index)!r:.200}, and the columns of X are "
                f"{list(names)!r:.200}. {way_out}"
            )


def _read_pair(name: str, pair: Any, n_outputs: int, *width: int) -> tuple[Floats, Floats]:
    """Return a normal prior's mean for each output, and its standard deviation."""
    try:
        mean, scale = (np.asarray(part, dtype=np.float64) for part in pair)
        means, scale = np.broadcast_to(mean, (n_outputs, *width)), np.broadcast_to(scale, width)
        is_valid: Any = np.isfinite(means).all() and ((scale > 0) & (scale < np.inf)).all()
    except (TypeError, ValueError):
        is_valid = False
    if not is_valid or isinstance(pair, str | set):
        each = (
            f", each one number or {width[0]}, or a dict of such pairs by column" if width else ""
        )
        raise ValueError(
            f"{name} must be a pair of a finite mean and a finite standard deviation above "
            f"0{each}; got {pair!r:.200}."
        )
    if n_outputs > 1 and mean.ndim <= len(width) and mean.any():
        raise ValueError(
            f"{name} gives all {n_outputs} classes the same mean, which says nothing: only their "
            f"differences count. Give means of the shape {(n_outputs, *width)}, or 0."
        )
    return means, scale
