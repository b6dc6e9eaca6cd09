"""Documents become weighted means of their words' vectors."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from skconcepts._core.ragged import Ragged
from skconcepts.embedding._corpus import Corpus

Singles = NDArray[np.float32]

WEIGHTINGS = ("mean", "tfidf", "sif")
_SIF_SMOOTHING = 1e-3
# Sums of this many float32 terms keep about five digits.
_LONGEST_SUM = 2**12


class Lookup(NamedTuple):
    """Token ``i`` has the vector ``table[rows[i]]``, or none if that row is -1."""

    table: Singles
    rows: NDArray[np.intp]
    weights: Singles

    def pool(self, documents: Ragged, *, by_length: bool) -> Singles:
        """Sum weighted vectors, and divide by their weights, or by their number (``by_length``)."""
        rows = np.append(self.rows, -1).take(documents.values)  # a break has no vector
        known = (rows >= 0).nonzero()[0]
        offsets = known.searchsorted(documents.offsets)
        weights = self.weights.take(documents.values.take(known))
        lengths = offsets[1:] - offsets[:-1]
        table = self.table
        if lengths.max() > _LONGEST_SUM:
            used, rows[known] = np.unique(rows.take(known), return_inverse=True)
            table = table[used].astype(np.float64)
        shape = len(lengths), len(table)
        matrix = sparse.csr_array((weights, rows.take(known), offsets), shape)
        totals = lengths
        if not by_length:
            totals = np.bincount(np.arange(len(lengths)).repeat(lengths), weights, len(lengths))
        sums = matrix @ table
        sums /= np.where(lengths, totals, 1).astype(sums.dtype)[:, None]
        return sums.astype(np.float32, copy=False)


def weigh_words(weighting: str, corpus: Corpus, positions: NDArray[Any], n_words: int) -> Singles:
    """Return each word's weight, and last that of a word that the corpus does not hold.

    ``positions`` gives the word that each level of the corpus is, or -1.
    """
    if weighting == "mean":
        return np.ones(n_words + 1, np.float32)
    found = positions >= 0
    if weighting == "sif":
        counts = np.bincount(positions[found], corpus.counts[found], n_words + 1)
        frequencies = counts / max(corpus.counts.sum(), 1)
        return (_SIF_SMOOTHING / (_SIF_SMOOTHING + frequencies)).astype(np.float32)
    positions = np.append(positions, -1)
    in_documents = np.zeros(n_words + 1, np.int64)
    for codes, offsets in corpus.blocks():
        words = positions.take(codes) + 1
        shape = len(offsets) - 1, n_words + 1
        present = sparse.csr_array((np.ones(len(words), bool), words, offsets), shape).tocsc()
        present.sum_duplicates()
        in_documents[:-1] += np.diff(present.indptr)[1:]
    return (np.log((1 + corpus.documents.n_rows) / (1 + in_documents)) + 1).astype(np.float32)


def first_component(blocks: Iterable[Singles]) -> Singles:
    """Return the first right singular vector of the stacked blocks, or zeros if all are zero."""
    gram: Any = sum(block.T.astype(np.float64) @ block for block in blocks)
    value, vector = linalg.eigh(gram, subset_by_index=[len(gram) - 1] * 2)
    return (vector[:, 0] * (value[0] > 0)).astype(np.float32)


def remove_component(vectors: Singles, component: Singles) -> Singles:
    """Project rows off a unit vector. BLAS would round a row differently in different batches."""
    return vectors - (vectors * component).sum(axis=1, keepdims=True) * component
