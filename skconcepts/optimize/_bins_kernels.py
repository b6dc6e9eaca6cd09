"""Loops that pack bins. This module loads numba, so it is imported on use.

Sizes are whole numbers, with a row for each item and a column for each resource.
"""

from typing import Any

import numpy as np

from skconcepts._core.jit import count_bits, kernel

# How many of each bin's items may move at once.
MOVABLE = 4
# Half of the exchanges may add this much overflow, in bins, which lets fine sizes mix.
_HEAT = 0.003


@kernel
def first_fit(sizes: Any, room: Any, labels: Any, start: int, stop: int) -> None:
    """Put items in the first bin with room. ``room`` is a binary tree of the most room below."""
    n_leaves = len(room) // 2
    for item in range(start, stop):
        node, dead_ends = 1, 0
        while True:
            fits = True
            for resource in range(sizes.shape[1]):
                fits &= sizes[item, resource] <= room[node, resource]
            if fits and node >= n_leaves:
                break
            if fits:
                node *= 2
                continue
            # With several resources, the most of each may be in different bins. After many such
            # dead ends, go to the newest bin, which keeps the time linear.
            while node % 2:
                node, dead_ends = node // 2, dead_ends + 1
            node += 1
            if dead_ends > 200:
                node, dead_ends = max(node, n_leaves + room[0, 0]), 0
        labels[item] = node - n_leaves
        room[0, 0] = max(room[0, 0], labels[item])
        for resource in range(sizes.shape[1]):
            room[node, resource] -= sizes[item, resource]
            above = node // 2
            while above:
                room[above, resource] = max(
                    room[2 * above, resource], room[2 * above + 1, resource]
                )
                above //= 2


@kernel
def _best_exchange(
    problem: Any, loads: Any, a: int, b: int, scratch: Any, count: int, draw: int
) -> int:
    """Return the items, as bits, whose change of bin leaves least overflow. Ties go by chance.

    ``shifts`` holds what each item's move adds to bin a. Subsets are visited in Gray-code order.
    """
    capacity, shares = problem[1], problem[2]
    _, shifts, change = scratch
    best, least, noise = 0, np.inf, np.uint64(draw)
    heat = _HEAT if draw >> 61 else 1e-9
    for resource in range(len(capacity)):
        change[resource] = 0
    for turn in range(1 << count):
        bits = turn ^ turn >> 1
        at = count_bits(np.uint64((turn & -turn) - 1)) if turn else 0
        sign = 2 * (bits >> at & 1) - 1 if turn else 0
        noise = noise * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        cost = heat * float(np.int64(noise >> np.uint64(40))) * 2.0**-24
        for resource in range(len(capacity)):
            change[resource] += sign * shifts[at, resource]
            first = loads[a, resource] + change[resource] - capacity[resource]
            second = loads[b, resource] - change[resource] - capacity[resource]
            cost += (max(first, 0) + max(second, 0)) * shares[resource]
            if max(first, second) > capacity[resource]:  # so that no sum passes 64 bits
                cost = np.inf
        if cost < least:
            best, least = bits, cost
    return best


@kernel
def repack(problem: Any, packing: Any, record: Any, scratch: Any, counts: Any, draws: Any) -> int:
    """Repack two bins for each pair of draws. Return how many were used before the bound was met.

    Whenever no bin is overfull, the packing is recorded, and two light bins are made one. Each bin
    is a ring of items, entered at its ``last``. ``bins`` lists the overfull ones first.
    """
    sizes, capacity, shares, bound = problem
    labels, following, last, loads, bins, place = packing
    best, moved, is_moved = record
    items, shifts, _ = scratch
    n_bins, n_over, n_moved, step = counts[0], counts[1], counts[2], 0
    while step < len(draws):
        draw, other = draws[step, 0], draws[step, 1]
        is_merging = n_over == 0
        if is_merging:
            for at in range(n_moved):
                best[moved[at]], is_moved[moved[at]] = labels[moved[at]], False
            n_moved = 0
            if n_bins <= bound:
                break
            for slot in range(n_bins - 1, n_bins - 3, -1):  # bring the lightest of a few to the end
                pick, least = slot, np.inf
                for tried in range(min(slot + 1, 32)):
                    at, load = (draw + tried) % (slot + 1) if tried else slot, 0.0
                    for resource in range(len(capacity)):
                        load += loads[bins[at], resource] * shares[resource]
                    if load < least:
                        pick, least = at, load
                _swap(bins, place, pick, slot)
            n_bins -= 1
            a, b = bins[n_bins - 1], bins[n_bins]
        else:
            first = (draw >> 8) % (n_over if draw & 255 < 200 else n_bins)
            a, b = bins[first], bins[(first + 1 + other % (n_bins - 1)) % n_bins]
        step, count = step + 1, np.intp(0)  # a plain 0 would compile the callee twice
        # Items leave a ring at its front and return at its back, so that all get a turn.
        for side in range(int(is_merging), 2):
            source, stop = b if side else a, len(items) if is_merging else count + MOVABLE
            while count < stop and last[source] >= 0:
                item = following[last[source]]
                following[last[source]] = following[item]
                last[source] = -1 if item == last[source] else last[source]
                items[count] = item
                if not is_merging:
                    for resource in range(len(capacity)):
                        shifts[count, resource] = (2 * side - 1) * sizes[item, resource]
                count += 1
        bits = 0 if is_merging else _best_exchange(problem, loads, a, b, scratch, count, other)
        for at in range(count):
            item = items[at]
            source = target = labels[item]
            if is_merging or bits >> at & 1:
                target = labels[item] = a + b - source
                for resource in range(len(capacity)):
                    loads[source, resource] -= sizes[item, resource]
                    loads[target, resource] += sizes[item, resource]
                if not is_moved[item]:
                    moved[n_moved], is_moved[item], n_moved = item, True, n_moved + 1
            before = last[target] if last[target] >= 0 else item
            following[item] = following[before]
            following[before] = last[target] = item
        for changed in (a, b):
            is_over = False
            for resource in range(len(capacity)):
                is_over |= loads[changed, resource] > capacity[resource]
            if is_over != (place[changed] < n_over):
                _swap(bins, place, place[changed], n_over if is_over else n_over - 1)
                n_over += 1 if is_over else -1
    counts[0], counts[1], counts[2] = n_bins, n_over, n_moved
    return step


@kernel
def _swap(bins: Any, place: Any, first: int, second: int) -> None:
    bins[first], bins[second] = bins[second], bins[first]
    place[bins[first]], place[bins[second]] = first, second
