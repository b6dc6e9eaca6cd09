"""N-gram counts: all that a chain or a language model keeps of its data.

Each token is counted once, with the ``n - 1`` tokens before it. A history that is shorter, because
the sequence starts there or a gap hides the rest, is filled on the left with ``START`` or ``GAP``.
Counts of parts of the data add up exactly to those of the whole.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats
from skconcepts._core.counting import unite_levels
from skconcepts._core.jit import kernel
from skconcepts._core.levels import Codes
from skconcepts._core.ragged import Ragged
from skconcepts._core.validation import check_dense_size
from skconcepts.sequence._input import GAP, sort_symbols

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
        return Counts(table.take(self.ngrams), self.weights)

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
        return Counts(_unpack(keys, n, bits), table[keys])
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
    n, bits = ngrams.shape[1], (int(ngrams.max()) + SHIFT).bit_length()
    keys, used = np.zeros(len(ngrams), np.int64), 0
    for column in ngrams.T:
        if used + bits > 63:
            distinct, keys = rank_keys(keys)
            used = len(distinct).bit_length()
        keys <<= bits
        keys += column + SHIFT
        used += bits
    if used == n * bits <= 63 and (weights == weights[0]).all():  # nothing to carry along
        keys, repeats = np.unique(keys, return_counts=True)
        return Counts(_unpack(keys, n, bits), repeats * weights[0])
    order, is_first = _sort(keys)
    firsts = is_first.nonzero()[0]
    return Counts(ngrams.take(order[firsts], axis=0), np.add.reduceat(weights.take(order), firsts))


def rank_keys(keys: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """Return the sorted distinct keys, which are not negative, and each key's place among them."""
    order, is_first = _sort(keys)
    ranks = np.empty(len(keys), np.intp)
    ranks[order] = is_first.cumsum() - 1
    return keys[order[is_first]], ranks


def _sort(keys: NDArray[Any]) -> tuple[Codes, NDArray[np.bool_]]:
    """Return the order of the keys, and which in that order differ from the one before."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        order = keys.argsort()
        ordered = keys.take(order)
    else:  # sorting keys that carry their positions is several times faster than argsort
        ordered = (keys << bits) | np.arange(len(keys))
        ordered.sort()
        order = ordered & ((1 << bits) - 1)
        ordered >>= bits
    is_first = np.ones(len(keys), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return order, is_first


def _unpack(keys: NDArray[Any], n: int, bits: int) -> NDArray[np.int32]:
    ngrams = np.empty((len(keys), n), np.int32)
    for back in range(n):
        ngrams[:, -1 - back] = (keys >> (bits * back) & ((1 << bits) - 1)) - SHIFT
    return ngrams


def unite_symbols(parts: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], list[Codes]]:
    """Return the sorted union of several models' symbols, and the place of each one's in it."""
    levels, places = unite_levels(parts, "X")
    symbols, positions = sort_symbols(levels)
    return symbols, [positions.take(codes) for codes in places]


def add_renumbered(parts: Sequence[Counts], places: Sequence[Codes]) -> Counts:
    """Sum counts that each have codes of their own."""
    if len({part.ngrams.shape[1] for part in parts}) > 1:
        raise ValueError("order has changed since the earlier rows were counted. Call fit.")
    return add_counts(list(map(Counts.renumber, parts, places)))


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
