"""Loops over boxes and masks. This module loads numba, so it is imported on use.

A box is a row of left, top, right, bottom and area.
"""

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats
from skconcepts._core.jit import count_bits, kernel


@kernel
def fill_corners(boxes: Floats, layout: int, out: Floats) -> tuple[int, int]:
    """Convert xyxy (0), xywh (1) or cxcywh (2). Return a bad row or -1, and the empty count."""
    n_empty = 0
    for row in range(len(boxes)):
        left, top, right, bottom = boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]
        if layout == 1:
            right, bottom = left + right, top + bottom
        elif layout == 2:
            left, right = left - right / 2, left + right / 2
            top, bottom = top - bottom / 2, top + bottom / 2
        area = (right - left) * (bottom - top)
        if not (right >= left and bottom >= top and area < np.inf):
            return row, n_empty
        n_empty += area == 0
        out[row, 0], out[row, 1], out[row, 2], out[row, 3] = left, top, right, bottom
        out[row, 4] = area
    return -1, n_empty


@kernel
def _box(boxes: Floats, row: int) -> tuple[float, ...]:
    return boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3], boxes[row, 4]


@kernel
def _iou(a: tuple[float, ...], b: tuple[float, ...], generalized: bool) -> float:
    width, height = min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])
    shared = max(width, 0.0) * max(height, 0.0)
    union = a[4] + b[4] - shared
    if generalized:
        hull = (max(a[2], b[2]) - min(a[0], b[0])) * (max(a[3], b[3]) - min(a[1], b[1]))
        return shared / union - (hull - union) / hull
    return shared / union


@kernel
def fill_paired(first: Floats, second: Floats, generalized: bool, out: Floats) -> None:
    for row in range(len(first)):
        out[row] = _iou(_box(first, row), _box(second, row), generalized)


@kernel
def fill_pairwise(first: Floats, sides: Floats, generalized: bool, out: Floats) -> None:
    """The second boxes come transposed, as ``sides``, so that the inner loop vectorises."""
    left, top, right, bottom, area = sides[0], sides[1], sides[2], sides[3], sides[4]
    for row in range(len(first)):
        box, results = _box(first, row), out[row]
        for at in range(len(results)):
            other = left[at], top[at], right[at], bottom[at], area[at]
            results[at] = _iou(box, other, generalized)


@kernel
def _count_shared(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> int:
    total = 0
    for at in range(len(first)):
        total += count_bits(first[at] & second[at])
    return total


@kernel
def fill_shared_paired(first: NDArray[np.uint64], second: NDArray[np.uint64], out: Floats) -> None:
    """Count the pixels that each mask shares with its partner, from rows of packed bits."""
    for row in range(len(first)):
        out[row] = _count_shared(first[row], second[row])


@kernel
def fill_shared_pairwise(
    first: NDArray[np.uint64], second: NDArray[np.uint64], out: Floats
) -> None:
    """Count the pixels that each pair of masks shares."""
    for row in range(len(first)):
        # An object covers a small part of an image.
        start, end = 0, first.shape[1]
        while start < end and not first[row, start]:
            start += 1
        while start < end and not first[row, end - 1]:
            end -= 1
        for at in range(len(second)):
            out[row, at] = _count_shared(first[row, start:end], second[at, start:end])
