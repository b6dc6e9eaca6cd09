"""The summarizer's loops. A sentence is a sparse row of length 1, and a group is a run of rows."""

from skconcepts._core.columns import Array
from skconcepts._core.jit import kernel

DAMPING, REPETITION_COST = 0.85, 0.15
_TOLERANCE, _MAX_ITER = 1e-11, 200
_TIE = 1e-8  # a difference below this is rounding, and the earlier sentence wins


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
    merits: Array,
    n_words: Array,
    max_sentences: int,
    max_words: int,
    max_similarity: float,
    chosen: Array,
) -> None:
    """Mark each group's sentences of most merit that fit. ``sums`` is zeros.

    Each choice lowers the merit of the sentences that are like it. A negative merit rules one out.
    """
    for group in range(len(groups) - 1):
        first, last, room = groups[group], groups[group + 1], max_words
        for _ in range(max_sentences):
            best, bar = -1, -0.5
            for row in range(first, last):
                if merits[row] > bar and n_words[row] <= room:
                    best, bar = row, merits[row] + _TIE
            if best < 0:
                break
            chosen[best], merits[best], room = True, -1.0, room - n_words[best]
            for cell in range(indptr[best], indptr[best + 1]):
                sums[terms[cell]] = data[cell]
            for row in range(first, last):
                cosine = 0.0
                for cell in range(indptr[row], indptr[row + 1]):
                    cosine += data[cell] * sums[terms[cell]]
                is_out = cosine > max_similarity + _TIE or merits[row] < 0
                merits[row] = -1.0 if is_out else merits[row] * (1 - REPETITION_COST * cosine)
            for cell in range(indptr[best], indptr[best + 1]):
                sums[terms[cell]] = 0.0
