"""Rows that take some cells from a row of X and the rest from the background.

They reach the model in X's own container and types, so that any Pipeline reads them as it reads X.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import (
    Column,
    Flags,
    as_column,
    object_array,
    split_columns,
    uniform_numbers,
)
from skconcepts._core.levels import Codes
from skconcepts._core.texts import read_texts
from skconcepts.inspection._words import Document

_BLOCK_CELLS = 2**15


class Request(NamedTuple):
    """Variants of one row. A feature that is not kept comes from the donor; a word is deleted."""

    row: int
    keep: Flags  # (n_variants, n_features): the plain columns, then the row's words
    donors: Codes
    note: Any = None


def as_container(X: Any) -> Any:
    """Return frames, series and arrays as they are, a list of texts too, and rows as an array."""
    if isinstance(X, list | tuple):
        if len(X) and not isinstance(X[0], list | tuple | np.ndarray):
            return list(X)
        cells = np.column_stack(split_columns(X))
        is_numeric = all(isinstance(cell, int | float | np.number) for cell in cells.flat)
        return np.array(cells.tolist()) if is_numeric else cells
    return X if hasattr(X, "shape") else np.asarray(X)


def is_one_column(X: Any) -> bool:
    return isinstance(X, list) or len(X.shape) == 1


def plain_array(column: Column) -> NDArray[Any]:
    """Copy a column into an array of NumPy's own types or of builtins, for saving."""
    if isinstance(column, np.ndarray):
        cells = column.copy()
    elif column.dtype.kind in "mM" and getattr(column.dtype, "tz", None) is None:
        cells = np.array(column)
    else:
        cells = object_array(column.tolist())
    if cells.dtype == object:
        for at, cell in enumerate(cells):
            if cell is pd.NA or cell is pd.NaT:
                cells[at] = None
            elif isinstance(cell, pd.Timestamp):
                cells[at] = cell.to_pydatetime()
    return cells


class Mixer:
    """Each column is a pool: the background's cells, then those of X."""

    def __init__(self, X: Any, background: list[NDArray[Any]], text_position: int | None) -> None:
        self.X, self.text_position = X, text_position
        self.columns = [as_column(X, "X")] if is_one_column(X) else split_columns(X)
        self.n_background, self.n_rows = len(background[0]), len(self.columns[0])
        self.plain = [at for at in range(len(self.columns)) if at != text_position]
        self.background = background
        self.documents: dict[int, Document] = {}
        self.matrix: Any = None
        self.frame = None
        if text_position is not None:
            self.texts = read_texts(self.columns[text_position])
        if isinstance(X, np.ndarray) and text_position is None:
            same = len({column.dtype for column in background}) == 1
            stacked = [c if same else c.astype(object) for c in background]
            cells = np.column_stack(background if _are_numbers(*background) else stacked)
            self.matrix = _join_arrays(cells, np.column_stack(self.columns))
            self.pools = list(self.matrix.T)
        elif text_position is None and (own := _as_matrix(X, background)) is not None:
            self.matrix = np.ascontiguousarray(np.vstack([np.column_stack(background), own]))
        elif not isinstance(X, pd.DataFrame) and nw.dependencies.is_into_dataframe(X):
            self.frame = nw.from_native(X, eager_only=True)
            self.pools = list(map(_join_series, background, self.frame.iter_columns()))
        else:
            self.pools = list(map(_join, background, self.columns))

    def document(self, row: int) -> Document:
        if row not in self.documents:
            self.documents[row] = Document(self.texts[row])
        return self.documents[row]

    def words(self, row: int) -> list[str]:
        return [] if self.text_position is None else self.document(row).words

    def identities(self) -> NDArray[Any]:
        """Number the pools' cells, so that equal cells of a plain column have equal numbers."""
        if (bits := self._bits()) is not None:
            return bits
        numbers = np.empty((self.n_background + self.n_rows, len(self.plain)), np.intp)
        for at, position in enumerate(self.plain):
            pool = self.pools[position]
            try:
                numbers[:, at] = pd.factorize(pool if self.frame is None else pool.to_numpy())[0]
            except (TypeError, NotImplementedError):  # cells such as lists
                numbers[:, at] = np.arange(len(numbers))
        return numbers

    def take(self, places: Codes) -> Any:
        """Return whole rows of the pools."""
        if self.matrix is not None:
            return self._contain(self.matrix[places])
        return self._assemble([self._take(pool, places) for pool in self.pools])

    def build(self, requests: Sequence[Request]) -> Any:
        """Return the variants of some requests as one table."""
        donors = np.concatenate([request.donors for request in requests])
        sizes = [len(request.donors) for request in requests]
        keep = np.concatenate([request.keep[:, : len(self.plain)] for request in requests])
        own = np.repeat([self.n_background + request.row for request in requests], sizes)
        if (bits := self._bits()) is not None:
            return self._contain(_mix_bits(bits, keep, own, donors).view(self.matrix.dtype))
        if self.matrix is not None:
            return np.where(keep, self.matrix.take(own, axis=0), self.matrix.take(donors, axis=0))
        columns = [
            self._take(self.pools[position], np.where(kept, own, donors))
            for position, kept in zip(self.plain, keep.T, strict=True)
        ]
        if self.text_position is not None:
            columns.insert(self.text_position, self._write(requests, self.text_position))
        return self._assemble(columns)

    def _bits(self) -> NDArray[Any] | None:
        """Return a matrix of numbers as unsigned integers."""
        if self.matrix is None or not _are_numbers(self.matrix) or self.matrix.itemsize > 8:
            return None
        return self.matrix.view(f"u{self.matrix.itemsize}")

    def _contain(self, matrix: NDArray[Any]) -> Any:
        if isinstance(self.X, pd.DataFrame):
            return pd.DataFrame(matrix, columns=self.X.columns, copy=False)
        if isinstance(self.X, np.ndarray):
            return matrix
        return type(self.X)(matrix, self.X.columns, orient="row")  # polars

    def _take(self, pool: Any, places: Codes) -> Any:
        return pool.take(places) if self.frame is None else pool[places]

    def _write(self, requests: Sequence[Request], position: int) -> Any:
        texts: list[Any] = []
        for row, keep, *_ in requests:
            if self.words(row):
                texts += self.document(row).variants(keep[:, len(self.plain) :])
            else:  # a missing text stays missing
                texts += [self.pools[position][self.n_background + row]] * len(keep)
        if self.frame is not None:
            pool = self.pools[position]
            return nw.new_series(pool.name, texts, nw.String, backend=pool.implementation)
        dtype = self.columns[position].dtype
        is_plain = isinstance(dtype, np.dtype | pd.CategoricalDtype)
        return object_array(texts) if is_plain else pd.array(texts, dtype)

    def _assemble(self, columns: list[Any]) -> Any:
        if self.frame is not None:
            return columns[0].to_frame().with_columns(columns[1:]).to_native()
        if isinstance(self.X, pd.DataFrame):
            cells = map(_as_pandas, columns, self.X.dtypes)
            table = pd.DataFrame(dict(enumerate(cells)), copy=False)
            table.columns = self.X.columns
            return table
        if isinstance(self.X, pd.Series):
            return pd.Series(_as_pandas(columns[0], self.X.dtype), name=self.X.name)
        if isinstance(self.X, np.ndarray):
            return columns[0] if self.X.ndim == 1 else np.column_stack(columns)
        texts = columns[0].tolist()
        if isinstance(self.X, list) or not nw.dependencies.is_into_series(self.X):
            return texts
        series = nw.from_native(self.X, series_only=True)
        texts = [text if isinstance(text, str) else None for text in texts]
        return nw.new_series(
            series.name, texts, nw.String, backend=series.implementation
        ).to_native()


