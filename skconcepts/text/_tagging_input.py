"""Users' sentences and tags become flat columns, with the offsets of each sentence."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from skconcepts._core.columns import as_column, object_array, split_columns
from skconcepts._core.levels import Codes, as_level
from skconcepts._core.ragged import Ragged
from skconcepts._core.targets import as_target, encode_classes
from skconcepts._core.validation import check_length

_LISTS = {list, tuple}


class Sentences(NamedTuple):
    """The words of all sentences end to end, and then any other columns likewise."""

    columns: list[list[str]]
    offsets: Codes
    is_table: bool


def read_sentences(X: Any) -> Sentences:
    """Read lists of words, lists of (word, extra, ...), or a table with a list in each cell."""
    is_table = _is_table(X)
    parts = [_flatten(column, "X") for column in (split_columns(X) if is_table else [X])]
    cells, offsets = parts[0]
    for position, (_, others) in enumerate(parts[1:], 1):
        check_aligned(offsets, others, "column 0 of X", f"column {position}")
    columns = [cells for cells, _ in parts]
    if len(columns) == 1 and cells and _is_collection(cells[0]):
        all_nested = set(map(type, cells)) <= _LISTS or all(map(_is_collection, cells))
        if not (all_nested and len(cells[0]) and len(set(map(len, cells))) == 1):
            raise ValueError(
                "The tokens of X differ in their number of columns. Give every token as a string, "
                "or every token as (word, extra, ...) of one length."
            )
        columns = list(map(list, zip(*cells, strict=True)))
    texts = [_as_text(column, is_word=not position) for position, column in enumerate(columns)]
    return Sentences(texts, offsets, is_table)


def read_tags(y: Any, name: str = "y") -> tuple[NDArray[Any], Ragged]:
    """Return the sorted tags, and each row's tags as positions among them."""
    if y is None:
        raise ValueError(f"This tagger requires {name} to be passed, but the target y is None.")
    cells, offsets = _flatten(as_column(y, name) if _is_table(y) else y, name)
    if not cells:
        return np.empty(0, object), Ragged(np.empty(0, np.intp), offsets)
    column = object_array(cells)
    if not set(map(type, cells)) <= {str, int}:
        odd = pd.isna(column) | np.fromiter(map(_is_collection, cells), bool)
        if odd.any():
            row = offsets.searchsorted(odd.argmax(), "right") - 1
            raise ValueError(
                f"Row {row} of {name} holds {cells[odd.argmax()]!r:.40}, and each token needs one "
                "tag. Give it one, or drop the sentence."
            )
    tags, codes = encode_classes(as_target(column, name), name)
    return tags, Ragged(codes, offsets)


def check_aligned(offsets: Codes, others: Codes, name: str, other_name: str) -> None:
    """Require two ragged arrays to have rows of the same lengths."""
    check_length(other_name, len(others) - 1, len(offsets) - 1)
    if (differs := offsets != others).any():
        row = differs.argmax() - 1
        raise ValueError(
            f"Row {row} has {offsets[row + 1] - offsets[row]} entries in {name} and "
            f"{others[row + 1] - others[row]} in {other_name}. Give one for each token."
        )


def as_rows(cells: list[Any], offsets: Codes) -> NDArray[np.object_]:
    """Cut flat cells into an array with a list for each row."""
    return object_array([cells[begin:end] for begin, end in pairwise(offsets.tolist())])


def _is_table(X: Any) -> bool:
    """Tell a table whose columns hold lists from a matrix whose rows are the sentences."""
    if hasattr(X, "columns") or sparse.issparse(X):
        return True
    if not (isinstance(X, np.ndarray) and X.ndim == 2):
        return False
    return X.shape[1] == 1 or _is_collection(next((c for c in X.flat if c is not None), None))


def _is_collection(cell: Any) -> bool:
    is_ordered = isinstance(cell, Sequence) or len(getattr(cell, "shape", ())) == 1
    return is_ordered and not isinstance(cell, str | bytes)


def _flatten(column: Any, name: str) -> tuple[list[Any], Codes]:
    if isinstance(column, list):
        rows = column
    elif nw.dependencies.is_polars_series(column):
        rows = column.to_list()
    else:
        rows = (column if isinstance(column, np.ndarray) else as_column(column, name)).tolist()
    if not rows:
        raise ValueError(f"{name} has 0 samples while a minimum of 1 is required.")
    if not set(map(type, rows)) <= _LISTS:
        rows = [_as_list(row, position, name) for position, row in enumerate(rows)]
    offsets = np.fromiter(chain([0], map(len, rows)), np.intp, len(rows) + 1).cumsum()
    return list(chain.from_iterable(rows)), offsets


def _as_list(row: Any, position: int, name: str) -> Any:
    if isinstance(row, np.ndarray) and row.ndim:
        return row.tolist()
    if _is_collection(row):
        return row
    if pd.isna(row) is True:
        return []
    advice = " Put a Tokenizer first to tag raw text." if name == "X" else ""
    raise ValueError(
        f"Each row of {name} must be a list with an entry for each token; row {position} is the "
        f"{type(row).__name__} {row!r:.40}. Pass one sentence as [sentence].{advice}"
    )


def _as_text(cells: list[Any], is_word: bool) -> list[str]:
    with suppress(TypeError):
        "".join(cells)  # the quickest check that all are strings
        return cells
    texts = []
    for cell in cells:
        level = cell if _is_collection(cell) or isinstance(cell, dict | set) else as_level(cell)
        if not (level is None or isinstance(level, str) or (not is_word and np.isscalar(level))):
            raise TypeError(
                "A word of X must be a string, and an extra column a string or a number; got the "
                f"{type(cell).__name__} {cell!r:.60}."
            )
        texts.append("" if level is None else str(level))
    return texts
