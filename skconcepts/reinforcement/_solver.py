"""The MDP that a log describes, and its solution by value iteration."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skconcepts._core.columns import Floats, writable
from skconcepts._core.jit import kernel
from skconcepts._core.levels import Codes
from skconcepts._core.progress import track
from skconcepts.reinforcement._labels import distinct
from skconcepts.reinforcement._log import TERMINAL, UNKNOWN, Log
from skconcepts.reinforcement._updates import Memory, update

# The successor of a transition into a state that the log never left.
DEAD_END = UNKNOWN
_SWEEPS_A_CALL = 8
_PATIENCE = 5.0


class Transitions(NamedTuple):
    """Weighted transitions. A successor is a state, TERMINAL or DEAD_END."""

    states: Codes
    actions: Codes
    successors: Codes
    weights: Floats
    # Weight times reward.
    earnings: Floats


def transitions_of(log: Log, states: Codes, weights: Floats | None) -> tuple[Codes, Transitions]:
    """Return the rows that are transitions, in the order of time, and those transitions."""
    rows = np.empty_like(log.order)
    out = Transitions._make(np.empty(len(rows), dtype) for dtype in [np.intp] * 3 + [float] * 2)
    weights = np.empty(0) if weights is None else writable(weights, np.float64)
    given = (log.order, log.successors, states, log.actions, log.rewards, weights)
    n_kept = _gather(*given, rows, out)
    return rows[:n_kept], Transitions._make(column[:n_kept] for column in out)


@kernel
def _gather(
    order: Codes,
    successors: Codes,
    states: Codes,
    actions: Codes,
    rewards: Floats,
    weights: Floats,
    rows: Codes,
    out: Transitions,
) -> int:
    n_kept = 0
    for row in order:
        successor, weight = successors[row], weights[row] if len(weights) else 1.0
        if successor != UNKNOWN:
            rows[n_kept], out.states[n_kept], out.actions[n_kept] = row, states[row], actions[row]
            out.successors[n_kept] = TERMINAL if successor == TERMINAL else states[successor]
            out.weights[n_kept], out.earnings[n_kept] = weight, weight * rewards[row]
            n_kept += 1
    return n_kept


def merge_equal(transitions: Transitions, n_states: int, n_actions: int) -> Transitions:
    """Add up equal transitions, and sort them by state and action."""
    keys = transitions.states * n_actions
    keys += transitions.actions
    keys *= n_states + 2
    keys += transitions.successors
    keys += 2
    codes, found = distinct(keys, n_states * n_actions * (n_states + 2))
    pairs, successors = np.divmod(found, n_states + 2)
    sums = [np.bincount(codes, part) for part in transitions[3:]]
    return Transitions._make([*np.divmod(pairs, n_actions), successors - 2, *sums])


def solve(
    merged: Transitions,
    shape: tuple[int, int],
    gamma: float,
    tol: float,
    max_iter: int,
    verbose: bool | int = False,
) -> tuple[Floats, int]:
    """Return the optimal Q-values over the actions tried (NaN elsewhere), and the sweeps made."""
    n_states = shape[0]
    pairs = merged.states * shape[1] + merged.actions
    firsts = np.flatnonzero(np.diff(pairs, prepend=-1))
    offsets = np.append(firsts, len(pairs))
    totals = np.add.reduceat(merged.weights, firsts)
    rewards = np.add.reduceat(merged.earnings, firsts) / totals
    chances = gamma * merged.weights / totals.repeat(np.diff(offsets))
    state_offsets = merged.states[firsts].searchsorted(np.arange(n_states + 1))
    # Two more values, of a dead end and of termination, are where negative successors point.
    left = np.append(np.diff(state_offsets) > 0, [False, True])
    successors = np.where(left[merged.successors], merged.successors, DEAD_END) % (n_states + 2)
    model = (state_offsets, offsets, rewards, chances, successors.astype(np.uint32))

    values, pair_values, last_move = np.zeros(n_states + 2), np.empty(len(firsts)), None
    n_sweeps, converged = 0, False
    for _ in track(range(0, max_iter, _SWEEPS_A_CALL), verbose, "Solving"):
        before, n_allowed = values.copy(), min(_SWEEPS_A_CALL, max_iter - n_sweeps)
        made, converged = _sweep(*model, values, pair_values, _is_cautious(gamma), tol, n_allowed)
        n_sweeps += made
        if converged:
            break
        last_move = _extrapolate(values, values - before, last_move)
    if not converged:
        warnings.warn(
            f"The values did not converge in max_iter={max_iter} sweeps. Raise max_iter or tol, or "
            "lower the discount; undiscounted values diverge if an episode can go on for ever.",
            ConvergenceWarning,
            stacklevel=2,
        )
    q_values = np.full(shape, np.nan)
    q_values.flat[pairs[firsts]] = pair_values
    return q_values, n_sweeps


def _is_cautious(gamma: float) -> bool:
    """Whether a dead end takes the worst state's value. Undiscounted, that could be unbounded."""
    return gamma < 1 - 1e-9


