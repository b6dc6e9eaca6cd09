"""Rows of different lengths, held as one flat array and offsets."""

from collections.abc import Collection
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Ragged(NamedTuple):
    """Row ``i`` is ``values[offsets[i]:offsets[i + 1]]``."""

    values: NDArray[Any]
    offsets: NDArray[np.intp]

    @classmethod
    def from_lengths(cls, values: NDArray[Any], lengths: NDArray[Any]) -> "Ragged":
        """Cut a flat array into rows of the given lengths."""
        offsets = np.zeros(len(lengths) + 1, np.intp)
        np.cumsum(lengths, out=offsets[1:])
        return cls(values, offsets)

    @classmethod
    def from_rows(cls, rows: Collection[Collection[Any]]) -> "Ragged":
        """Flatten Python collections into an object array."""
        lengths = np.fromiter(map(len, rows), np.intp, len(rows))
        values = np.fromiter(chain.from_iterable(rows), object, lengths.sum())
        return cls.from_lengths(values, lengths)

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.intp]:
        return np.diff(self.offsets)

    def take(self, rows: NDArray[np.intp]) -> "Ragged":
        """Select rows, which may repeat."""
        lengths = self.lengths.take(rows)
        offsets = Ragged.from_lengths(self.values, lengths).offsets
        sources = np.repeat(self.offsets.take(rows) - offsets[:-1], lengths)
        sources += np.arange(len(sources))
        return Ragged(self.values.take(sources, axis=0), offsets)
