"""The normal variables behind ranked columns, and their correlations."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import ndtri

from skconcepts._core.columns import Floats

_ORDERING_ROWS = 100_000
_ORDERING_SWEEPS = 3
_HERMITE_TERMS = 40
_MAX_THRESHOLDS = 500
_BLOCK_CELLS = 2**20
_LEAST_EIGENVALUE = 1e-6


class Ranking(NamedTuple):
    """A column's distinct values, their counts, and each row's place among them (-1 if missing).

    A standard normal variable passes from one value to the next at the ``thresholds``. ``scores``
    is its mean under each value, then 0 for a missing one.
    """

    values: Floats
    counts: NDArray[np.intp]
    places: NDArray[np.intp]
    thresholds: Floats
    scores: Floats

    @classmethod
    def of(cls, column: Floats) -> "Ranking":
        places, values = pd.factorize(column)
        counts = np.bincount(places + 1, minlength=1)[1:]
        return cls(values, counts, places, np.empty(0), np.empty(0)).reorder(values.argsort())

    def reorder(self, order: NDArray[np.intp]) -> "Ranking":
        moves = np.full(len(order) + 1, -1)
        moves[order] = np.arange(len(order))
        counts = self.counts[order]
        thresholds = ndtri(counts.cumsum()[:-1] / counts.sum())
        density = np.concatenate([[0], _density(thresholds), [0]])
        scores = np.append((density[:-1] - density[1:]) * counts.sum() / counts, 0)
        return Ranking(self.values[order], counts, moves.take(self.places), thresholds, scores)


def order_levels(rankings: list[Ranking], free: Sequence[int]) -> list[Ranking]:
    """Put the values of each free column in the order that the other columns predict best.

    That is the order of their scores on the first canonical variate between the column's
    indicators and the other columns. Columns take turns, as each order changes the others' best.
    """
    rankings, free = list(rankings), [at for at in free if len(rankings[at].values) > 2]
    if not free or len(rankings) == 1:
        return rankings
    rows = slice(None, None, -(-len(rankings[0].places) // _ORDERING_ROWS))
    scores = np.array([each.scores.take(each.places[rows]) for each in rankings]).T.copy()
    n_rows = len(scores)
    products = scores.T @ scores + 1e-3 * n_rows * np.eye(len(rankings))
    for at in free * _ORDERING_SWEEPS:
        places, n_levels = rankings[at].places[rows], len(rankings[at].values)
        members = sparse.csc_array(
            (places >= 0, places.clip(0), np.arange(n_rows + 1)), (n_levels, n_rows), np.float64
        )
        others = np.delete(np.arange(len(rankings)), at)
        sums, sizes = (members @ scores)[:, others], (members @ np.ones(n_rows))[:, None] + 1
        sums -= sizes * sums.sum(axis=0) / sizes.sum()
        slopes = np.linalg.solve(products[np.ix_(others, others)], (sums / sizes).T)
        merit = np.ones(n_levels) + np.arange(n_levels)
        for _ in range(30):  # power iteration
            merit = (sums.T @ merit) @ slopes
            merit /= np.abs(merit).max() or 1
        rankings[at] = rankings[at].reorder(merit.round(9).argsort(kind="stable"))
        scores[:, at] = own = rankings[at].scores.take(rankings[at].places[rows])
        products[others, at] = products[at, others] = (own @ scores)[others]
    return rankings


def estimate_correlation(rankings: list[Ranking]) -> Floats:
    """Return the latent correlations under which the scores covary as they do in the data.

    Ties weaken a correlation: for a rare category, to a fraction. By Mehler's formula the scores'
    covariance is the sum over m of ``a_m b_m rho**m``, for their Hermite coefficients a and b.
    This rises with rho, and is solved for it by bisection.
    """
    covariance = _covariance(rankings)
    terms = _hermite_coefficients(rankings)
    first, second = np.triu_indices(len(rankings), 1)
    correlation = np.eye(len(rankings))
    for block in _blocks(len(first), _HERMITE_TERMS * 16):
        left, right = first[block], second[block]
        series, wanted = terms[:, left] * terms[:, right], covariance[left, right]
        rho = np.zeros(len(left))
        for step in 0.5 ** np.arange(1, 15):
            reached = rho * np.polynomial.polynomial.polyval(rho, series, False)
            rho += step * np.sign(wanted - reached)
        correlation[left, right] = correlation[right, left] = rho
    return _make_definite(correlation, terms[0])


def _covariance(rankings: list[Ranking]) -> Floats:
    """Return the mean product of each pair's scores, over the rows that have both."""
    tables, n_rows = [each.scores for each in rankings], len(rankings[0].places)
    gappy = [at for at, each in enumerate(rankings) if each.counts.sum() < n_rows]
    products, both = np.zeros((len(tables),) * 2), np.zeros((len(gappy),) * 2)
    for rows in _blocks(n_rows, len(tables)):
        places = np.array([each.places[rows] for each in rankings])
        scores = np.array([table.take(each) for table, each in zip(tables, places, strict=True)])
        products += scores @ scores.T
        present = (places[gappy] >= 0).astype(np.float64)
        both += present @ present.T
    sizes = np.array([each.counts.sum() for each in rankings], np.float64)
    overlaps = np.minimum.outer(sizes, sizes)
    overlaps[np.ix_(gappy, gappy)] = both
    return products / overlaps.clip(1)


def _hermite_coefficients(rankings: list[Ranking]) -> Floats:
    """Expand each score, a step function of its latent variable, in normalised Hermite terms."""
    places, masses = zip(*map(_steps, rankings), strict=True)
    owners = np.arange(len(rankings)).repeat(list(map(len, places)))
    at, term = np.concatenate(places), np.concatenate(masses)
    previous, coefficients = np.zeros_like(term), np.empty((_HERMITE_TERMS, len(rankings)))
    for order in range(_HERMITE_TERMS):
        coefficients[order] = np.bincount(owners, term, len(rankings))
        previous, term = term, at * term - order * previous
    return coefficients / np.sqrt(np.arange(1.0, _HERMITE_TERMS + 1).cumprod())[:, None]


def _steps(ranking: Ranking) -> tuple[Floats, Floats]:
    """Return where the score jumps, and each jump times the density there."""
    at, jumps = ranking.thresholds, np.diff(ranking.scores[:-1])
    masses = jumps * _density(at)
    if len(at) > _MAX_THRESHOLDS:  # merge near neighbours
        cells = ((at - at[0]) * (_MAX_THRESHOLDS / (at[-1] - at[0]))).astype(np.intp)
        moments: Any = np.bincount(cells, masses * at)
        merged: Any = np.bincount(cells, masses)
        at, masses = moments[merged > 0] / merged[merged > 0], merged[merged > 0]
    return at, masses


def _make_definite(correlation: Floats, information: Floats) -> Floats:
    """Return a valid correlation matrix, changing most the columns whose ties tell least."""
    scale = np.sqrt(np.outer(*[information.clip(1e-3)] * 2))
    values, vectors = np.linalg.eigh(correlation * scale)
    if values[0] >= _LEAST_EIGENVALUE:
        return correlation
    repaired = (vectors * values.clip(_LEAST_EIGENVALUE)) @ vectors.T
    return repaired / np.sqrt(np.outer(repaired.diagonal(), repaired.diagonal()))


def _density(at: Floats) -> Floats:
    return np.exp(-at * at / 2) / np.sqrt(2 * np.pi)


def _blocks(length: int, width: int) -> Iterator[Any]:
    step = max(_BLOCK_CELLS // width, 1)
    return (slice(start, start + step) for start in range(0, length, step))
