"""N-gram counts: all that a chain or a language model keeps of its data.

Each token is counted once, with the ``n - 1`` tokens before it. A history that is shorter, because
the sequence starts there or a gap hides the rest, is filled on the left with ``START`` or ``GAP``.
Counts of parts of the data add up exactly to those of the whole.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.jit import kernel
from skconcepts._core.levels import Codes, as_levels, factorize
from skconcepts._core.ragged import Ragged
from skconcepts._core.validation import check_dense_size
from skconcepts.sequence._input import GAP, Floats, sort_levels

START = -1
# Added to a code, so that GAP is 0, START is 1 and the symbols follow.
SHIFT = -GAP


class Counts(NamedTuple):
    """Distinct rows of codes, sorted, and the total weight of each."""

    ngrams: NDArray[np.int32]
    weights: Floats

    def renumber(self, positions: Codes) -> "Counts":
        """Replace each symbol's code. Follow it with ``add_counts`` to restore the order."""
        table = np.append(positions, [GAP, START]).astype(np.int32)
        return Counts(table[self.ngrams], self.weights)

    def of_symbols(self, n_symbols: int) -> NDArray[Any]:
        """Return how often each symbol occurred."""
        return np.bincount(self.ngrams[:, -1], self.weights, n_symbols)


def count_ngrams(sequences: Ragged, weights: Floats, n: int, n_symbols: int) -> Counts:
    """Count the n-grams that end at each token."""
    bits, n_tokens = (n_symbols + SHIFT - 1).bit_length(), len(sequences.values)
    if 1 << (bits * n) <= max(2 * n_tokens, 4096):
        table = np.zeros(1 << (bits * n))
        _tally(*sequences, weights, bits, table)
        keys = table.nonzero()[0]
        digits = (keys[:, None] >> (bits * np.arange(n)[::-1])) & ((1 << bits) - 1)
        return Counts((digits - SHIFT).astype(np.int32), table[keys])
    check_dense_size(n_tokens, n, "Lower the order.")
    windows = np.empty((n_tokens, n), np.int32)
    _fill_windows(*sequences, windows)
    counts = Counts(windows, weights.repeat(sequences.lengths))
    if not (present := sequences.values != GAP).all():
        counts = Counts(windows[present], counts.weights[present])
    return add_counts([counts])


def add_counts(parts: Sequence[Counts]) -> Counts:
    """Sum counts that use the same codes."""
    ngrams, weights = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    if not len(weights):
        return Counts(ngrams, weights)
    radix, keys, n_keys = int(ngrams.max()) + SHIFT + 1, np.zeros(len(ngrams), np.int64), 1
    for column in ngrams.T:
        if n_keys * radix >= 2**63:
            distinct, keys = np.unique(keys, return_inverse=True)
            n_keys = len(distinct)
        keys *= radix
        keys += column + SHIFT
        n_keys *= radix
    order = keys.argsort()
    firsts = np.diff(keys.take(order), prepend=-1).nonzero()[0]
    return Counts(ngrams.take(order[firsts], axis=0), np.add.reduceat(weights.take(order), firsts))


def unite_symbols(first: NDArray[Any], second: NDArray[Any]) -> tuple[NDArray[Any], Codes, Codes]:
    """Return the sorted union of two models' symbols, and the place of each one's in it."""
    both = as_levels(np.concatenate([first.astype(object), second.astype(object)]), "X")
    codes, levels = factorize(both, "X")
    symbols, positions = sort_levels(levels)
    return symbols, positions[codes[: len(first)]], positions[codes[len(first) :]]


@kernel
def _tally(codes: Codes, offsets: Codes, weights: Floats, bits: int, table: Floats) -> None:
    mask = len(table) - 1
    for row in range(len(weights)):
        key, weight = START + SHIFT, weights[row]
        for t in range(offsets[row], offsets[row + 1]):
            code = codes[np.uintp(t)]
            if code == GAP:
                key = 0
            else:
                key = ((key << bits) | (code + SHIFT)) & mask
                table[np.uintp(key)] += weight


@kernel
def _fill_windows(codes: Codes, offsets: Codes, windows: NDArray[np.int32]) -> None:
    n = windows.shape[1]
    for row in range(len(offsets) - 1):
        for t in range(offsets[row], offsets[row + 1]):
            code = 0
            for back in range(n):
                if code < 0:  # nothing lies before a start or a gap
                    code = GAP
                elif t - back < offsets[row]:
                    code = START
                else:
                    code = codes[t - back]
                windows[t, n - 1 - back] = code
