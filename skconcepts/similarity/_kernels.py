"""Exact comparison of weighted sets. These kernels call one another, and so share a file.

A set lists its token ids in rising order, which is from the commonest to the rarest. Every weight
is at least 1. A search kernel appends (query, row, similarity) to its output while there is room
for one more query's results, and returns the next query and the number of results.
"""

import math
from typing import Any

import numpy as np
from numba import extending, types
from numpy.typing import NDArray

from skconcepts._core.jit import kernel

Array = NDArray[Any]
JACCARD, DICE, COSINE, OVERLAP = range(4)

# Filters use a threshold lower by this factor, so that rounding never loses a pair.
SLACK = 1 - 1e-9
_ONE = np.uint64(1)
# An unsigned index spares the test for a negative one.
_at = np.uintp


def _bit_counter(typing_context: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


_count_bits: Any = extending.intrinsic(_bit_counter)


@kernel
def _similarity(metric: int, shared: float, a: float, b: float) -> float:
    """The similarity of sets of sizes a and b, neither of them empty."""
    if metric == JACCARD:
        return shared / (a + b - shared)
    if metric == DICE:
        return 2 * shared / (a + b)
    return shared / (math.sqrt(a * b) if metric == COSINE else a if a < b else b)


@kernel
def add_weights(members: Array, offsets: Array, weights: Array, sizes: Array) -> None:
    """Write each row's total weight."""
    unseen = len(weights) - 1
    for row in range(len(sizes)):
        size = 0.0
        for entry in range(offsets[row], offsets[row + 1]):
            token = members[_at(entry)]
            size += weights[_at(token if token < unseen else unseen)]
        sizes[row] = size


@kernel
def compare_all(queries: Any, first: int, index: Any, metric: int, mask: Array, out: Array) -> None:
    """Fill the zeroed ``out`` with the similarity of some queries to every row.

    Only an unweighted index may have bit masks here.
    """
    members, offsets, sizes = queries
    weights, holders, starts, masks, row_sizes = index
    for query in range(first, first + len(out)):
        shared = out[query - first]
        for word in range(len(mask)):
            mask[word] = 0
        for entry in range(offsets[query], offsets[query + 1]):
            token = members[entry]
            if token < 64 * len(mask):
                mask[token >> 6] |= _ONE << np.uint64(token & 63)
            elif token < len(starts) - 1:
                weight = weights[token]
                for posting in range(starts[token], starts[token + 1]):
                    shared[_at(holders[_at(posting)])] += weight
        for row in range(len(shared) if len(mask) else 0):
            common = 0
            for word in range(len(mask)):
                common += _count_bits(masks[row, word] & mask[word])
            shared[row] += common
        size = sizes[query]
        for row in range(len(shared)):
            score = _similarity(metric, shared[row], size, row_sizes[row])
            shared[row] = score if shared[row] else 0.0


@kernel
def compare_pairs(
    left: Any, right: Any, pairs: Any, weights: Array, marks: Array, shared: Array
) -> None:
    """Write the weight that each pair shares. It is fastest with a left row's pairs together."""
    members, offsets, _ = left
    others, other_offsets, _ = right
    marked = -1
    for pair in range(len(shared)):
        row, other = pairs[0][pair], pairs[1][pair]
        if row != marked:
            marked = row
            for entry in range(offsets[row], offsets[row + 1]):
                if members[entry] < len(marks):
                    marks[members[entry]] = row
        total = 0.0
        for entry in range(other_offsets[other], other_offsets[other + 1]):
            token = _at(others[_at(entry)])
            total += weights[token] * (marks[token] == row)
        shared[pair] = total


@kernel
def _replace_worst(rows: Array, scores: Array, top: int, k: int, row: int, score: float) -> None:
    """Sift into a heap of k entries from ``top``, whose root has the worst score, or last row."""
    parent = 0
    while 2 * parent + 1 < k:
        child = top + 2 * parent + 1
        if child + 1 < top + k and (
            scores[child + 1] < scores[child]
            or (scores[child + 1] == scores[child] and rows[child + 1] > rows[child])
        ):
            child += 1
        if score < scores[child] or (score == scores[child] and row > rows[child]):
            break
        rows[top + parent], scores[top + parent] = rows[child], scores[child]
        parent = child - top
    rows[top + parent], scores[top + parent] = row, score


@kernel
def search_postings(
    queries: Any, first: int, last: int, index: Any, rule: Any, scratch: Any, out: Any
) -> tuple[int, int]:
    """Find each query's k best rows (all, if k is 0) that reach ``threshold``.

    The commonest tokens have the longest posting lists, so they are compared through bit masks.
    Only the rarer tokens' lists are added up. A common token's list is read just to find rows that
    share nothing rarer, and only while such a row could still be among the best.

    Where fewer than k rows qualify, the rest are reported with a similarity of 0.
    """
    members, offsets, sizes = queries
    weights, holders, starts, masks, row_sizes = index
    metric, k, threshold, skip_self = rule
    tally, touched, mask = scratch
    out_queries, out_rows, out_scores = out
    n_rows, n_out = len(row_sizes), 0
    for query in range(first, last):
        if n_out + (k or n_rows) > len(out_rows):
            return query, n_out
        top, size, floor = n_out, sizes[query], threshold
        n_out += k
        for slot in range(top, n_out):
            out_queries[slot], out_rows[slot], out_scores[slot] = query, -1, 0.0
        for word in range(len(mask)):
            mask[word] = 0
        n_touched, n_scored, common_end, remaining, heaviest = 0, 0, offsets[query], 0.0, 1.0
        for entry in range(offsets[query], offsets[query + 1]):
            token = members[entry]
            if token >= len(starts) - 1:
                break
            weight = weights[token]
            if token < 64 * len(mask):
                mask[token >> 6] |= _ONE << np.uint64(token & 63)
                common_end, remaining = entry + 1, remaining + weight
                heaviest = weight if weight > heaviest else heaviest
                continue
            for posting in range(starts[token], starts[token + 1]):
                row = _at(holders[_at(posting)])
                touched[_at(n_touched)] = row
                n_touched += tally[row] == 0
                tally[row] += weight

        n_read = 0
        while True:
            for position in range(n_scored, n_touched):
                row = _at(touched[_at(position)])
                common = 0
                for word in range(len(mask)):
                    common += _count_bits(masks[row, word] & mask[word])
                rare, row_size = tally[row] if tally[row] > 0 else 0.0, row_sizes[row]
                most = rare + common * heaviest
                score = _similarity(metric, most if most < size else size, size, row_size)
                if not score >= floor:
                    continue
                if heaviest > 1:
                    for word in range(len(mask)):
                        bits = masks[row, word] & mask[word]
                        while bits:
                            rare += weights[64 * word + _count_bits(~bits & bits - _ONE)]
                            bits &= bits - _ONE
                    score = _similarity(metric, rare, size, row_size)
                found = np.int64(row)
                if score < floor or score == 0 or (skip_self and found == query):
                    continue
                if k == 0:
                    out_queries[n_out], out_rows[n_out], out_scores[n_out] = query, found, score
                    n_out += 1
                elif score > out_scores[top] or found < out_rows[top]:
                    _replace_worst(out_rows, out_scores, top, k, found, score)
                    floor = out_scores[top] if out_scores[top] > floor else floor
            n_scored = n_touched
            if not remaining or _similarity(metric, remaining, size, remaining) < floor * SLACK:
                break
            common_end -= 1
            token = members[common_end]
            start, stop = starts[token], starts[token + 1]
            n_read += stop - start
            sweep = 2 * n_read > n_rows  # then it is cheaper to visit all rows, once
            remaining = 0.0 if sweep else remaining - weights[token]
            for posting in range(0 if sweep else start, n_rows if sweep else stop):
                row = _at(posting if sweep else holders[_at(posting)])
                touched[_at(n_touched)] = row
                n_touched += tally[row] == 0
                tally[row] = -1.0
        for position in range(n_touched):
            tally[_at(touched[_at(position)])] = 0.0
    return last, n_out


@kernel
def list_prefixes(sets: Any, weights: Array, share: float, prefixes: Any) -> None:
    """List each row's rarest tokens, while the weight left from one on is ``share`` of the row."""
    members, offsets, sizes = sets
    left, tokens, bounds = prefixes
    n_listed, bounds[0] = 0, 0
    for row in range(len(sizes)):
        remaining, entry = sizes[row], offsets[row + 1]
        while entry > offsets[row] and remaining >= share * sizes[row]:
            entry -= 1
            tokens[n_listed], left[n_listed] = members[entry], remaining
            remaining -= weights[members[entry]]
            n_listed += 1
        bounds[row + 1] = n_listed


@kernel
def _bisect(holders: Array, sizes: Array, low: int, high: int, size: float) -> int:
    """The first posting whose row has at least this size."""
    while low < high:
        middle = (low + high) >> 1
        if sizes[_at(holders[_at(middle)])] < size:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def _needed(metric: int, bound: float, a: float, b: float) -> float:
    """The weight that sets of sizes a and b must share to reach a cosine or Jaccard ``bound``."""
    return bound * (math.sqrt(a * b) if metric == COSINE else (a + b) / (1 + bound))


@kernel
def search_prefixes(
    queries: Any, first: int, last: int, index: Any, rule: Any, scratch: Any, out: Any
) -> tuple[int, int]:
    """Find the rows that reach ``threshold``, among rows in order of size (Xiao et al., 2008).

    Such a row shares one of its rarest tokens with the query. Candidates must also have a fitting
    size, enough weight left after that token, and a 64-bit parity signature that differs in few
    bits, since each such bit takes an unshared token. The few that remain are compared in full.
    """
    members, offsets, sizes, signatures = queries
    weights, holders, starts, left, posted_signatures, row_members, row_offsets, row_sizes = index
    metric, threshold, bound, self_join = rule
    visits, marks = scratch
    out_queries, out_rows, out_scores = out
    n_out, unseen = 0, len(weights) - 1
    for query in range(first, last):
        if n_out + len(row_sizes) > len(out_rows):
            return query, n_out
        size, signature, stamp = sizes[query], signatures[query], query + 1
        for entry in range(offsets[query], offsets[query + 1]):
            if members[entry] < unseen:
                marks[members[entry]] = stamp
        smallest = size * (bound * bound if metric == COSINE else bound)
        remaining, entry = size, offsets[query + 1]
        while entry > offsets[query] and remaining >= smallest:
            entry -= 1
            token = members[entry] if members[entry] < unseen else unseen
            ratio = remaining / bound
            largest = ratio * ratio / size if metric == COSINE else ratio + remaining - size
            largest = size if self_join and size < largest else largest
            remaining -= weights[token]
            if token == unseen:
                continue
            unshared = size + largest - 2 * _needed(metric, bound, size, largest)
            if_small = size + smallest - 2 * _needed(metric, bound, size, smallest)
            allowed = int(unshared if unshared > if_small else if_small)
            start = _bisect(holders, row_sizes, starts[token], starts[token + 1], smallest)
            stop = _bisect(holders, row_sizes, start, starts[token + 1], largest / SLACK)
            for posting in range(start, stop):
                if _count_bits(posted_signatures[_at(posting)] ^ signature) > allowed:
                    continue
                row = holders[posting]
                if self_join and row >= query:
                    break
                needed = _needed(metric, bound, size, row_sizes[row])
                if left[posting] < needed or visits[row] == stamp:
                    continue
                visits[row], shared = stamp, row_sizes[row]
                other = row_offsets[row + 1]
                while other > row_offsets[row] and shared >= needed:
                    other -= 1
                    member = _at(row_members[_at(other)])
                    shared -= weights[member] * (marks[member] != stamp)
                if shared >= needed:
                    score = _similarity(metric, shared, size, row_sizes[row])
                    out_queries[n_out], out_rows[n_out], out_scores[n_out] = query, row, score
                    n_out += score >= threshold
    return last, n_out
