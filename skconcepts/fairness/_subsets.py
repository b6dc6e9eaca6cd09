"""The permutation test's loop. This module loads numba, so it is imported on use."""

import numpy as np

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel


@kernel
def add_up_subsets(values: Floats, chances: Floats, moments: Floats) -> None:
    """For each row of uniform ``chances``, write the sum and the sum of squares of a random subset.

    The subset is the start of a Fisher-Yates shuffle of ``values``, which is left shuffled.
    """
    for draw in range(len(chances)):
        total, squares = 0.0, 0.0
        for at in range(chances.shape[1]):
            other = np.uintp(at + np.intp(chances[draw, at] * (len(values) - at)))
            value = values[other]
            values[other], values[at] = values[at], value
            total, squares = total + value, squares + value * value
        moments[0, draw], moments[1, draw] = total, squares
