"""Each user's items in ranked order, and sums over the top of every list at once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes
from skconcepts._core.validation import check_dense_size
from skconcepts.metrics._ranked import Weights, sort_with_order


class Lists(NamedTuple):
    """Items, each with a user, a gain and optionally a number of copies."""

    users: Codes
    n_users: int
    gains: Floats
    copies: Weights
    # Whether each user's items are together, in order of user, and equally many.
    is_table: bool = False

    def totals(self, values: NDArray[Any] | None) -> NDArray[Any]:
        """Sum a value over each user's items; None counts them."""
        if self.copies is not None:
            values = self.copies if values is None else self.copies * values
        return np.bincount(self.users, values, self.n_users)

    def take(self, rows: Codes) -> "Lists":
        copies = None if self.copies is None else self.copies.take(rows)
        return Lists(self.users.take(rows), self.n_users, self.gains.take(rows), copies)

    def top_gain(self, scores: NDArray[Any] | None, k: int | None, discounted: bool) -> Any:
        """Sum the gains in each user's first k places: by falling score, or in the best order."""
        keys = self.gains if scores is None else scores
        order = (
            _order_rows(keys, self.n_users) if self.is_table else _order_by_user(self.users, keys)
        )
        ranked = self.take(order)
        gains = ranked.gains if scores is None else ranked._share_ties(scores.take(order))
        lengths = np.bincount(self.users, None, self.n_users)
        starts = (lengths.cumsum() - lengths).repeat(lengths)
        if ranked.copies is None:
            depth = int(lengths.max() if k is None else min(k, lengths.max()))
            worths = _place_worths(depth, discounted).take(
                np.arange(len(order)) - starts, mode="clip"
            )
        else:
            bounds = np.append(0, ranked.copies.cumsum())
            first = bounds[:-1] - bounds.take(starts)
            places = np.minimum([first, first + ranked.copies], np.inf if k is None else k)
            table = _place_worths(int(np.ceil(places.max(initial=0))), discounted)
            # A fraction of a place is worth that fraction of it.
            whole = places.astype(np.intp)
            totals = (table.cumsum() - table).take(whole) + (places - whole) * table.take(whole)
            worths = totals[1] - totals[0]
        return np.bincount(ranked.users, gains * worths, self.n_users)

    def _share_ties(self, scores: NDArray[Any]) -> Floats:
        """Give tied items, in ranked order, their mean gain: the mean over all their orders."""
        steps = (scores[1:] != scores[:-1]) | (self.users[1:] != self.users[:-1])
        if steps.all():
            return self.gains
        runs = self._replace(users=np.concatenate([[0], steps.cumsum()]), n_users=0)
        return (runs.totals(self.gains) / runs.totals(None)).take(runs.users)


def _order_by_user(users: Codes, scores: NDArray[Any]) -> Codes:
    """Order by user, and then by falling score; several times as fast as ``lexsort``."""
    by_score, bits = sort_with_order(scores)[1][::-1], len(scores).bit_length()
    keys = users.take(by_score) << bits
    keys |= np.arange(len(keys))
    keys.sort()
    keys &= (1 << bits) - 1
    return by_score[keys]


def _order_rows(scores: NDArray[Any], n_users: int) -> Codes:
    """Like ``_order_by_user``, where many short sorts will do for one long one."""
    order = scores.reshape(n_users, -1).argsort(axis=1)[:, ::-1]
    return (order + np.arange(0, len(scores), order.shape[1])[:, None]).ravel()


def _place_worths(depth: int, discounted: bool) -> Floats:
    """Return the worth of each place down to a depth, and then 0."""
    check_dense_size(depth, 1, "Pass a smaller k, or smaller weights: each is that many items.")
    worths = 1 / np.log2(np.arange(2, depth + 3)) if discounted else np.ones(depth + 1)
    worths[-1] = 0
    return worths
