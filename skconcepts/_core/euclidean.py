"""Exact Euclidean distances between all rows. This module loads numba, so it is imported on use."""

import math
from typing import Any

import numpy as np

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel

_STRIPE = 96  # rows that stay in the cache while all the later ones pass
_STRIPE_WORK = 2**31  # Ctrl-C acts between stripes


def euclidean_matrix(points: Floats) -> Floats:
    """Return a symmetric matrix. scikit-learn's distances lose their digits far from the origin."""
    n, width = points.shape
    points = np.pad(np.ascontiguousarray(points), [(0, 0), (0, -width % 4)])
    matrix, step = np.empty((n, n)), min(max(_STRIPE_WORK // points.size, 1), _STRIPE)
    for start in range(0, n, step):
        stripe = slice(start, start + step)
        across = points[stripe].T.copy()
        block = np.zeros((n - start, across.shape[1]))
        _fill(points[start:], across, block)
        matrix[start:, stripe], matrix[stripe, start:] = block, block.T
    return matrix


@kernel
def _fill(points: Any, across: Any, block: Any) -> None:
    """``across`` has a column for each point, so that the loop vectorises, four axes a pass."""
    for row in range(len(points)):
        out = block[row]
        for axis in range(0, len(across), 4):
            here, there = points[row, axis:], across[axis:]
            a, b, c, d = here[0], here[1], here[2], here[3]
            for other in range(len(out)):
                total = out[other] + (a - there[0, other]) ** 2 + (b - there[1, other]) ** 2
                out[other] = total + (c - there[2, other]) ** 2 + (d - there[3, other]) ** 2
        for other in range(len(out)):
            out[other] = math.sqrt(out[other])