def _as_pandas(cells: Column, own_dtype: Any) -> Any:
    if cells.dtype != object:
        return cells
    # Only a Series stops pandas from turning objects into its string type, or lets us choose which.
    dtype = own_dtype if isinstance(own_dtype, pd.StringDtype) else object
    return pd.Series(cells, dtype=dtype, copy=False)


def _are_numbers(*arrays: NDArray[Any]) -> bool:
    return all(array.dtype.kind in "biuf" for array in arrays)


def _mix_bits(bits: NDArray[Any], keep: Flags, own: Codes, donors: Codes) -> NDArray[Any]:
    """Like ``where``, which takes a branch for each cell, in blocks that stay in the cache."""
    mixed, step = bits.take(own, axis=0), max(_BLOCK_CELLS // bits.shape[1], 1)
    for start in range(0, len(own), step):
        rows = slice(start, start + step)
        changes = bits.take(donors[rows], axis=0)
        changes ^= mixed[rows]
        changes *= ~keep[rows]
        mixed[rows] ^= changes
    return mixed


def _as_matrix(frame: Any, background: list[NDArray[Any]]) -> NDArray[Any] | None:
    """Return a frame as one array, if that gives back its types and the background's."""
    own = uniform_numbers(frame)
    if own is None or {column.dtype for column in background} != {own.dtype}:
        return None
    return None if np.isnan(own).any() else own  # polars would not get its nulls back


def _join_arrays(background: NDArray[Any], own: NDArray[Any]) -> NDArray[Any]:
    if background.dtype.kind == own.dtype.kind or _are_numbers(background, own):
        return np.concatenate([background, own])
    return np.concatenate([background, own], dtype=object)


def _join(background: NDArray[Any], column: Column) -> Column:
    """Put the background before a column, in the column's type if that loses nothing."""
    if isinstance(column, pd.Categorical):
        seen = pd.Index(background.tolist()).dropna().unique()
        column = column.add_categories(seen[~seen.isin(column.categories)])
    if not isinstance(column, np.ndarray):
        with suppress(TypeError, ValueError):
            both = [pd.Series(background, dtype=column.dtype), pd.Series(column)]
            return pd.concat(both).array
        column = plain_array(column)
    elif (
        _are_numbers(column)
        and background.dtype == object
        and all(isinstance(c, int | float | None) for c in background)
    ):
        background = np.array([np.nan if cell is None else cell for cell in background])
    return _join_arrays(background, column)


def _join_series(background: NDArray[Any], series: Any) -> Any:
    """Like ``_join``, for a column of polars or Arrow."""
    cells = background.tolist() if background.dtype.kind not in "mM" else background
    if background.dtype.kind not in "fmM":
        cells = [None if cell != cell else cell for cell in cells]
    first = nw.new_series(series.name, cells, backend=series.implementation)
    if series.null_count() == len(series) and not series.dtype.is_numeric():
        dtype = first.dtype
    elif first.dtype.is_integer() and series.dtype.is_integer():
        limits = np.iinfo(series.drop_nulls().to_numpy().dtype)
        fits = limits.min <= first.min() and first.max() <= limits.max
        dtype = series.dtype if fits else first.dtype
    else:
        dtype = (
            nw.Float64() if first.dtype.is_float() and series.dtype.is_integer() else series.dtype
        )
    both = [part.cast(dtype).to_frame() for part in (first, series)]
    return nw.concat(both)[series.name]
