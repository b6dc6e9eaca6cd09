"""Logistic regression whose groups say yes at like rates, by an augmented Lagrangian.

A rate of decisions is a step function of the coefficients, so each round works on a smooth rate,
the mean of a steep sigmoid. Between rounds the smooth rates are moved onto the true ones, so that
it is the true gap that ends within the bound.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.optimize import minimize

from skconcepts._core.columns import Floats
from skconcepts.fairness._problem import Problem

# The width of the sigmoid that stands in for a step, in log-odds.
# A wide one moves all margins, not just those near 0, and ends more accurate.
SOFTNESS, _LEAST_SOFTNESS = 0.75, 0.1
_EASY_ROUNDS, _STRICT_ROUNDS = 6, 20
_STIFFNESS = 20.0
_MAX_WHITENED = 1000  # columns; whitening takes time cubic in their number
_MAX_STEPS, _MAX_ROUND_STEPS = 1000, 60


class Solution(NamedTuple):
    coefficients: Floats
    intercept: float
    n_rounds: int
    converged: bool


class Pull(NamedTuple):
    """A penalty of ``stiffness / 2`` times the square of how far a cell's rate is out of bounds.

    A rate plus ``shifts`` is in bounds within ``reach`` of its slice's centre, which is free.
    """

    stiffness: Floats
    shifts: Floats
    reach: Floats
    softness: float

    def forces(self, rates: Floats) -> Floats:
        """Return the penalty's slope in each rate."""
        return self.stiffness * _excess(rates + self.shifts, self.reach, self.stiffness)


class Objective:
    """The penalised log loss, in coordinates in which its curvature is about 1 every way."""

    def __init__(self, X: Any, problem: Problem, C: float, tol: float) -> None:
        self.problem, self.tol = problem, tol
        self.ridge = 1 / (C * problem.total)
        self.means = problem.costs @ X
        self.basis = _whiten(X, problem.costs, self.means, self.ridge)
        # One-hot tables often come dense, and multiply several times faster as what they are.
        mostly_zero = not sparse.issparse(X) and np.count_nonzero(X) < 0.25 * X.size
        self.X = sparse.csr_array(X) if mostly_zero else X
        self.transposed = self.X.T
        self.signs = np.where(problem.is_yes, 1.0, -1.0)

    def unpack(self, point: Floats) -> tuple[Floats, float]:
        coefficients = self.basis @ point[:-1]
        return coefficients, 3 * point[-1] - self.means @ coefficients

    def margins(self, point: Floats) -> Floats:
        coefficients, intercept = self.unpack(point)
        return self.X @ coefficients + intercept

    def minimise(self, start: Floats, pull: Pull | None, max_steps: int = _MAX_STEPS) -> Floats:
        options = {"gtol": self.tol, "ftol": 1e-15, "maxiter": max_steps, "maxcor": 30}
        return minimize(self.evaluate, start, (pull,), "L-BFGS-B", jac=True, options=options).x

    def evaluate(self, point: Floats, pull: Pull | None) -> tuple[float, Floats]:
        problem = self.problem
        coefficients, intercept = self.unpack(point)
        margins = self.X @ coefficients + intercept
        wrongness = -self.signs * margins
        losses = np.maximum(wrongness, 0) + np.log1p(np.exp(-np.abs(wrongness)))
        value = problem.costs @ losses + self.ridge / 2 * coefficients @ coefficients
        slopes = -problem.gains * np.exp(wrongness - losses)
        if pull is not None:
            steps = _soft_steps(margins, pull.softness)
            forces = pull.forces(problem.rates(steps))
            value += (forces**2 / pull.stiffness).sum() / 2
            slopes += problem.spread(forces / pull.softness) * problem.shares * steps * (1 - steps)
        total = slopes.sum()
        gradient = self.transposed @ slopes - total * self.means + self.ridge * coefficients
        return value, np.append(gradient @ self.basis, 3 * total)


def fit_penalised(objective: Objective, strength: float, max_rounds: int) -> Solution:
    """Add ``strength`` times the squared gap to the loss; of many groups, 4 times the variance."""
    problem = objective.problem
    point = objective.minimise(np.zeros(len(objective.means) + 1), None)
    if strength == 0:
        return Solution(*objective.unpack(point), 1, True)
    stiffness = np.full(problem.shape, 8 * strength / problem.n_groups)
    best, least, reach = point, np.inf, np.zeros(problem.shape)
    for n_rounds in range(1, max_rounds + 1):
        margins = objective.margins(point)
        rates = problem.rates(margins > 0)
        value = objective.evaluate(point, None)[0] + 4 * strength * rates.var(axis=1).sum()
        if value > least - objective.tol and n_rounds > _EASY_ROUNDS:
            return Solution(*objective.unpack(best), n_rounds, True)
        if value < least:
            best, least = point, value
        shifts = rates - problem.rates(_soft_steps(margins, SOFTNESS))
        point = objective.minimise(point, Pull(stiffness, shifts, reach, SOFTNESS))
    return Solution(*objective.unpack(best), max_rounds, False)


