"""A whole corpus as one array of codes, which for a stream lies in a temporary file."""

import io
import tempfile
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import object_array
from skconcepts._core.levels import Levels
from skconcepts._core.ragged import Ragged
from skconcepts.embedding._input import Batch

# The code after each sentence. It indexes the last entry of a table made by ``Corpus.rank``.
BREAK = -1
# The rank of a token that is not in the vocabulary.
SKIPPED = -2
_BLOCK_SIZE = 2**19


class Corpus(NamedTuple):
    """Documents as positions among ``levels``, and how often each level occurs."""

    documents: Ragged
    levels: Levels
    counts: NDArray[np.int64]
    longest_sentence: int

    def rank(self, chosen: NDArray[np.intp]) -> NDArray[np.int32]:
        """Return a table from codes to positions in ``chosen``, ``SKIPPED`` or ``BREAK``."""
        ranks = np.full(len(self.levels) + 1, SKIPPED, np.int32)
        ranks[chosen], ranks[BREAK] = np.arange(len(chosen)), BREAK
        return ranks

    def blocks(self) -> Iterator[Ragged]:
        """Yield runs of whole documents, small enough to work on in memory."""
        codes, offsets = self.documents
        work = (offsets + 16 * np.arange(len(offsets))) // _BLOCK_SIZE
        cuts = np.flatnonzero(np.diff(work[:-1])) + 1
        for first, last in pairwise([0, *cuts.tolist(), len(offsets) - 1]):
            bounds = offsets[first : last + 1]
            yield Ragged(codes[bounds[0] : bounds[-1]], bounds - bounds[0])

    def has_neighbours(self, ranks: NDArray[np.int32]) -> bool:
        """Tell whether any sentence holds two words of the vocabulary."""
        for block in self.blocks():
            words = ranks.take(block.values)
            is_word = words[words != SKIPPED] != BREAK
            if (is_word[1:] & is_word[:-1]).any():
                return True
        return False


def gather(batches: Iterable[Batch], *, on_disk: bool) -> Corpus:
    """Number the tokens of all batches alike, and put a ``BREAK`` after each sentence."""
    numbers: dict[Hashable, int] = {}
    counts, lengths, longest = np.zeros(0, np.int64), [], 0
    file: Any
    with tempfile.TemporaryFile() if on_disk else io.BytesIO() as file:
        for (codes, offsets), ends, levels in batches:
            found = [numbers.setdefault(level, len(numbers)) for level in levels.tolist()]
            renumbered = np.array(found, np.int32)
            counts = np.append(counts, np.zeros(len(numbers) - len(counts), np.int64))
            counts[renumbered] += np.bincount(codes, minlength=len(levels))
            file.write(np.insert(renumbered.take(codes), ends, BREAK).data)
            lengths.append(np.diff(offsets + ends.searchsorted(offsets, "right")))
            lengths[-1][0] += ends.searchsorted(0, "right")  # the breaks of empty first sentences
            longest = max(longest, int(np.diff(ends, prepend=0).max()))
        file.flush()
        stored = np.memmap(file, mode="r") if on_disk else file.getvalue()
    documents = Ragged.from_lengths(np.frombuffer(stored, np.int32), np.concatenate(lengths))
    return Corpus(documents, object_array(numbers), counts, longest)
