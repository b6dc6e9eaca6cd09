"""Rows of scores as probabilities."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def softmax(scores: NDArray[Any]) -> NDArray[Any]:
    """Return the softmax of each row. One infinite score takes all; two, or a NaN, give NaN."""
    ones = np.ones(scores.shape[1], scores.dtype)  # NumPy's own sum is slow along short rows
    with np.errstate(all="ignore"):
        out = np.exp(scores)
        totals = out @ ones
        # Few rows need the usual shift by their greatest score, which would double the time.
        if not (totals.min() > 1e-6 and totals.max() < 1e30):
            rows = (~((totals > 1e-6) & (totals < 1e30))).nonzero()[0]
            some = scores[rows]
            is_sole = np.isposinf(some) & (np.isposinf(some).sum(axis=1, keepdims=True) == 1)
            out[rows] = some = np.exp(np.where(is_sole, 0, some - some.max(axis=1, keepdims=True)))
            totals[rows] = some @ ones
        out /= totals[:, None]
    return out
