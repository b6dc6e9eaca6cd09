"""Exact comparison of weighted sets. These kernels call one another, and so share a file.

A set lists its token ids in rising order, which is from the commonest to the rarest. Every weight
is at least 1. A search kernel appends (query, row, similarity) to its output while there is room
for one more query's results, and returns the next query and the number of results.
"""

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from skconcepts._core.columns import Array
from skconcepts._core.jit import count_bits, kernel, unsigned

JACCARD, DICE, COSINE, OVERLAP = range(4)

# Filters use a threshold lower by this factor, so that rounding never loses a pair.
SLACK = 1 - 1e-9
_ZERO, _ONE = np.uint64(0), np.uint64(1)
# The tally of a row that has been scored, so that it falls short if it is met again.
_SCORED = -1e100
# Only kernels call these, so they need no entry from Python, which takes time to compile.
_helper: Any = register_jitable(error_model="numpy")


@_helper
def _similarity(metric: int, shared: float, a: float, b: float) -> float:
    """The similarity of sets of sizes a and b, neither of them empty."""
    if metric == JACCARD:
        return shared / (a + b - shared)
    if metric == DICE:
        return 2 * shared / (a + b)
    return shared / (math.sqrt(a * b) if metric == COSINE else a if a < b else b)


@_helper
def _falls_short(metric: int, shared: float, a: float, b: float, floor: float) -> bool:
    """Whether the similarity is below a floor, without the cost of a division or a root."""
    if metric == JACCARD:
        return shared < floor * (a + b - shared)
    if metric == COSINE:
        return shared * abs(shared) < floor * floor * a * b
    return shared < floor * ((a + b) / 2 if metric == DICE else a if a < b else b)


@_helper
def _add_shared(members: Array, start: int, stop: int, index: Any, shared: Array) -> None:
    """Add the weight that each row shares with ``members[start:stop]``, visiting every row.

    Without weights, 64 common tokens at a time are counted through the rows' bit masks.
    """
    weights, holders, starts, masks, _ = index
    n_masked = 64 * len(masks) if weights[-1] == 1 else 0
    mask = _ZERO
    for entry in range(start, stop):
        token = members[entry]
        if token < n_masked:
            mask |= _ONE << np.uint64(token & 63)
            if entry + 1 == stop or members[entry + 1] >> 6 != token >> 6:
                word = unsigned(token >> 6)
                for row in range(len(shared)):
                    shared[row] += np.int32(count_bits(masks[word, row] & mask))
                mask = _ZERO
        elif token < len(starts) - 1:
            weight = weights[token]
            for posting in range(starts[token], starts[token + 1]):
                shared[unsigned(holders[unsigned(posting)])] += weight


@kernel
def compare_all(queries: Any, first: int, index: Any, metric: int, out: Array) -> None:
    """Fill the zeroed ``out`` with the similarity of some queries to every row."""
    members, offsets, sizes = queries
    row_sizes = index[4]
    for query in range(first, first + len(out)):
        shared, size = out[query - first], sizes[query]
        _add_shared(members, offsets[query], offsets[query + 1], index, shared)
        for row in range(len(shared)):
            score = _similarity(metric, shared[row], size, row_sizes[row])
            shared[row] = score if shared[row] else 0.0


