"""Divisive hierarchical clustering."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin
from sklearn.utils import Tags

from skconcepts._core.base import Estimator
from skconcepts._core.columns import Floats
from skconcepts._core.distances import (
    are_coordinates,
    distance_matrix,
    find_asymmetry,
    read_points,
    tag_metric,
)
from skconcepts._core.levels import Codes
from skconcepts._core.progress import check_verbose, track
from skconcepts._core.validation import check_number
from skconcepts.cluster._splinter import divide


class DivisiveClustering(ClusterMixin, Estimator):
    """Cluster from the top down, under any metric (DIANA).

    The widest cluster is split until every row is alone. Its most outlying member starts a
    splinter group, which others join, one at a time, while they are on average nearer to it than
    to those who stay. Time and memory grow with the square of the number of rows.

    Parameters
    ----------
    n_clusters : int or None, default=2
        How many clusters ``labels_`` has. None if ``distance_threshold`` is given.
    metric : str or callable, default="euclidean"
        Any metric of ``sklearn.metrics.pairwise_distances``, or "precomputed" if X is a symmetric
        matrix of distances.
    distance_threshold : float, default=None
        Split until no two rows of a cluster are further apart than this.
    verbose : bool, default=False
        Show a progress bar over the splits.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster. Clusters are numbered from 0 in order of appearance.
    n_clusters_ : int
        The number of clusters.
    linkage_ : ndarray of shape (n_samples - 1, 4)
        The whole tree, for ``scipy.cluster.hierarchy``. A cluster's height is its diameter.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    References
    ----------
    Kaufman and Rousseeuw (1990), "Finding groups in data", chapter 6.

    Examples
    --------
    >>> from skconcepts.cluster import DivisiveClustering
    >>> model = DivisiveClustering().fit([[0], [1], [7], [10]])
    >>> model.labels_, model.linkage_[:, 2]
    (array([0, 0, 1, 1]), array([ 1.,  3., 10.]))
    """

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        distance_threshold: float | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.distance_threshold = distance_threshold
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the tree of the rows of X, and cut it."""
        check_number("n_clusters", self.n_clusters, at_least=1, integer=True, also=[None])
        check_number("distance_threshold", self.distance_threshold, at_least=0, also=[None])
        check_verbose(self.verbose)
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError(
                "Give one of n_clusters and distance_threshold; set the other to None."
            )
        points = read_points(self, X)
        if (self.n_clusters or 1) > points.shape[0]:
            raise ValueError(f"n_clusters={self.n_clusters} is over n_samples={points.shape[0]}.")
        distances = distance_matrix(points, self.metric, "Cluster a sample, or k-means centres.")
        if not are_coordinates(points, self.metric) and (pair := find_asymmetry(distances)):
            raise ValueError(
                f"Distances must be symmetric; rows {pair[0]} and {pair[1]} are {distances[pair]} "
                f"apart one way and {distances[pair[::-1]]} the other. Use (X + X.T) / 2."
            )
        self.linkage_, order, cuts = _build_tree(distances, self.verbose)
        too_wide = self.linkage_[:, 2] > (self.distance_threshold or 0)
        self.n_clusters_ = self.n_clusters or 1 + int(too_wide.sum())
        stretches = np.sort(cuts[: self.n_clusters_ - 1]).searchsorted(order.argsort(), "right")
        self.labels_ = pd.factorize(stretches)[0]
        return self

    def __sklearn_tags__(self) -> Tags:
        return tag_metric(super().__sklearn_tags__(), self.metric)


def _build_tree(distances: Floats, verbose: Any) -> tuple[Floats, Any, Codes]:
    """Return the linkage, the rows in the tree's order, and where each split cuts it, top first."""
    n = len(distances)
    # The last owner stands for a farthest member that is not yet known. Unsigned positions spare
    # the loops a test for negative ones.
    order, owners = np.arange(n, dtype=np.uint32), np.append(np.zeros(n, np.intp), -1)
    rows = order, owners, np.empty(n), np.full(n, n)
    spans, children, diameters = (
        np.tile([0, n], (n - 1, 1)),
        np.empty((n - 1, 2), np.intp),
        np.empty(n - 1),
    )
    work = np.empty(n), np.empty(n, np.bool_), np.empty(n, np.intp)
    done, known = 0, 1
    for split in track(range(n - 1), verbose, "Splitting"):
        if split == done:
            done, known = divide(distances, rows, (spans, children, diameters), work, done, known)
    # A parent is no narrower than its children, and comes before them.
    widest = np.argsort(-diameters, kind="stable")
    numbers = np.append(np.arange(n), 2 * n - 2 - widest.argsort())
    sizes = np.append(np.ones(n, np.intp), spans[:, 1] - spans[:, 0])
    linkage = np.column_stack([np.sort(numbers[children]), diameters, sizes[n:]])
    return linkage[widest[::-1]], order, (spans[:, 0] + sizes[children[:, 0]])[widest]
