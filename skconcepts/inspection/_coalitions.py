"""Shapley values as a mean of small games, one for each row of the background.

In the game against one donor, only the features in which the donor differs are players. A small
game is solved in full. A large one is sampled by walking from the donor to the row, one feature at
a time, in a random order and then in its reverse, which is exact up to pairwise interactions. Each
donor has orders of its own, so that the errors of their games cancel in the mean.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

from skconcepts._core.columns import Flags, Floats
from skconcepts._core.levels import Codes
from skconcepts.inspection._base import Answers, Attribution, Plan
from skconcepts.inspection._mixer import Mixer, Request

FEW_FEATURES, MAX_EXACT = 10, 16
_BLOCK_CELLS = 2**22


class ShapleyPlan(Plan):
    """A request's note is the kind of its game, its donors, and which player each feature is."""

    def __init__(
        self,
        mixer: Mixer,
        predictions: Floats,
        starts: Floats,
        chosen: Codes,
        method: str,
        n_samples: int,
        seed: int,
    ) -> None:
        self.mixer, self.predictions, self.starts, self.chosen = mixer, predictions, starts, chosen
        self.method, self.n_samples, self.seed = method, n_samples, seed
        self.identities = mixer.identities()
        self.n_donors = mixer.n_background if mixer.plain else 1

    def requests(self, row: int) -> Iterator[Request]:
        n_words = len(self.mixer.words(row))
        differs = self.identities[: self.n_donors] != self.identities[self.mixer.n_background + row]
        differs = np.column_stack([differs, np.ones((self.n_donors, n_words), np.bool_)])
        width, sizes = differs.shape[1], differs.sum(axis=1)
        # Without text, the donors' own outputs are known from the fit.
        bare = np.arange(0 if self.mixer.text_position is None else self.n_donors)
        yield Request(row, np.zeros((len(bare), width), np.bool_), bare, differs)

        n_pairs = max(2, self.n_samples // max(1, 2 * np.maximum(sizes - 1, 0).sum()))
        is_exact = self._choose_exact(sizes, width, n_pairs)
        for size in np.unique(sizes[is_exact & (sizes > 0)]).tolist():
            for donors in _blocks((is_exact & (sizes == size)).nonzero()[0], 2**size * width):
                yield _enumerate(row, donors, differs[donors], size)
        if not is_exact.all():
            rng = np.random.default_rng(self.seed)
            walkers = np.repeat((~is_exact).nonzero()[0], n_pairs)
            for donors in _blocks(walkers, 2 * sizes.max() * width):
                yield _walk(row, donors, differs[donors], rng)

    def combine(self, row: int, answers: Answers) -> Attribution:
        first, starts = next(answers)
        if self.mixer.text_position is None:
            starts = self.starts[:, self.chosen[row]]
        end = self.predictions[row]
        # Over each donor's samples: their number, mean, and sum of squares about the mean.
        counts = np.zeros(self.n_donors)
        means, squares = np.zeros((2, *first.note.shape))
        for request, outputs in answers:
            solve, donors, players = request.note
            samples = solve(players, starts[donors], outputs, end)
            cuts = np.flatnonzero(np.diff(donors, prepend=-1))
            own, sizes = donors[cuts], np.diff(cuts, append=len(donors))
            centres = np.add.reduceat(samples, cuts) / sizes[:, None]
            squares[own] += np.add.reduceat((samples - centres.repeat(sizes, axis=0)) ** 2, cuts)
            steps, shares = centres - means[own], (sizes / (counts[own] + sizes))[:, None]
            squares[own] += steps**2 * counts[own, None] * shares
            means[own] += steps * shares
            counts[own] += sizes
        variances = (1 / np.maximum(counts * (counts - 1), 1)) @ squares
        return Attribution(means.mean(axis=0), np.sqrt(variances) / self.n_donors, starts.mean())

    def _choose_exact(self, sizes: Codes, width: int, n_pairs: int) -> Flags:
        if self.method == "exact" and width > MAX_EXACT:
            raise ValueError(
                f"method='exact' takes at most {MAX_EXACT} columns and distinct words in a row; "
                f"got {width}. Use method='auto'."
            )
        if self.method == "exact" or (self.method == "auto" and width <= FEW_FEATURES):
            return np.ones(len(sizes), np.bool_)
        is_cheaper = 2.0 ** np.minimum(sizes, 60) - 2 <= 2 * n_pairs * (sizes - 1)
        return (sizes == 0) | (is_cheaper & (sizes <= MAX_EXACT))


def _blocks(donors: Codes, cells_each: int) -> Iterator[Codes]:
    step = max(1, _BLOCK_CELLS // cells_each)
    return (donors[start : start + step] for start in range(0, len(donors), step))


def _enumerate(row: int, donors: Codes, differs: Flags, size: int) -> Request:
    """Ask about every coalition but the empty and the full one."""
    bits = (differs << (differs.cumsum(axis=1) - differs)).astype(np.uint16)
    coalitions = _coalitions(size)[:-1]
    # With a donor's cells in one long row, which NumPy runs through faster than short ones.
    owners = np.arange(len(donors)).repeat(len(coalitions))
    cells = bits.take(owners, axis=0).reshape(len(donors), -1)
    cells &= coalitions.repeat(differs.shape[1])
    keep = cells.astype(np.bool_).reshape(-1, differs.shape[1])
    return Request(row, keep, donors.repeat(len(coalitions)), (_solve_in_full, donors, differs))


def _solve_in_full(differs: Flags, starts: Floats, outputs: Floats, end: float) -> Floats:
    weights = _shapley_weights(int(differs[0].sum()))
    gains = outputs.reshape(len(starts), len(weights) - 1) - starts[:, None]
    values = np.zeros(differs.shape)
    values[differs] = (gains @ weights[:-1] + np.outer(end - starts, weights[-1])).ravel()
    return values


@cache
def _coalitions(size: int) -> NDArray[np.uint16]:
    """List those that are not empty, as bits, with the full one last.

    They are in Gray's order, for trees are faster on rows that differ little from the last.
    """
    counts, full = np.arange(1, 2**size), 2**size - 1
    codes = counts ^ counts >> 1
    return np.append(codes[codes != full], full).astype(np.uint16)


@cache
def _shapley_weights(size: int) -> Floats:
    """Return the matrix that takes the coalitions' gains over none to the players' values."""
    members = _coalitions(size)[:, None] >> np.arange(size) & 1
    others = members.sum(axis=1, keepdims=True) - members
    return (2 * members - 1) / (size * comb(size - 1, np.arange(size)))[others]


def _walk(row: int, donors: Codes, differs: Flags, rng: np.random.Generator) -> Request:
    """Ask about the steps of one random order for each donor, and about their complements."""
    sizes = differs.sum(axis=1)
    order = np.where(differs, rng.random(differs.shape), 2).argsort(axis=1)
    ranks = np.empty(differs.shape, np.int16)
    np.put_along_axis(ranks, order, np.arange(differs.shape[1]), axis=1)
    walks, steps = (np.arange(1, sizes.max()) < sizes[:, None]).nonzero()
    keep = ranks[walks] <= steps.astype(np.int16)[:, None]
    note = (_solve_by_walks, donors, np.where(differs, ranks, -1))
    return Request(row, np.vstack([keep, ~keep]), np.tile(donors[walks], 2), note)


def _solve_by_walks(ranks: Codes, starts: Floats, outputs: Floats, end: float) -> Floats:
    sizes = ranks.max(axis=1, keepdims=True) + 1
    forward, backward = outputs.reshape(2, -1)
    # Half the difference between the two walks climbs, in steps of their mean contributions.
    path = np.repeat((end - starts)[:, None] / 2, sizes.max() + 1, axis=1)
    path[:, 0] *= -1
    path[:, 1:][np.arange(1, sizes.max() + 1) < sizes] = (forward - backward) / 2
    return np.where(ranks >= 0, np.take_along_axis(np.diff(path), ranks.astype(np.intp), 1), 0)