@_helper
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
) -> tuple[int, Any]:
    """Find each query's k best rows (all, if k is 0) that reach ``threshold``.

    The 64 commonest tokens have the longest posting lists, so they are compared through a bit
    mask, and only the rarer tokens' lists are added up. A common token's list is read just to find
    rows that share nothing rarer, and only while such a row could still be among the best. Where
    the lists to read are longer than the table, every row is visited once instead.

    Where fewer than k rows qualify, the rest are reported with a similarity of 0.
    """
    members, offsets, sizes = queries
    weights, holders, starts, masks, row_sizes = index
    metric, k, threshold, skip_self = rule
    tally, touched = scratch
    out_queries, out_rows, out_scores = out
    n_rows, n_out = len(row_sizes), np.intp(0)  # a literal 0 would compile the heap twice
    for query in range(first, last):
        if n_out + (k or n_rows) > len(out_rows):
            return query, n_out
        top, size, floor = n_out, sizes[query], threshold
        n_out += k
        for slot in range(top, n_out):
            out_queries[slot], out_rows[slot], out_scores[slot] = query, -1, 0.0
        mask, remaining, heaviest = _ZERO, 0.0, 1.0
        common_end, known_end, n_read = offsets[query], offsets[query], 0
        while known_end < offsets[query + 1] and members[known_end] < len(starts) - 1:
            token, known_end = members[known_end], known_end + 1
            if token < 64:
                mask |= _ONE << np.uint64(token)
                common_end, remaining = known_end, remaining + weights[token]
                heaviest = weights[token] if weights[token] > heaviest else heaviest
            else:
                n_read += starts[token + 1] - starts[token]
        n_touched, n_scored, visit_all = 0, 0, 2 * n_read > n_rows
        if visit_all:
            _add_shared(members, offsets[query], known_end, index, tally)
            mask, remaining, heaviest, n_touched = _ZERO, 0.0, 1.0, n_rows
        # The rarest first, since their rows are the likeliest to raise the floor.
        for entry in range(known_end - 1, known_end if visit_all else common_end - 1, -1):
            weight = weights[members[entry]]
            for posting in range(starts[members[entry]], starts[members[entry] + 1]):
                row = unsigned(holders[unsigned(posting)])
                touched[unsigned(n_touched)] = row
                n_touched += 1
                tally[row] += weight

        n_read = 0
        while True:
            for position in range(n_scored, n_touched):
                row = unsigned(position if visit_all else touched[unsigned(position)])
                shared, bits = tally[row], masks[0, row] & mask if mask else _ZERO
                tally[row] = _SCORED
                most, row_size = shared + count_bits(bits) * heaviest, row_sizes[row]
                if _falls_short(metric, most, size, row_size, floor * SLACK):
                    continue
                while bits:
                    shared += weights[count_bits(~bits & bits - _ONE)]
                    bits &= bits - _ONE
                score = _similarity(metric, shared, size, row_size)
                found = np.int64(row)
                if shared == 0 or score < floor or (skip_self and found == query):
                    continue
                if k == 0:
                    out_queries[n_out], out_rows[n_out], out_scores[n_out] = query, found, score
                    n_out += 1
                elif score > out_scores[top] or found < out_rows[top]:
                    _replace_worst(out_rows, out_scores, top, k, found, score)
                    floor = out_scores[top] if out_scores[top] > floor else floor
            n_scored = n_touched
            if not remaining or _falls_short(metric, remaining, size, remaining, floor * SLACK):
                break
            common_end -= 1
            token = members[common_end]
            start, stop = starts[token], starts[token + 1]
            n_read += stop - start
            sweep = 2 * n_read > n_rows
            remaining = 0.0 if sweep else remaining - weights[token]
            for posting in range(0 if sweep else start, n_rows if sweep else stop):
                touched[unsigned(n_touched)] = posting if sweep else holders[unsigned(posting)]
                n_touched += 1
        for position in range(n_touched):
            tally[unsigned(position if visit_all else touched[unsigned(position)])] = 0.0
        # Moving the worst to the end, again and again, leaves the heap best first.
        for end in range(top + k - 1, top, -1):
            found, score = out_rows[end], out_scores[end]
            out_rows[end], out_scores[end] = out_rows[top], out_scores[top]
            _replace_worst(out_rows, out_scores, top, end - top, found, score)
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


@_helper
def _bisect(holders: Array, sizes: Array, low: int, high: int, size: float) -> int:
    """The first posting whose row has at least this size."""
    while low < high:
        middle = (low + high) >> 1
        if sizes[unsigned(holders[unsigned(middle)])] < size:
            low = middle + 1
        else:
            high = middle
    return low


@_helper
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
            allowed = np.int64(unshared if unshared > if_small else if_small)
            start = _bisect(holders, row_sizes, starts[token], starts[token + 1], smallest)
            stop = _bisect(holders, row_sizes, start, starts[token + 1], largest / SLACK)
            for posting in range(start, stop):
                if count_bits(posted_signatures[unsigned(posting)] ^ signature) > allowed:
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
                    member = unsigned(row_members[unsigned(other)])
                    shared -= weights[member] * (marks[member] != stamp)
                if shared >= needed:
                    score = _similarity(metric, shared, size, row_sizes[row])
                    out_queries[n_out], out_rows[n_out], out_scores[n_out] = query, row, score
                    n_out += score >= threshold
    return last, n_out
