"""Crossed random effects: each column's effect net of the others."""

import warnings

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.exceptions import ConvergenceWarning

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes
from skconcepts.encoding._cross_fitting import Folds, Smoother, Splits
from skconcepts.encoding._means import Target

_TOLERANCE = 1e-3
_MAX_ITERATIONS = 500


def fit_effects(
    target: Target, codes: list[Codes], sizes: list[int], smooths: list[float]
) -> list[Floats]:
    r"""Return the prior plus each level's effect: (n_outputs, size + 1) for each column.

    The last entry, for an unseen level, is the prior. The effects ``u`` minimise
    :math:`\sum_i w_i (y_i - prior - \sum_j u_j[x_{ij}])^2 + \sum_j m_j |u_j|^2`. That is the fixed
    point of backfitting. Conjugate gradients reach it at the same cost a step, and in far fewer
    steps where one column is nested in another.
    """
    prior = target.tally(np.zeros(len(target.values), np.intp), 1).prior
    tables = [np.tile(prior, size + 1) for size in sizes]
    active = [column for column, smooth in enumerate(smooths) if smooth < np.inf]
    if not active:
        return tables
    starts = np.cumsum([0] + [sizes[column] for column in active])
    indices = np.empty((len(target.values), len(active)), np.int32)
    for at, column in enumerate(active):
        indices[:, at] = codes[column] + starts[at]
    row_starts = np.arange(0, indices.size + 1, len(active))
    design = sparse.csr_matrix(
        (np.ones(indices.size), indices.ravel(), row_starts), (len(indices), starts[-1])
    )
    weights = np.ones(len(indices)) if target.weights is None else target.weights
    penalties = np.repeat([smooths[column] for column in active], np.diff(starts))
    # In these units each level's own equation has weight 1, so rare levels converge too.
    diagonal = design.T @ weights + penalties
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))

    def multiply(scaled: Floats) -> Floats:
        effects = scale * scaled
        return scale * (design.T @ (weights * (design @ effects)) + penalties * effects)

    system = LinearOperator((len(scale), len(scale)), multiply, dtype=np.float64)
    for output in range(target.n_outputs):
        moments = design.T @ (weights * (target.output(output) - prior[output]))
        scaled, unconverged = cg(system, scale * moments, rtol=_TOLERANCE, maxiter=_MAX_ITERATIONS)
        if unconverged:
            warnings.warn(
                "The joint effects did not converge. Raise smooth.", ConvergenceWarning, 2
            )
        for column, effects in zip(active, np.split(scale * scaled, starts[1:-1]), strict=True):
            tables[column][output, :-1] += effects
    return tables


def cross_fit_effects(
    plan: Folds | Splits,
    codes: list[Codes],
    sizes: list[int],
    smooths: list[float],
    smoother: Smoother,
    out: Floats,
) -> None:
    """Fill ``out`` (n_columns + 1, n_outputs, n_rows) with each column's encoding, then the sum."""

    def predict(train: Codes, test: Codes, own_smoothing: bool) -> Floats:
        target, seen = plan.target.take(train), [column[train] for column in codes]
        chosen = smooths
        if own_smoothing:
            tallies = map(target.tally, seen, sizes)
            chosen = list(map(smoother, map(target.moments, seen, tallies)))
        tables = fit_effects(target, seen, sizes, chosen)
        encoded = np.empty((len(tables) + 1, target.n_outputs, len(test) + 1))
        for column, table in enumerate(tables):
            encoded[column] = table.take(np.append(codes[column][test], -1), axis=1)
        encoded[-1] = add_effects(encoded[:-1], tables[0][:, -1:])
        return encoded

    constant = {c: out[c, :, :1].copy() for c, smooth in enumerate(smooths) if smooth == np.inf}
    plan.refit(predict, out)
    if isinstance(plan, Folds):  # a collapsed column stays exactly constant
        for column, prior in constant.items():
            out[column] = prior


def add_effects(encoded: Floats, prior: Floats) -> Floats:
    """Return the prior plus the effects of all columns, from their encodings."""
    return encoded.sum(axis=0) - (len(encoded) - 1) * prior
