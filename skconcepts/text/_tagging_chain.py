"""A linear chain's scores: decoding, and training by the averaged perceptron with a margin."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel
from skconcepts._core.lanes import LANES, load, pad_columns, padded_width, repeat, store
from skconcepts._core.ragged import Ragged
from skconcepts._core.viterbi import best_paths
from skconcepts.text._batches import batches

MAX_WEIGHTS = 2**29
_N_MASKS = 4096
# Additions in one call of the training kernel, which Ctrl-C cannot stop.
_WORK_PER_CALL = 10**8


class Chain(NamedTuple):
    """Scores padded to whole lanes, in the forms that the Viterbi kernel reads."""

    weights: Floats  # (feature, state); row 0 is all 0, for unknown features
    start: Floats
    moves: Floats
    moves_into: Floats

    @classmethod
    def from_scores(cls, coef: NDArray[Any], transitions: Floats) -> "Chain":
        """The last row and column of ``transitions`` are the sentence's start and end."""
        n_states, width = coef.shape[1], padded_width(coef.shape[1])
        weights = np.zeros((len(coef) + 1, width))
        weights[1:, :n_states] = coef
        moves, moves_into = np.full((width, width), -np.inf), np.full((width + 1, width), -np.inf)
        moves[:n_states, :n_states] = transitions[:-1, :-1]
        moves_into[:width], moves_into[width, :n_states] = moves.T, transitions[:-1, -1]
        return cls(weights, pad_columns(transitions[-1:, :-1], -np.inf), moves, moves_into)

    def decode(self, features: NDArray[np.int32], offsets: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the best state of each token, given its (token, template) rows of weights."""
        n_tokens = len(features)
        scores, lattice = np.empty((2, n_tokens, len(self.moves)))
        path, best = np.empty(n_tokens, np.intp), np.empty(len(offsets) - 1)
        _add_weights(self.weights, features, n_tokens, scores)
        steps = np.arange(n_tokens)
        best_paths(
            self.start, self.moves, scores, steps, offsets, lattice, path, best, self.moves_into
        )
        return path


def train(
    features: Ragged,
    states: NDArray[np.intp],
    allowed: NDArray[np.bool_],
    epochs: Iterable[Any],
    margins: Floats,
    dropout: float,
    rng: np.random.Generator,
) -> tuple[NDArray[np.intp], NDArray[np.float32], Floats]:
    """Return the features that came to matter, their weights, and the transitions.

    ``features`` holds each sentence's (token, template) numbers, and ``states`` each token's
    truth. ``allowed`` tells which transitions exist, with the start and the end last. ``margins``
    holds the cost of missing each state.
    """
    n_states, n_templates = len(allowed) - 1, features.values.shape[1]
    transitions = np.where(allowed, 0.0, -np.inf)
    weights, *chain = Chain.from_scores(np.empty((0, n_states)), transitions)
    # Each change times the step that made it, from which the average follows at the end.
    timed_weights, timed_transitions = np.zeros_like(weights), np.zeros_like(transitions)
    # Most features are never in a mistake, so each gets a row of weights at its first one.
    rows, n_rows = np.zeros(features.values.max() + 1, np.int32), 1
    masks = (rng.random((_N_MASKS, n_templates)) >= dropout).astype(np.int32)

    lengths, n_steps = features.lengths, 0
    longest, width = lengths.max(), weights.shape[1]
    scratch = (
        np.empty((longest, n_templates), np.int32),
        *np.empty((2, longest, width)),
        np.arange(longest),
        np.zeros(2, np.intp),
        np.empty(longest, np.intp),
        np.empty(1),
    )
    tokens_per_call = max(1, min(_WORK_PER_CALL // (width * (width + n_templates)), 1024))
    for _ in epochs:
        order = rng.permutation(lengths.nonzero()[0])
        draws = rng.integers(_N_MASKS, size=len(states), dtype=np.int16)
        ends = Ragged.from_lengths(order, lengths[order]).offsets
        for first, stop in batches(ends, tokens_per_call):
            needed = min(n_rows + (ends[stop] - ends[first]) * n_templates, len(rows))
            if needed > len(weights):
                for matrix in (weights, timed_weights):  # in place, so that none is held twice
                    matrix.resize((_room_for(needed, width), width), refcheck=False)
            n_rows = _learn(
                *features, states, order[first:stop], masks, draws, margins, n_steps, rows, n_rows,
                weights, timed_weights, transitions, timed_transitions, *chain, *scratch,
            )  # fmt: skip
            n_steps += stop - first

    used = rows.nonzero()[0]
    timed_weights /= -n_steps
    timed_weights += weights
    coef = timed_weights[:n_rows, :n_states].astype(np.float32)[rows[used]]
    # Dropout left out a share of each token's score, and none of a transition's.
    return used, coef * np.float32(masks.mean()), transitions - timed_transitions / n_steps


def _room_for(needed: int, width: int) -> int:
    if needed * width > MAX_WEIGHTS:
        raise ValueError(
            f"{needed:,} features x {width:,} states pass the limit of {MAX_WEIGHTS:,} weights. "
            "Use fewer tags, fewer sentences or a smaller window."
        )
    return needed + needed // 8


@kernel
def _add_weights(weights: Floats, rows: Any, n_tokens: int, scores: Floats) -> None:
    for token in range(n_tokens):
        for state in range(0, weights.shape[1], LANES):
            # Two sums, so that one addition need not wait for the last.
            even = odd = repeat(0.0)
            for template in range(rows.shape[1]):
                even, odd = odd, even + load(weights, np.intp(rows[token, template]), state)
            store(scores, token, state, even + odd)


@kernel
def _learn(
    features: Any,
    offsets: Any,
    states: Any,
    sentences: Any,
    masks: Any,
    draws: Any,
    margins: Floats,
    step: int,
    rows: Any,
    n_rows: int,
    weights: Floats,
    timed_weights: Floats,
    transitions: Floats,
    timed_transitions: Floats,
    start: Floats,
    moves: Floats,
    moves_into: Floats,
    active: Any,
    scores: Floats,
    lattice: Floats,
    positions: Any,
    bounds: Any,
    path: Any,
    best: Floats,
) -> int:
    """Move the scores towards each sentence's truth, unless it already wins by the margin."""
    edge = len(transitions) - 1
    for sentence in sentences:
        begin = offsets[sentence]
        length = bounds[1] = offsets[sentence + 1] - begin
        for t in range(length):
            token = np.uintp(begin + t)
            mask = np.uintp(draws[token])
            for k in range(features.shape[1]):
                active[t, k] = rows[np.uintp(features[token, k])] * masks[mask, k]
        _add_weights(weights, active, length, scores)
        for t in range(length):
            scores[t, states[begin + t]] -= margins[states[begin + t]]
        best_paths(start, moves, scores, positions, bounds, lattice, path, best, moves_into)

        true_before = found_before = edge
        for t in range(length + 1):
            true, found = (states[begin + t], path[t]) if t < length else (edge, edge)
            for k in range(features.shape[1] if true != found else 0):
                if masks[draws[begin + t], k]:
                    feature = features[begin + t, k]
                    if not rows[feature]:
                        rows[feature] = n_rows
                        n_rows += 1
                    row = rows[feature]
                    weights[row, true] += 1
                    weights[row, found] -= 1
                    timed_weights[row, true] += step
                    timed_weights[row, found] -= step
            for side in range(2 if true != found or true_before != found_before else 0):
                i, j, change = (found_before, found, -1) if side else (true_before, true, 1)
                transitions[i, j] += change
                timed_transitions[i, j] += change * step
                if i == edge:
                    start[0, j] += change
                elif j == edge:
                    moves_into[len(moves), i] += change
                else:
                    moves[i, j] = moves_into[j, i] = transitions[i, j]
            true_before, found_before = true, found
        step += 1
    return n_rows
