"""Choosing the offspring that are worth an evaluation, by a Gaussian process on ranks."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.optimize import minimize
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from skconcepts._core.columns import Floats

# The model sees this many of the best candidates, so that a generation's cost stays the same.
_MEMORY = 80
# The prior: the genes' total weight, the noise, and the deviation of their logarithms.
_WEIGHT, _NOISE, _PRIOR_SPREAD = 10.0, 0.05, 0.9
# Candidates were bred to be good, so a place far from all is expected to be worse than their mean.
_PESSIMISM = 0.5


class Screen:
    """Predicts ranks from genes. It learns a weight for each gene, and the noise."""

    def __init__(self, ordered: NDArray[np.bool_], n_used: float) -> None:
        self.ordered = ordered
        self.prior = np.log([*[_WEIGHT / n_used] * len(ordered), _NOISE])
        self.logs = self.prior

    def choose(self, known: Floats, losses: Floats, brood: Floats, count: int) -> list[int]:
        """Return the positions of the most promising of the brood, unlike one another."""
        best = losses.argsort(kind="stable")[:_MEMORY]
        known, target = known[best], ndtri((rankdata(losses[best]) - 0.5) / len(best))
        target = (target - target.mean()) / (target.std() or 1) - _PESSIMISM
        if len(losses) > _MEMORY:
            known, brood = self._zoom(known, brood)
        gaps = self._gaps(known, known)
        self.logs = minimize(
            self._cost,
            self.logs,
            (gaps, target),
            "L-BFGS-B",
            jac=True,
            bounds=[(-8, 6)] * len(self.logs),
            options={"maxiter": 5},
        ).x
        weights, noise = np.exp(self.logs[:-1]), np.exp(self.logs[-1])
        root = cholesky(_matern(gaps @ weights)[0] + noise * np.eye(len(known)), lower=True)
        links = _matern(self._gaps(known, brood) @ weights)[0]
        links, whitened = (solve_triangular(root, each, lower=True) for each in (links, target))
        means, variances = whitened @ links, 1 - (links**2).sum(axis=0)
        to_beat = (target - noise * cho_solve((root, True), target)).min()
        chosen: list[int] = []
        for _ in range(count):
            spread = np.sqrt(variances.clip(1e-12))
            z = (to_beat - means) / spread
            promise = spread * (z * ndtr(z) + np.exp(-z * z / 2) / np.sqrt(2 * np.pi))
            promise[chosen] = -1
            chosen.append(pick := int(promise.argmax()))
            # Suppose that it scores as predicted: its neighbours then have less to teach.
            shared = _matern(self._gaps(brood[[pick]], brood) @ weights)[0][0]
            shared = (shared - links[:, pick] @ links) / np.sqrt(max(variances[pick], 0) + 1e-6)
            links, variances = np.vstack([links, shared]), variances - shared**2
            to_beat = min(to_beat, means[pick])
        return chosen

    def _zoom(self, known: Floats, brood: Floats) -> tuple[Floats, Floats]:
        """Stretch the ordered genes so that the candidates remembered fill the space evenly."""
        both = np.vstack([known, brood])
        genes = both[:, self.ordered] - known[0, self.ordered]
        centred = genes[: len(known)] - genes[: len(known)].mean(axis=0)
        variances, axes = np.linalg.eigh(centred.T @ centred / len(known))
        variances = variances.clip(1e-8 * variances.max(initial=1e-20))
        # Turning back to the genes' own axes keeps the meaning of their weights.
        both[:, self.ordered] = genes @ (axes / np.sqrt(4 * variances)) @ axes.T
        return both[: len(known)], both[len(known) :]

    def _gaps(self, first: Floats, second: Floats) -> Floats:
        """Return the squared difference in each gene, for each pair."""
        differences = first[:, None] - second
        return np.where(self.ordered, differences**2, 0.5 * (differences != 0))

    def _cost(self, logs: Floats, gaps: Floats, target: Floats) -> tuple[float, Floats]:
        """Return minus the log-posterior of the weights and the noise, and its gradient."""
        scales, identity = np.exp(logs), np.eye(len(target))
        kernel, slope = _matern(gaps @ scales[:-1])
        root = cholesky(kernel + scales[-1] * identity, lower=True, check_finite=False)
        inverse = cho_solve((root, True), identity, check_finite=False)
        solved, strain = inverse @ target, (logs - self.prior) / _PRIOR_SPREAD
        misfit = inverse - np.outer(solved, solved)
        gradient = np.append(np.tensordot(misfit * slope, gaps), misfit.trace()) * scales / 2
        cost = (target @ solved + strain @ strain) / 2 + np.log(root.diagonal()).sum()
        return cost, gradient + strain / _PRIOR_SPREAD


def _matern(squares: Floats) -> tuple[Floats, Floats]:
    """Return the Matérn 5/2 kernel of squared distances, and its slope in them."""
    reach = np.sqrt(5 * squares)
    decay = np.exp(-reach)
    return (1 + reach + reach**2 / 3) * decay, -5 / 6 * (1 + reach) * decay
