"""A table's columns become what a generator can imitate, and its output becomes columns again.

A column of numbers is replaced by normal scores of its ranks, so that skew, spikes and gaps need
not be learned. A category is a choice, and so is whether a number is missing.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from skconcepts._core.columns import Floats
from skconcepts._core.mixed_tables import is_discrete

N_QUANTILES = 1001
_SHARES = np.linspace(0, 1, N_QUANTILES)


def count_choices(specs: list[dict[str, Any]]) -> list[int]:
    """Return the number of options of each choice, in the order of the columns."""
    return [
        len(spec["levels"]) + spec["missing"] if spec["kind"] == "category" else 2
        for spec in specs
        if spec["kind"] == "category" or spec["missing"]
    ]


def to_scores(
    matrix: Floats, specs: list[dict[str, Any]], weights: Floats | None, rng: np.random.Generator
) -> tuple[NDArray[np.float32], NDArray[np.int64], list[dict[str, Any]]]:
    """Return the scores of the numbers, the codes of the choices, and each number's marginal."""
    weights = np.ones(len(matrix)) if weights is None else weights
    scores, codes, marginals = [], [], []
    for column, spec in zip(matrix.T, specs, strict=True):
        missing = np.isnan(column)
        if spec["kind"] == "category":
            codes.append(np.where(missing, len(spec["levels"]), column))
            continue
        if spec["missing"]:
            codes.append(missing)
        rows = rng.permutation((~missing).nonzero()[0])  # ties are broken at random
        rows = rows[column[rows].argsort(kind="stable")]
        values, ends = column[rows], weights[rows].cumsum()
        scores.append(rng.standard_normal(len(column)))
        scores[-1][rows] = ndtri(((ends - weights[rows] / 2) / ends[-1]).clip(1e-6, 1 - 1e-6))
        n_distinct = int(np.count_nonzero(np.diff(values))) + 1
        quantiles = values[ends.searchsorted(_SHARES * ends[-1])]
        discrete = is_discrete(n_distinct, len(values), N_QUANTILES)
        marginals.append({"quantiles": quantiles, "discrete": discrete})
    blank = np.empty((len(matrix), 0))
    numbers = np.column_stack([blank, *scores]).astype(np.float32)
    return numbers, np.column_stack([blank, *codes]).astype(np.int64), marginals


def calibrate(marginals: list[dict[str, Any]], outputs: Floats) -> list[dict[str, Any]]:
    """Add the generator's own quantiles, by which its scores become the table's exact marginals."""
    generated = np.quantile(outputs[:, : len(marginals)], _SHARES, axis=0).T
    return [each | {"scores": own} for each, own in zip(marginals, generated, strict=True)]


def from_scores(
    outputs: Floats,
    specs: list[dict[str, Any]],
    marginals: list[dict[str, Any]],
    rng: np.random.Generator,
) -> Floats:
    """Turn a generator's scores and logits into the matrix of a table."""
    numbers, widths = zip(outputs.T, marginals, strict=False), count_choices(specs)
    logits = outputs[:, len(marginals) :]
    logits = logits + rng.gumbel(size=logits.shape)
    choices = (group.argmax(axis=1) for group in np.split(logits, np.cumsum(widths)[:-1], axis=1))
    matrix = np.empty((len(specs), len(outputs)))
    for column, spec in zip(matrix, specs, strict=True):
        if spec["kind"] == "category":
            column[:] = next(choices)
            column[column == len(spec["levels"])] = np.nan
            continue
        scores, marginal = next(numbers)
        ranks = np.interp(scores, marginal["scores"], np.arange(N_QUANTILES))
        ranks = ranks.round() if marginal["discrete"] else ranks
        column[:] = np.interp(ranks, np.arange(N_QUANTILES), marginal["quantiles"])
        if spec["missing"]:
            column[next(choices) == 1] = np.nan
    return matrix.T
