"""The training rows as a constrained problem: what a yes gains, and which rates must agree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import linprog

from skconcepts._core.columns import Flags, Floats
from skconcepts._core.levels import Codes

CONSTRAINTS = ("demographic_parity", "equal_opportunity", "equalized_odds")


class Problem:
    """Rows of positive weight, in cells whose rates of yes are compared between groups.

    A yes is the second class. A *slice* is the rows that a constraint looks at together: all of
    them, or those of one class. A *cell* is one group's rows in one slice. Figures of cells have
    the shape (n_slices, n_groups).
    """

    def __init__(
        self,
        is_yes: Flags,
        groups: Codes,
        weights: Floats,
        slices: Codes,
        n_slices: int,
        balanced: bool,
    ) -> None:
        """``slices`` holds ``n_slices`` for a row that counts in no rate."""
        self.is_yes, self.groups, self.weights = is_yes, groups, weights
        self.n_groups = int(groups.max()) + 1
        self.shape = (n_slices, self.n_groups)
        self.cells = np.minimum(slices * self.n_groups + groups, n_slices * self.n_groups)
        self.total = weights.sum()
        self.masses = self.sum_cells(weights) / self.total
        # A weight of k is k rows, and a fraction is still one.
        self.sizes = self.sum_cells(np.maximum(weights, 1))
        with np.errstate(divide="ignore"):
            self.shares = weights * self.spread(1 / (self.masses * self.total))
        self.costs = weights / self.total
        if balanced:
            classes = is_yes.astype(np.intp)
            self.costs /= 2 * np.bincount(classes, self.costs)[classes]
        # How much saying yes to a row, and not no, lowers the error.
        self.gains = np.where(is_yes, self.costs, -self.costs)

    def sum_cells(self, values: NDArray[Any]) -> NDArray[Any]:
        size = self.shape[0] * self.shape[1]
        return np.bincount(self.cells, values, size + 1)[:size].reshape(self.shape)

    def spread(self, by_cell: Floats) -> Floats:
        """Give each row the figure of its cell, or 0 if it has none."""
        return np.append(by_cell, 0.0).take(self.cells)

    def rates(self, decisions: NDArray[Any]) -> Floats:
        return self.sum_cells(self.shares * decisions)

    def gap(self, decisions: NDArray[Any]) -> float:
        return float(np.ptp(self.rates(decisions), axis=1).max())


def best_mixture(
    gains: Floats, rates: Any, owners: Codes, shape: tuple[int, int], max_gap: float
) -> Floats:
    """Return the chances of some rules that gain most while the rates stay within ``max_gap``.

    ``rates`` (n_cells, n_rules) is what each rule adds to each cell's rate. The chances of the
    rules of one owner sum to 1. Each slice has a free floor, and every rate lies between that and
    ``max_gap`` above it.
    """
    n_slices, n_groups = shape
    n_rules = len(gains)
    floors = sparse.kron(sparse.eye(n_slices), np.ones((n_groups, 1)))
    above_floor = sparse.hstack([sparse.csr_array(rates), -floors])
    ownership = sparse.csr_array(
        (np.ones(n_rules), (owners, np.arange(n_rules))), (owners.max() + 1, n_rules + n_slices)
    )
    chances = solve_program(
        np.append(-gains, np.zeros(n_slices)),
        A_ub=sparse.vstack([above_floor, -above_floor]),
        b_ub=np.repeat([max_gap, 0.0], n_slices * n_groups),
        A_eq=ownership,
        b_eq=np.ones(ownership.shape[0]),
    )[:n_rules]
    chances[chances < 1e-9] = 0
    return chances / np.bincount(owners, chances)[owners]


def solve_program(costs: Floats, **constraints: Any) -> Floats:
    """Minimise a linear program that is known to have a solution."""
    result = linprog(costs, method="highs-ds", **constraints)
    if not result.success:
        raise RuntimeError(f"The linear program of the constraint failed: {result.message}")
    return result.x
