"""Hidden states that emit symbols."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel
from skconcepts._core.lanes import LANES, load, pad_columns, store
from skconcepts._core.levels import Codes
from skconcepts._core.ragged import Ragged
from skconcepts.sequence._base import check_distributions
from skconcepts.sequence._clustering import exchange
from skconcepts.sequence._counts import SHIFT, count_ngrams
from skconcepts.sequence._forward_backward import Evidence

# How many of the commonest symbols are clustered to make a start.
_N_CLUSTERED = 500
# A small problem gets several tries at the clustering, within about this many operations.
_CLUSTERING_BUDGET, _MAX_TRIES = 200_000, 16


class Categorical:
    """Each state's distribution over symbols. A gap or an unseen symbol favours no state."""

    def __init__(self, probabilities: Floats) -> None:
        self.probabilities = probabilities

    def log_table(self, codes: Codes) -> tuple[Floats, Codes]:
        """Return log-likelihoods padded to whole lanes, and the row for each step."""
        return self._log_table, codes + SHIFT

    def evidence(self, codes: Codes) -> tuple[Evidence, Codes]:
        """Return ``log_table`` in the form for a scaled pass."""
        return self._evidence, codes + SHIFT

    def tally(self, codes: Codes, posteriors: Floats, sums: Any) -> Floats:
        """Add the expected count of each symbol in each state to ``sums``, which may be None."""
        sums = np.zeros_like(self._log_table) if sums is None else sums
        _add_rows(codes, posteriors, sums)
        return sums

    def expect(self, states: Floats) -> Floats:
        """Return the distribution of the symbol, given distributions of the state."""
        return states @ self.probabilities

    def likeliest(self, states: Floats) -> Codes:
        """Return the code of the likeliest symbol, given distributions of the state."""
        codes, n_cells = [], len(states) * self.probabilities.shape[1]
        for part in np.array_split(states, n_cells // 2**20 + 1):
            shares = self.expect(part)
            # The first of the likeliest, so that rounding does not choose between equals.
            codes.append((shares >= shares.max(axis=1, keepdims=True) * (1 - 1e-9)).argmax(axis=1))
        return np.concatenate(codes)

    def sample(self, states: Codes, rng: np.random.Generator) -> Codes:
        """Draw a symbol's code for each state."""
        codes, draws = np.empty_like(states), rng.random(len(states))
        for state, bounds in enumerate(self.probabilities.cumsum(axis=1)):
            steps = (states == state).nonzero()[0]
            codes[steps] = (bounds / bounds[-1]).searchsorted(draws[steps], "right")
        return codes

    def take(self, states: Codes) -> "Categorical":
        """Reorder the states."""
        return Categorical(self.probabilities[states])

    def ranking(self) -> Codes:
        """Order the states by the mean position of their symbols."""
        return (self.probabilities @ np.arange(self.probabilities.shape[1])).argsort(kind="stable")

    @cached_property
    def _log_table(self) -> Floats:
        with np.errstate(divide="ignore"):
            logs = np.log(self.probabilities.T)
        return pad_columns(np.vstack([np.zeros((SHIFT, logs.shape[1])), logs]), -np.inf)

    @cached_property
    def _evidence(self) -> Evidence:
        return Evidence.of(self._log_table.copy())


class CategoricalLearner:
    """Guesses and re-estimates ``Categorical`` emissions for one data set."""

    given_names = ("emissions",)

    def __init__(
        self, sequences: Ragged, weights: Floats, n_symbols: int, n_states: int, smoothing: float
    ) -> None:
        self.n_states, self.smoothing = n_states, smoothing
        self.pairs = count_ngrams(sequences, weights, 2, n_symbols)
        self.symbol_counts = self.pairs.of_symbols(n_symbols)
        self.frequencies = self.symbol_counts / self.symbol_counts.sum()

    def given(self, init: dict[str, Any]) -> Categorical | None:
        """Return the emissions that the user chose to start from, if any."""
        if "emissions" not in init:
            return None
        shape = (self.n_states, len(self.frequencies))
        return Categorical(check_distributions(init["emissions"], "init['emissions']", shape))

    def guess(self, rng: np.random.Generator, attempt: int) -> Categorical:
        """Give each state a cluster of symbols that play the same part in the sequences."""
        shape = (self.n_states, len(self.frequencies))
        preference = rng.gamma(1.0, size=shape)
        if attempt % 3 < 2:  # states that differ only in their mixtures are best found by chance
            common, pairs = self._common_pairs
            cost = len(common) * (len(common) + self.n_states**2)
            n_tries = 1 if attempt % 3 else np.clip(_CLUSTERING_BUDGET // cost, 1, _MAX_TRIES)
            tries = rng.integers(self.n_states, size=(n_tries, len(common)), dtype=np.intp)
            fits = [exchange(pairs, self.symbol_counts[common], t, self.n_states) for t in tries]
            groups, emphasis = tries[np.round(fits, 5).argmax()], self.frequencies[common]
            preference *= 0.02
            preference[groups, common] += 1
            # States beyond the clusters split a symbol, which may behave in several ways.
            spare = np.setdiff1d(np.arange(self.n_states), groups)
            preference[spare, rng.choice(common, len(spare), p=emphasis / emphasis.sum())] += 1
        shares = preference * self.frequencies
        return Categorical(shares / shares.sum(axis=1, keepdims=True))

    def update(self, old: Categorical, sums: Floats, *, as_start: bool = False) -> Categorical:
        """Re-estimate from a tally. A state that it never met stays as it was.

        ``as_start`` leaves every symbol possible, for a tally of only some steps.
        """
        counts = sums[SHIFT:, : self.n_states].T
        met = counts.sum(axis=1, keepdims=True) > 0
        counts = counts + max(self.smoothing, as_start) * self.frequencies
        totals = counts.sum(axis=1, keepdims=True)
        return Categorical(np.divide(counts, totals, out=old.probabilities.copy(), where=met))

    @cached_property
    def _common_pairs(self) -> tuple[Codes, Floats]:
        """The commonest symbols, and how often each follows each."""
        common = (-self.frequencies).argsort(kind="stable")[:_N_CLUSTERED]
        ngrams, counts = self.pairs
        adjacent, n_symbols = ngrams[:, 0] >= 0, len(self.frequencies)
        pairs = sparse.csr_array((counts[adjacent], tuple(ngrams[adjacent].T)), (n_symbols,) * 2)
        return common, pairs[common][:, common].toarray()


@kernel
def _add_rows(codes: Codes, posteriors: Floats, sums: Floats) -> None:
    for t in range(len(codes)):
        row = codes[t] + SHIFT
        for j in range(0, sums.shape[1], LANES):
            store(sums, row, j, load(sums, row, j) + load(posteriors, t, j))
