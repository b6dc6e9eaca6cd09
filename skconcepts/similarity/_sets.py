"""Rows become sorted sets of token ids, with a weight for each token."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Vocabulary
from skconcepts._core.ragged import Ragged
from skconcepts._core.tokens import Lexicon, TokenRule
from skconcepts._core.validation import check_option
from skconcepts.similarity import _kernels
from skconcepts.similarity._input import MATRIX, TEXT, Rows

Indices = NDArray[np.intp]

METRICS = {
    "jaccard": _kernels.JACCARD,
    "dice": _kernels.DICE,
    "cosine": _kernels.COSINE,
    "overlap": _kernels.OVERLAP,
}


class Sets(NamedTuple):
    """Each row's distinct token ids in rising order, and its size: the sum of their weights."""

    members: NDArray[np.int32]
    offsets: Indices
    sizes: Floats

    @classmethod
    def weigh(cls, ids: Ragged, weights: Floats) -> "Sets":
        """The last of the weights is that of every id past it, and is 1 only if all are."""
        sizes = (ids.offsets[1:] - ids.offsets[:-1]).astype(np.float64)
        if weights[-1] > 1:
            filled = sizes > 0
            own = weights.take(ids.values, mode="clip")
            sizes[filled] = np.add.reduceat(own, ids.offsets[:-1][filled])
        return cls(*ids, sizes)

    @property
    def n_rows(self) -> int:
        return len(self.sizes)

    def take(self, rows: Indices) -> "Sets":
        return Sets(*Ragged(self.members, self.offsets).take(rows), self.sizes[rows])


def token_rule(analyzer: Any, ngram_range: Any, lowercase: Any) -> TokenRule:
    """As in scikit-learn, words leave punctuation out and character n-grams keep it."""
    return TokenRule(analyzer, ngram_range, lowercase, "drop" if analyzer == "word" else "attach")


def check_measure(metric: Any, weighting: Any) -> None:
    check_option("metric", metric, METRICS)
    check_option("weighting", weighting, [None, "idf"])


class Universe:
    """The tokens of some rows, commonest first, and their weights with an unseen token's last."""

    def __init__(self, kind: str, rule: TokenRule, tokens: NDArray[Any], weights: Floats) -> None:
        self.kind, self.rule, self.tokens, self.weights = kind, rule, tokens, weights

    @classmethod
    def learn(
        cls, rows: Rows, rule: TokenRule, metric: str, weighting: str | None
    ) -> tuple["Universe", Sets]:
        """Return the universe of the rows, and the rows as sets."""
        if rows.kind == TEXT:
            lexicon = Lexicon()
            ids, tokens = lexicon.learn(rows.data, rule), lexicon.tokens()
        else:
            ids, tokens = rows.factorize()
        order = np.argsort(-np.bincount(ids.values, minlength=len(tokens)), kind="stable")
        ranks = np.empty(len(order), np.int32)
        ranks[order] = np.arange(len(order))
        ids = _distinct(Ragged(ranks.take(ids.values), ids.offsets), len(tokens))
        weights = np.ones(len(tokens) + 1)
        if weighting == "idf":
            weights += np.log((1 + ids.n_rows) / (1 + np.bincount(ids.values, None, len(weights))))
            # On this grid a sum is exact in any order, so equal sets score exactly 1.
            weights = np.round(weights ** (2 if metric == "cosine" else 1) * 2**30) / 2**30
        return cls(rows.kind, rule, tokens[order], weights), Sets.weigh(ids, weights)

    def encode(self, rows: Rows) -> Sets:
        """Return new rows as sets. Unseen tokens get further ids, and so count in the sizes."""
        if self.kind == TEXT:
            ids = self._lexicon.encode(rows.data, self.rule)
        else:
            codes, levels = rows.factorize()
            known = self._find(levels)
            known = np.where(known < 0, len(self.tokens) + np.arange(len(levels)), known)
            ids = Ragged(known.astype(np.int32).take(codes.values), codes.offsets)
        return Sets.weigh(_distinct(ids, int(ids.values.max(initial=0)) + 1), self.weights)

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self.tokens)

    @cached_property
    def _find(self) -> Callable[[NDArray[Any]], Indices]:
        if self.kind == MATRIX:
            return pd.Index(self.tokens).get_indexer
        if len(self.tokens) == 0:
            return partial(np.full_like, fill_value=-1, dtype=np.intp)
        return Vocabulary(self.tokens, "A collection of tokens").encode


def _distinct(ids: Ragged, n_ids: int) -> Ragged:
    """Sort each row and drop its repeats, in place, by sorting blocks of (row, id) as int32."""
    values, offsets = ids
    shift = n_ids.bit_length()
    n_rows = min(1 << max(31 - shift, 0), 1024)
    key_type: Any = np.int32 if n_rows >= 256 else np.int64
    n_rows, end, new_offsets = max(n_rows, 256), 0, np.empty(len(offsets), np.intp)
    for first in range(0, ids.n_rows, n_rows):
        bounds = offsets[first : first + n_rows + 1]
        lowest = np.arange(0, (len(bounds) - 1) << shift, 1 << shift, dtype=key_type)
        keys = lowest.repeat(bounds[1:] - bounds[:-1])
        keys |= values[bounds[0] : bounds[-1]]
        keys.sort()
        is_first = np.empty(len(keys), np.bool_)
        is_first[:1] = True
        np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
        keys = keys.compress(is_first)
        new_offsets[first : first + len(lowest)] = end + keys.searchsorted(lowest)
        values[end : end + len(keys)] = keys & (1 << shift) - 1
        end += len(keys)
    new_offsets[-1] = end
    return Ragged(values[:end].copy(), new_offsets)
