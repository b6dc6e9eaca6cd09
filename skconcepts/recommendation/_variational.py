"""Ratings as ``user bias + item bias + user factors @ item factors``, by alternating updates.

Each user and item has a Gaussian posterior over its ``size`` unknowns, (bias, factors). With no
noise the posterior is a point, and this is alternating least squares. A row of *moments* describes
``t = (1, factors, bias)``: the lower triangle of ``E[t t']`` row by row, and then ``E[t]``, each
padded to whole blocks.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from skconcepts._core.aligned import aligned_zeros
from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel, unsigned
from skconcepts._core.lanes import LANES, load, repeat, store
from skconcepts._core.threads import map_threads
from skconcepts.recommendation._history import History
from skconcepts.recommendation._pairs import row_runs

# This many moments are summed at once, and this many rows are solved side by side.
_BLOCK = 4 * LANES


class Prior(NamedTuple):
    """What draws a row's unknowns towards ``centre``: the noise times their precision."""

    penalty: Floats
    centre: Floats


class Layout(NamedTuple):
    """Where the expectations of the unknowns lie in a row of moments."""

    products: Any  # (size, size)
    alone: Any  # each times the 1 of t
    first_mean: int
    width: int

    @property
    def means(self) -> Any:
        return self.first_mean + _places_in_t(len(self.alone))


