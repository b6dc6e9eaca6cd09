"""Finding a short tour: exactly for a few stops, else by greedy edges and local search."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import Delaunay, KDTree, QhullError

from skconcepts._core.columns import Floats
from skconcepts.optimize._budget import Budget, kernels

Stops = NDArray[np.intp]

_NEAREST = 6
_MOST_CANDIDATES = 12
_LONGEST_STRETCH = 50
_CHUNK = 1024


class Space(NamedTuple):
    """Stops as a distance "matrix", as "flat" coordinates, or as points on the unit "sphere"."""

    cells: Floats
    layout: str

    def between(self, firsts: Any, seconds: Any) -> Floats:
        if self.layout == "matrix":
            return self.cells[firsts, seconds]
        # An axis at a time, so that many dimensions take no more memory than one.
        chords = np.sqrt(sum((axis[firsts] - axis[seconds]) ** 2 for axis in self.cells.T))
        return chords if self.layout == "flat" else 2 * np.arcsin(np.minimum(chords / 2, 1))

    def nearest(self, stops: Stops, count: int) -> tuple[Stops, Stops]:
        """Return the edges from each of these stops to the nearest few among them."""
        count = min(count + 1, len(stops))
        blocks = np.array_split(stops, len(stops) // _CHUNK + 1)
        if self.layout == "matrix":
            parts = (self.cells[np.ix_(block, stops)] for block in blocks)
            found = [part.argpartition(count - 1)[:, :count].copy() for part in parts]
        else:
            tree = KDTree(self.cells[stops])
            found = [tree.query(self.cells[block], count)[1] for block in blocks]
        return stops.repeat(count), stops[np.concatenate(found).ravel()]


def shortest_tour(matrix: Floats) -> Stops:
    """Solve exactly, by Held and Karp's dynamic programme over the sets of stops after stop 0."""
    n = len(matrix) - 1
    sets, legs = np.arange(2**n), matrix[1:, 1:]
    members = (sets[:, None] >> np.arange(n) & 1).astype(bool)
    sizes = members.sum(axis=1)
    costs = np.full((n, 2**n), np.inf)  # of ending at a stop, having visited a set
    costs[np.arange(n), 1 << np.arange(n)] = matrix[0, 1:]
    for size in range(1, n):
        layer = sets[sizes == size]
        onward = (costs.take(layer, axis=1)[:, None] + legs[..., None]).min(axis=0)
        lasts, rows = (~members[layer].T).nonzero()
        costs[lasts, layer[rows] | 1 << lasts] = onward[lasts, rows]
    backwards, left = [0], 2**n - 1
    while left:
        last = int((costs[:, left] + matrix[1:, backwards[-1]]).argmin())
        backwards.append(last + 1)
        left ^= 1 << last
    return np.array([0, *backwards[:0:-1]])


def search_one_way(matrix: Floats, budget: Budget, rng: Any) -> tuple[Stops, int]:
    """Solve an asymmetric matrix as a symmetric one, whose stops have a way in and a way out."""
    n = len(matrix)
    doubled = np.full((2 * n, 2 * n), np.inf)
    doubled[n:, :n] = matrix
    np.fill_diagonal(doubled[n:, :n], -np.inf)
    doubled[:n, n:] = doubled[n:, :n].T
    order, n_iter = search(Space(doubled, "matrix"), budget, rng)
    order = np.roll(order, -order.argmin())
    return order[order < n][:: 1 if order[1] == n else -1], n_iter


def search(space: Space, budget: Budget, rng: Any) -> tuple[Stops, int]:
    """Return a short tour of at least 14 stops, and the number of kicks that were tried."""
    loops, n = kernels("tour"), len(space.cells)
    near, gaps = _candidates(space)
    order = _greedy_tour(space)
    legs = space.between(order, np.roll(order, -1))
    least = 1e-14 * legs.max()  # a smaller gain may be rounding, on which the search could cycle
    terrain = space.cells, getattr(loops, space.layout.upper()), near, gaps
    is_waiting, waiting = np.zeros(n, np.bool_), np.empty(n, np.intp)
    journal = np.empty((loops.JOURNAL_SIZE, 2), np.intp)
    tour = order, order.argsort(), is_waiting, journal, np.empty(8, np.intp)
    for stops in np.array_split(order.copy(), n // _CHUNK + 1):
        if budget.has_time:
            waiting[: len(stops)], is_waiting[stops] = stops, True
            loops.improve(terrain, tour, waiting, len(stops), np.full((1, 4), -1), least)
    n_iter, longest = 0, min(_LONGEST_STRETCH, (n - 2) // 3 - 1)
    for size in budget.chunks(min(20 * n, 100_000 + n), _CHUNK, "Shortening the tour"):
        kicks = rng.integers([0, 1, 1, 1], [n, *[longest + 1] * 3], (size, 4))
        loops.improve(terrain, tour, waiting, 0, kicks, least)
        n_iter += size
    return order, n_iter


def _candidates(space: Space) -> tuple[Stops, Floats]:
    """Return the stops that each may be joined to, nearest first, and their distances."""
    n = len(space.cells)
    is_plane = space.layout == "flat" and space.cells.shape[1] == 2
    firsts, seconds = space.nearest(np.arange(n), _NEAREST if is_plane else _MOST_CANDIDATES)
    if is_plane:  # a triangulation also has the edges between clusters
        with suppress(QhullError):  # which stops on one line do not need
            offsets, others = Delaunay(space.cells - space.cells[0]).vertex_neighbor_vertices
            firsts = np.append(firsts, np.arange(n).repeat(np.diff(offsets)))
            seconds = np.append(seconds, others)
    edges = np.sort(firsts * n + seconds)
    firsts, seconds = np.divmod(edges[np.diff(edges, prepend=-1) > 0], n)
    lengths = space.between(firsts, seconds)
    kept = ((firsts != seconds) & np.isfinite(lengths)).nonzero()[0]
    kept = kept[np.lexsort((lengths[kept], firsts[kept]))]
    ranks = np.arange(len(kept)) - firsts[kept].searchsorted(firsts[kept])
    kept, ranks = kept[ranks < _MOST_CANDIDATES], ranks[ranks < _MOST_CANDIDATES]
    near, gaps = np.zeros((n, _MOST_CANDIDATES), np.intp), np.full((n, _MOST_CANDIDATES), np.inf)
    near[firsts[kept], ranks], gaps[firsts[kept], ranks] = seconds[kept], lengths[kept]
    return near, gaps


def _greedy_tour(space: Space) -> Stops:
    """Join paths by their shortest edges first, looking further among the ends that remain."""
    n = len(space.cells)
    links, far_end, order = np.full((n, 2), -1), np.arange(n), np.empty(n, np.intp)
    while True:
        firsts, seconds = space.nearest((links[:, 1] < 0).nonzero()[0], _NEAREST)
        lengths = space.between(firsts, seconds)
        edges = ((firsts != seconds) & (lengths < np.inf)).nonzero()[0]
        edges = edges[lengths[edges].argsort(kind="stable")]
        if kernels("tour").join_paths(firsts[edges], seconds[edges], links, far_end, order) == 2:
            return order
