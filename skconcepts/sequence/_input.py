"""Users' sequences become one flat array and offsets: codes of symbols, or rows of numbers."""

import unicodedata
import warnings
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skconcepts._core.characters import code_points
from skconcepts._core.columns import (
    Column,
    Floats,
    as_column,
    as_floats,
    object_array,
    split_columns,
    uniform_numbers,
    writable,
)
from skconcepts._core.levels import (
    Codes,
    Levels,
    Vocabulary,
    factorize,
    group_rows,
    is_missing,
    level_order,
    narrow,
)
from skconcepts._core.ragged import Ragged
from skconcepts._core.tables import check_columns, forget_columns
from skconcepts._core.targets import encode_labels

# The codes of a symbol that fit never saw, and of a missing value.
UNSEEN, GAP = -1, -2


class Symbols(NamedTuple):
    """Sequences of positions among ``levels``, with ``GAP`` where a value is missing."""

    codes: Ragged
    levels: Levels

    def keep_weighted(self, weights: Floats | None) -> tuple["Symbols", Floats]:
        """Delete the rows of weight 0, and the levels that only they hold."""
        codes, weights = drop_unweighted(self.codes, weights)
        if codes is self.codes:
            return self, weights
        used = np.bincount(codes.values - GAP, minlength=len(self.levels) - GAP)[-GAP:] > 0
        return Symbols(recode(codes, used.cumsum() - 1), self.levels[used]), weights

    def learn(self) -> tuple[Ragged, NDArray[Any]]:
        """Return the sequences as positions among the sorted symbols, and those symbols."""
        symbols, positions = sort_symbols(self.levels)
        return recode(self.codes, positions), symbols

    def encode(self, vocabulary: Vocabulary) -> Ragged:
        """Return the sequences as positions in a vocabulary, or ``UNSEEN``."""
        return recode(self.codes, vocabulary.encode(self.levels))


def require_symbols(symbols: NDArray[Any]) -> None:
    """Refuse to learn from nothing."""
    if not len(symbols):
        raise ValueError("X holds no symbol: every sequence is empty or missing.")


def sort_symbols(levels: Levels) -> tuple[NDArray[Any], Codes]:
    """Return the levels in an order that no data decides, and where each one went."""
    order = level_order(levels)
    return narrow(levels[order]), order.argsort()


def recode(codes: Ragged, positions: Codes) -> Ragged:
    """Replace each code by its entry in ``positions``; ``GAP`` and ``UNSEEN`` stay."""
    if (positions == np.arange(len(positions))).all():
        return codes
    return Ragged(np.append(positions, [GAP, UNSEEN]).take(codes.values), codes.offsets)


def name_codes(names: NDArray[Any], codes: Codes) -> NDArray[Any]:
    """Return ``names[codes]``, without a copy if the names are 0, 1, 2..."""
    worth_a_look = names.dtype == codes.dtype and len(names) < codes.size
    return codes if worth_a_look and (names == np.arange(len(names))).all() else names.take(codes)


def drop_unweighted(rows: Ragged, weights: Floats | None) -> tuple[Ragged, Floats]:
    """Delete the rows of weight 0, and return one weight for each of the rest."""
    if weights is None:
        return rows, np.ones(rows.n_rows)
    kept = weights.nonzero()[0]
    return rows if len(kept) == rows.n_rows else rows.take(kept), weights[kept]


def count_flagged(flags: NDArray[np.bool_], offsets: Codes) -> Codes:
    """Count the flagged values in each row."""
    return np.diff(flags.nonzero()[0].searchsorted(offsets))


def count_up(lengths: Codes) -> Codes:
    """Return 0 to ``length - 1`` for each length, end to end."""
    return np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)


def split_rows(values: NDArray[Any], offsets: Codes) -> list[NDArray[Any]]:
    """Cut a flat result into an array for each sequence."""
    bounds = offsets.tolist()
    return [values[begin:end] for begin, end in pairwise(bounds)]


def warn_if_no_steps(rows: Ragged) -> None:
    """Point out one long sequence that was passed as a column."""
    if rows.n_rows > 1 and rows.lengths.max() == 1:
        warnings.warn(
            "No sequence in X is longer than 1, so there is no transition to learn from. Each row "
            "of X is a whole sequence: pass a single one as [sequence].",
            stacklevel=3,
        )


