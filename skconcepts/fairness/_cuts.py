"""The best thresholds for each group, from one score a row."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes
from skconcepts.fairness._problem import Problem, best_mixture

# Scores that differ by rounding alone are one score.
_TIE = 1e-9


class Curve(NamedTuple):
    """One group's thresholds from high to low, with the gain and the rates of each."""

    thresholds: Floats
    gains: Floats
    rates: Floats  # (n_slices, n_thresholds)
    corners: Codes  # the thresholds on the convex hull of the ROC curve


def choose_thresholds(problem: Problem, scores: Floats, max_gap: float) -> tuple[Floats, Floats]:
    """Return each group's thresholds and their chances, both of shape (n_groups, n_mixed).

    Every best rule is a mixture of corners of the group's ROC hull, so the choice is a small
    linear program.
    """
    order = np.lexsort((-scores, problem.groups))
    members = np.split(order, np.bincount(problem.groups).cumsum()[:-1])
    curves = [_trace(problem, scores, rows) for rows in members]
    n_slices, n_groups = problem.shape
    owners = np.repeat(np.arange(n_groups), [len(curve.corners) for curve in curves])
    own_rates = np.hstack([curve.rates[:, curve.corners] for curve in curves])
    cells = np.arange(n_slices)[:, None] * n_groups + owners
    rules = np.tile(np.arange(len(owners)), n_slices)
    rates = sparse.csr_array((own_rates.ravel(), (cells.ravel(), rules)))
    gains = np.concatenate([curve.gains[curve.corners] for curve in curves])
    mixture = best_mixture(gains, rates, owners, problem.shape, max_gap)

    mixtures = []
    for group, curve in enumerate(curves):
        own = mixture[owners == group]
        chosen, own = curve.corners[own > 0], own[own > 0]
        if n_slices == 1 and len(chosen) > 1:
            chosen, own = _narrow(curve.rates[0], curve.rates[0, chosen] @ own)
        mixtures.append((curve.thresholds[chosen], own))
    width = max(len(own) for _, own in mixtures)
    return (
        np.array([np.pad(cuts, (0, width - len(cuts)), "edge") for cuts, _ in mixtures]),
        np.array([np.pad(own, (0, width - len(own))) for _, own in mixtures]),
    )


def _trace(problem: Problem, scores: Floats, rows: Codes) -> Curve:
    ranked = scores[rows]
    ends = np.append((ranked[:-1] - ranked[1:] > _TIE).nonzero()[0], len(rows) - 1)
    between = (ranked[ends[:-1]] + ranked[ends[:-1] + 1]) / 2

    def accumulate(values: Floats) -> Floats:
        return np.append(0.0, values.cumsum()[ends])

    slices = problem.cells[rows] // problem.n_groups
    shares = problem.shares[rows]
    rates = np.array([accumulate(shares * (slices == part)) for part in range(problem.shape[0])])
    starts = np.append(0, ends[:-1] + 1)
    weights = np.add.reduceat(problem.weights[rows], starts)
    yeses = np.add.reduceat(problem.weights[rows] * problem.is_yes[rows], starts)
    corners = isotonic_regression(yeses / weights, weights=weights, increasing=False).blocks
    thresholds = np.concatenate([[np.inf], between, [-np.inf]])
    return Curve(thresholds, accumulate(problem.gains[rows]), rates, corners.astype(np.intp))


def _narrow(rates: Floats, target: float) -> tuple[Codes, Floats]:
    """Reach one rate by two neighbouring thresholds, so that chance decides one score at most."""
    high = int(np.clip(np.searchsorted(rates, target), 1, len(rates) - 1))
    step = rates[high] - rates[high - 1]
    chance = float(np.clip((target - rates[high - 1]) / step, 0, 1)) if step > 0 else 1.0
    return np.array([high - 1, high]), np.array([1 - chance, chance])
