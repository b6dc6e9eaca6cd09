"""Indexes over sets, and the exact searches that run on them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skconcepts._core.columns import Floats
from skconcepts._core.progress import check_verbose, track
from skconcepts._core.threads import count_threads, map_threads
from skconcepts._core.validation import check_dense_size
from skconcepts.similarity import _kernels
from skconcepts.similarity._sets import METRICS, Indices, Sets

MAX_PAIRS = 2**28
# Below this, a prefix is most of its set, and filters little.
_PREFIX_THRESHOLD = 0.5
# What checking one mask costs, in postings read.
_MASK_COST = 0.5


class Pairs(NamedTuple):
    """Row ``left[i]`` and row ``right[i]`` have the similarity ``similarity[i]``."""

    left: Indices
    right: Indices
    similarity: Floats

    @classmethod
    def join(cls, parts: Sequence[Sequence[NDArray[Any]]]) -> "Pairs":
        """Put some runs of pairs end to end."""
        return cls(
            *(parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True)))
        )

    def take(self, kept: NDArray[Any] | slice) -> "Pairs":
        return Pairs(self.left[kept], self.right[kept], self.similarity[kept])

    def ranks(self) -> Indices:
        """Each pair's position among those of its left row, which must be in order."""
        counts = np.bincount(self.left)
        return np.arange(len(self.left)) - (counts.cumsum() - counts)[self.left]

    def best_first(self) -> "Pairs":
        """Order by left row, then by falling similarity, then by right row."""
        return self.take(np.lexsort((self.right, -self.similarity, self.left)))


