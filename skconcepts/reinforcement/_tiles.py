"""Observations become rows of a table: one for discrete parts and bins, several for tiles.

A *grid* has a row for each number in an observation, with the columns named below.
"""

import math
from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.jit import kernel
from skconcepts._core.validation import check_number
from skconcepts.reinforcement._updates import Integers

LOW, WIDTH, CELLS, CONTINUOUS = range(4)
_AUTO_CELLS = 2**16
# A declared range this many times the observed one stands for "unbounded".
_LOOSE = 1e4


def check_bins(n_bins: Any) -> None:
    """Require "auto", a count, or a list of counts."""
    for count in n_bins if isinstance(n_bins, list | tuple | np.ndarray) else [n_bins]:
        check_number("n_bins", count, at_least=1, integer=True, also=["auto"] * (count is n_bins))


def read_bounds(bounds: Any) -> Floats | None:
    """Return ``bounds`` as an array of (low, high) rows."""
    if bounds is None:
        return None
    limits = np.atleast_2d(as_numbers(bounds, "bounds")).astype(np.float64)
    if limits.shape[1:] != (2,) or (limits[:, 0] >= limits[:, 1]).any():
        raise ValueError(f"bounds must be (low, high) pairs with low < high; got {bounds!r}.")
    return limits


def make_grid(
    ranges: Floats, n_bins: Any, n_tilings: int, bounds: Floats | None, sample: Callable[[], Floats]
) -> Floats:
    """Lay a grid over (low, high, is continuous) rows. ``sample`` returns some observations."""
    low, high, continuous = ranges.T
    grid = np.column_stack([low, np.ones(len(low)), high - low + 1, continuous])
    binned = continuous.nonzero()[0]
    if len(binned) == 0:
        return grid
    if isinstance(n_bins, str):
        room = _AUTO_CELLS / math.prod(np.delete(grid[:, CELLS], binned).tolist())
        n_bins = min(max(int(room ** (1 / len(binned))) - 1, 2), 10)
    counts = np.full(len(binned), n_bins) if isinstance(n_bins, Integral) else np.asarray(n_bins)
    if bounds is None:
        bounds = _usable_bounds(ranges[binned, :2], sample()[:, binned])
    for name, given in (("n_bins", counts), ("bounds", bounds)):
        if len(given) != len(binned):
            raise ValueError(
                f"{name} has {len(given)} entries, and env's observations have {len(binned)} "
                "continuous numbers. Give one for each."
            )
    grid[binned, LOW] = bounds[:, 0]
    grid[binned, WIDTH] = (bounds[:, 1] - bounds[:, 0]) / counts
    grid[binned, CELLS] = counts + (n_tilings > 1)  # a shifted tiling overhangs
    return grid


def count_cells(grid: Floats) -> int:
    """Count the cells of one tiling."""
    return int(min(math.prod(grid[:, CELLS].tolist()), 1e300))


def _usable_bounds(declared: Floats, seen: Floats) -> Floats:
    low, high = seen.min(axis=0), seen.max(axis=0)
    span = np.where(high > low, high - low, np.maximum(abs(high), 1))
    observed = np.column_stack([low - span / 4, high + span / 4])
    loose = abs(declared - observed) > _LOOSE * span[:, None]
    return np.where(loose, observed, declared)


@kernel
def locate(grid: Floats, observation: Floats, rows: Integers) -> bool:
    """Fill in an observation's row in each tiling, and tell whether it is a valid one.

    Tilings are shifted by odd multiples, so that they do not line up along the diagonal.
    """
    n_tilings, valid = len(rows), True
    for tiling in range(n_tilings):
        rows[tiling] = tiling
    for axis in range(len(grid)):
        place, n_cells = (
            (observation[axis] - grid[axis, LOW]) / grid[axis, WIDTH],
            grid[axis, CELLS],
        )
        stride = (2 * axis + 1) % n_tilings if grid[axis, CONTINUOUS] else 0
        valid &= (
            place == place
            if grid[axis, CONTINUOUS]
            else (place >= 0) & (place < n_cells) & (place == np.floor(place))
        )
        shift = 0
        for tiling in range(n_tilings):
            cell = int(min(max(0.0, place + shift * (1 / n_tilings)), n_cells - 1))
            rows[tiling] = rows[tiling] * int(n_cells) + cell
            shift += stride - (n_tilings if shift + stride >= n_tilings else 0)
    return valid


@kernel
def locate_all(grid: Floats, observations: Floats, rows: Integers) -> int:
    """Fill in the rows of many observations. Return the first invalid one, or -1."""
    for position in range(len(observations)):
        if not locate(grid, observations[position], rows[position]):
            return position
    return -1


def cell_corners(grid: Floats, rows: Integers) -> list[Any]:
    """Return, for each number of an observation, its least value in some rows of one tiling."""
    cells = np.unravel_index(rows, tuple(map(int, grid[:, CELLS])))
    return [
        (axis[LOW] + cell * axis[WIDTH]).astype(np.float64 if axis[CONTINUOUS] else np.int64)
        for axis, cell in zip(grid, cells, strict=True)
    ]
