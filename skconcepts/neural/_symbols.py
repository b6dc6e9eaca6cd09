"""Text, or sequences of symbols, become ragged rows of ids."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import as_column, object_array, split_columns
from skconcepts._core.levels import Levels, factorize
from skconcepts._core.ragged import Ragged
from skconcepts._core.tables import check_columns, column_label, forget_columns
from skconcepts._core.texts import Sentences, read_texts
from skconcepts.neural._rows import first_present

_DIGIT = re.compile(r"\d")
# A symbol such as "add to cart" has fewer words than this, or else recurs.
_PROSE_WORDS = 4


class Symbols(NamedTuple):
    """Rows of positions among ``levels``. ``is_text`` tells whether they were cut from strings."""

    codes: Ragged
    levels: Levels
    is_text: bool


def read_symbols(estimator: Any, X: Any, analyzer: str, *, reset: bool) -> Symbols:
    """Read strings, sequences of symbols, or a table with rows padded by missing values."""
    if hasattr(X, "__array__") and not hasattr(X, "shape"):
        X = np.asarray(X)
    is_table = len(getattr(X, "shape", ())) > 1
    columns = split_columns(X) if is_table else [as_column(X, "X")]
    if is_table:
        check_columns(estimator, X, reset=reset)
    elif reset:
        forget_columns(estimator)
    if not len(columns[0]):
        raise ValueError("X has 0 samples while a minimum of 1 is required.")
    if len(columns) == 1:
        first = first_present(columns[0])
        if Sentences in set(map(type, columns[0])):
            return _cut([" ".join(_as_sequence(cell)) for cell in columns[0]], analyzer)
        if isinstance(first, str):
            return _cut(read_texts(columns[0]), analyzer)
        if not is_table or np.ndim(first):
            return _number(Ragged.from_rows([_as_sequence(cell) for cell in columns[0]]))
    parts = [factorize(column, "X") for column in columns]
    if reset:
        for position, (_, levels) in enumerate(parts):
            _refuse_prose(levels, len(columns[0]), column_label(estimator, position))
    cells = np.column_stack([levels.take(codes) for codes, levels in parts])
    return _number(Ragged(cells.ravel(), np.arange(len(cells) + 1) * len(columns)))


def shapes_of(levels: Levels) -> Levels:
    """Return tokens with each digit as 0, so that rare prices and phone numbers count together."""
    return object_array([_DIGIT.sub("0", token) for token in levels.tolist()])


def _cut(texts: list[str], analyzer: str) -> Symbols:
    from skconcepts._core.tokens import Lexicon, TokenRule  # which imports numba

    lexicon = Lexicon()
    codes = lexicon.learn(texts, TokenRule(analyzer, punctuation="split"))
    return Symbols(codes, lexicon.tokens(), is_text=True)


def _refuse_prose(levels: Levels, n_rows: int, name: str) -> None:
    """Refuse a column of texts, whose cells would all be unknown symbols."""
    prose = [v for v in levels.tolist() if isinstance(v, str) and len(v.split()) >= _PROSE_WORDS]
    if 2 * len(prose) > n_rows:
        raise ValueError(
            f"{name} holds text, such as {prose[0]!r:.60}, and each cell of a table with several "
            "columns is one symbol. Select one column of text, or join them."
        )


def _as_sequence(cell: Any) -> Any:
    if isinstance(cell, list | tuple | range | np.ndarray | pd.Series):
        return cell
    if pd.isna(cell) is True:
        return ()
    raise ValueError(
        f"Each row of X must be a text or a whole sequence; got the {type(cell).__name__} "
        f"{cell!r:.40}. Reshape your data: pass one sequence as [sequence]."
    )


def _number(rows: Ragged) -> Symbols:
    """Number the symbols. Missing values that end a row are dropped; the rest are a level."""
    codes, levels = factorize(rows.values, "X")
    if len(levels) and levels[-1] is None:
        steps: NDArray[Any] = np.arange(len(codes)) - rows.offsets[:-1].repeat(rows.lengths)
        owners, lengths = np.arange(rows.n_rows).repeat(rows.lengths), np.zeros(rows.n_rows, int)
        present = codes != len(levels) - 1
        np.maximum.at(lengths, owners[present], steps[present] + 1)
        return Symbols(Ragged.from_lengths(codes[steps < lengths[owners]], lengths), levels, False)
    return Symbols(Ragged(codes, rows.offsets), levels, is_text=False)
