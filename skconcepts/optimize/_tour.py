"""The travelling salesman's tour."""

import re
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from skconcepts._core.base import Estimator
from skconcepts._core.distances import (
    are_coordinates,
    distance_matrix,
    find_asymmetry,
    read_points,
    tag_metric,
)
from skconcepts._core.validation import check_dense_size, make_rng
from skconcepts.optimize._budget import Budget
from skconcepts.optimize._tour_search import Space, Stops, search, search_one_way, shortest_tour

MAX_EXACT_STOPS = 13
EARTH_RADIUS_KM = 6371.0088

_WAY_OUT = "Give coordinates, with metric='euclidean' or 'great_circle', which need no matrix."


class TourOptimizer(Estimator):
    """Find a short round trip through every row of X: the travelling salesman problem.

    Up to 13 distinct stops are solved exactly. For more, a greedy tour is shortened by 3-opt
    moves, then again and again disturbed by a local double bridge and repaired.

    Parameters
    ----------
    metric : str or callable, default="euclidean"
        "great_circle" takes columns of latitude and longitude in degrees, and measures kilometres.
        It and "euclidean" need no square matrix. With "precomputed", ``X[i, j]`` is the cost of
        going from i to j, and may differ by direction. Any other metric is that of
        ``sklearn.metrics.pairwise_distances``.
    n_iter : int or "auto", default="auto"
        How many disturbances to try. "auto" is 20 a stop, and at most 100,000 plus one a stop.
    time_limit : float, default=None
        Seconds after which the search stops early, so that its result depends on the machine. A
        first tour is always built.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the disturbances.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    tour_ : ndarray of shape (n_samples,)
        The positions of the rows in the order of their visits, from row 0.
    length_ : float
        The tour's length, with the way back to row 0.
    is_optimal_ : bool
        Whether it was solved exactly.
    n_iter_ : int
        The number of disturbances tried.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    References
    ----------
    Held and Karp (1962), "A dynamic programming approach to sequencing problems". Martin, Otto and
    Felten (1991), "Large-step Markov chains for the traveling salesman problem".

    Examples
    --------
    >>> from skconcepts.optimize import TourOptimizer
    >>> trip = TourOptimizer().fit([[0, 0], [4, 3], [4, 0], [0, 3]])
    >>> trip.tour_, trip.length_
    (array([0, 2, 1, 3]), 14.0)
    """

    def __init__(
        self,
        *,
        metric: Any = "euclidean",
        n_iter: int | str = "auto",
        time_limit: float | None = None,
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.metric = metric
        self.n_iter = n_iter
        self.time_limit = time_limit
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find a tour of the rows of X, which holds coordinates or distances."""
        budget = Budget(self)
        space = self._read_space(read_points(self, X))
        distinct, sites = _merge_coincident(space)
        self.is_optimal_ = len(distinct.cells) <= MAX_EXACT_STOPS
        order, self.n_iter_ = self._solve(distinct, budget)
        visits = np.roll(order, -(order == sites[0]).argmax()).argsort()
        self.tour_ = visits[sites].argsort(kind="stable")
        length = space.between(self.tour_, np.roll(self.tour_, -1)).sum()
        self.length_ = float(length * (EARTH_RADIUS_KM if space.layout == "sphere" else 1))
        return self

    def __sklearn_tags__(self) -> Tags:
        return tag_metric(super().__sklearn_tags__(), self.metric)

    def _read_space(self, points: Any) -> Space:
        if self.metric == "great_circle":
            first = getattr(self, "feature_names_in_", [""])[0]
            if re.search(r"(?<![a-z])(lon|long|lng|longitude)(?![a-z])", first.lower()):
                raise ValueError(
                    "metric='great_circle' needs latitude, then longitude, and the first column "
                    f"of X is {first!r}. Swap the columns."
                )
            return Space(_on_unit_sphere(points), "sphere")
        if not are_coordinates(points, self.metric):
            return Space(distance_matrix(points, self.metric, _WAY_OUT), "matrix")
        if (largest := np.abs(points).max()) > 1e150:
            raise ValueError(f"X holds {largest:g}, whose square overflows. Scale X down.")
        return Space(points, "flat")

    def _solve(self, space: Space, budget: Budget) -> tuple[Stops, int]:
        n = len(space.cells)
        if n <= MAX_EXACT_STOPS:
            return shortest_tour(space.between(*np.indices((n, n)))), 0
        rng = make_rng(self.random_state)
        if space.layout == "matrix" and find_asymmetry(space.cells):
            check_dense_size(2 * n, 2 * n, "Distances that differ by direction need that many.")
            return search_one_way(space.cells, budget, rng)
        return search(space, budget, rng)


def _on_unit_sphere(points: Any) -> Any:
    if sparse.issparse(points) or points.shape[1] != 2:
        raise ValueError(
            "metric='great_circle' needs two dense columns, latitude and longitude; "
            f"X has shape {points.shape}."
        )
    if (outside := (np.abs(points) > [90, 360]).any(axis=1)).any():
        raise ValueError(
            "metric='great_circle' needs latitude, then longitude, in degrees; row "
            f"{outside.argmax()} holds {points[outside.argmax()].tolist()}."
        )
    latitude, longitude = np.radians(points.T)
    ring = np.cos(latitude)
    return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])


def _merge_coincident(space: Space) -> tuple[Space, Stops]:
    """Return the distinct sites, and each row's. Copies would fill each other's candidate lists."""
    cells = space.cells
    if space.layout != "matrix":
        distinct, sites = np.unique(cells, axis=0, return_inverse=True)
        return Space(np.ascontiguousarray(distinct), space.layout), sites.ravel()
    rows = np.arange(len(cells))
    twins = rows if len(cells) <= MAX_EXACT_STOPS else cells.argmin(axis=1)
    for row in (twins != rows).nonzero()[0]:
        if (cells[row] != cells[twins[row]]).any() or (cells[:, row] != cells[:, twins[row]]).any():
            twins[row] = row
    kept, sites = np.unique(twins, return_inverse=True)
    return Space(cells if len(kept) == len(cells) else cells[np.ix_(kept, kept)], "matrix"), sites
