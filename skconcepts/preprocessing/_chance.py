"""A column's information gain, less what a column of the same shape gains by chance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, gammaln

from skconcepts._core.information import mutual_information
from skconcepts._core.levels import Codes
from skconcepts._core.ragged import Ragged


class GainAboveChance:
    """Scores columns against one target. What depends only on a level's size is worked out once."""

    def __init__(self, classes: Codes) -> None:
        self.classes = classes
        self.class_sizes = np.bincount(classes)
        self._by_size = np.full(len(classes) + 1, np.nan)

    def score(
        self, codes: Codes, classes: Codes, repeats: NDArray[Any] | None = None
    ) -> tuple[float, float, int]:
        """Return the gain above chance, its approximate p-value, and the number of levels."""
        sizes = np.bincount(codes, repeats).astype(np.intp, copy=False)
        sizes, n_rows = sizes[sizes > 0], len(self.classes)
        if len(sizes) in (1, n_rows) or len(self.class_sizes) == 1:  # no shuffle changes the gain
            return 0.0, 1.0, len(sizes)
        excess = max(mutual_information(codes, classes, repeats) - self._expected(sizes), 0.0)
        # The G-test, centred on the exact mean. Levels of one row add nothing to its variance.
        repeated = np.count_nonzero(sizes > 1)
        freedom = max(repeated - (repeated == len(sizes)), 1) * (len(self.class_sizes) - 1)
        return excess, float(chdtrc(freedom, freedom + 2 * n_rows * excess)), len(sizes)

    def _expected(self, sizes: Codes) -> float:
        """The mean gain over all shuffles of the target (Vinh, Epps and Bailey, 2010)."""
        if len(new := sizes[np.isnan(self._by_size.take(sizes))]):
            new = np.unique(new)
            totals, repeats = np.unique(self.class_sizes, return_counts=True)
            self._by_size[new] = sum(
                count * _expected_of_cells(new, total, len(self.classes))
                for total, count in zip(totals.tolist(), repeats.tolist(), strict=True)
            )
        return float(self._by_size.take(sizes).sum())


def _expected_of_cells(sizes: Codes, total: int, n_rows: int) -> NDArray[Any]:
    """Return what a class adds to the gain on average, for a level of each size."""
    # The count in such a cell is hypergeometric, and next to never strays this far.
    means = sizes * (total / n_rows)
    reach = 8 * np.sqrt(means) + 16
    lows = np.maximum(np.maximum(sizes + total - n_rows, 0), means - reach).astype(np.intp)
    lengths = np.minimum(np.minimum(sizes, total), means + reach).astype(np.intp) - lows + 1
    starts = Ragged.from_lengths(sizes, lengths).offsets[:-1]
    counts = np.arange(lengths.sum()) + (lows - starts).repeat(lengths)
    size, mean = sizes.repeat(lengths), means.repeat(lengths)
    cells = (counts, size - counts, total - counts, n_rows - size - total + counts)
    logs = -sum(gammaln(cell + 1) for cell in cells)
    chances = np.exp(logs - np.maximum.reduceat(logs, starts).repeat(lengths))
    gains = counts * np.log(np.maximum(counts, 1) / mean) / n_rows
    return np.add.reduceat(chances * gains, starts) / np.add.reduceat(chances, starts)
