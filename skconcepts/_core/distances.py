"""``metric``: the square matrix of distances between rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.utils import Tags, check_array

from skconcepts._core.tables import check_columns
from skconcepts._core.validation import check_dense_size

_BLOCK_CELLS = 2**22  # Ctrl-C acts between blocks
# These scale by the spread of the rows that they are given, so they need all at once.
_WHOLE_TABLE_METRICS = ("seuclidean", "mahalanobis")


def tag_metric(tags: Tags, metric: Any) -> Tags:
    """Declare the input that ``read_points`` takes under a metric."""
    tags.input_tags.pairwise = tags.input_tags.positive_only = metric == "precomputed"
    tags.input_tags.sparse = metric != "precomputed"
    tags.input_tags.allow_nan = metric == "nan_euclidean"
    return tags


def read_points(estimator: Any, X: Any) -> Any:
    """Validate the X of an estimator that has a ``metric``, and record its columns."""
    metric = estimator.metric
    if not (isinstance(metric, str) or callable(metric)):
        raise ValueError(f"metric must be a name or a function of two rows; got {metric!r}.")
    points = check_array(
        X,
        accept_sparse=metric != "precomputed" and "csr",
        accept_large_sparse=False,
        dtype=np.float64,
        ensure_all_finite="allow-nan" if metric == "nan_euclidean" else metric != "precomputed",
        input_name="X",
    )
    check_columns(estimator, X, reset=True)
    return points


def are_coordinates(points: Any, metric: Any) -> bool:
    """Tell whether rows are dense and a straight line apart, which is the same both ways."""
    return metric in ("euclidean", "l2") and not sparse.issparse(points)


def distance_matrix(points: Any, metric: Any, way_out: str) -> NDArray[np.float64]:
    """Return a new matrix of finite, non-negative distances, with zeros on its diagonal."""
    n_rows, width = points.shape
    if metric == "precomputed" and n_rows != width:
        raise ValueError(f"With metric='precomputed', X must be square; got shape {points.shape}.")
    check_dense_size(n_rows, n_rows, way_out)
    if metric == "precomputed":
        matrix = np.array(points, order="C")
    elif metric in _WHOLE_TABLE_METRICS:
        matrix = pairwise_distances(points, metric=metric)
    elif are_coordinates(points, metric):
        from skconcepts._core.euclidean import euclidean_matrix

        matrix = euclidean_matrix(points)
    else:
        matrix, step = np.empty((n_rows, n_rows)), max(_BLOCK_CELLS // n_rows, 1)
        for rows in (slice(start, start + step) for start in range(0, n_rows, step)):
            matrix[rows] = pairwise_distances(points[rows], points, metric=metric)
    diagonal = matrix.diagonal().copy()
    np.fill_diagonal(matrix, 0)
    if not (matrix.min() >= 0 and matrix.max() < np.inf):
        row, other = np.argwhere(~((matrix >= 0) & (matrix < np.inf)))[0]
        problem = "Negative values in data" if matrix[row, other] < 0 else "Undefined distance"
        raise ValueError(
            f"{problem}: under metric={metric!r}, rows {row} and {other} are {matrix[row, other]} "
            "apart. Distances cannot be negative, infinite or NaN."
        )
    if metric == "precomputed" and np.allclose(diagonal, 1) and matrix.max() <= 1 + 1e-6:
        raise ValueError(
            "X looks like similarities, with ones on its diagonal. With metric='precomputed' give "
            "distances, such as 1 - X."
        )
    return matrix


def find_asymmetry(matrix: NDArray[np.float64]) -> tuple[int, int] | None:
    """Return two rows that differ by direction beyond rounding; else make the matrix symmetric."""
    tolerance, size = 1e-12 * matrix.max(), 256
    blocks = [slice(start, start + size) for start in range(0, len(matrix), size)]
    for at, rows in enumerate(blocks):
        for columns in blocks[at:]:
            upper, lower = matrix[rows, columns], matrix[columns, rows].T
            if np.array_equal(upper, lower):
                continue
            if (wrong := ~np.isclose(upper, lower, 1e-6, tolerance)).any():
                row, column = np.argwhere(wrong)[0]
                return rows.start + int(row), columns.start + int(column)
            upper[:] = lower[:] = np.minimum(upper, lower)
    return None
