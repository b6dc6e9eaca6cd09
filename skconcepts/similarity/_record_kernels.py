"""Scoring, clustering and pairing of records. These kernels call one another, and share a file.

A record has parts: sets of trigrams, then measurements. Set ``part`` of record ``row`` is row
``part * n_records + row`` of the sets, and its token ``t`` weighs ``weights[bases[part] + t]``.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.jit import kernel

Array = NDArray[Any]
# Two clusters are compared by this many records of each, at most.
_REPRESENTATIVES = 8
_at = np.uintp


@kernel
def _compare(left: Any, row: int, right: Any, other: int, tokens: Any, parts: Array) -> None:
    """Write each part's similarity, or NaN where either record lacks it.

    ``marks`` holds the left row that last had each token, and at its end the last left row.
    """
    members, offsets, sizes, places, _ = left
    other_members, other_offsets, other_sizes, other_places, _ = right
    weights, bases, marks = tokens
    n_sets, is_marked = len(bases) - 1, marks[len(weights)] == row
    marks[len(weights)] = row
    for part in range(n_sets):
        a, b = part * len(places) + row, part * len(other_places) + other
        shared, base = 0.0, bases[part]
        for entry in range(offsets[a], offsets[a] if is_marked else offsets[a + 1]):
            token = base + members[_at(entry)]
            if token < bases[part + 1]:
                marks[_at(token)] = row
        for entry in range(other_offsets[b], other_offsets[b + 1]):
            token = base + other_members[_at(entry)]
            shared += weights[_at(token)] * (marks[_at(token)] == row)
        parts[part] = shared / math.sqrt(sizes[a] * other_sizes[b])
    for part in range(places.shape[1]):
        gap = abs(places[row, part] - other_places[other, part])
        parts[n_sets + part] = 0.0 if gap > 1 else 1 - gap


@kernel
def _combine(parts: Array, part_weights: Array) -> float:
    total, weight = 0.0, 0.0
    for part in range(len(parts)):
        if parts[part] >= 0:
            total += part_weights[part] * parts[part]
            weight += part_weights[part]
    return total / weight if weight else 0.0


@kernel
def compare_records(
    left: Any, rows: Array, right: Any, others: Array, tokens: Any, parts: Array
) -> None:
    """Write the similarity of each part of each pair."""
    for pair in range(len(rows)):
        _compare(left, rows[pair], right, others[pair], tokens, parts[pair])


@kernel
def combine_parts(parts: Array, part_weights: Array, means: Array) -> None:
    """Write each pair's weighted mean over the parts that it has."""
    for pair in range(len(parts)):
        means[pair] = _combine(parts[pair], part_weights)


@kernel
def merge_clusters(
    records: Any, links: Any, tokens: Any, part_weights: Array, threshold: float, state: Any
) -> None:
    """Follow links in order, joining two clusters only if their mean score reaches the threshold.

    ``leaders`` ends as each record's cluster. A cluster is a list through ``following``.
    """
    leaders, following, last, counts, parts = state
    completeness = records[4]
    for link in range(len(links[0])):
        kept, added = leaders[links[0][link]], leaders[links[1][link]]
        if kept == added:
            continue
        if counts[kept] < counts[added]:
            kept, added = added, kept
        n_kept = counts[kept] if counts[kept] < _REPRESENTATIVES else _REPRESENTATIVES
        n_added = counts[added] if counts[added] < _REPRESENTATIVES else _REPRESENTATIVES
        surplus, row = 0.0, kept
        for _ in range(n_kept if counts[kept] > 1 else 0):
            other = added
            for _ in range(n_added):
                _compare(records, row, records, other, tokens, parts)
                a, b = completeness[row], completeness[other]
                surplus += _combine(parts, part_weights) * (a if a < b else b) - threshold
                other = following[other]
            row = following[row]
        if surplus >= 0:
            following[last[kept]], last[kept] = added, last[added]
            counts[kept] += counts[added]
            while added >= 0:
                leaders[added], added = kept, following[added]


@kernel
def pair_off(
    rows: Array, others: Array, may_share: Array, linked: Array, taken: Array, kept: Array
) -> None:
    """Keep each link whose row has none yet, and whose partner is free or may be shared."""
    for link in range(len(rows)):
        if not linked[rows[link]] and (may_share[link] or not taken[others[link]]):
            kept[link] = linked[rows[link]] = taken[others[link]] = True
