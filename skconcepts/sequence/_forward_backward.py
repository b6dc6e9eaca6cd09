"""Sums over all paths of hidden states.

The fast kernels multiply probabilities, and rescale them when they get small. That loses nothing
while every state can follow every other with a probability of at least ``MIN_MOVE``: a path that
underflows is then outweighed by one that joins it a step later. Other models, such as those that
go from left to right, are summed in logs.
"""

from typing import NamedTuple

import numpy as np

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel
from skconcepts._core.lanes import (
    LANES,
    argmax,
    lane,
    load,
    maximum,
    pad_columns,
    pad_square,
    repeat,
    store,
    total,
)
from skconcepts._core.levels import Codes
from skconcepts._core.ragged import Ragged

MIN_MOVE = 1e-50
_RESCALE_BELOW = 1e-30
# Far enough below MIN_MOVE squared to count for nothing, and far from the slow subnormal numbers.
_LEAST_LOG_EMISSION = -300.0


class Dynamics(NamedTuple):
    """The hidden chain, padded to whole lanes."""

    start: Floats
    moves: Floats
    moves_into: Floats
    n_states: int
    is_dense: bool

    @classmethod
    def of(cls, start: Floats, transitions: Floats) -> "Dynamics":
        moves, is_dense = (
            pad_square(transitions, 0),
            min(start.min(), transitions.min()) >= MIN_MOVE,
        )
        return cls(pad_columns(start[None], 0), moves, moves.T.copy(), len(start), bool(is_dense))


class Evidence(NamedTuple):
    """The likelihood of a kind of step in each state is ``table[kind] * exp(shift[kind])``."""

    table: Floats
    shift: Floats

    @classmethod
    def of(cls, log_table: Floats) -> "Evidence":
        """Convert a table of log-likelihoods, padded with -inf, in place."""
        shift = np.empty(len(log_table))
        _shift_rows(log_table, shift)
        return cls(np.exp(log_table, out=log_table), shift)


class Pass(NamedTuple):
    """The results of a pass. States are padded to whole lanes."""

    log_likelihood: Floats
    # The distribution of each sequence's last state.
    last: Floats
    # Of each step's state, and of all moves, times the sequence's weight; if weights were given.
    posteriors: Floats
    moves: Floats


def scaled_pass(
    dynamics: Dynamics, evidence: Evidence, steps: Ragged, weights: Floats | None = None
) -> Pass:
    """Run forward, and with weights back again, under dense dynamics. Steps name table rows."""
    found = _blank_pass(dynamics, steps, weights)
    scales = np.empty(len(found.posteriors))
    mask = 1 if weights is None else -1
    _forward(*dynamics[:2], *evidence, *steps, mask, scales, *found[:3])
    if weights is not None:
        scratch = np.empty((2, len(dynamics.moves)))
        _backward(dynamics.moves_into, evidence.table, *steps, weights, scales, scratch, *found[2:])
        found.moves[:] *= dynamics.moves
    return found


def log_pass(
    dynamics: Dynamics, log_table: Floats, steps: Ragged, weights: Floats | None = None
) -> Pass:
    """Like ``scaled_pass``, for any dynamics, but without the moves."""
    found, n_states = _blank_pass(dynamics, steps, weights), dynamics.n_states
    with np.errstate(divide="ignore", invalid="ignore"):
        start = np.log(dynamics.start[0, :n_states])
        ahead = np.empty((len(steps.values), n_states))
        _sweep(start, dynamics.moves, log_table, *steps, ahead, found.log_likelihood)
        ahead += log_table[steps.values, :n_states]
        filled = steps.lengths > 0
        found.last[filled, :n_states] = _normalise_logs(ahead[steps.offsets[1:][filled] - 1])
        if weights is not None:
            backward = steps.values[::-1].copy(), steps.offsets[-1] - steps.offsets[::-1]
            behind, unused = np.empty_like(ahead), np.zeros(steps.n_rows)
            _sweep(np.zeros(n_states), dynamics.moves_into, log_table, *backward, behind, unused)
            found.posteriors[:, :n_states] = _normalise_logs(ahead + behind[::-1])
            found.posteriors[:, :n_states] *= weights.repeat(steps.lengths)[:, None]
    return found


def _blank_pass(dynamics: Dynamics, steps: Ragged, weights: Floats | None) -> Pass:
    width = len(dynamics.moves)
    return Pass(
        np.zeros(steps.n_rows),
        np.zeros((steps.n_rows, width)),
        np.empty((2 if weights is None else len(steps.values), width)),
        np.zeros((width, width)),
    )


def _normalise_logs(logs: Floats) -> Floats:
    shares = np.exp(logs - logs.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)


@kernel
def _shift_rows(table: Floats, shift: Floats) -> None:
    for row in range(len(table)):
        top = load(table, row, 0)
        for j in range(LANES, table.shape[1], LANES):
            top = maximum(top, load(table, row, j))
        highest = shift[row] = argmax(top)[1]
        for j in range(0, table.shape[1], LANES):
            # An impossible step gives NaN here, which loses to the floor; its shift is -inf.
            relative = load(table, row, j) - repeat(highest)
            store(table, row, j, maximum(relative, repeat(_LEAST_LOG_EMISSION)))


