"""Chance that belongs to the row: the same values always draw the same number.

Some rates can be met only by a mixture of rules. Drawing the rule from a hash of the row keeps a
prediction the same in any batch, container and process. Saved models rely on these hashes.
"""

import warnings
from collections.abc import Callable
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skconcepts._core.columns import (
    Column,
    Flags,
    Floats,
    as_column,
    object_array,
    split_columns,
    uniform_numbers,
)
from skconcepts._core.levels import as_level, factorize
from skconcepts.fairness._problem import Problem

Hashes = NDArray[np.uint64]

_N_SALTS = 64
_BLOCK_CELLS = 2**15


def hash_rows(X: Any) -> Hashes:
    """Sum a hash of each cell that is not zero, so that sparse and dense tables agree."""
    if sparse.issparse(X):
        X = X.tocsr()
        sums = np.zeros(X.nnz + 1, np.uint64)
        np.cumsum(_hash_cells(_number_bits(X.data), X.indices), out=sums[1:])
        return np.diff(sums[X.indptr])
    if (numbers := _as_matrix(X)) is not None:
        positions, step = np.arange(numbers.shape[1]), max(1, _BLOCK_CELLS // numbers.shape[1])
        # NumPy is fastest along the longer side of a block.
        order = "F" if step > len(positions) else "C"
        blocks = (numbers[at : at + step] for at in range(0, len(numbers), step))
        cells = (_hash_cells(_number_bits(block, order), positions) for block in blocks)
        return np.concatenate([block.sum(axis=1) for block in cells])
    is_table = len(getattr(X, "shape", ())) == 2 or (
        isinstance(X, list | tuple) and isinstance(X[0], list | tuple | np.ndarray)
    )
    columns = split_columns(X) if is_table else [as_column(X, "X")]
    hashes = np.zeros(len(columns[0]), np.uint64)
    for position, column in enumerate(columns):
        hashes += _hash_cells(_column_bits(column), np.array([position]))
    return hashes


def draw(hashes: Hashes, salt: int) -> Floats:
    """Return a number in [0, 1) for each row."""
    return (_scramble(hashes + np.uint64(salt)) >> np.uint64(11)) * 2.0**-53


def choose_salt(
    decide: Callable[[int], Flags], problem: Problem, max_gap: float, rng: np.random.Generator
) -> int:
    """Find a salt under which the draws, and not just their chances, keep the gap in bounds."""
    gaps = {}
    for salt in rng.integers(2**63, size=_N_SALTS).tolist():
        gaps[salt] = problem.gap(decide(salt))
        if gaps[salt] <= max_gap + 1e-12:
            break
    salt = min(gaps, key=gaps.__getitem__)
    if gaps[salt] > max_gap + max(0.01, problem.sizes.min() ** -0.5):
        warnings.warn(
            f"The gap is {gaps[salt]:.3f}, over max_gap={max_gap}: equal rows get equal "
            "decisions, and X has too few distinct rows to divide more finely. Add a column that "
            "tells rows apart.",
            stacklevel=4,
        )
    return salt


def _as_matrix(X: Any) -> NDArray[Any] | None:
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return X.reshape(len(X), -1)
    return uniform_numbers(X)


def _scramble(bits: Hashes) -> Hashes:
    """MurmurHash3's finaliser, in place. It is one-to-one and keeps 0."""
    shift = np.uint64(33)
    for multiplier in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        bits ^= bits >> shift
        bits *= np.uint64(multiplier)
    bits ^= bits >> shift
    return bits


def _hash_cells(bits: Hashes, positions: NDArray[Any]) -> Hashes:
    bits *= _scramble(positions.astype(np.uint64) + np.uint64(1)) | np.uint64(1)
    return _scramble(bits)


def _number_bits(numbers: NDArray[Any], order: Any = "C") -> Hashes:
    # Single precision hides the rounding by which an earlier step differs from batch to batch.
    with np.errstate(over="ignore"):
        singles = numbers.astype(np.float32, order)
    singles += np.float32(0)  # which makes -0.0 into 0.0
    singles[np.isnan(singles)] = np.nan
    return singles.view(np.uint32).astype(np.uint64)


def _column_bits(column: Column) -> Hashes:
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        return _number_bits(column)
    if isinstance(column, np.ndarray) and set(map(type, column)) <= {bool, int, float}:
        return _number_bits(column.astype(np.float64))
    try:
        codes, levels = factorize(column, "X")
    except TypeError:  # cells such as dicts or lists of tokens
        codes, levels = factorize(object_array([_spell(cell) for cell in column]), "X")
    cells = levels.tolist()
    is_number = np.array([cell is None or isinstance(cell, int | float) for cell in cells])
    bits = np.empty(len(cells), np.uint64)
    bits[is_number] = _number_bits(levels[is_number].astype(np.float64))
    texts = (str(cell).encode("utf-8", "surrogatepass") for cell in levels[~is_number])
    digests = b"".join(blake2b(text, digest_size=8).digest() for text in texts)
    bits[~is_number] = np.frombuffer(digests, "<u8")
    return bits.take(codes)


def _spell(cell: Any) -> str:
    if isinstance(cell, dict | set | frozenset):
        return str(sorted(map(_spell, cell.items() if isinstance(cell, dict) else cell)))
    if isinstance(cell, list | tuple | np.ndarray):
        return str(list(map(_spell, cell)))
    return str(as_level(cell))
