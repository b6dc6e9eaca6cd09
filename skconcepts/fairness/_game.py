"""The reduction's search: prices on the groups' rates, and the rules that answer them.

At given prices, the best rule solves a weighted classification. Each answer is a plane under a
convex bound on the gain, and the next prices are the lowest point above the planes within a box
about the best so far (the box-step method of Marsten, Hogan and Blankenship, 1975). The planes use
all that was learnt, so this takes far fewer fits than a gradient step for each.
"""

import numpy as np
from scipy import sparse

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes
from skconcepts.fairness._problem import Problem, best_mixture, solve_program

# A fitted model is tried at each of these thresholds on its log-odds, which costs no further fit.
THRESHOLDS = np.array([0.0, -np.inf, np.inf, -1.0, -0.5, -0.25, -0.1, 0.1, 0.25, 0.5, 1.0])
_WIDEST = 1000


class Game:
    """The rules found so far. Rule ``i`` is model ``i // len(THRESHOLDS)`` at one threshold."""

    def __init__(self, problem: Problem, max_gap: float) -> None:
        self.problem, self.max_gap = problem, max_gap
        self.gains = np.empty(0)
        self.rates = np.empty((0, problem.masses.size))
        self.tried: list[Floats] = []
        # How far the prices may move, in units of a row's own cost of error.
        self.radius = 0.5

    def add(self, prices: Floats, scores: Floats) -> None:
        """Record the scores of the model that was fitted at some prices."""
        decisions = scores > THRESHOLDS[:, None]
        self.gains = np.append(self.gains, decisions @ self.problem.gains)
        self.rates = np.vstack([self.rates, [self.problem.rates(d).ravel() for d in decisions]])
        self.tried.append(prices)
        if len(self.tried) > 1:
            is_best = self._bounds().argmin() == len(self.tried) - 1
            self.radius *= 1.2 if is_best else 0.7

    def row_gains(self, prices: Floats) -> Floats:
        """Return what a yes gains in each row, net of its price."""
        return self.problem.gains - self.problem.spread(prices) * self.problem.shares

    def mix(self) -> tuple[Codes, Floats, float]:
        """Return the best fair mixture's rules and chances, and how much more could be gained."""
        owners = np.zeros(len(self.gains), np.intp)
        # Among rules that tie, the earliest models and their own thresholds are the plainest.
        gains = self.gains - 1e-9 * np.arange(len(owners))
        chances = best_mixture(gains, self.rates.T, owners, self.problem.shape, self.max_gap)
        rules = chances.nonzero()[0]
        return rules, chances[rules], float(self._bounds().min() - chances @ self.gains)

    def next_prices(self, room: float) -> Floats:
        """Return the best prices in the box, which grows until they promise a share of ``room``."""
        best = self._bounds().min()
        while True:
            prices = self._lowest_in_box()
            if best - self._bound(prices.reshape(1, -1))[0] > 0.1 * room or self.radius > _WIDEST:
                return prices
            self.radius *= 2

    def _lowest_in_box(self) -> Floats:
        """Minimise the bound. The variables are the bound, and the prices' two signed parts."""
        n_slices, n_groups = self.problem.shape
        size = n_slices * n_groups
        centre = self.tried[self._bounds().argmin()].ravel()
        reach = self.radius * self.problem.masses.ravel()
        low, high = centre - reach, centre + reach
        sums = sparse.kron(sparse.eye(n_slices), np.ones((1, n_groups)))
        solution = solve_program(
            np.concatenate([[1.0], np.full(size, self.max_gap), np.zeros(size)]),
            A_ub=np.hstack([-np.ones((len(self.gains), 1)), -self.rates, self.rates]),
            b_ub=-self.gains,
            A_eq=sparse.hstack([np.zeros((n_slices, 1)), sums, -sums]),
            b_eq=np.zeros(n_slices),
            bounds=np.vstack(
                [
                    [-np.inf, np.inf],
                    np.maximum(np.column_stack([low, high]), 0),
                    np.maximum(np.column_stack([-high, -low]), 0),
                ]
            ),
        )
        return (solution[1 : size + 1] - solution[size + 1 :]).reshape(n_slices, n_groups)

    def _bounds(self) -> Floats:
        return self._bound(np.array([tried.ravel() for tried in self.tried]))

    def _bound(self, prices: Floats) -> Floats:
        """For each row of prices, the most that a fair mixture can gain (weak duality)."""
        best = (self.gains - prices @ self.rates.T).max(axis=1)
        return best + self.max_gap * np.maximum(prices, 0).sum(axis=1)
