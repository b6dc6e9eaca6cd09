"""Tells whether X holds text, collections of tokens or a matrix, and reads it as that."""

from collections.abc import Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from skconcepts._core.columns import as_column, object_array, split_columns
from skconcepts._core.levels import Levels, factorize
from skconcepts._core.ragged import Ragged
from skconcepts._core.texts import read_texts

TEXT, TOKENS, MATRIX = "text", "collections of tokens", "a matrix"
_COLLECTIONS = (Set, list, tuple, range, np.ndarray)


class Rows(NamedTuple):
    """``data`` is a list of strings, a list of collections, or a CSR matrix with no stored 0."""

    kind: str
    data: Any

    @property
    def n_rows(self) -> int:
        return self.data.shape[0] if self.kind == MATRIX else len(self.data)

    def take(self, rows: Any) -> "Rows":
        taken = self.data[rows] if self.kind == MATRIX else [self.data[row] for row in rows]
        return Rows(self.kind, taken)

    def factorize(self) -> tuple[Ragged, Levels]:
        """Return the members of collections or of a matrix as codes, and what those stand for."""
        if self.kind == MATRIX:
            codes, columns = pd.factorize(self.data.indices)
            return Ragged(codes, self.data.indptr.astype(np.intp)), columns.astype(np.int64)
        tokens, offsets = Ragged.from_rows(self.data)
        codes, levels = factorize(tokens, "A token")
        if len(levels) and levels[-1] is None:  # a missing value is not a member
            levels = levels[:-1]
            offsets = offsets - np.searchsorted((codes == len(levels)).nonzero()[0], offsets)
            codes = codes[codes < len(levels)]
        return Ragged(codes, offsets), levels


def read_rows(X: Any, expected: str | None = None, name: str = "X") -> Rows:
    """Read X, which must be of the ``expected`` kind if one is given."""
    rows = _read(X, expected, name)
    if rows.n_rows == 0:
        raise ValueError(f"{name} has 0 rows while a minimum of 1 is required.")
    if expected not in (None, rows.kind):
        raise ValueError(
            f"{name} holds {rows.kind}, and is compared with {expected}. Give both in one form."
        )
    return rows


def _read(X: Any, expected: str | None, name: str) -> Rows:
    if not isinstance(X, list | tuple) and hasattr(X, "__array__") and not hasattr(X, "shape"):
        X = np.asarray(X)
    if _is_matrix(X, expected, name):
        matrix = check_array(X, accept_sparse="csr", input_name=name)
        if not (sparse.issparse(matrix) and matrix.has_canonical_format and matrix.data.all()):
            # On a copy, since comparing sums a sparse matrix's repeated entries in place.
            matrix = sparse.csr_array((matrix.copy() if sparse.issparse(X) else matrix) != 0)
        return Rows(MATRIX, matrix)
    cells = np.asarray(as_column(X, name), dtype=object)
    types = set(map(type, listed := cells.tolist()))
    if types == {str}:
        return Rows(TEXT, listed)
    if all(issubclass(kind, _COLLECTIONS) for kind in types):
        return Rows(TOKENS, listed)
    missing = pd.isna(cells)
    present = cells[~missing].tolist()
    if all(isinstance(cell, str) for cell in present) and (present or expected != TOKENS):
        return Rows(TEXT, read_texts(cells, name))
    for cell in present:
        if not isinstance(cell, _COLLECTIONS):
            other = next((c for c in present if not isinstance(c, (str, *_COLLECTIONS))), cell)
            raise ValueError(
                f"The rows of {name} must be all text or all collections of tokens; got the "
                f"{type(other).__name__} {other!r:.60}. Convert it to str, or if {name} is "
                "numeric: Reshape your data to a 2-D matrix."
            )
    return Rows(TOKENS, [() if gap else cell for cell, gap in zip(listed, missing, strict=True)])


def _is_matrix(X: Any, expected: str | None, name: str) -> bool:
    if sparse.issparse(X):
        return True
    if isinstance(X, list | tuple):
        return expected in (None, MATRIX) and _lists_are_a_matrix(X, expected, name)
    shape: Any = getattr(X, "shape", ())
    if len(shape) < 2:
        return False
    if shape[1] == 1 and expected in (TEXT, TOKENS):
        return False
    if isinstance(X, np.ndarray) and X.dtype.kind not in "OUT":
        return True
    for column in split_columns(X, name):
        if column.dtype.kind in "biuf":
            continue
        cells = np.asarray(column, dtype=object)
        first = next(iter(cells[~pd.isna(cells)]), "")
        if isinstance(first, (str, *_COLLECTIONS)):
            if shape[1] == 1:
                return False
            raise ValueError(
                f"{name} has {shape[1]} columns, and text or tokens are read from one. Select or "
                "join them, or compare whole records with Deduplicator or RecordLinker."
            )
    return True


def _lists_are_a_matrix(X: Any, expected: str | None, name: str) -> bool:
    """Rows of numbers of one length may be a matrix, or may list the ids of their members."""
    if not X or isinstance(X[0], str):
        return False
    if not all(isinstance(row, list | tuple | np.ndarray) for row in X):
        return False
    if len(set(map(len, X))) > 1 or not len(X[0]) or isinstance(X[0][0], str):
        return False
    kind = pd.api.types.infer_dtype(cells := object_array(list(chain.from_iterable(X))))
    if kind != "integer" or expected == MATRIX:
        return kind in ("integer", "boolean", "floating", "mixed-integer-float")
    zeros = (cells == 0).reshape(len(X), -1).sum(axis=1)
    if zeros.max() > 1 or zeros.sum() + (cells == 1).sum() == len(cells):
        return True
    if zeros.all():
        raise ValueError(
            f"{name} could be a matrix of counts or lists of ids. Pass numpy.array({name}) for "
            f"the first, or [set(row) for row in {name}] for the second."
        )
    return False