def unwrap(X: Any, name: str = "X", *, text_column: bool = False) -> tuple[Any, bool]:
    """Return X as a table, or as a list of rows; and whether it is a table.

    A table of one column that holds sequences (or strings, if ``text_column``) is those rows.
    """
    if sparse.issparse(X):
        raise TypeError(f"{name} is sparse, and sequences must be dense: a list or a table.")
    if hasattr(X, "__array__") and not hasattr(X, "shape"):
        X = np.asarray(X)
    shape = getattr(X, "shape", ())
    if len(shape) > 1:
        if shape[1:] != (1,):
            return X, True
        column = split_columns(X, name)[0]
        first = next((cell for cell in column if not is_missing(cell)), None)
        if not isinstance(first, list | np.ndarray) and not (
            text_column and isinstance(first, str)
        ):
            return X, True
        X = column
    rows = X if isinstance(X, list) else _cells(X, name)
    if not rows:
        raise ValueError(f"{name} has 0 samples while a minimum of 1 is required.")
    return rows, False


def check_width(estimator: Any, X: Any, is_table: bool, *, reset: bool) -> None:
    """Record or check a table's columns. A list of sequences has none."""
    if is_table:
        check_columns(estimator, X, reset=reset)
    elif reset:
        forget_columns(estimator)


def read_symbols(estimator: Any, X: Any, known: NDArray[Any] | None, *, reset: bool) -> Symbols:
    """Read an estimator's X, in which a string is a sequence of characters.

    ``known`` holds the symbols that were fitted so far.
    """
    spelled = known is None or (isinstance(known[0], str) and len(known[0]) == len(known[-1]) == 1)
    X, is_table = unwrap(X, text_column=spelled)
    if not is_table and isinstance(X[0], str):
        _check_spelling(X, known)
    symbols = group_symbols(X, is_table)
    check_width(estimator, X, is_table, reset=reset)
    return symbols


def group_symbols(X: Any, is_table: bool, name: str = "X") -> Symbols:
    """Turn a result of ``unwrap`` into codes, without the missing values that pad rows' ends."""
    if is_table:
        codes, levels = _group_table(X, name)
        offsets = np.arange(X.shape[0] + 1) * X.shape[1]
    else:
        rows, kinds = _as_sequences(X, name)
        if all(issubclass(kind, str) for kind in kinds):
            return _group_characters(rows)
        cells, offsets = _flatten(rows, kinds, name)
        codes, levels = _group(cells, name)
    if len(levels) and levels[-1] is None:
        missing = codes == len(levels) - 1
        return Symbols(_strip(np.where(missing, GAP, codes), offsets, missing), levels[:-1])
    return Symbols(Ragged(writable(codes, np.intp), offsets), levels)


def read_vectors(estimator: Any, X: Any, *, reset: bool) -> Ragged:
    """Read sequences of numbers, as rows of a (step, feature) matrix with NaN where missing."""
    X, is_table = unwrap(X)
    if is_table:
        if (numbers := uniform_numbers(X)) is not None:
            cells = _as_floats(numbers)
        elif len(X.shape) == 2 and not (isinstance(X, np.ndarray) and X.size):
            cells = np.column_stack([_as_floats(column) for column in split_columns(X)])
        else:
            cells = _as_floats(X)
        if cells.ndim > 3 or not cells.size:
            raise ValueError(f"X must be (sequence, step, feature); got shape {cells.shape}.")
        offsets = np.arange(len(cells) + 1) * cells.shape[1]
        values = cells.reshape(offsets[-1], -1)
    else:
        rows = list(map(_as_floats, _as_sequences(X, "X", frames=True)[0]))
        filled = [row if row.ndim > 1 else row[:, None] for row in rows if row.size]
        if len(shapes := {row.shape[1:] for row in filled}) > 1 or max(map(len, shapes | {()})) > 1:
            raise ValueError(
                "Each sequence of X must be (step, feature), with the same features; got steps of "
                f"shapes {sorted(shapes)}."
            )
        values = np.concatenate(filled) if filled else np.empty((0, 1))
        offsets = Ragged.from_lengths(values, np.fromiter(map(len, rows), np.intp)).offsets
    check_width(estimator, X, is_table, reset=reset)
    values = writable(values, np.float64)
    if np.isfinite(values).all():
        return Ragged(values, offsets)
    if np.isinf(values).any():
        row = offsets.searchsorted(np.isinf(values).any(axis=1).argmax(), "right") - 1
        raise ValueError(f"X contains infinity, first in row {row}. Use NaN for a missing value.")
    return _strip(values, offsets, np.asarray(np.isnan(values).all(axis=1)))


def _cells(X: Any, name: str) -> list[Any]:
    if nw.dependencies.is_polars_series(X):
        return X.to_list()
    return list(X) if isinstance(X, tuple) else as_column(X, name).tolist()