@cache
def layout_of(size: int) -> Layout:
    """Lay out the moments of ``size`` unknowns."""
    in_t = _places_in_t(size)
    high, low = np.maximum.outer(in_t, in_t), np.minimum.outer(in_t, in_t)
    lengths = (size + 1) * (size + 2) // 2, size + 1
    n_products, n_means = (-(-length // _BLOCK) * _BLOCK for length in lengths)
    products, alone = high * (high + 1) // 2 + low, in_t * (in_t + 1) // 2
    return Layout(products, alone, n_products, n_products + n_means)


class Side:
    """The users or the items: their cells, and their current moments."""

    def __init__(self, cells: History, offset: float, size: int) -> None:
        self.offsets, self.others = cells.offsets, cells.others.astype(np.intp)
        weights, weighted = cells.sums.T
        # Each cell's weight, and its weight times its rating less the offset.
        self.amounts = np.array([weights, weighted - weights * offset])
        self.sum_of_squares = float((self.amounts[1] ** 2 / weights).sum())
        self.size, self.layout = size, layout_of(size)
        self.moments = aligned_zeros((len(self.offsets) - 1, self.layout.width))
        self.runs = row_runs(self.offsets, self.layout.width, size**3)

    def update(self, theirs: Floats, prior: Prior, noise: float, n_jobs: Any) -> tuple[Any, float]:
        """Solve each row. Return the mean moments, and the expected sum of squared errors."""
        products, alone, first_mean, width = self.layout
        cells = self.offsets, self.others, self.amounts
        model = theirs, prior.penalty, prior.penalty @ prior.centre, noise

        def solve(run: tuple[int, int]) -> Floats:
            totals, row_sums, *scratch = aligned_zeros((6, width + 1, _BLOCK))
            outputs = self.moments, totals, row_sums[:width].reshape(_BLOCK, width)
            _solve_rows(*run, *cells, *model, products, alone, first_mean, *outputs, *scratch)
            return totals.sum(axis=1)

        totals: Any = sum(map_threads(solve, self.runs, n_jobs if self.runs[1:] else None))
        return totals[:-1] / len(self.moments), totals[-1] + self.sum_of_squares

    def means(self) -> Floats:
        """Return each row's expected unknowns."""
        return self.moments.take(self.layout.means, axis=1)

    def covariances(self) -> Floats:
        """Return the lower triangle of each row's covariance."""
        means, (rows, columns) = self.means(), np.tril_indices(self.size)
        products = self.moments.take(self.layout.products[rows, columns], axis=1)
        return products - means.take(rows, axis=1) * means.take(columns, axis=1)


def to_moments(means: Floats, covariances: Floats | None = None) -> Floats:
    """Return the moments of rows with these means and, as lower triangles, covariances."""
    size, layout = means.shape[1], layout_of(means.shape[1])
    t = np.vstack([np.ones(len(means)), means.T[1:], means.T[:1]])
    moments = np.zeros((layout.width, len(means)))
    for i in range(size + 1):
        np.multiply(t[: i + 1], t[i], out=moments[i * (i + 1) // 2 :][: i + 1])
    moments[layout.first_mean :][: size + 1] = t
    if covariances is not None:
        moments[layout.products[np.tril_indices(size)]] += covariances.T
    return moments.T.copy()


def _places_in_t(size: int) -> Any:
    return np.append(size, np.arange(1, size))


@kernel
def _solve_rows(
    first: int,
    stop: int,
    offsets: Any,
    others: Any,
    amounts: Floats,
    theirs: Floats,
    penalty: Floats,
    pull: Floats,
    noise: float,
    products: Any,
    alone: Any,
    first_mean: int,
    ours: Floats,
    totals: Floats,
    row_sums: Floats,
    sums: Floats,
    inverse: Floats,
    result: Floats,
    scratch: Floats,
) -> None:
    """A row's (bias, factors) multiply the other side's (1, factors).

    So the weighted sum of the other side's moments starts with the row's normal equations. From
    ``sums`` on, a column is a row of the block. The last row of ``totals`` gets the squared error.
    """
    size, width = len(pull), ours.shape[1]
    n_square = size * (size + 1) // 2  # where the products with the other side's bias start
    for begin in range(first, stop, _BLOCK):
        n_rows = min(_BLOCK, stop - begin)
        for r in range(_BLOCK):
            row = begin + min(r, n_rows - 1)
            end = offsets[row + (r < n_rows)]  # past the last row, there are no cells
            for m in range(0, width, _BLOCK):
                a = b = c = d = repeat(0.0)
                kind = unsigned(m >= first_mean)
                for cell in range(offsets[row], end):
                    other, amount = others[unsigned(cell)], repeat(amounts[kind, unsigned(cell)])
                    a = a + amount * load(theirs, other, m)
                    b = b + amount * load(theirs, other, m + LANES)
                    c = c + amount * load(theirs, other, m + 2 * LANES)
                    d = d + amount * load(theirs, other, m + 3 * LANES)
                store(row_sums, r, m, a)
                store(row_sums, r, m + LANES, b)
                store(row_sums, r, m + 2 * LANES, c)
                store(row_sums, r, m + 3 * LANES, d)
        for m in range(width):
            for r in range(_BLOCK):
                sums[m, r] = row_sums[r, m]

        for i in range(size):
            for j in range(i + 1):
                m = _packed(i, j)
                for r in range(0, _BLOCK, LANES):
                    store(inverse, m, r, load(sums, m, r) + repeat(penalty[i, j]))
        _invert(inverse, size, scratch)

        for r in range(0, _BLOCK, LANES):
            # ``scratch`` holds each unknown's mean.
            cross = load(sums, first_mean + size, r)
            error = load(sums, n_square + size, r) - cross - cross
            for i in range(size):
                mean = repeat(0.0)
                for j in range(size):
                    target = load(sums, first_mean + j, r) - load(sums, n_square + j, r)
                    mean = mean - load(inverse, _packed(i, j), r) * (target + repeat(pull[j]))
                store(scratch, i, r, mean)
                store(result, alone[i], r, mean)
                store(result, first_mean + (i if i else size), r, mean)
                target = load(sums, first_mean + i, r) - load(sums, n_square + i, r)
                error = error - (mean + mean) * target
                for j in range(i + 1):
                    m = _packed(i, j)
                    product = mean * load(scratch, j, r) - repeat(noise) * load(inverse, m, r)
                    store(result, products[i, j], r, product)
                    error = error + repeat(1.0 + (i != j)) * product * load(sums, m, r)
            store(result, 0, r, repeat(1.0))
            store(result, first_mean, r, repeat(1.0))
            store(result, width, r, error)

        for r in range(n_rows):
            for m in range(width):
                ours[unsigned(begin + r), m] = result[m, r]
        for r in range(n_rows, _BLOCK):
            for m in range(width + 1):
                result[m, r] = 0.0
        for m in range(width + 1):
            for r in range(0, _BLOCK, LANES):
                store(totals, m, r, load(totals, m, r) + load(result, m, r))


@kernel
def _invert(matrices: Floats, size: int, scratch: Floats) -> None:
    """Turn each packed positive-definite matrix into minus its inverse, by the sweep operator."""
    for pivot in range(size):
        for r in range(_BLOCK):
            scratch[size, r] = 1 / matrices[_packed(pivot, pivot), r]
        for i in range(size):
            for r in range(0, _BLOCK, LANES):
                store(scratch, i, r, load(matrices, _packed(i, pivot), r))
        m = 0
        for i in range(size):
            a = load(scratch, i, 0) * load(scratch, size, 0)
            b = load(scratch, i, LANES) * load(scratch, size, LANES)
            c = load(scratch, i, 2 * LANES) * load(scratch, size, 2 * LANES)
            d = load(scratch, i, 3 * LANES) * load(scratch, size, 3 * LANES)
            for j in range(i + 1):
                store(matrices, m, 0, load(matrices, m, 0) - a * load(scratch, j, 0))
                r = LANES
                store(matrices, m, r, load(matrices, m, r) - b * load(scratch, j, r))
                r = 2 * LANES
                store(matrices, m, r, load(matrices, m, r) - c * load(scratch, j, r))
                r = 3 * LANES
                store(matrices, m, r, load(matrices, m, r) - d * load(scratch, j, r))
                m += 1
        for i in range(size):
            m = _packed(i, pivot)
            for r in range(0, _BLOCK, LANES):
                entry = repeat(-1.0) if i == pivot else load(scratch, i, r)
                store(matrices, m, r, entry * load(scratch, size, r))


@register_jitable
def _packed(i: int, j: int) -> int:
    high, low = (i, j) if i > j else (j, i)
    return (high * (high + 1) >> 1) + low