def _extrapolate(values: Floats, move: Floats, last_move: Floats | None) -> Floats | None:
    """Where successive moves shrink by one ratio, jump to the sum of their series."""
    if last_move is None or not last_move.any():
        return move
    scale = abs(last_move).max()
    ratio = (move / scale) @ (last_move / scale) / ((last_move / scale) ** 2).sum()
    if 0 < ratio < 1 - 1e-6 and abs(move - ratio * last_move).max() < 0.1 * (1 - ratio) * scale:
        values += move * (ratio / (1 - ratio))
        return None
    return move


@kernel
def _sweep(
    state_offsets: Codes,
    offsets: Codes,
    rewards: Floats,
    chances: Floats,
    successors: Any,
    values: Floats,
    pair_values: Floats,
    cautious: bool,
    tol: float,
    n_sweeps: int,
) -> tuple[int, bool]:
    """Back up states in place, down and up by turns. Return the sweeps, and if they settled."""
    n_states = len(state_offsets) - 1
    for sweep in range(n_sweeps):
        change, size, worst, spreading = 0.0, 0.0, 0.0, False
        for position in range(n_states):
            state = position if sweep % 2 else n_states - 1 - position
            best = -np.inf
            for pair in range(state_offsets[state], state_offsets[state + 1]):
                value = rewards[pair]
                for outcome in range(np.uintp(offsets[pair]), np.uintp(offsets[pair + 1])):
                    value += chances[outcome] * values[successors[outcome]]
                pair_values[pair] = value
                best = max(best, value)
            if best > -np.inf:
                # A distant reward arrives as a tiny change, which still decides the action.
                spreading |= (values[state] == 0) & (best != 0)
                change, size = max(change, abs(best - values[state])), max(size, abs(best))
                values[state], worst = best, min(worst, best)
        if cautious:
            values[DEAD_END] = worst
        if change <= tol * size and not spreading:
            return sweep + 1, True
    return n_sweeps, False


@kernel
def one_pass(
    memory: Memory,
    states: Codes,
    actions: Codes,
    successors: Codes,
    weights: Floats,
    earnings: Floats,
    gamma: float,
    rate: float,
) -> None:
    """Make a Q-learning update for each transition in turn. A weight is a number of updates."""
    for row in range(len(states)):
        cell, successor, left = memory[states[row], actions[row]], successors[row], weights[row]
        reward = earnings[row] / weights[row]
        while left > 0:
            future = -np.inf
            for action in range(0 if successor == TERMINAL else memory.shape[1]):
                other = memory[successor, action]
                future = max(future, other.value if other.visits > 0 else -np.inf)
            target = reward + (gamma * future if future > -np.inf else 0.0)
            update(cell, target - cell.value, rate, _PATIENCE, min(left, 1.0))
            left -= 1
