"""Entropy and mutual information of integer codes, in nats."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.levels import Codes


def entropy_of_counts(counts: NDArray[Any], axis: int = 0) -> Any:
    """Return the entropy of the distribution that the counts are in proportion to."""
    shares = counts / counts.sum(axis, keepdims=True)
    # NumPy's logarithm is vectorised, and SciPy's ``entr`` is not.
    terms = np.maximum(shares, np.finfo(shares.dtype).tiny)
    np.log(terms, out=terms)
    terms *= shares
    return 0.0 - terms.sum(axis)


def mutual_information(first: Codes, second: Codes, weights: NDArray[Any] | None) -> float:
    """Return how much knowing one column lowers the entropy of the other."""
    first_counts, second_counts = np.bincount(first, weights), np.bincount(second, weights)
    cells = first * len(second_counts)
    cells += second
    if len(first_counts) * len(second_counts) > 8 * len(cells):  # most cells are empty
        cells = pd.factorize(cells)[0]
    apart = entropy_of_counts(first_counts) + entropy_of_counts(second_counts)
    return max(float(apart - entropy_of_counts(np.bincount(cells, weights))), 0.0)
