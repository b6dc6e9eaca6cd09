"""The summarizer's loops. A sentence is a sparse row of length 1, and a group is a run of rows."""

from typing import Any

from numpy.typing import NDArray

from skconcepts._core.jit import kernel

Array = NDArray[Any]

DAMPING = 0.85
_TOLERANCE, _MAX_ITER = 1e-11, 200


@kernel
def _spread(
    first: int, last: int, indptr: Array, terms: Array, data: Array, sums: Array, x: Array, y: Array
) -> None:
    """Set y to S x, for the cosines S between different rows, without ever forming S."""
    for row in range(first, last):
        for cell in range(indptr[row], indptr[row + 1]):
            sums[terms[cell]] += data[cell] * x[row]
    for row in range(first, last):
        total = 0.0
        for cell in range(indptr[row], indptr[row + 1]):
            total += data[cell] * (sums[terms[cell]] - data[cell] * x[row])
        y[row] = total
    for cell in range(indptr[first], indptr[last]):
        sums[terms[cell]] = 0.0


@kernel
def text_rank(
    groups: Array, indptr: Array, terms: Array, data: Array, sums: Array, work: Array, scores: Array
) -> None:
    """Write each sentence's TextRank: score = 1 - d + d * S (score / degree). ``sums`` is zeros."""
    degrees, shares, received = work[0], work[1], work[2]
    for group in range(len(groups) - 1):
        first, last = groups[group], groups[group + 1]
        for row in range(first, last):
            scores[row] = 1.0
        _spread(first, last, indptr, terms, data, sums, scores, degrees)
        for _ in range(_MAX_ITER):
            for row in range(first, last):
                shares[row] = scores[row] / degrees[row] if degrees[row] > 1e-12 else 0.0
            _spread(first, last, indptr, terms, data, sums, shares, received)
            change = 0.0
            for row in range(first, last):
                score = 1 - DAMPING + DAMPING * received[row]
                change += abs(score - scores[row])
                scores[row] = score
            if change <= _TOLERANCE * (last - first):
                break


@kernel
def choose(
    groups: Array,
    indptr: Array,
    terms: Array,
    data: Array,
    sums: Array,
    order: Array,
    n_words: Array,
    max_sentences: int,
    max_words: int,
    max_similarity: float,
    chosen: Array,
) -> None:
    """Mark each group's best sentences that fit and repeat no other. ``sums`` is zeros."""
    for group in range(len(groups) - 1):
        first, last = groups[group], groups[group + 1]
        n_left, room = max_sentences, max_words
        for rank in range(first, last):
            row = order[rank]
            if chosen[row] < 0 or n_words[row] > room:
                continue
            chosen[row], n_left, room = 1, n_left - 1, room - n_words[row]
            if n_left == 0:
                break
            for cell in range(indptr[row], indptr[row + 1]):
                sums[terms[cell]] = data[cell]
            for other in range(first, last):
                similarity = 0.0
                for cell in range(indptr[other], indptr[other + 1]):
                    similarity += data[cell] * sums[terms[cell]]
                if similarity > max_similarity + 1e-9 and chosen[other] == 0:
                    chosen[other] = -1
            for cell in range(indptr[row], indptr[row + 1]):
                sums[terms[cell]] = 0.0
