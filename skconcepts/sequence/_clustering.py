"""Rough clusters of a few weighted points, to start Baum-Welch from."""

import numpy as np
from scipy.cluster.vq import vq
from sklearn import config_context
from sklearn.cluster import kmeans_plusplus

from skconcepts._core.levels import Codes
from skconcepts.sequence._input import Floats

_N_ROUNDS = 4


def cluster(points: Floats, weights: Floats, n_clusters: int, rng: np.random.Generator) -> Codes:
    """Label the points by a few rounds of k-means. Some clusters may stay empty.

    ``KMeans`` would take longer to set up than a small model takes to fit.
    """
    if len(points) <= n_clusters:
        return np.arange(len(points))
    with config_context(skip_parameter_validation=True, assume_finite=True):
        seed = int(rng.integers(2**31))
        centres = kmeans_plusplus(points, n_clusters, sample_weight=weights, random_state=seed)[0]
    for _ in range(_N_ROUNDS):
        labels = vq(points, centres, check_finite=False)[0]
        members = (labels == np.arange(n_clusters)[:, None]) * weights
        sizes = members.sum(axis=1, keepdims=True)
        np.divide(members @ points, sizes, out=centres, where=sizes > 0)
    return labels.astype(np.intp)