@kernel
def _forward(
    start: Floats,
    moves: Floats,
    table: Floats,
    shift: Floats,
    kinds: Codes,
    offsets: Codes,
    mask: int,
    scales: Floats,
    log_likelihood: Floats,
    last: Floats,
    alpha: Floats,
) -> None:
    """Step t is kept in row ``t & mask`` of ``alpha``, multiplied by all ``scales`` so far."""
    width = len(moves)
    for sequence in range(len(log_likelihood)):
        begin, end = offsets[sequence], offsets[sequence + 1]
        logs, mass = 0.0, 1.0
        for t in range(begin, end):
            kind, now, before = kinds[np.uintp(t)], t & mask, (t - 1) & mask
            sums = repeat(0.0)
            for j in range(0, width, LANES):
                arriving = load(start, 0, j)
                if t > begin:
                    even = odd = repeat(0.0)
                    for i in range(0, width, LANES):
                        held = load(alpha, before, i)
                        even = even + lane(held, 0) * load(moves, i, j)
                        odd = odd + lane(held, 1) * load(moves, i + 1, j)
                        even = even + lane(held, 2) * load(moves, i + 2, j)
                        odd = odd + lane(held, 3) * load(moves, i + 3, j)
                    arriving = even + odd
                arriving = arriving * load(table, kind, j)
                store(alpha, now, j, arriving)
                sums = sums + arriving
            logs, mass, scale = logs + shift[np.uintp(kind)], total(sums), 1.0
            if mass < _RESCALE_BELOW:
                logs, mass, scale = logs + np.log(mass), 1.0, 1 / mass
                for j in range(0, width, LANES):
                    store(alpha, now, j, load(alpha, now, j) * repeat(scale))
            scales[np.uintp(now)] = scale
        if end > begin:
            log_likelihood[sequence] = logs + np.log(mass)
            for j in range(0, width, LANES):
                store(last, sequence, j, load(alpha, (end - 1) & mask, j) * repeat(1 / mass))


@kernel
def _backward(
    moves_into: Floats,
    table: Floats,
    kinds: Codes,
    offsets: Codes,
    weights: Floats,
    scales: Floats,
    scratch: Floats,
    alpha: Floats,
    pairs: Floats,
) -> None:
    """Turn ``alpha`` into posteriors, and add to ``pairs`` each move's count over its chance."""
    width = len(moves_into)
    for sequence in range(len(weights)):
        begin, end = offsets[sequence], offsets[sequence + 1]
        if begin == end:
            continue
        sums = repeat(0.0)
        for j in range(0, width, LANES):
            sums = sums + load(alpha, end - 1, j)
        for t in range(end - 1, begin - 1, -1):
            # A row of scratch holds a step's beta times its emissions and its scale.
            kind, now, after = kinds[np.uintp(t)], t & 1, (t + 1) & 1
            for i in range(0, width, LANES):
                held = load(alpha, t, i)
                if t == end - 1:
                    beta = repeat(weights[sequence] / total(sums))
                else:
                    even = odd = repeat(0.0)
                    for j in range(0, width, LANES):
                        onward = load(scratch, after, j)
                        even = even + lane(onward, 0) * load(moves_into, j, i)
                        odd = odd + lane(onward, 1) * load(moves_into, j + 1, i)
                        even = even + lane(onward, 2) * load(moves_into, j + 2, i)
                        odd = odd + lane(onward, 3) * load(moves_into, j + 3, i)
                        store(pairs, i, j, load(pairs, i, j) + lane(held, 0) * onward)
                        store(pairs, i + 1, j, load(pairs, i + 1, j) + lane(held, 1) * onward)
                        store(pairs, i + 2, j, load(pairs, i + 2, j) + lane(held, 2) * onward)
                        store(pairs, i + 3, j, load(pairs, i + 3, j) + lane(held, 3) * onward)
                    beta = even + odd
                store(alpha, t, i, held * beta)
                store(scratch, now, i, beta * (load(table, kind, i) * repeat(scales[np.uintp(t)])))


@kernel
def _sweep(
    start: Floats,
    moves: Floats,
    log_table: Floats,
    kinds: Codes,
    offsets: Codes,
    arriving: Floats,
    log_likelihood: Floats,
) -> None:
    """Fill ``arriving`` with each state's log-mass before its step is seen, less a constant."""
    n_states = len(start)
    logs, shares = np.empty(n_states), np.empty(n_states)
    for sequence in range(len(log_likelihood)):
        for t in range(offsets[sequence], offsets[sequence + 1]):
            for j in range(n_states):
                if t == offsets[sequence]:
                    arriving[t, j] = start[j]
                    continue
                mass, top = 0.0, 0.0
                for i in range(n_states):
                    mass += shares[i] * moves[i, j]
                if mass < 1e-250:  # measure from the best state that leads here instead
                    mass, top = 0.0, -np.inf
                    for i in range(n_states):
                        if moves[i, j] > 0:
                            top = max(top, logs[i])
                    for i in range(n_states):
                        if moves[i, j] > 0 and logs[i] > -np.inf:
                            mass += np.exp(logs[i] - top) * moves[i, j]
                arriving[t, j] = top + np.log(mass)
            top, mass = -np.inf, 0.0
            for j in range(n_states):
                logs[j] = arriving[t, j] + log_table[kinds[t], j]
                top = max(top, logs[j])
            log_likelihood[sequence] += top
            for j in range(n_states):
                logs[j] -= top if top > -np.inf else 0.0
                shares[j] = np.exp(logs[j])
                mass += shares[j]
            if t == offsets[sequence + 1] - 1:
                log_likelihood[sequence] += np.log(mass)
