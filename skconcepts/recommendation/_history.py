"""Each user's items and the sums of their amounts, and how ``fold_in`` changes some users'."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes
from skconcepts._core.ragged import Ragged


class History(NamedTuple):
    """A matrix in CSR form. SciPy's takes longer to build than one user takes to solve."""

    offsets: Codes
    others: NDArray[np.int32]
    # A row for each cell, and a column for each of its sums.
    sums: Floats

    @classmethod
    def of(cls, matrix: Any) -> "History":
        others = matrix.indices.astype(np.int32, copy=False)
        return cls(matrix.indptr.astype(np.intp), others, _as_sums(matrix.data))

    def bounds(self, users: Codes) -> tuple[Codes, Codes]:
        """Return where each user's cells start and stop. For -1, a new user, there are none."""
        stops = self.offsets[users + 1]
        return np.minimum(self.offsets[users], stops), stops

    def cells_of(self, users: Codes) -> Ragged:
        """Return the positions of each user's cells."""
        starts, stops = self.bounds(users)
        offsets = np.zeros(len(users) + 1, np.intp)
        (lengths := stops - starts).cumsum(out=offsets[1:])
        return Ragged((starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1]), offsets)

    def revised(self, users: Codes, rows: Codes, items: Codes, amounts: NDArray[Any]) -> "History":
        """Return the rows of ``users``, with the amounts given for ``(rows, items)`` in place."""
        cells, bounds = self.cells_of(users)
        firsts = np.arange(len(users) + 1, dtype=np.int64) << 32
        earlier = firsts[:-1].repeat(bounds[1:] - bounds[:-1]) + self.others[cells]
        keys = np.concatenate([earlier, firsts[rows] + items])
        order = keys.argsort(kind="stable")
        keys, sums = keys[order], np.concatenate([self.sums[cells], _as_sums(amounts)])[order]
        opens = np.ones(len(keys), bool)
        np.not_equal(keys[1:], keys[:-1], out=opens[1:])
        # An earlier cell comes first among its equals, and gives way to them.
        sums[:-1][(order[:-1] < len(cells)) & ~opens[1:]] = 0
        keys, sums = keys[opens], np.add.reduceat(sums, opens.nonzero()[0])
        return History(keys.searchsorted(firsts), keys.astype(np.int32), sums)

    def with_rows(self, users: Codes, rows: "History") -> "History":
        """Return a copy in which ``users`` have those rows. Each -1 adds a user at the end."""
        n_known, is_new = len(self.offsets) - 1, users < 0
        places = np.where(is_new, n_known - 1 + is_new.cumsum(), users)
        offsets = np.zeros(1 + max(n_known, places.max() + 1), np.intp)
        offsets[1 : n_known + 1] = self.offsets[1:] - self.offsets[:-1]
        offsets[places + 1] = rows.offsets[1:] - rows.offsets[:-1]
        order = places.argsort()
        old = self.offsets.take([places[order], places[order] + 1], mode="clip").tolist()
        new = rows.offsets.take([order, order + 1]).tolist()

        def splice(ours: NDArray[Any], theirs: NDArray[Any]) -> NDArray[Any]:
            pieces, done = [], 0
            for start, stop, first, last in zip(*old, *new, strict=True):
                pieces += [ours[done:start], theirs[first:last]]
                done = stop
            return np.concatenate([*pieces, ours[done:]])

        others, sums = splice(self.others, rows.others), splice(self.sums, rows.sums)
        return History(offsets.cumsum(), others, sums)


def _as_sums(amounts: NDArray[Any]) -> Floats:
    """Two sums travel through SciPy as one complex number."""
    return amounts.view(np.float64).reshape(len(amounts), -1)
