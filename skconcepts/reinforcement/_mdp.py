"""A finite Markov decision process as flat arrays, from a user's arrays or a published table."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.jit import kernel
from skconcepts._core.ragged import Ragged
from skconcepts.reinforcement._updates import Integers

_KEYS = ("transitions", "rewards", "start", "terminal", "action_mask")
# An outcome is drawn if a uniform number is at least ``low`` and below ``high``. The wide flag
# stands in for ``align=True``, with which NumPy 1 cannot read a kernel that NumPy 2 cached.
_OUTCOME = np.dtype(
    [("low", "f8"), ("high", "f8"), ("reward", "f8"), ("successor", "u4"), ("terminated", "u4")]
)


class MDP(NamedTuple):
    """The outcomes of pair ``state * n_actions + action`` lie between two ``offsets``.

    One more pair, the last, leads to the start states.
    """

    offsets: Integers
    outcomes: NDArray[np.void]
    allowed: NDArray[np.bool_]


@kernel
def find_outcome(outcomes: NDArray[np.void], first: int, last: int, draw: float) -> Any:
    """Return the outcome of a uniform draw, searching from where equal chances would put it."""
    found = first + int(draw * (last - first + 1))
    while draw < outcomes[np.uintp(found)].low:
        found -= 1
    while draw >= outcomes[np.uintp(found)].high:
        found += 1
    return outcomes[np.uintp(found)]


def from_published_table(table: Any, start: Any, allowed: NDArray[np.bool_]) -> MDP:
    """Read Gymnasium's ``P[state][action] = [(chance, successor, reward, terminated), ...]``."""
    n_states, n_actions = allowed.shape
    lists = [table[state][action] for state in range(n_states) for action in range(n_actions)]
    outcomes = as_numbers([outcome for cell in lists for outcome in cell], "env.P")
    pairs = np.arange(len(lists)).repeat(list(map(len, lists)))
    chances, successors, rewards, terminated = outcomes.T
    if successors.min() < 0 or successors.max() >= n_states:
        raise ValueError(f"env.P leads to states outside 0 to {n_states - 1}.")
    start = _read_start(start, np.zeros(n_states, bool))
    return _assemble(pairs, chances, successors, rewards, terminated, start, allowed, allowed)


