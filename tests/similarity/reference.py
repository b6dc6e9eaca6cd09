"""Similarity worked out with Python sets, and strategies that make sets to compare."""

import math

import numpy as np
from hypothesis import strategies as st

METRICS = st.sampled_from(["jaccard", "dice", "cosine", "overlap"])
WEIGHTINGS = st.sampled_from([None, "idf"])
SMALL_SETS = st.lists(st.sets(st.integers(0, 9), max_size=7), min_size=1, max_size=12)


def similarities(queries, rows, metric="jaccard", weighting=None):
    power = 0 if weighting is None else 2 if metric == "cosine" else 1
    weight = {
        token: (1 + math.log((1 + len(rows)) / (1 + sum(token in row for row in rows)))) ** power
        for token in set().union(*queries, *rows)
    }

    def size(tokens):
        return math.fsum(map(weight.get, tokens))

    def compare(x, y):
        if not x & y:
            return 0.0
        a, b = size(x), size(y)
        whole = {"jaccard": size(x | y), "dice": (a + b) / 2, "cosine": math.sqrt(a * b)}
        return size(x & y) / whole.get(metric, min(a, b))

    return np.array([[compare(query, row) for row in rows] for query in queries])


def skewed_sets(n_rows, seed, longest=40):
    """Common and rare tokens, with near copies, so that every filter of a search acts."""
    rng = np.random.default_rng(seed)
    rows = [set((rng.random(rng.integers(longest)) ** 4 * 2000).astype(int)) for _ in range(n_rows)]
    for row in range(0, n_rows, 2):
        kept = {token for token in sorted(rows[rng.integers(n_rows)]) if rng.random() < 0.9}
        rows[row] = kept | set(rng.integers(3000, size=rng.integers(3)))
    return rows
