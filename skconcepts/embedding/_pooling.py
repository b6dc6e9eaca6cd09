"""Documents become weighted means of their words' vectors."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from skconcepts._core.jit import kernel, unsigned
from skconcepts._core.ragged import Ragged
from skconcepts.embedding._corpus import Corpus

Singles = NDArray[np.float32]

WEIGHTINGS = ("mean", "tfidf", "sif")
_SIF_SMOOTHING = 1e-3


class Lookup(NamedTuple):
    """Token ``i`` has the vector ``table[rows[i]]``, or none if that row is -1."""

    table: Singles
    rows: NDArray[np.intp]
    weights: Singles

    def pool(self, documents: Ragged, *, by_length: bool) -> Singles:
        """Sum weighted vectors, and divide by their weights, or by their number (``by_length``)."""
        codes, width = documents.values.astype(np.intp, copy=False), self.table.shape[1]
        means = np.empty((documents.n_rows, width), np.float32)
        _pool(*self, codes, documents.offsets, by_length, np.zeros(width), means)
        return means


@kernel
def _pool(
    table: Singles,
    rows: NDArray[np.intp],
    weights: Singles,
    codes: NDArray[np.intp],
    offsets: NDArray[np.intp],
    by_length: bool,
    sums: NDArray[np.float64],
    means: Singles,
) -> None:
    """Sums are in float64, so that a long document loses no digits. A code of -1 is a break."""
    for document in range(len(means)):
        total = 0.0
        for position in range(offsets[document], offsets[document + 1]):
            code = codes[unsigned(position)]
            if code >= 0 and rows[code] >= 0:
                row, weight = unsigned(rows[code]), np.float64(weights[code])
                total += 1.0 if by_length else weight
                for k in range(len(sums)):
                    sums[k] += weight * table[row, k]
        scale = 1 / total if total else 0.0
        for k in range(len(sums)):
            means[document, k], sums[k] = sums[k] * scale, 0.0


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
