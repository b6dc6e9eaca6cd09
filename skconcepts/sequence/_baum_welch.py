"""Fitting a hidden Markov model by expectation-maximisation, from several starts."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skconcepts._core.columns import Floats
from skconcepts._core.lanes import padded_width
from skconcepts._core.levels import Codes
from skconcepts._core.progress import track
from skconcepts._core.ragged import Ragged
from skconcepts._core.threads import map_threads
from skconcepts.sequence._forward_backward import MIN_MOVE, Dynamics, Evidence, scaled_pass

# Cells of (step, state) in a batch of sequences: few enough to stay in the cache.
_BATCH_CELLS = 2**16
# After each of these numbers of iterations, the better half of the starts go on.
_HEATS = (15, 30, 60)


def in_batches(sequences: Ragged, n_states: int) -> Iterator[tuple[slice, slice, Ragged]]:
    """Yield runs of whole sequences: their rows, their steps, and the sequences themselves."""
    offsets, size = sequences.offsets, _BATCH_CELLS // padded_width(n_states) + 1
    begin = 0
    while begin < sequences.n_rows:
        end = min(int(offsets.searchsorted(offsets[begin] + size)), sequences.n_rows)
        steps = slice(offsets[begin], offsets[end])
        batch = Ragged(sequences.values[steps], offsets[begin : end + 1] - steps.start)
        yield slice(begin, end), steps, batch
        begin = end


@dataclass
class Run:
    """One start, and where it has got to."""

    start: Floats
    transitions: Floats
    emissions: Any
    # The log-likelihood of a token before each iteration.
    history: list[float] = field(default_factory=list)
    converged: bool = False


@dataclass
class Trainer:
    """The data and settings that all runs share."""

    sequences: Ragged
    weights: Floats
    n_tokens: float
    # Each step's state, or a negative number where it is not known.
    known_states: Codes | None
    learner: Any
    smoothing: float
    tol: float

    def race(self, runs: list[Run], max_iter: int, n_jobs: Any, verbose: Any) -> Run:
        """Iterate all runs, dropping the worse ones along the way, and return the best."""
        for iteration in track(range(1, max_iter + 1), verbose, "Baum-Welch"):
            if not (moving := [run for run in runs if not run.converged]):
                break
            list(map_threads(self.iterate, moving, n_jobs if len(moving) > 1 else None))
            if iteration in _HEATS:
                runs = _best_first(runs)[: -(-len(runs) // 2)]
        return _best_first(runs)[0]

    def iterate(self, run: Run) -> None:
        """Replace a run's parameters by their estimates from the expected counts."""
        n_states = len(run.start)
        dynamics = Dynamics.of(*(np.maximum(p, MIN_MOVE) for p in (run.start, run.transitions)))
        firsts, moves, sums, total = np.zeros(n_states), np.zeros((n_states, n_states)), None, 0.0
        for rows, steps, batch in in_batches(self.sequences, n_states):
            evidence, kinds = self._evidence(run.emissions, batch.values, steps)
            weights = self.weights[rows]
            found = scaled_pass(dynamics, evidence, Ragged(kinds, batch.offsets), weights)
            total += float(weights @ found.log_likelihood)
            firsts += found.posteriors[batch.offsets[:-1][batch.lengths > 0], :n_states].sum(axis=0)
            moves += found.moves[:n_states, :n_states]
            sums = run.emissions.tally(batch.values, found.posteriors, sums)
        if not np.isfinite(total):
            raise ValueError(
                "Some step of X is impossible in every state that it may have under init. Give "
                "every symbol a positive probability there."
            )
        run.start = self._normalise(firsts, run.start)
        run.transitions = self._normalise(moves, run.transitions)
        run.emissions = self.learner.update(run.emissions, sums)
        run.history.append(total / self.n_tokens)
        run.converged = len(run.history) > 1 and abs(run.history[-1] - run.history[-2]) < self.tol

    def adapt_to_known_states(self, emissions: Any, n_states: int) -> Any:
        """Start each state from the steps that are known to be in it, if there are any."""
        if self.known_states is None:
            return emissions
        sums = None
        for rows, steps, batch in in_batches(self.sequences, n_states):
            members = self.known_states[steps, None] == np.arange(padded_width(n_states))
            weights = self.weights[rows].repeat(batch.lengths)
            sums = emissions.tally(batch.values, members * weights[:, None], sums)
        return self.learner.update(emissions, sums, as_start=True)

    def _evidence(self, emissions: Any, values: Any, steps: slice) -> tuple[Evidence, Codes]:
        if self.known_states is None:
            return emissions.evidence(values)
        table, kinds = emissions.log_table(values)
        states = self.known_states[steps, None]
        ruled_out = (states >= 0) & (states != np.arange(table.shape[1]))
        return Evidence.of(np.where(ruled_out, -np.inf, table[kinds])), np.arange(len(kinds))

    def _normalise(self, counts: Floats, old: Floats) -> Floats:
        """What was impossible stays so, and a row with nothing counted stays as it was."""
        allowed = old > 0
        counts = allowed * (counts + self.smoothing / allowed.sum(axis=-1, keepdims=True))
        totals = counts.sum(axis=-1, keepdims=True)
        shares = np.divide(counts, totals, out=old.copy(), where=totals > 1e-20 * totals.max())
        return np.maximum(shares, MIN_MOVE * allowed)


def _best_first(runs: list[Run]) -> list[Run]:
    # Rounding must not choose between equals, or the order of the rows would matter.
    return sorted(runs, key=lambda run: -round(run.history[-1], 9))
