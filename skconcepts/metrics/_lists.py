"""Each user's items in ranked order, and sums over the top of every list at once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.levels import Codes
from skconcepts._core.validation import check_dense_size
from skconcepts.metrics._ranked import Weights

Floats = NDArray[np.float64]


class Lists(NamedTuple):
    """Items, each with a user, a gain and optionally a number of copies."""

    users: Codes
    n_users: int
    gains: Floats
    copies: Weights

    def totals(self, values: NDArray[Any] | None) -> NDArray[Any]:
        """Sum a value over each user's items; None counts them."""
        if self.copies is not None:
            values = self.copies if values is None else self.copies * values
        return np.bincount(self.users, values, self.n_users)

    def take(self, rows: Codes) -> "Lists":
        copies = None if self.copies is None else self.copies.take(rows)
        return Lists(self.users.take(rows), self.n_users, self.gains.take(rows), copies)

    def top_gain(self, scores: NDArray[Any], k: int | None, discounted: bool) -> Any:
        """Sum the gains in each user's first k places, averaged over all orders of tied items."""
        if not len(scores):
            return np.zeros(self.n_users)
        order = _order_by_user(self.users, scores)
        (users, _, gains, copies), scores = self.take(order), scores.take(order)
        new_user = np.append(True, users[1:] != users[:-1])
        new_run = new_user.copy()
        new_run[1:] |= scores[1:] != scores[:-1]
        starts = new_run.nonzero()[0]
        # A run of tied items shares its places, from ``first`` up to ``last``, evenly.
        if copies is None:
            bounds = np.append(starts, len(users))
        else:
            gains, bounds = gains * copies, np.append(0, np.add.reduceat(copies, starts).cumsum())
        if len(starts) < len(users):
            gains, users, new_user = np.add.reduceat(gains, starts), users[starts], new_user[starts]
        origins = np.maximum.accumulate(bounds[:-1] * new_user)
        first, last = bounds[:-1] - origins, bounds[1:] - origins
        depth = int(np.ceil(last.max()))
        depth = depth if k is None else min(k, depth)
        runs = ((first < depth) & (gains > 0) & (last > first)).nonzero()[0]
        first, last = first.take(runs), last.take(runs)
        worth = _worth(last, depth, discounted) - _worth(first, depth, discounted)
        return np.bincount(
            users.take(runs), gains.take(runs) * worth / (last - first), self.n_users
        )


def _order_by_user(users: Codes, scores: NDArray[Any]) -> Codes:
    """Order by user, and then by falling score; several times as fast as ``lexsort``."""
    by_score, bits = np.argsort(scores)[::-1], len(scores).bit_length()
    keys = users.take(by_score) << bits
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= (1 << bits) - 1
    return by_score[keys]


def _worth(places: NDArray[Any], depth: int, discounted: bool) -> NDArray[Any]:
    """Return the total worth of the first so many places, which need not be a whole number."""
    places = np.minimum(places, depth)
    if not discounted:
        return places
    check_dense_size(depth, 1, "Pass k, or smaller weights: each counts as that many items.")
    worths = 1 / np.log2(np.arange(2, depth + 3))
    whole = places.astype(np.intp, copy=False)
    return (worths.cumsum() - worths).take(whole) + (places - whole) * worths.take(whole)
