"""Which rows are kept, and what each then stands for."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import count_rows, take_rows
from skconcepts._core.quotas import class_quotas
from skconcepts._core.targets import as_target, encode_classes
from skconcepts._core.validation import check_length, check_weights, make_rng


class Selection(NamedTuple):
    classes: NDArray[Any]
    codes: NDArray[Any]  # of all rows; for a row of no weight, one past the last class
    all_weights: NDArray[np.float64] | None
    factors: NDArray[np.float64]  # for each class, its rows over its kept rows
    rows: NDArray[np.intp]  # the kept rows, in their order
    row_factors: NDArray[np.float64]  # for each kept row, the rows that it stands for

    @property
    def given_weights(self) -> NDArray[np.float64] | None:
        """The user's weights of the kept rows."""
        return None if self.all_weights is None else self.all_weights[self.rows]

    @property
    def weights(self) -> NDArray[np.float64]:
        """The weights under which the kept rows stand for all rows."""
        given = self.given_weights
        return self.row_factors if given is None else self.row_factors * given


def downsample(
    X: Any, y: Any, *, factor: Any, sample_weight: Any = None, random_state: Any = None
) -> tuple[Any, Any, NDArray[np.float64]]:
    """Keep one in ``factor`` majority rows, and upweight them to stand for the rest.

    Use it on training data only. In a Pipeline, use :class:`UpweightingDownsampler`.

    Parameters
    ----------
    X : array, list, data frame or sparse matrix of n_samples rows
        The features.
    y : array-like of shape (n_samples,)
        The classes.
    factor : float, dict or "auto"
        A number of at least 1 thins each majority class: one that is over 1.2 times the size of the
        rarest and, by ratio, nearer to the largest. A dict gives the factor of each class that it
        names. "auto" thins every class toward the size of the rarest, but keeps at least 100 rows
        and at least one in 20.
    sample_weight : array-like of shape (n_samples,), optional
        Multiplied by the factor. Rows of weight zero are dropped first.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the choice of rows.

    Returns
    -------
    X, y : the kept rows, in their order and in the containers they came in
    sample_weight : ndarray
        The exact factor is used, a class's rows over its kept rows, so that its count is kept.

    Examples
    --------
    >>> import numpy as np
    >>> from skconcepts.sampling import downsample
    >>> X, y = np.arange(10)[:, None], np.array([1, 1, 0, 0, 0, 0, 0, 0, 0, 0])
    >>> _, kept_y, weights = downsample(X, y, factor=4, random_state=0)
    >>> kept_y, weights
    (array([1, 1, 0, 0]), array([1., 1., 4., 4.]))
    """
    kept = select_rows(X, y, factor, sample_weight, make_rng(random_state))
    return take_rows(X, kept.rows), take_rows(y, kept.rows), kept.weights


def select_rows(
    X: Any, y: Any, factor: Any, sample_weight: Any, rng: np.random.Generator
) -> Selection:
    """Validate y and the weights in full, then draw the rows to keep."""
    classes, codes = encode_classes(as_target(y))
    check_length("y", len(codes), count_rows(X))
    weights = check_weights(sample_weight, len(codes))

    # Small codes sort by radix; rows of no weight get a code past the last class.
    strata = codes.astype(np.min_scalar_type(len(classes)))
    if weights is not None:
        strata[weights == 0] = len(classes)
    by_class = strata.argsort(kind="stable")
    bounds = strata.searchsorted(np.arange(len(classes) + 1, dtype=strata.dtype), sorter=by_class)
    counts = np.diff(bounds)
    quotas = class_quotas(classes, counts, factor)

    keep = np.zeros(len(codes), bool)
    for start, count, quota in zip(bounds[:-1], counts, quotas, strict=True):
        members = by_class[start : start + count]
        if quota < count:
            members = members[rng.choice(count, quota, replace=False, shuffle=False)]
        keep[members] = True
    rows, factors = keep.nonzero()[0], counts / np.maximum(quotas, 1)
    return Selection(classes, strata, weights, factors, rows, factors[strata[rows]])
