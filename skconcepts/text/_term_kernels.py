"""The vectorizer's loops: counting each row's terms, and weighing them."""

import numpy as np

from skconcepts._core.columns import Array
from skconcepts._core.jit import kernel, unsigned

COUNT, BINARY, LOGARITHM, SATURATION = range(4)

# An entry is one integer, so that one sort orders a batch: row, column, count.
ROW_SHIFT, COLUMN_SHIFT, MAX_COUNT = 39, 8, 255


@kernel
def count_terms(ids: Array, offsets: Array, counts: Array, totals: Array, n_before: int) -> None:
    """Merge each row's repeated ``ids`` in place, write their ``counts``, and add to ``totals``.

    Entries are numbered from ``n_before + 1``. A term starts another when its count is full.
    """
    size, start = 0, 0
    for row in range(len(offsets) - 1):
        first, stop = size, offsets[row + 1]
        for position in range(start, stop):
            term = ids[position]
            entry = totals[term, 2] - n_before - 1
            totals[term, 0] += 1
            totals[term, 1] += entry < first
            if entry < first or counts[entry] == MAX_COUNT:
                ids[size], counts[size] = term, 1
                size += 1
                totals[term, 2] = n_before + size
            else:
                counts[entry] += 1
        start, offsets[row + 1] = stop, size


@kernel
def sort_by_digit(entries: Array, shift: int, buckets: Array, ordered: Array) -> None:
    """One stable pass of a radix sort. ``buckets`` is zeros, and a power of two long."""
    mask, total = len(buckets) - 1, 0
    for entry in entries:
        buckets[unsigned(entry >> shift & mask)] += 1
    for digit in range(len(buckets)):
        buckets[digit], total = total, total + buckets[digit]
    for entry in entries:
        bucket = unsigned(entry >> shift & mask)
        ordered[unsigned(buckets[bucket])] = entry
        buckets[bucket] += 1


@kernel
def weigh_entries(
    entries: Array,
    curve: int,
    halfway: Array,
    factors: Array,
    power: int,
    data: Array,
    indices: Array,
    indptr: Array,
) -> None:
    """Write sorted entries as CSR rows, from ``indptr[0]`` on.

    A count goes through a curve and is multiplied by its column's factor. Saturation reaches 1/2
    at the row's ``halfway``. A row is then divided by its norm of order ``power``, unless 0.
    """
    position, size = 0, indptr[0]
    for row in range(len(indptr) - 1):
        total = 0.0
        while position < len(entries) and entries[position] >> ROW_SHIFT == row:
            cell, weight = entries[position] >> COLUMN_SHIFT, 0.0
            while position < len(entries) and entries[position] >> COLUMN_SHIFT == cell:
                weight += entries[position] & MAX_COUNT
                position += 1
            if curve == SATURATION:
                weight /= weight + halfway[row]
            elif curve != COUNT and weight > 1:
                weight = 1.0 if curve == BINARY else 1 + np.log(weight)
            column = cell & 0x7FFFFFFF
            weight *= factors[column]
            data[size], indices[size] = weight, column
            total += weight * weight if power == 2 else weight
            size += 1
        indptr[row + 1] = size
        if power:
            scale = 1 / (np.sqrt(total) if power == 2 else total)
            for cell in range(indptr[row], size):
                data[cell] *= scale
