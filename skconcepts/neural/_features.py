"""Tables of numbers, on any scale, become inputs of about unit size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skconcepts._core import features
from skconcepts._core.columns import Floats
from skconcepts.neural._rows import Rows, gather

_ROWS_FOR_QUANTILES = 4_000
_CELLS_AT_ONCE = 2**16
# Values are left almost as they are up to this many scales from the centre, and logarithmic beyond.
_KNEE = 4.0


def read_features(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Return finite floats, as an array or a CSR matrix, and record or check the columns."""
    way_out = "Encode categories first, as with OneHotEncoder or EntityEmbeddingEncoder."
    return features.read_features(estimator, X, [np.float64, np.float32], way_out, reset=reset)


def read_scaled(estimator: Any, X: Any) -> Any:
    """Return new rows as the network of an estimator with ``center_`` and ``scale_`` takes them."""
    estimator._check_fitted()
    return rescale(read_features(estimator, X, reset=False), estimator.center_, estimator.scale_)


def learn_scales(X: Any, rows: Rows) -> tuple[Floats, Floats]:
    """Return a centre and a scale for each column, which neither outliers nor rare values upset.

    They are the median, and the spread of the middle 90% as that of a unit normal. A column of two
    values, or with no such spread, is scaled by its range: standardising would make a rare 1 huge.
    """
    spaced = rows[np.linspace(0, len(rows) - 1, min(len(rows), _ROWS_FOR_QUANTILES)).astype(int)]
    some, every = gather(X, spaced), X if _is_every_row(rows, X) else gather(X, rows)
    least, most = (_flat(extreme(axis=0)) for extreme in (every.min, every.max))
    low, centre, high = np.zeros((3, X.shape[1]))
    filled = np.arange(X.shape[1])
    if sparse.issparse(X):  # the quantiles of the other columns are all zero
        filled = filled[np.bincount(some.indices, minlength=X.shape[1]) >= 0.04 * len(spaced)]
        some = some[:, filled].toarray()
    ranks = np.round(np.array([0.05, 0.5, 0.95]) * (len(spaced) - 1)).astype(int)
    low[filled], centre[filled], high[filled] = np.sort(some.T)[:, ranks].T
    varied = np.zeros(X.shape[1], bool)
    varied[filled] = ((some > least[filled]) & (some < most[filled])).any(axis=0)
    scale = np.where(varied & (high > low), (high - low) / 3.3, most - least)
    # Nothing can be learned about a constant column, so later values in it must count for nothing.
    return centre, np.where(scale > 0, scale, np.inf)


def rescale(X: Any, centre: Floats, scale: Floats, dtype: Any = np.float64) -> Any:
    """Centre and scale, then draw in the tails. A sparse matrix stays sparse."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64, copy=True)
        X.sum_duplicates()
        at_zero = _draw_in(-centre, scale)
        X.data = _draw_in(X.data - centre[X.indices], scale[X.indices]) - at_zero[X.indices]
        # Only columns that were mostly filled have a centre other than zero.
        offsets = sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(at_zero[None])
        return (X + offsets).astype(dtype)
    result, step = np.empty(X.shape, dtype), max(1, _CELLS_AT_ONCE // X[0].size)
    for start in range(0, len(X), step):
        result[start : start + step] = _draw_in(X[start : start + step] - centre, scale)
    return result


def _draw_in(centred: Floats, scale: Floats) -> Floats:
    centred /= _KNEE * scale
    np.arcsinh(centred, out=centred)
    centred *= _KNEE
    return centred


def _is_every_row(rows: Rows, X: Any) -> bool:
    return len(rows) == X.shape[0] and np.array_equal(rows, np.arange(len(rows)))


def _flat(values: Any) -> NDArray[np.float64]:
    return np.ravel(values.toarray() if sparse.issparse(values) else values).astype(np.float64)
