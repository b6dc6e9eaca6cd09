"""Raw text, token lists, lists of sentences and tables of tokens become batches of codes."""

from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from itertools import repeat
from operator import length_hint
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from skconcepts._core.columns import FEW_ROWS, Column, as_column, object_array, split_columns
from skconcepts._core.levels import Levels, factorize
from skconcepts._core.ragged import Ragged
from skconcepts._core.texts import Sentences
from skconcepts._core.tokens import Lexicon, TokenRule

# Characters, tokens or sentences that are read at a time.
_BATCH_SIZE = 2**20
_TOKEN_LISTS = (list, tuple, np.ndarray)
# A tuple within a row is one token, such as (word, tag).
_SENTENCES = (list, np.ndarray)


class Batch(NamedTuple):
    """Documents as positions among ``levels``, and the position where each sentence ends."""

    documents: Ragged
    sentence_ends: NDArray[np.intp]
    levels: Levels


class Source(NamedTuple):
    """X, as the columns of a table of tokens, or else as rows."""

    columns: list[Column] | None
    rows: Iterable[Any] = ()

    @property
    def is_stream(self) -> bool:
        return not isinstance(self.rows, list | tuple)

    def batches(self, rule: TokenRule) -> Iterator[Batch]:
        """Go through X once."""
        if self.columns is not None:
            yield _read_table(self.columns)
            return
        rows: list[Any] = []
        size, is_empty = 0, True
        for row in self.rows:
            rows.append(row)
            size += length_hint(row) + 1
            if size >= _BATCH_SIZE:
                yield _read_rows(rows, rule)
                rows, size, is_empty = [], 0, False
        if rows:
            yield _read_rows(rows, rule)
        elif is_empty:
            hint = " A generator or an open file can be read only once." * self.is_stream
            raise ValueError(f"X has 0 rows while a minimum of 1 is required.{hint}")


def open_source(X: Any) -> Source:
    """Tell what kind of container X is, without using up a stream."""
    if isinstance(X, list | tuple):
        return Source(None, X)
    if sparse.issparse(X):
        raise TypeError("X is sparse, and word order is needed. Pass the text or its tokens.")
    if hasattr(X, "__array__") and not hasattr(X, "shape"):
        X = np.asarray(X)
    if not hasattr(X, "shape"):
        if isinstance(X, str | bytes | PathLike | Mapping | Set) or not isinstance(X, Iterable):
            raise ValueError(
                f"X should be a list, a Series or a stream of documents; got {type(X).__name__}. "
                "Pass one document as [text], and a file of them, one a line, as open(path)."
            )
        return Source(None, X)
    columns = split_columns(X) if len(X.shape) > 1 else [as_column(X, "X")]
    if len(columns) > 1:
        return Source(columns)
    cells = np.asarray(columns[0], dtype=object)
    if len(X.shape) > 1:
        first = cells[(gaps := pd.isna(cells)).argmin()]
        if not (gaps.all() or isinstance(first, (str, bytes, Set, *_TOKEN_LISTS))):
            return Source(columns)
    return Source(None, cells.tolist())


def _all_are(cells: Iterable[Any], kinds: Any) -> bool:
    return all(map(issubclass, set(map(type, cells)), repeat(kinds)))


def _read_rows(rows: list[Any], rule: TokenRule) -> Batch:
    if _all_are(rows, str):
        lexicon = Lexicon()
        documents = lexicon.learn(rows, rule)
        return Batch(documents, documents.offsets[1:], lexicon.tokens())
    if not _all_are(rows, _TOKEN_LISTS):
        return _read_rows(_fill_missing(rows), rule)
    if Sentences in set(map(type, rows)):
        if any(len(row) and type(row) is not Sentences for row in rows):
            raise ValueError(
                "X mixes sentences from SentenceSplitter and plain lists, which hold tokens. Give "
                "every row in one form."
            )
        texts, firsts = Ragged.from_rows(rows)
        (codes, bounds), _, levels = _read_rows(texts.tolist(), rule)
        return Batch(Ragged(codes, bounds[firsts]), bounds[1:], levels)
    sentences: Any = rows
    firsts = np.arange(len(rows) + 1)
    if isinstance(next((row[0] for row in rows if len(row)), None), _SENTENCES):
        sentences, firsts = Ragged.from_rows(rows)
        if not _all_are(sentences, _SENTENCES):
            raise ValueError("X mixes tokens and lists of tokens. Nest every row equally deep.")
    return _as_batch(*_number_tokens(sentences), firsts)