def _as_sequences(rows: list[Any], name: str, frames: bool = False) -> tuple[list[Any], set[type]]:
    """Check that each row is an ordered collection, and make a missing row an empty one."""

    def is_sequence(kind: type) -> bool:
        if hasattr(kind, "columns") or (frames and issubclass(kind, str)):
            return frames and not issubclass(kind, str)
        return issubclass(kind, Sequence) or (hasattr(kind, "__len__") and hasattr(kind, "shape"))

    kinds = set(map(type, rows))
    if odd := {kind for kind in kinds if not is_sequence(kind)}:
        for position, row in enumerate(rows):
            if type(row) in odd and not is_missing(row):
                raise ValueError(
                    f"Each row of {name} must be a whole sequence; row {position} is the "
                    f"{type(row).__name__} {row!r:.40}. Reshape your data: pass one sequence as "
                    "[sequence], and a long table through to_sequences."
                )
        empty = "" if str in kinds else ()
        rows = [empty if type(row) in odd else row for row in rows]
        kinds = set(map(type, rows))
    return rows, kinds


def _check_spelling(texts: list[Any], known: NDArray[Any] | None) -> None:
    """Catch one sequence of words, which would be read as many sequences of characters."""
    advice = "A string is a sequence of characters: pass one sequence of names as [sequence]."
    if known is not None:
        if not any(isinstance(symbol, str) and len(symbol) == 1 for symbol in known):
            raise ValueError(
                f"X holds strings, but the fitted symbols are not characters. {advice}"
            )
    elif set(map(type, texts)) == {str} and 1 < len(set(texts)) <= min(len(texts) // 2, 20):
        warnings.warn(f"The rows of X are a few strings, repeated. {advice}", stacklevel=4)


def _flatten(rows: list[Any], kinds: set[type], name: str) -> tuple[Column, Codes]:
    if not kinds <= {list, tuple, np.ndarray}:
        rows = [row if isinstance(row, Sequence) else as_column(row, name) for row in rows]
        kinds = set(map(type, rows))
    if kinds == {np.ndarray}:
        if set(map(attrgetter("ndim"), rows)) != {1}:
            rows = [as_column(row, f"Each sequence of {name}") for row in rows]
        if len(set(map(attrgetter("dtype"), rows))) == 1:  # a common type could round integers
            cells = as_column(rows[0] if len(rows) == 1 else np.concatenate(rows), name)
            return Ragged.from_lengths(cells, np.fromiter(map(len, rows), np.intp, len(rows)))
    return Ragged.from_rows(rows)


def _group(cells: Column, name: str) -> tuple[Codes, Levels]:
    if len(cells) and isinstance(cells, np.ndarray) and cells.dtype.kind in "iu":
        distinct, codes = encode_labels(cells)
        return codes, distinct.astype(object)
    return factorize(cells, name)


def _group_table(table: Any, name: str) -> tuple[Codes, Levels]:
    if len(table.shape) > 2:
        raise ValueError(
            f"{name} has shape {table.shape}, and a table of symbols is (sequence, step). For "
            "steps that are vectors of numbers, use HiddenMarkovModel(emission='gaussian')."
        )
    array = table if isinstance(table, np.ndarray) else uniform_numbers(table)
    if array is not None and array.size:
        return _group(as_column(np.asanyarray(array).reshape(-1), name), name)
    groups = (group_rows(cells, name)[:2] for cells in split_columns(table))
    codes, levels = zip(*groups, strict=True)
    merged, distinct = factorize(np.concatenate(levels), name)
    firsts = np.cumsum([0, *map(len, levels[:-1])])
    return merged.take(np.column_stack(codes) + firsts).ravel(), distinct


def _group_characters(texts: list[str]) -> Symbols:
    if not (joined := "".join(texts)).isascii():
        texts = list(map(partial(unicodedata.normalize, "NFC"), texts))
        joined = "".join(texts)
    points = code_points(joined)
    codes, levels = _group(points, "X")
    lengths = np.fromiter(map(len, texts), np.intp, len(texts))
    return Symbols(Ragged.from_lengths(codes, lengths), object_array(list(map(chr, levels))))


def _strip(values: NDArray[Any], offsets: Codes, missing: NDArray[np.bool_]) -> Ragged:
    """Drop the missing values at the end of each row."""
    present = np.append(-1, (~missing).nonzero()[0])
    ends = np.maximum(present[present.searchsorted(offsets[1:]) - 1] + 1, offsets[:-1])
    # Each row is cut in two, its values and its padding, and the first halves are kept.
    halves = np.append(np.column_stack([offsets[:-1], ends]).ravel(), offsets[-1])
    return Ragged(values, halves).take(np.arange(0, 2 * len(ends), 2))


def _as_floats(cells: Any) -> Floats:
    if type(cells) is np.ndarray and cells.dtype == np.float64:
        return cells
    try:
        return as_floats(cells)
    except ValueError as error:
        raise ValueError(f"With emission='gaussian', X must hold real numbers: {error}") from None