def fit_constrained(objective: Objective, max_gap: float, max_rounds: int) -> Solution:
    """Minimise the loss among the models whose decisions on these rows are within ``max_gap``."""
    problem = objective.problem
    # A cell's rate moves a row at a time, so no bound on it can be finer than that.
    allowed = np.maximum(max_gap, 1 / problem.sizes) / 2
    point = objective.minimise(np.zeros(len(objective.means) + 1), None)
    stiffness = _STIFFNESS * problem.masses / problem.masses.sum(axis=1, keepdims=True)
    forces, reach, softness = np.zeros(problem.shape), 0.9 * allowed, SOFTNESS
    met: list[Floats] = []
    missed: list[Floats] = []
    for n_rounds in range(1, max_rounds + 1):
        if n_rounds == _STRICT_ROUNDS and not met:
            allowed = np.maximum(allowed, 1 / problem.sizes)
        margins = objective.margins(point)
        rates = problem.rates(margins > 0)
        if _is_within(rates, allowed):
            met.append(point)
            # A model well inside the bounds has overshot, and a few more rounds win some back.
            if n_rounds == 1 or len(met) == 4 or not _is_within(rates, 0.7 * allowed):
                break
        else:
            missed.append(point)
        if n_rounds > _EASY_ROUNDS and not met:
            # Small groups turn on single rows, which only a steeper sigmoid tells apart.
            strays = _excess(rates, allowed, problem.masses) != 0
            stiffness = np.where(strays, np.minimum(1.5 * stiffness, _STIFFNESS), stiffness)
            reach = np.where(strays, 0.85 * reach, reach)
            softness = max(0.85 * softness, _LEAST_SOFTNESS)
        smooth = problem.rates(_soft_steps(margins, softness))
        pull = Pull(stiffness, rates - smooth + forces / stiffness, reach, softness)
        point = objective.minimise(point, pull, _MAX_ROUND_STEPS)
        forces = pull.forces(problem.rates(_soft_steps(objective.margins(point), softness)))
    if met:
        best = min(met, key=lambda point: objective.evaluate(point, None)[0])
        return Solution(*objective.unpack(best), n_rounds, True)
    allowed = np.maximum(allowed, 0.5 / np.sqrt(problem.sizes))  # the largest standard error
    last = [*missed[-8:], point]
    cuts = [_best_cut(problem, objective.margins(point), allowed) for point in last]
    at = cuts.index(max(cuts))
    coefficients, intercept = objective.unpack(last[at])
    return Solution(coefficients, intercept - cuts[at][1], n_rounds, False)


def _soft_steps(margins: Floats, softness: float) -> Floats:
    return 0.5 + 0.5 * np.tanh(margins * (0.5 / softness))


def _excess(rates: Floats, reach: Floats, weights: Floats) -> Floats:
    """Return signed distances past the bounds, about the centres of least weighted squares."""
    excess = np.empty_like(rates)
    for part, own in enumerate(rates):
        # The slope in the centre is piecewise linear, with corners at these knots.
        knots = np.sort(np.append(own - reach[part], own + reach[part]))
        slopes = _beyond(knots[:, None] - own, reach[part]) @ weights[part]
        excess[part] = _beyond(own - np.interp(0.0, slopes, knots), reach[part])
    return excess


def _beyond(distances: Floats, reach: Floats) -> Floats:
    return distances - np.clip(distances, -reach, reach)


def _is_within(rates: Floats, reach: Floats) -> bool:
    return bool(((rates - reach).max(axis=1) <= (rates + reach).min(axis=1)).all())


def _best_cut(problem: Problem, margins: Floats, allowed: Floats) -> tuple[float, float]:
    """Return the gain and the place of the best cut within bounds. One past all margins is."""
    ends = [margins.min() - 1, margins.max() + 1]
    low, high = np.percentile(margins, [1, 99])
    cuts = [0.0, *ends, *np.linspace(low, high, 40)]
    within = [cut for cut in cuts if _is_within(problem.rates(margins > cut), allowed)]
    return max((problem.gains @ (margins > cut), cut) for cut in within)


def _whiten(X: Any, weights: Floats, means: Floats, ridge: float) -> Any:
    """Return the matrix that maps well-conditioned coordinates to coefficients."""
    curvature = 0.1  # typical of p (1 - p)
    is_wide = X.shape[1] > _MAX_WHITENED
    if sparse.issparse(X):
        scaled = sparse.diags(np.sqrt(weights)) @ X
        if is_wide:
            moments = np.ravel(scaled.power(2).sum(axis=0)) - means**2
        else:
            moments = (scaled.T @ scaled).toarray() - np.outer(means, means)
    else:
        scaled = X - means
        scaled *= np.sqrt(weights)[:, None]
        moments = np.einsum("ij,ij->j", scaled, scaled) if is_wide else scaled.T @ scaled
    variances = np.maximum(moments if is_wide else moments.diagonal(), 0)
    scales = 1 / np.sqrt(curvature * variances + ridge)
    if is_wide:
        return sparse.diags(scales).tocsr()
    hessian = (curvature * moments + ridge * np.eye(len(means))) * np.outer(scales, scales)
    values, vectors = linalg.eigh(hessian)
    return scales[:, None] * (vectors / np.sqrt(np.maximum(values, 1e-10))) @ vectors.T