class Run(NamedTuple):
    """How to run a search."""

    n_jobs: Any = None
    verbose: bool | int = False
    longest: int = 8192

    @classmethod
    def plan(cls, n_jobs: Any, verbose: Any) -> "Run":
        """Validate the user's parameters."""
        count_threads(n_jobs)
        check_verbose(verbose)
        return cls(n_jobs, verbose)

    def against(self, n_rows: int) -> "Run":
        """Shorten the runs of a search in which each query may read every row."""
        return self._replace(longest=min(max(2**28 // n_rows, 64), self.longest))

    def over(
        self, n_queries: int, work: Callable[[range], Any], description: str = "Comparing"
    ) -> list[Any]:
        """Call ``work`` on runs of queries, short enough for a progress bar and for Ctrl-C."""
        n_threads = count_threads(self.n_jobs)
        n_runs = 16 * n_threads if self.verbose else 8 * n_threads - 7
        step = min(max(n_queries // n_runs, 64), self.longest)
        if n_queries <= step and not self.verbose:
            return [work(range(n_queries))]
        tasks = [range(at, min(at + step, n_queries)) for at in range(0, n_queries, step)]
        results = map_threads(work, tasks, self.n_jobs if len(tasks) > 1 else None)
        return list(track(results, self.verbose, description, len(tasks)))


class SetIndex:
    """Compares queries with fixed rows. Each structure is built when a search first needs it."""

    def __init__(self, sets: Sets, weights: Floats, metric: str) -> None:
        self.sets, self.weights, self.metric = sets, weights, METRICS[metric]
        self._prefix_index: tuple[Any, Any] = (None, None)

    def compare(self, queries: Sets, run: Run) -> Floats:
        """Return the similarity of each query to each row."""
        way_out = "Use JaccardNeighbors, which keeps only the similar pairs."
        check_dense_size(queries.n_rows, self.sets.n_rows, way_out)
        out, index = np.zeros((queries.n_rows, self.sets.n_rows)), self._postings

        def work(task: range) -> None:
            block = out[task.start : task.stop]
            _kernels.compare_all(tuple(queries), task.start, index, self.metric, block)

        run.against(self.sets.n_rows).over(queries.n_rows, work)
        return out

    def best(
        self, queries: Sets | None, k: int, threshold: float, run: Run
    ) -> tuple[Floats, Indices]:
        """Return the similarities and positions of each query's k best rows, best first.

        Where fewer share something and reach ``threshold``, the rest are 0 and -1. Without
        queries, each row is compared with the others.
        """
        _, rows, similarities = self._scan(queries, k, threshold, run)
        return similarities.reshape(-1, k), rows.reshape(-1, k)

    def within(self, queries: Sets | None, threshold: float, run: Run) -> Pairs:
        """Return the pairs that reach ``threshold``. Without queries, only left < right."""
        self_join = queries is None
        if threshold < _PREFIX_THRESHOLD or self.metric == _kernels.OVERLAP:
            found = self._scan(queries, 0, threshold, run)
            return (found.take(found.left < found.right) if self_join else found).best_first()
        bound = threshold / (2 - threshold) if self.metric == _kernels.DICE else threshold
        bound *= _kernels.SLACK
        key, index = self._prefix_index
        if key != (bound, self_join):
            index = self._index_prefixes(bound, self_join)
            self._prefix_index = (bound, self_join), index
        order, rows, signatures = self._by_size
        probes = (*rows, signatures) if queries is None else (*queries, _signatures(queries))
        rule = self.metric, float(threshold), bound, self_join

        def scratch() -> tuple[NDArray[Any], ...]:
            return np.zeros(rows.n_rows, np.int32), np.zeros(len(self.weights), np.int32)

        search = _kernels.search_prefixes
        left, right, similarity = _search(search, probes, index, rule, scratch, rows.n_rows, run)
        right = order[right]
        if self_join:
            left, right = np.minimum(order[left], right), np.maximum(order[left], right)
        return Pairs(left, right, similarity).best_first()

    @cached_property
    def frequencies(self) -> Indices:
        """The number of rows that hold each token, and then 0 for an unseen one."""
        return np.append(np.diff(self._postings[2]), 0)

    @cached_property
    def _postings(self) -> tuple[NDArray[Any], ...]:
        """For each token the rows that hold it, and for each row a bit mask of common tokens."""
        members, offsets, sizes = self.sets
        _, holders, starts = self._transpose(np.empty(len(members), np.int8), members, offsets)
        n_words = 1 if self.weights[-1] > 1 else _count_mask_words(np.diff(starts) / len(sizes))
        masks = np.zeros((n_words, len(sizes)), np.uint64)
        for token, (start, stop) in enumerate(pairwise(starts[: 64 * n_words + 1].tolist())):
            masks[token >> 6, holders[start:stop]] |= np.uint64(1 << token % 64)
        return self.weights, holders, starts, masks, sizes

    @cached_property
    def _by_size(self) -> tuple[Indices, Sets, NDArray[np.uint64]]:
        order = self.sets.sizes.argsort()
        rows = self.sets.take(order)
        return order, rows, _signatures(rows)

    def _scan(self, queries: Sets | None, k: int, threshold: float, run: Run) -> Pairs:
        index, n_rows = self._postings, self.sets.n_rows
        rule = self.metric, int(k), float(threshold), queries is None
        queries = self.sets if queries is None else queries
        _check_pairs(k * queries.n_rows)

        def scratch() -> tuple[NDArray[Any], ...]:
            return np.zeros(n_rows), np.empty(2 * n_rows, np.int32)

        run = run.against(n_rows)
        return _search(_kernels.search_postings, queries, index, rule, scratch, k or n_rows, run)

    def _index_prefixes(self, bound: float, self_join: bool) -> tuple[NDArray[Any], ...]:
        _, rows, signatures = self._by_size
        # The least share of itself that a row has in common with a match. In a self-join it is
        # only looked up by rows at least as large.
        if self.metric == _kernels.COSINE:
            share = bound if self_join else bound**2
        else:
            share = 2 * bound / (1 + bound) if self_join else bound
        left, tokens = np.empty(len(rows.members)), np.empty_like(rows.members)
        bounds = np.empty_like(rows.offsets)
        _kernels.list_prefixes(tuple(rows), self.weights, share, (left, tokens, bounds))
        left, holders, starts = self._transpose(left[: bounds[-1]], tokens[: bounds[-1]], bounds)
        return self.weights, holders, starts, left, signatures[holders], *rows

    def _transpose(self, data: Any, tokens: Any, offsets: Any) -> tuple[NDArray[Any], ...]:
        shape = self.sets.n_rows, len(self.weights) - 1
        columns = sparse.csr_matrix((data, tokens, offsets), shape).tocsc()
        return columns.data, columns.indices.astype(np.int32), columns.indptr.astype(np.intp)


def _count_mask_words(rates: Floats) -> int:
    """Use a mask for 64 more tokens while reading their postings would cost more."""
    # A query like the rows reads rate**2 postings of a token for each row.
    reads = np.bincount(np.arange(len(rates)) >> 6, rates**2)
    return max(1, int((reads > _MASK_COST).cumprod().sum()))


def _signatures(sets: Sets) -> NDArray[np.uint64]:
    """Bit b tells whether a set has an odd number of tokens whose id is b modulo 64."""
    running = np.zeros(len(sets.members) + 1, np.uint64)
    np.left_shift(np.uint64(1), (sets.members & 63).astype(np.uint8), running[1:], dtype=np.uint64)
    ends: Any = np.bitwise_xor.accumulate(running, out=running)[sets.offsets]
    return ends[1:] ^ ends[:-1]


def _search(
    search: Any,
    queries: tuple[NDArray[Any], ...],
    index: Any,
    rule: Any,
    make_scratch: Callable[[], Any],
    most_per_query: int,
    run: Run,
) -> Pairs:
    found_so_far: list[int] = []

    def work(task: range) -> list[list[NDArray[Any]]]:
        room = min(most_per_query * len(task), most_per_query + 2**18)
        out = np.empty(room, np.intp), np.empty(room, np.intp), np.empty(room)
        parts, query, scratch = [], task.start, make_scratch()
        while query < task.stop:
            query, n_found = search(tuple(queries), query, task.stop, index, rule, scratch, out)
            found_so_far.append(n_found)
            _check_pairs(sum(found_so_far))
            parts.append([column[:n_found].copy() for column in out])
        return parts

    return Pairs.join([part for parts in run.over(len(queries[2]), work) for part in parts])


def _check_pairs(n_pairs: int) -> None:
    if n_pairs > MAX_PAIRS:
        raise ValueError(
            f"The search gives more than the limit of {MAX_PAIRS:,} pairs. Raise threshold, set a "
            "small n_neighbors, or drop exact duplicates first."
        )
