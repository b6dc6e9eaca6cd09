"""Rough clusters of points or of symbols, to start Baum-Welch from."""

import numpy as np
from numba.extending import register_jitable
from scipy.cluster.vq import vq
from scipy.special import xlogy
from sklearn import config_context

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel
from skconcepts._core.levels import Codes

_N_ROUNDS = 4
_N_SWEEPS = 10


def cluster(points: Floats, n_clusters: int, rng: np.random.Generator) -> Codes:
    """Label the points by a few rounds of k-means. Some clusters may stay empty.

    ``KMeans`` would take longer to set up than a small model takes to fit.
    """
    from sklearn.cluster import kmeans_plusplus  # slow to import, and needed only here

    with config_context(skip_parameter_validation=True, assume_finite=True):
        seed = int(rng.integers(2**31))
        centres = kmeans_plusplus(points, n_clusters, random_state=seed)[0]
    for _ in range(_N_ROUNDS):
        labels = vq(points, centres, check_finite=False)[0]
        members = (labels == np.arange(n_clusters)[:, None]) * 1.0
        sizes = members.sum(axis=1, keepdims=True)
        np.divide(members @ points, sizes, out=centres, where=sizes > 0)
    return labels.astype(np.intp)


def exchange(pairs: Floats, sizes: Floats, labels: Codes, n_clusters: int) -> float:
    """Move symbols between clusters, in place, while that helps a chain of clusters to fit.

    This is Kneser and Ney's exchange algorithm. Baum-Welch cannot make such moves: a state never
    takes up a symbol that it has let go. ``pairs`` counts each symbol after each other one, and
    ``sizes`` each in all. The result is the log-likelihood, less a constant.
    """
    members = (labels[:, None] == np.arange(n_clusters)) * 1.0
    between = members.T @ pairs @ members
    margins = np.stack([pairs.sum(axis=1), sizes], axis=1)
    totals = members.T @ margins
    for _ in range(_N_SWEEPS):
        if not _sweep(pairs, margins, labels, between, totals, np.empty((2, n_clusters))):
            break
    return float(xlogy(between, abs(between)).sum() - xlogy(totals, abs(totals)).sum())


@register_jitable
def _growth(count: float, added: float) -> float:
    """The change in ``n log n``. Rounding may leave an empty count just below 0."""
    before, after = max(count, 1e-300), max(count + added, 1e-300)
    return after * np.log(after) - before * np.log(before) if added else 0.0


@kernel
def _sweep(
    pairs: Floats, margins: Floats, labels: Codes, between: Floats, totals: Floats, links: Floats
) -> bool:
    """Take each symbol out, and put it where it fits best. Tell whether any moved."""
    n_clusters, moved = len(between), False
    for symbol in range(len(labels)):
        for other in range(n_clusters):
            links[0, other] = links[1, other] = 0.0
        for other in range(len(labels)):
            if other != symbol:
                links[0, labels[other]] += pairs[symbol, other]
                links[1, labels[other]] += pairs[other, symbol]
        home, repeats = labels[symbol], pairs[symbol, symbol]
        for sign in range(-1, 2, 2):
            best = -np.inf
            for candidate in range(n_clusters if sign > 0 else 0):
                inside = repeats + links[0, candidate] + links[1, candidate]
                gain = _growth(between[candidate, candidate], inside)
                for other in range(n_clusters):
                    if other != candidate:
                        gain += _growth(between[candidate, other], links[0, other])
                        gain += _growth(between[other, candidate], links[1, other])
                for side in range(2):
                    gain -= _growth(totals[candidate, side], margins[symbol, side])
                if gain > best + 1e-6:
                    home, best = candidate, gain
            between[home, home] += sign * repeats
            for other in range(n_clusters):
                between[home, other] += sign * links[0, other]
                between[other, home] += sign * links[1, other]
            for side in range(2):
                totals[home, side] += sign * margins[symbol, side]
        moved, labels[symbol] = moved or home != labels[symbol], home
    return moved
