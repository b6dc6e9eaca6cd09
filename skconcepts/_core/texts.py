"""Users' containers become lists of strings, and strings become UTF-8 for the kernels."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from skconcepts._core.columns import as_column
from skconcepts._core.levels import as_level
from skconcepts._core.ragged import Ragged

# Kernels read and write eight bytes at a time, so every buffer ends with this many spare ones.
PADDING = 8


class Sentences(list[str]):
    """A list of strings that are known to be sentences, even if each is a single word."""


def read_texts(X: Any, name: str = "X") -> list[str]:
    """Return the documents of a list, Series or one-column table. A missing one is empty."""
    texts = np.asarray(as_column(X, name), dtype=object).tolist()
    if set(map(type, texts)) <= {str}:
        return texts
    return [text if isinstance(text, str) else _require_missing(text, name) for text in texts]


def to_utf8(strings: Sequence[str]) -> Ragged:
    """Return each string's bytes, with ``PADDING`` after the last."""
    joined, pieces = "".join(strings), list[Any](strings)
    if joined.isascii():
        data = bytearray(joined, "ascii")
    else:
        pieces = [string.encode("utf-8", "surrogatepass") for string in strings]
        data = bytearray().join(pieces)
    data += bytes(PADDING)
    lengths = np.fromiter(map(len, pieces), np.intp, len(pieces))
    return Ragged.from_lengths(np.frombuffer(data, np.uint8), lengths)


def in_batches(texts: Sequence[str], n_characters: int = 2**17) -> Iterator[Sequence[str]]:
    """Cut texts into one or more runs, small enough for the work on one to stay in the cache."""
    if len(texts) <= 1:
        yield texts
        return
    ends = np.fromiter(map(len, texts), np.intp, len(texts)).cumsum() // n_characters
    cuts = ((ends[1:] != ends[:-1]).nonzero()[0] + 1).tolist()
    for start, stop in zip([0, *cuts], [*cuts, len(texts)], strict=True):
        yield texts[start:stop]


def _require_missing(cell: Any, name: str) -> str:
    if isinstance(cell, list | set | dict | np.ndarray) or as_level(cell) is not None:
        raise TypeError(
            f"{name} must hold text, one string a row; got the {type(cell).__name__} "
            f"{cell!r:.60}. Convert or decode it to str."
        )
    return ""
