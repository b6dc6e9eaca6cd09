"""Scoring, clustering and pairing of records. These kernels call one another, and share a file.

A record has parts: sets of trigrams, then measurements. Set ``part`` of record ``row`` is row
``row * n_sets + part`` of the sets, and each part has token ids of its own.
"""

import math
from typing import Any

from skconcepts._core.columns import Array
from skconcepts._core.jit import kernel, unsigned

# Two clusters are compared by this many records of each, at most.
REPRESENTATIVES = 8
LEADER, FOLLOWING, LAST, COUNT = range(4)


@kernel
def score_records(
    left: Any, rows: Array, right: Any, others: Array, weights: Any, parts: Array, scores: Array
) -> None:
    """Write each pair's score, and each part's similarity, or NaN where either record lacks it.

    ``held`` is zeros, but for the weights of the left record's tokens while that is compared.
    """
    members, offsets, sizes, places, completeness = left
    other_members, other_offsets, other_sizes, other_places, other_completeness = right
    token_weights, held, part_weights = weights
    n_sets = len(part_weights) - places.shape[1]
    for pair in range(len(rows)):
        row, other = rows[pair], others[pair]
        start, stop = offsets[row * n_sets], offsets[(row + 1) * n_sets]
        if pair == 0 or row != rows[pair - 1]:
            for entry in range(start, stop):
                held[members[entry]] = token_weights[members[entry]]
        total, weight = 0.0, 0.0
        for part in range(len(part_weights)):
            if part < n_sets:
                shared, at = 0.0, other * n_sets + part
                for entry in range(other_offsets[at], other_offsets[at + 1]):
                    shared += held[unsigned(other_members[unsigned(entry)])]
                similarity = shared / math.sqrt(sizes[row * n_sets + part] * other_sizes[at])
            else:
                gap = abs(places[row, part - n_sets] - other_places[other, part - n_sets])
                similarity = 0.0 if gap > 1 else 1 - gap
            parts[pair, part] = similarity
            if similarity >= 0:
                total += part_weights[part] * similarity
                weight += part_weights[part]
        a, b = completeness[row], other_completeness[other]
        scores[pair] = (total / weight if total < weight else weight > 0) * (a if a < b else b)
        if pair + 1 == len(rows) or row != rows[pair + 1]:
            for entry in range(start, stop):
                held[members[entry]] = 0.0


@kernel
def merge_clusters(
    records: Any, links: Any, weights: Any, threshold: float, clusters: Array, scratch: Any
) -> None:
    """Follow links in order, joining two clusters only if their mean score reaches the threshold.

    Each record has a column of ``clusters``. A cluster is a list from its leader through FOLLOWING.
    """
    rows, others, parts, scores = scratch
    for link in range(len(links[0])):
        kept, added = clusters[LEADER, links[0][link]], clusters[LEADER, links[1][link]]
        if kept == added:
            continue
        if clusters[COUNT, kept] < clusters[COUNT, added]:
            kept, added = added, kept
        n_pairs, row = 0, kept if clusters[COUNT, kept] > 1 else -1
        for _ in range(REPRESENTATIVES):
            other, stop = added, n_pairs + REPRESENTATIVES
            while row >= 0 and other >= 0 and n_pairs < stop:
                rows[n_pairs], others[n_pairs] = row, other
                n_pairs, other = n_pairs + 1, clusters[FOLLOWING, other]
            row = clusters[FOLLOWING, row] if row >= 0 else row
        score_records(records, rows[:n_pairs], records, others, weights, parts, scores)
        surplus = 0.0
        for pair in range(n_pairs):
            surplus += scores[pair] - threshold
        if surplus >= 0:
            clusters[FOLLOWING, clusters[LAST, kept]] = added
            clusters[LAST, kept] = clusters[LAST, added]
            clusters[COUNT, kept] += clusters[COUNT, added]
            while added >= 0:
                clusters[LEADER, added], added = kept, clusters[FOLLOWING, added]


@kernel
def pair_off(
    rows: Array, others: Array, may_share: Array, linked: Array, taken: Array, kept: Array
) -> None:
    """Keep each link whose row has none yet, and whose partner is free or may be shared."""
    for link in range(len(rows)):
        if not linked[rows[link]] and (may_share[link] or not taken[others[link]]):
            kept[link] = linked[rows[link]] = taken[others[link]] = True