def _as_batch(sentences: Ragged, levels: Levels, firsts: NDArray[np.intp]) -> Batch:
    """Drop the missing tokens, whose level is last. ``firsts`` cuts sentences into documents."""
    codes, bounds = sentences
    if len(levels) and levels[-1] is None:
        kept = (codes != len(levels) - 1).nonzero()[0]
        codes, bounds, levels = codes[kept], kept.searchsorted(bounds), levels[:-1]
    return Batch(Ragged(codes, bounds[firsts]), bounds[1:], levels)


def _number_tokens(sentences: Any) -> tuple[Ragged, Levels]:
    """Return the sentences as positions among their distinct tokens, and those."""
    if (n_tokens := sum(lengths := list(map(len, sentences)))) > FEW_ROWS:
        # Strings are numbered several times faster as one text than as so many objects.
        with suppress(TypeError, UnicodeEncodeError):
            lexicon = Lexicon()
            ids = lexicon.learn_lines("\n".join(map("\n".join, filter(len, sentences))))
            if len(ids) == n_tokens:  # else some token holds a newline
                codes, levels = factorize(lexicon.tokens(), "A token")
                return Ragged.from_lengths(codes.take(ids), np.array(lengths)), levels
    tokens, bounds = Ragged.from_rows(sentences)
    codes, levels = factorize(tokens, "A token")
    return Ragged(codes, bounds), levels


def _fill_missing(rows: list[Any]) -> list[Any]:
    """Make missing rows empty, once the others are known to be of one kind."""
    missing = pd.isna(object_array(rows)).tolist()
    present = [row for row, gap in zip(rows, missing, strict=True) if not gap]
    for kinds, empty in ((str, ""), (_TOKEN_LISTS, ())):
        if _all_are(present, kinds):
            return [empty if gap else row for row, gap in zip(rows, missing, strict=True)]
    other = next((row for row in present if not isinstance(row, (str, *_TOKEN_LISTS))), None)
    if other is None:
        raise ValueError("X mixes raw text and lists of tokens. Give every row in one form.")
    raise ValueError(
        f"Each row of X must be text or a list of tokens; got the {type(other).__name__} "
        f"{other!r:.60}. Convert it to str or list, or if X is one sequence of ids: Reshape your "
        "data to [X]."
    )


def _read_table(columns: list[Column]) -> Batch:
    """Read each row as a sentence, whose cells are its tokens."""
    parts = [factorize(column, "A token") for column in columns]
    merged, levels = factorize(np.concatenate([levels for _, levels in parts]), "A token")
    if prose := next((v for v in levels if isinstance(v, str) and len(v.split()) > 1), None):
        raise ValueError(
            f"X has {len(columns)} columns, so each cell would be one token, such as "
            f"{prose!r:.60}. Select or join the columns of text; or if these are tokens, pass "
            "each row as a list."
        )
    firsts = np.cumsum([0, *(len(levels) for _, levels in parts)])
    shifted = [codes + first for (codes, _), first in zip(parts, firsts, strict=False)]
    codes, rows = merged.take(np.column_stack(shifted).ravel()), np.arange(len(columns[0]) + 1)
    (codes, offsets), ends, levels = _as_batch(Ragged(codes, rows * len(columns)), levels, rows)
    # Levels go in the order in which a reader meets them, as they do for lists.
    codes, order = pd.factorize(codes)
    return Batch(Ragged(codes, offsets), ends, levels[order])
