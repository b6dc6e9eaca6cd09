"""What the text steps share: reading rows of text, tokens or sentences, and the shape of output."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from skconcepts._core.base import Estimator
from skconcepts._core.columns import as_column, object_array
from skconcepts._core.texts import Sentences, read_texts

Objects = NDArray[np.object_]
_SEQUENCES = (list, tuple, np.ndarray)
_ENDS_SENTENCE = re.compile(r" \S++ \S++(?<=[.!?])(?!\S)")


class Documents(NamedTuple):
    """Rows cut into pieces, each a string of text or a list of tokens.

    Row ``i`` has ``pieces[offsets[i]:offsets[i + 1]]``. It is a list of them if ``nested[i]``, and
    otherwise is its only piece. ``split[i]`` tells that they are known to be single sentences.
    """

    pieces: list[Any]
    offsets: NDArray[np.intp]
    nested: list[bool]
    split: list[bool]

    def groups(self, results: list[Any]) -> list[list[Any]]:
        """Given a result for each piece, return a list of them for each row."""
        return [results[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def regroup(self, results: list[Any]) -> Objects:
        """Given a result for each piece, return them in the shape of the rows."""
        if not any(self.nested):
            return object_array(results)
        rows = zip(self.groups(results), self.nested, strict=True)
        return object_array([as_sentences(group) if nested else group[0] for group, nested in rows])


def as_sentences(sentences: list[Any]) -> list[Any]:
    """Mark a list of strings as sentences. A list of token lists needs no mark."""
    return Sentences(sentences) if sentences and isinstance(sentences[0], str) else sentences


def read_documents(X: Any, *, flat_tokens: bool = True, name: str = "X") -> Documents:
    """Read X. Without ``flat_tokens``, a row that is a list of strings always holds sentences."""
    rows = np.asarray(as_column(X, name), dtype=object).tolist()
    if not any(issubclass(kind, _SEQUENCES) for kind in set(map(type, rows))):
        plain = [False] * len(rows)
        return Documents(read_texts(rows, name), np.arange(len(rows) + 1), plain, plain)
    pieces: list[Any] = []
    offsets, nested, split = [0], [], []
    for row in rows:
        if isinstance(row, str):
            nested.append(False)
            pieces.append(row)
        elif not isinstance(row, _SEQUENCES):
            read_texts([row], name)  # refuses all but a missing value
            nested.append(True)
        elif len(row) and isinstance(row[0], _SEQUENCES):
            nested.append(True)
            pieces += [_read_strings(sentence, name)[0] for sentence in row]
        else:
            strings, n_spaced = _read_strings(row, name)
            is_prose = 2 * n_spaced >= len(row) or (
                n_spaced and any(map(_ENDS_SENTENCE.search, strings))
            )
            are_tokens = flat_tokens and type(row) is not Sentences and not is_prose
            nested.append(not are_tokens)
            pieces += [strings] if are_tokens else strings
        offsets.append(len(pieces))
        split.append(type(row) is Sentences or (nested[-1] and list in map(type, pieces[-1:])))
    return Documents(pieces, np.array(offsets, np.intp), nested, split)


def read_words(words: Any, name: str) -> list[str]:
    """Read a parameter that lists strings. None lists none."""
    if words is None:
        return []
    is_collection = isinstance(words, Iterable) and hasattr(words, "__len__")
    if isinstance(words, str) or not is_collection or not all(isinstance(w, str) for w in words):
        raise ValueError(f"{name} must be a list of strings or None; got {words!r:.60}.")
    return list(words)


def _read_strings(row: Any, name: str) -> tuple[list[str], int]:
    """Return a row's strings, and how many of them hold a space."""
    strings = row.tolist() if isinstance(row, np.ndarray) else row
    try:
        if isinstance(strings, list | tuple):
            n_spaced = sum(" " in string for string in strings) if " " in "".join(strings) else 0
            return strings if type(strings) is list else list(strings), n_spaced
    except TypeError:
        row = next(item for item in strings if not isinstance(item, str))
    raise TypeError(
        f"A row of {name} must be a string, a list of strings, or a list of lists of strings; "
        f"one holds the {type(row).__name__} {row!r:.60}. Remove it or convert it."
    )


def tag_as_text(tags: Tags) -> Tags:
    """Declare that X is one column of text, as scikit-learn's vectorizers do."""
    tags.input_tags.string, tags.input_tags.two_d_array = True, False
    tags.input_tags.allow_nan = True
    tags.transformer_tags.preserves_dtype = []
    return tags


class TextStep(TransformerMixin, Estimator):
    """A step that turns a column of documents into another, and can be used without ``fit``."""

    _output_name: str

    def __sklearn_tags__(self) -> Tags:
        tags = tag_as_text(super().__sklearn_tags__())
        tags.requires_fit = False
        return tags

    def _prepare(self) -> Any:
        """Validate the parameters, and return what does the work."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Validate the parameters and X. Nothing is learned."""
        self._prepare()
        read_documents(X)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Objects:
        """Return the name of the one column of output."""
        return object_array([self._output_name])