def from_arrays(arrays: Mapping[str, Any] | tuple[Any, ...]) -> MDP:
    """Read the ``env`` that ``OnlineQLearningAgent`` documents."""
    given = dict(arrays if isinstance(arrays, Mapping) else zip(_KEYS, arrays, strict=False))
    if not {"transitions", "rewards"} <= given.keys() <= set(_KEYS):
        raise ValueError(
            f"env as arrays needs {_KEYS[:2]} and may have {_KEYS[2:]}; got {tuple(given)}."
        )
    matrix = _read_transitions(given["transitions"])
    n_states = matrix.shape[1]
    shape = (n_states, matrix.shape[0] // n_states)
    terminal = np.zeros(n_states, bool)
    if given.get("terminal") is not None:
        terminal[_read_states(given["terminal"], "terminal", n_states)] = True
    allowed = np.ones(shape, bool)
    if given.get("action_mask") is not None:
        allowed = _read_shaped(given, "action_mask", [shape]).astype(bool, order="C")
    rewards = _read_shaped(given, "rewards", [shape, (*shape, n_states)])
    pairs, successors = matrix.row.astype(np.intp), matrix.col
    rewards = rewards.reshape(matrix.shape[0], -1)[pairs, successors if rewards.ndim == 3 else 0]
    start = _read_start(given.get("start"), terminal)
    used = allowed & ~terminal[:, None]
    return _assemble(
        pairs, matrix.data, successors, rewards, terminal[successors], start, allowed, used
    )


def _read_transitions(transitions: Any) -> Any:
    if sparse.issparse(transitions):
        matrix = sparse.csr_array(transitions).tocoo()
        if matrix.shape[0] % matrix.shape[1] == 0:
            as_numbers(matrix.data, "env's transitions")
            return matrix
    else:
        matrix = as_numbers(transitions, "env's transitions")
        if matrix.ndim == 3 and matrix.shape[0] == matrix.shape[2] and matrix.size:
            return sparse.coo_array(matrix.reshape(-1, len(matrix)))
    raise ValueError(
        "env's transitions must have shape (n_states, n_actions, n_states), or be sparse of shape "
        f"(n_states * n_actions, n_states); got {matrix.shape}. If actions come first, swap the "
        "first two axes."
    )


def _read_shaped(given: dict[str, Any], key: str, shapes: list[tuple[int, ...]]) -> NDArray[Any]:
    array = as_numbers(given[key], f"env's {key}")
    if array.shape not in shapes:
        wanted = " or ".join(map(str, shapes))
        raise ValueError(f"env's {key} must have shape {wanted}; got {array.shape}.")
    return array


def _read_states(states: Any, key: str, n_states: int) -> Integers:
    states = np.atleast_1d(as_numbers(states, f"env's {key}"))
    if states.dtype == bool and states.shape == (n_states,):
        return states.nonzero()[0]
    if states.dtype == bool or not np.isin(states, np.arange(n_states)).all():
        raise ValueError(
            f"env's {key} must name states from 0 to {n_states - 1}, or be one bool for each; "
            f"got {states}."
        )
    return states.astype(np.intp)


def _read_start(start: Any, terminal: NDArray[np.bool_]) -> Floats:
    if start is None:
        chances: NDArray[Any] = ~terminal / max((~terminal).sum(), 1)
    elif np.ndim(start) == 0:
        chances = np.bincount(_read_states(start, "start", len(terminal)), minlength=len(terminal))
    else:
        chances = as_numbers(start, "env's start")
    if (
        chances.shape != terminal.shape
        or chances.min() < 0
        or abs(chances.sum() - 1) > 1e-5
        or chances[terminal].any()
    ):
        raise ValueError(
            f"env's start must be a state, or {len(terminal)} probabilities that sum to 1, and no "
            f"episode may start in a terminal state; got {start!r:.80}."
        )
    return chances.astype(np.float64)


def _assemble(
    pairs: Integers,
    chances: NDArray[Any],
    successors: NDArray[Any],
    rewards: NDArray[Any],
    terminated: NDArray[Any],
    start: Floats,
    allowed: NDArray[np.bool_],
    used: NDArray[np.bool_],
) -> MDP:
    """Check the chances of the pairs that can be ``used``, and add the start states."""
    totals = np.bincount(pairs, np.where(chances < 0, np.nan, chances), allowed.size)
    if (wrong := used.ravel() & ~(abs(totals - 1) <= 1e-5)).any():
        state, action = divmod(wrong.argmax(), allowed.shape[1])
        raise ValueError(
            f"env's transitions from state {state} by action {action} must be probabilities that "
            f"sum to 1; got {chances[pairs == wrong.argmax()]}. Mark a state with no way out as "
            "terminal, or forbid the action in action_mask."
        )
    kept, starts = (chances > 0) & used.ravel()[pairs], start.nonzero()[0]
    lengths = np.append(np.bincount(pairs[kept], minlength=allowed.size), len(starts))
    running, offsets = Ragged.from_lengths(
        np.append(chances[kept], start[starts]).cumsum(), lengths
    )
    outcomes = np.zeros(len(running), _OUTCOME)
    before = np.append(0, running)
    origins = before[offsets[:-1]].repeat(lengths)
    outcomes["low"], outcomes["high"] = before[:-1] - origins, running - origins
    outcomes["high"][offsets[1:] - 1] = np.inf  # so that rounding cannot pass a pair's last
    outcomes["successor"] = np.append(successors[kept], starts)
    outcomes["reward"][: -len(starts)] = rewards[kept]
    outcomes["terminated"][: -len(starts)] = terminated[kept]
    return MDP(offsets, outcomes, allowed)
