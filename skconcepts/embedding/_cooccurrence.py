"""How often words stand near one another, counted a block of the corpus at a time."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import sparse

from skconcepts._core.progress import track
from skconcepts._core.threads import map_threads
from skconcepts.embedding._corpus import BREAK, SKIPPED, Corpus

_PAIRS_AT_ONCE = 2**21


def count_cooccurrences(
    corpus: Corpus,
    chosen: NDArray[np.intp],
    window: int,
    n_jobs: Any = None,
    verbose: Any = False,
) -> Any:
    """Return a symmetric CSR array, to which two words ``d`` apart in a sentence add ``1 / d``.

    Words that are not ``chosen`` are taken out first. Memory grows with the number of distinct
    pairs, and not with the corpus.
    """
    span = min(window, corpus.longest_sentence - 1)
    starts = range(0, len(corpus.documents.values), max(1, _PAIRS_AT_ONCE // span))
    blocks = _blocks(corpus.documents.values, corpus.rank(chosen), starts, span)
    counted = map_threads(partial(_count_block, span=span, n_words=len(chosen)), blocks, n_jobs)
    # Each sum is under half the size of the one before it. So all of them together are small, and
    # few additions go through a large one.
    sums: list[Any] = []
    for counts in track(counted, verbose, "Counting", len(starts)):
        sums.append(counts)
        while len(sums) > 1 and 2 * sums[-1].nnz >= sums[-2].nnz:
            sums.append(sums.pop() + sums.pop())
    while len(sums) > 1:
        sums.append(sums.pop() + sums.pop())
    return sums[0] + sums[0].T


def _blocks(codes: Any, ranks: Any, starts: range, span: int) -> Iterator[NDArray[np.int32]]:
    """Yield the words of each block, after the ``span`` words that come before it."""
    words = np.full(span, BREAK, np.int32)
    for start in starts:
        new = ranks.take(codes[start : start + starts.step])
        words = np.concatenate([words[-span:], new[new != SKIPPED]])
        yield words


def _count_block(words: NDArray[np.int32], span: int, n_words: int) -> Any:
    """Count each word with those before it, as (words x positions) @ (positions x neighbours)."""
    if len(words) == span:
        return sparse.csr_array((n_words, n_words))
    is_break = words == BREAK
    positions = np.arange(len(words), dtype=np.int32)
    room = positions - np.maximum.accumulate(np.where(is_break, positions, -1)) - 1
    room = room[span:].clip(0, span)
    distances = np.arange(span, 0, -1, dtype=np.int32)
    near = distances <= room[:, None]
    earlier = sliding_window_view(words, span)[:-1][near]
    weights = np.broadcast_to(1 / distances, near.shape)[near]
    offsets = np.append(np.int32(0), room.cumsum(dtype=np.int32))
    neighbours = sparse.csr_array((weights, earlier, offsets), (len(room), n_words))
    # A break has no neighbours, so it may stand as any word.
    cells = np.ones(len(room)), np.maximum(words[span:], 0), positions[: len(room) + 1]
    return sparse.csc_array(cells, (n_words, len(room))).tocsr() @ neighbours
