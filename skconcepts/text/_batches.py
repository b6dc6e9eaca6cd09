"""Runs of rows, short enough for the cache and for Ctrl-C."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


def batches(offsets: NDArray[np.intp], size: int) -> Iterator[tuple[int, int]]:
    """Cut rows that start at ``offsets`` into runs of about ``size``, as (first, past the last)."""
    if offsets[-1] <= size:
        return iter([(0, len(offsets) - 1)])
    cuts = np.diff(offsets[:-1] // size).nonzero()[0] + 1
    return pairwise([0, *cuts.tolist(), len(offsets) - 1])
