"""Users' sentences and tags become flat columns, with the layout that cuts them into rows again."""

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
from skconcepts._core.targets import as_target, encode_classes
from skconcepts._core.validation import check_length

_LISTS = {list, tuple}


class Layout(NamedTuple):
    """Where each sentence's tokens start and, if rows are documents, each one's sentences."""

    offsets: Codes
    documents: Codes | None

    @property
    def row_offsets(self) -> Codes:
        """Where each row's tokens start."""
        return self.offsets if self.documents is None else self.offsets[self.documents]

    def as_rows(self, cells: list[Any]) -> NDArray[np.object_]:
        """Cut a cell for each token into an array with a list for each row."""
        for offsets in self:
            if offsets is not None:
                cells = [cells[begin:end] for begin, end in pairwise(offsets.tolist())]
        return object_array(cells)

    def check_same(self, other: "Layout", name: str, other_name: str) -> None:
        """Require another column to have an entry for each token."""
        if (self.documents is None) != (other.documents is None):
            nested, flat = (other_name, name) if self.documents is None else (name, other_name)
            raise ValueError(
                f"The rows of {nested} are lists of lists, and so documents, but those of {flat} "
                "are sentences. Nest both alike. A token with extra columns must be a tuple."
            )
        rows, other_rows = self.row_offsets, other.row_offsets
        check_length(other_name, len(other_rows) - 1, len(rows) - 1)
        if (differs := rows != other_rows).any():
            row = differs.argmax() - 1
            raise ValueError(
                f"Row {row} has {rows[row + 1] - rows[row]} entries in {name} and "
                f"{other_rows[row + 1] - other_rows[row]} in {other_name}. Give one for each token."
            )
        if not np.array_equal(self.offsets, other.offsets):
            raise ValueError(f"{name} and {other_name} cut their rows into different sentences.")


class Tokens(NamedTuple):
    """The words of all sentences end to end, and then any other columns likewise."""

    columns: list[list[str]]
    layout: Layout
    is_table: bool


class Tagging(NamedTuple):
    """Each token's position among the sorted tags."""

    tags: NDArray[Any]
    codes: Codes
    layout: Layout


def read_tokens(X: Any) -> Tokens:
    """Read lists of words, lists of (word, extra, ...), or a table with a list in each cell."""
    is_table = _is_table(X)
    parts = [_flatten(column, "X") for column in (split_columns(X) if is_table else [X])]
    cells, layout = parts[0]
    for position, (_, other) in enumerate(parts[1:], 1):
        layout.check_same(other, "column 0 of X", f"column {position}")
    columns = [cells for cells, _ in parts]
    if len(columns) == 1 and cells and isinstance(cells[0], tuple):
        all_tuples = all(issubclass(kind, tuple) for kind in set(map(type, cells)))
        if not (all_tuples and cells[0] and len(set(map(len, cells))) == 1):
            raise ValueError(
                "The tokens of X differ in their number of columns. Give every token as a string, "
                "or every token as a tuple (word, extra, ...) of one length."
            )
        columns = [[cell[position] for cell in cells] for position in range(len(cells[0]))]
    texts = [_as_text(column, is_word=not position) for position, column in enumerate(columns)]
    return Tokens(texts, layout, is_table)


def read_tags(y: Any, name: str = "y") -> Tagging:
    """Read a list of tags for each sentence."""
    if y is None:
        raise ValueError(f"Tagging requires {name} to be passed, but the target {name} is None.")
    cells, layout = _flatten(as_column(y, name) if _is_table(y) else y, name)
    if not cells:
        return Tagging(np.empty(0, object), np.empty(0, np.intp), layout)
    column = object_array(cells)
    if not all(issubclass(kind, str | int | np.integer) for kind in set(map(type, cells))):
        odd = pd.isna(column) | np.fromiter(map(_is_collection, cells), bool)
        if odd.any():
            row = layout.row_offsets.searchsorted(odd.argmax(), "right") - 1
            raise ValueError(
                f"Row {row} of {name} holds {cells[odd.argmax()]!r:.40}, and each token needs one "
                "tag. Give it one, or drop the row."
            )
    return Tagging(*encode_classes(as_target(column, name), name), layout)


def _is_table(X: Any) -> bool:
    """Tell a table whose columns hold lists from a matrix whose rows are the sentences."""
    if hasattr(X, "columns") or sparse.issparse(X):
        return True
    if not (isinstance(X, np.ndarray) and X.ndim == 2):
        return False
    return X.shape[1] == 1 or _is_collection(next((c for c in X.flat if c is not None), None))


def _is_collection(cell: Any) -> bool:
    if isinstance(cell, str | bytes):
        return False
    return isinstance(cell, Sequence) or len(getattr(cell, "shape", ())) == 1


def _flatten(column: Any, name: str) -> tuple[list[Any], Layout]:
    if isinstance(column, list):
        rows = column
    elif nw.dependencies.is_polars_series(column):
        rows = column.to_list()
    else:
        rows = (column if isinstance(column, np.ndarray) else as_column(column, name)).tolist()
    if not rows:
        raise ValueError(f"{name} has 0 samples while a minimum of 1 is required.")
    cells, offsets = _join(rows, "row", name)
    if not cells or isinstance(cells[0], tuple) or not _is_collection(cells[0]):
        return cells, Layout(offsets, None)
    tokens, sentence_offsets = _join(cells, "sentence", name)
    return tokens, Layout(sentence_offsets, offsets)


def _join(rows: list[Any], unit: str, name: str) -> tuple[list[Any], Codes]:
    if not set(map(type, rows)) <= _LISTS:
        rows = [_as_list(row, position, unit, name) for position, row in enumerate(rows)]
    offsets = np.fromiter(chain([0], map(len, rows)), np.intp, len(rows) + 1).cumsum()
    return list(chain.from_iterable(rows)), offsets


def _as_list(row: Any, position: int, unit: str, name: str) -> Any:
    if isinstance(row, np.ndarray) and row.ndim:
        return row.tolist()
    if _is_collection(row):
        return row
    if pd.isna(row) is True:
        return []
    advice = " Put a Tokenizer first to tag raw text." if name == "X" else ""
    raise ValueError(
        f"Each {unit} of {name} must be a list with an entry for each token; {unit} {position} is "
        f"the {type(row).__name__} {row!r:.40}. Pass one sentence as [sentence].{advice}"
    )


def _as_text(cells: list[Any], is_word: bool) -> list[str]:
    with suppress(TypeError):
        "".join(cells)  # the quickest check that all are strings
        return cells
    texts = []
    for cell in cells:
        level = cell if isinstance(cell, list | dict | set | np.ndarray) else as_level(cell)
        if not (level is None or isinstance(level, str) or (not is_word and np.isscalar(level))):
            raise TypeError(
                "A word of X must be a string, and an extra column a string or a number; got the "
                f"{type(cell).__name__} {cell!r:.60}."
            )
        texts.append("" if level is None else str(level))
    return texts
