"""Importance sampling: a pilot model keeps the majority rows that look like another class."""

from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import brentq
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array

from skconcepts._core.columns import Floats, count_rows, split_columns, take_rows
from skconcepts._core.tables import column_names
from skconcepts._core.wrapping import take_row_params
from skconcepts.sampling._selection import Selection

_PILOT_ROWS_PER_CLASS = 1500
# This share of the kept rows is drawn uniformly, which bounds the weights if the pilot is wrong.
_UNIFORM_SHARE = 0.25
_QUOTA_ROWS = 20_000


class Sampler(TypedDict, total=False):
    """A row of class k is kept with chance ``min(1, floors[k] + slopes[k] * (1 - P(k | row)))``."""

    floors: Floats
    slopes: Floats
    log_factors: Floats  # take the pilot's odds from its own sample to all rows
    # The pilot: a linear model's arrays, or else a classifier.
    coefficients: Floats
    intercepts: Floats
    means: Floats
    names: list[Any] | None
    classifier: Any


def sample_by_importance(
    classifier: Any,
    X: Any,
    uniform: Selection,
    fit_params: dict[str, Any],
    rng: np.random.Generator,
) -> tuple[Selection, Sampler, Floats]:
    """Redraw as many rows, on average, as ``uniform`` kept.

    Also return the sampler, and its ``keep_chances`` for X.
    """
    present = uniform.factors.nonzero()[0]
    members = [(uniform.codes == code).nonzero()[0] for code in present]
    drawn = [rng.choice(m, min(len(m), _PILOT_ROWS_PER_CLASS), replace=False) for m in members]
    rows = np.sort(np.concatenate(drawn))
    matrix = _read_matrix(X, None) if _is_numeric_table(X) else None
    if matrix is None:
        params = take_row_params(fit_params, count_rows(X), rows)
        pilot = clone(classifier).fit(
            take_rows(X, rows), uniform.classes[uniform.codes[rows]], **params
        )
        sampler = Sampler(classifier=pilot)
    else:
        sampler = _fit_linear_pilot(matrix[rows], uniform.codes[rows])
        sampler["names"] = column_names(X)
    sampler["log_factors"] = np.log([len(m) / len(d) for m, d in zip(members, drawn, strict=True)])

    doubts, shares = _doubts(sampler, X if matrix is None else matrix), 1 / uniform.factors[present]
    sampler["floors"] = np.where(shares < 1, _UNIFORM_SHARE * shares, 1)
    sampler["slopes"] = np.array(list(map(_slope, map(np.take, doubts, members), shares)))
    chances = _chances(sampler, doubts)
    own_chances, keep = np.zeros(len(uniform.codes)), np.zeros(len(uniform.codes), bool)
    for class_chances, member in zip(chances.T, members, strict=True):
        own_chances[member] = own = class_chances[member]
        keep[member] = kept = rng.random(len(member)) < own
        keep[member[own.argmax()]] |= not kept.any()  # no class may vanish
    rows = keep.nonzero()[0]
    return uniform._replace(rows=rows, row_factors=1 / own_chances[rows]), sampler, chances


def keep_chances(sampler: Sampler, X: Any) -> Floats:
    """Return the chance that each row would be kept if it were of each class."""
    return _chances(
        sampler,
        _doubts(sampler, X if "classifier" in sampler else _read_matrix(X, sampler["names"])),
    )


def _chances(sampler: Sampler, doubts: Floats) -> Floats:
    return np.minimum(1, sampler["floors"][:, None] + sampler["slopes"][:, None] * doubts).T


def _read_matrix(X: Any, names: list[Any] | None) -> Any:
    # A wrapped ColumnTransformer takes columns by name, in any order.
    by_name = names is not None and column_names(X) not in (None, names)
    return check_array(X[names] if by_name else X, "csr", dtype=np.float64, ensure_all_finite=False)


def _is_numeric_table(X: Any) -> bool:
    """Text, categories and images are for the classifier alone to read."""
    if sparse.issparse(X):
        return True
    if column_names(X) is not None:
        return all(column.dtype.kind in "biuf" for column in split_columns(X))
    if isinstance(X, list | tuple) and not isinstance(X[0], list | tuple | np.ndarray):
        return False
    try:
        array = np.asarray(X)
    except ValueError:  # rows of different lengths
        return False
    return array.ndim == 2 and array.dtype.kind in "biuf"


def _fit_linear_pilot(matrix: Any, codes: NDArray[Any]) -> Sampler:
    matrix, means = matrix.astype(np.float64), np.zeros(matrix.shape[1])
    if sparse.issparse(matrix):
        np.nan_to_num(matrix.data, copy=False, posinf=0, neginf=0)
        scaler = StandardScaler(with_mean=False)
    else:
        finite = np.isfinite(matrix)
        means = matrix.sum(axis=0, where=finite) / np.maximum(finite.sum(axis=0), 1)
        matrix, scaler = np.where(finite, matrix - means, 0), StandardScaler()
    # Few rows and maybe many columns call for a firm penalty.
    model = LogisticRegression(C=min(1, 20 / matrix.shape[1]), tol=1e-3, max_iter=1000)
    coefficients = model.fit(scaler.fit_transform(matrix), codes).coef_ / scaler.scale_
    intercepts = model.intercept_ - coefficients @ means
    return Sampler(coefficients=coefficients, intercepts=intercepts, means=means)


def _doubts(sampler: Sampler, X: Any) -> Floats:
    """Return ``1 - P(class | row)`` by the pilot, of shape (n_classes, n_rows)."""
    if "classifier" not in sampler:
        with np.errstate(invalid="ignore"):
            scores = X @ sampler["coefficients"].T
        if not sparse.issparse(X) and (gappy := ~np.isfinite(scores[:, 0])).any():
            filled = np.where(np.isfinite(X[gappy]), X[gappy], sampler["means"])
            scores[gappy] = filled @ sampler["coefficients"].T
        scores += sampler["intercepts"]
    elif hasattr(sampler["classifier"], "predict_proba"):
        scores = np.log(sampler["classifier"].predict_proba(X).clip(min=1e-6))
    else:
        scores = sampler["classifier"].decision_function(X)
    scores = np.nan_to_num(scores.reshape(len(scores), -1).T, copy=False)
    if len(scores) == 1:
        scores = np.vstack([np.zeros_like(scores), scores])
    odds = np.ascontiguousarray(scores) + sampler["log_factors"][:, None]
    odds -= odds.max(axis=0)
    np.exp(odds, out=odds)
    return 1 - odds / odds.sum(axis=0) + 1e-12


def _slope(doubts: Floats, share: float) -> float:
    """Return the slope at which this share of a class's rows is kept."""
    if share == 1:
        return 0.0
    doubts, floor = doubts[:: len(doubts) // _QUOTA_ROWS + 1], _UNIFORM_SHARE * share

    def excess(log_slope: float) -> float:
        return np.minimum(1, floor + np.exp(log_slope) * doubts).mean() - share

    return np.exp(brentq(excess, np.log(share * (1 - _UNIFORM_SHARE)) - 1, np.log(2e12), xtol=1e-3))
