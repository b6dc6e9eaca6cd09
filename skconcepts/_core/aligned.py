"""Arrays that start on a cache line, so that no vector instruction straddles two."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

LINE_BYTES = 64


def aligned_zeros(shape: tuple[int, ...], dtype: Any = np.float64) -> NDArray[Any]:
    """Like ``np.zeros``, whose arrays may start at any multiple of 16 bytes."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.full(n_bytes + LINE_BYTES, 0, np.uint8)  # gets huge pages, in any NumPy
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % LINE_BYTES)
