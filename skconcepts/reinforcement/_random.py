"""Random numbers for kernels that are entered, or reseeded, millions of times.

Handing a ``Generator`` to a kernel costs more than a step of an environment, and seeding one more
than a compiled episode. So a stream here is one integer in an array, advanced by SplitMix64.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.jit import kernel
from skconcepts._core.validation import make_rng

Stream = NDArray[np.uint64]


def new_stream(random_state: Any) -> Stream:
    """Start a stream from scikit-learn's ``random_state``."""
    return make_rng(random_state).integers(2**64, size=1, dtype=np.uint64)


@kernel
def uniform(stream: Stream) -> float:
    """Draw from [0, 1)."""
    bits = stream[0] + np.uint64(0x9E3779B97F4A7C15)
    stream[0] = bits
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@kernel
def normal(stream: Stream) -> float:
    """Draw a standard normal, by the polar method."""
    while True:
        x, y = 2 * uniform(stream) - 1, 2 * uniform(stream) - 1
        radius = x * x + y * y
        if 0 < radius < 1:
            return x * math.sqrt(-2 * math.log(radius) / radius)


@kernel
def gamma(stream: Stream, shape: float) -> float:
    """Draw from a gamma law of shape at least 1 (Marsaglia and Tsang, 2000)."""
    centre = shape - 1 / 3
    width = 1 / math.sqrt(9 * centre)
    while True:
        z, u = normal(stream), uniform(stream)
        root = 1 + width * z
        cube = root * root * root
        if root > 0 and (
            u < 1 - 0.0331 * z * z * z * z
            or math.log(u) < z * z / 2 + centre * (1 - cube + math.log(cube))
        ):
            return centre * cube
