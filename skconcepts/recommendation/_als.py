"""Confidence-weighted least squares for every row of a sparse matrix, by conjugate gradients.

A row solves ``(Y'Y + alpha I + sum(c y y')) x = sum((1 + c) y)`` over its cells, where ``1 + c`` is
a cell's confidence. In the basis in which ``Y'Y + alpha I`` is the identity, a step costs only the
row's cells, and few steps are needed.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray
from scipy.linalg import lapack

from skconcepts._core.jit import summing_kernel, unsigned
from skconcepts._core.threads import map_threads
from skconcepts.recommendation._pairs import row_runs

Factors = NDArray[np.float32]

_ROWS_AT_ONCE = 2**13


class Rows(NamedTuple):
    """A CSR matrix of the confidence that each cell has above 1."""

    offsets: NDArray[np.intp]
    others: NDArray[np.int32]
    extra: Factors


class Basis(NamedTuple):
    """The other side's factors made white, and the maps of our factors to that basis and back."""

    factors: Factors
    forward: Factors
    back: Factors


def whiten(theirs: Factors, alpha: float, n_jobs: Any = None) -> Basis:
    """Find the basis in which the part of the equations that all rows share is the identity."""
    blocks = [slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(theirs), _ROWS_AT_ONCE)]
    n_jobs = n_jobs if len(blocks) > 2 else None
    gram: Any = sum(map_threads(lambda rows: _gram(theirs[rows]), blocks, n_jobs))
    # Directions that the factors do not span hold only rounding errors.
    gram.flat[:: len(gram) + 1] += max(alpha, 1e-6 * np.linalg.norm(gram) + 1e-20)
    lower = np.linalg.cholesky(gram)
    forward, back = lower.astype(np.float32), lapack.dtrtri(lower.T)[0].astype(np.float32)
    white = np.empty_like(theirs)
    list(map_threads(lambda rows: np.matmul(theirs[rows], back, out=white[rows]), blocks, n_jobs))
    return Basis(white, forward, back.T.copy())


def _gram(factors: Factors) -> NDArray[np.float64]:
    """In float64, or rounding could leave the sum with no Cholesky factor."""
    wide = factors.astype(np.float64)
    return wide.T @ wide


def improve(ours: Factors, rows: Rows, basis: Basis, n_steps: int, n_jobs: Any) -> None:
    """Move each row's factors, in place, some steps towards its solution."""
    size = ours.shape[1]

    def solve(run: tuple[int, int]) -> None:
        first, stop = run
        white = ours[first:stop] @ basis.forward
        scratch = np.empty((3, size), np.float32)
        _descend(white, rows.offsets[first:], *rows[1:], basis.factors, n_steps, *scratch)
        np.matmul(white, basis.back, out=ours[first:stop])

    runs = row_runs(rows.offsets, (n_steps + 1) * size, size * size // 2)
    list(map_threads(solve, runs, n_jobs if runs[1:] else None))


@summing_kernel
def _descend(
    ours: Factors,
    offsets: Any,
    others: Any,
    extra: Factors,
    theirs: Factors,
    n_steps: int,
    residual: Factors,
    direction: Factors,
    image: Factors,
) -> None:
    size = ours.shape[1]
    for row in range(len(ours)):
        norm = least = np.float32(0)
        for k in range(size):
            direction[k] = ours[row, k]
        # Step 0 finds the residual of the starting point.
        for step in range(n_steps + 1):
            for k in range(size):
                image[k] = direction[k]
            target = np.float32(step == 0)
            _add_cells(
                offsets[row], offsets[row + 1], others, extra, theirs, direction, target, image
            )
            previous, norm = norm, np.float32(0)
            if step == 0:
                for k in range(size):
                    residual[k] = direction[k] = -image[k]
                    norm += image[k] * image[k]
                least = np.float32(1e-13) * norm + np.float32(1e-30)
            else:
                curvature = np.float32(0)
                for k in range(size):
                    curvature += direction[k] * image[k]
                length = previous / curvature
                for k in range(size):
                    ours[row, k] += length * direction[k]
                    residual[k] -= length * image[k]
                    norm += residual[k] * residual[k]
                turn = norm / previous
                for k in range(size):
                    direction[k] = residual[k] + turn * direction[k]
            if norm <= least:
                break


@register_jitable(fastmath={"reassoc", "contract"}, inline="always")
def _add_cells(
    begin: int,
    end: int,
    others: Any,
    extra: Factors,
    theirs: Factors,
    x: Factors,
    target: Any,
    image: Factors,
) -> None:
    """Add ``(c y'x - target (1 + c)) y`` for each cell, four at a time to share the loads."""
    last, one = end - 1, np.float32(1)
    for cell in range(begin, end, 4):
        p, q, r, s = (
            unsigned(cell),
            unsigned(min(cell + 1, last)),
            unsigned(min(cell + 2, last)),
            unsigned(min(cell + 3, last)),
        )
        i, j, m, n = (
            unsigned(others[p]),
            unsigned(others[q]),
            unsigned(others[r]),
            unsigned(others[s]),
        )
        a = b = c = d = np.float32(0)
        for k in range(len(x)):
            a += theirs[i, k] * x[k]
            b += theirs[j, k] * x[k]
            c += theirs[m, k] * x[k]
            d += theirs[n, k] * x[k]
        # Past the end, the last cell repeats and counts for nothing.
        a = extra[p] * a - target * (one + extra[p])
        b = (extra[q] * b - target * (one + extra[q])) * np.float32(q != p)
        c = (extra[r] * c - target * (one + extra[r])) * np.float32(r != q)
        d = (extra[s] * d - target * (one + extra[s])) * np.float32(s != r)
        for k in range(len(x)):
            image[k] += a * theirs[i, k] + b * theirs[j, k] + c * theirs[m, k] + d * theirs[n, k]
