"""Which rows a network learns from and is judged on, and how they are dealt into batches."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import Floats, count_rows
from skconcepts._core.ragged import Ragged

Rows = NDArray[np.intp]
# One input or target of a network, with an entry a row: an array, a CSR matrix or a Ragged.
Part: TypeAlias = Any

# What fills the rows of a Ragged up to the longest in their batch.
PAD = -1
# Up to this total weight, neither the order of the rows nor their grouping by weights matters.
SMALL_SAMPLE = 500
_FEWEST_HELD_OUT = 5
_MOST_HELD_OUT = 20_000
_BATCHES_SORTED_TOGETHER = 8


class Sample(NamedTuple):
    """Positions of rows, which may repeat, and their weights unless all are equal."""

    rows: Rows
    weights: Floats | None = None

    def take(self, positions: Any) -> "Sample":
        weights = None if self.weights is None else self.weights[positions]
        return Sample(self.rows[positions], weights)


def choose_rows(parts: Sequence[Part], weights: Floats | None, *, repeat: bool = True) -> Sample:
    """Return the rows that count. Learn scales and vocabularies from these alone.

    Chance weighs most on a small sample, so there whole weights become repeats (if ``repeat``)
    and the rows are sorted by content: the same data in any form then gives the same network.
    """
    rows = np.arange(n_rows(parts[0])) if weights is None else weights.nonzero()[0]
    if weights is not None:
        weights = weights[rows]
        if repeat and weights.sum() <= SMALL_SAMPLE and (weights == weights.round()).all():
            rows, weights = rows.repeat(weights.astype(np.intp)), None
        elif weights.min() == weights.max():
            weights = None
    if len(rows) > SMALL_SAMPLE:
        return Sample(rows, weights)
    keys = list(zip(*(_contents(part, rows) for part in parts), strict=True))
    return Sample(rows, weights).take(sorted(range(len(rows)), key=keys.__getitem__))


def hold_out(
    sample: Sample, fraction: float, rng: np.random.Generator, strata: NDArray[Any] | None = None
) -> tuple[Sample, Sample | None]:
    """Split into training and validation rows, or None if those would be too few to judge by.

    ``strata`` has a code for each row of the data. Each is held out in proportion, but never whole.
    """
    fraction = min(fraction, _MOST_HELD_OUT / len(sample.rows))
    order = rng.permutation(len(sample.rows))
    codes = np.zeros(len(order), np.int8) if strata is None else strata[sample.rows[order]]
    by_stratum = codes.argsort(kind="stable")
    order, codes = order[by_stratum], codes[by_stratum]
    held = np.diff(np.floor(np.arange(len(order) + 1) * fraction + 0.5)) > 0
    held &= np.append(False, codes[1:] == codes[:-1])
    if held.sum() < _FEWEST_HELD_OUT:
        return sample, None
    return sample.take(order[~held]), sample.take(order[held])


def deal(
    parts: Sequence[Part], sample: Sample, size: int, rng: np.random.Generator
) -> list[Sample]:
    """Shuffle into batches of nearly equal size, each of rows of like length."""
    order = rng.permutation(len(sample.rows))
    if isinstance(parts[0], Ragged):
        pools = np.arange(len(order)) // (size * _BATCHES_SORTED_TOGETHER)
        order = order[np.lexsort((parts[0].lengths[sample.rows[order]], pools))]
    # Unless it is asked for, no batch is of one row, which batch norm cannot take.
    count = max(1, min(-(-len(order) // size), len(order) // min(size, 2)))
    bounds = (np.arange(count + 1) * len(order) // count).tolist()
    shuffled = sample.take(order)
    return [shuffled.take(slice(bounds[i], bounds[i + 1])) for i in rng.permutation(count).tolist()]


def chunks(parts: Sequence[Part], rows: Rows, size: int) -> Iterator[Rows]:
    """Yield positions among ``rows``: ``size`` at a time, or of a Ragged about ``size`` ids."""
    if not isinstance(parts[0], Ragged):
        yield from (np.arange(at, min(at + size, len(rows))) for at in range(0, len(rows), size))
        return
    lengths = parts[0].lengths[rows]
    order, start = np.argsort(-lengths, kind="stable"), 0
    while start < len(order):
        stop = start + max(1, size // max(1, lengths[order[start]]))
        yield order[start:stop]
        start = stop


def gather(part: Part, rows: Rows) -> Any:
    """Copy some rows. Those of a Ragged are filled up: ids with ``PAD``, and floats with NaN."""
    if isinstance(part, np.ndarray):
        return part.take(rows, axis=0) if part.flags.c_contiguous else part[rows]
    if not isinstance(part, Ragged):
        return part[rows]
    starts = part.offsets[rows]
    lengths = part.offsets[rows + 1] - starts
    steps = np.arange(max(1, lengths.max()))
    shape, are_ids = (len(rows), len(steps), *part.values.shape[1:]), part.values.dtype.kind != "f"
    table = np.full(shape, PAD, np.int64) if are_ids else np.full(shape, np.nan, part.values.dtype)
    present = steps < lengths[:, None]
    table[present] = part.values[(starts[:, None] + steps)[present]]
    return table


def n_rows(part: Part) -> int:
    return part.n_rows if isinstance(part, Ragged) else count_rows(part)


def first_present(cells: Iterable[Any]) -> Any:
    """Return the first cell that is not missing, or else an empty text."""
    return next((cell for cell in cells if pd.isna(cell) is not True), "")


def _contents(part: Part, rows: Rows) -> list[bytes]:
    # Big-endian bytes sort codes as numbers, so that renumbering them keeps the order.
    if isinstance(part, np.ndarray):
        return [cells.tobytes() for cells in gather(part, rows)[:, None].astype(">f8")]
    each = (gather(part, row) for row in rows[:, None])
    dense = (cells if isinstance(cells, np.ndarray) else cells.toarray() for cells in each)
    return [cells.astype(">f8").tobytes() for cells in dense]
