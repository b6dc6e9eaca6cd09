"""The long-run behaviour of a first-order chain, from its sparse transition matrix."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse import linalg as sparse_linalg

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel
from skconcepts._core.levels import Codes
from skconcepts._core.validation import check_dense_size
from skconcepts.sequence._input import split_rows

# Up to this many states, systems are solved densely, and keep the digits of rare moves.
DENSE_STATES = 1500
_MAX_FACTORISING_WORK, _MAX_ROUNDS = 2e10, 300
_MAX_SPARSE_STEPS = 1e12


def communicating_classes(matrix: Any) -> tuple[list[Codes], Any]:
    """Return the states of each class, in order of their first, and whether it is recurrent."""
    n_classes, labels = csgraph.connected_components(matrix, connection="strong")
    if n_classes == 1:
        return [np.arange(len(labels))], np.ones(1, bool)
    firsts = np.unique(labels, return_index=True)[1]
    labels = firsts.argsort().argsort()[labels]
    sources, targets = matrix.nonzero()
    recurrent = np.ones(n_classes, bool)
    recurrent[labels[sources[labels[sources] != labels[targets]]]] = False
    offsets = np.append(0, np.bincount(labels).cumsum())
    return split_rows(labels.argsort(kind="stable"), offsets), recurrent


def recurrent_classes(matrix: Any) -> list[Codes]:
    """Return the states of each class that cannot be left."""
    classes, recurrent = communicating_classes(matrix)
    return [classes[position] for position in recurrent.nonzero()[0]]


def period(matrix: Any) -> int:
    """Return the least common multiple of the recurrent classes' periods."""
    classes, may_stay = recurrent_classes(matrix), matrix.diagonal() > 0
    if not (classes := [states for states in classes if not may_stay[states].any()]):
        return 1
    roots = [states[0] for states in classes]
    depth = csgraph.dijkstra(matrix, indices=roots, unweighted=True, min_only=True)
    sources, targets = matrix[np.concatenate(classes)].nonzero()
    # A class's period divides the amount by which any move departs from the search tree.
    slips = (depth[np.concatenate(classes)[sources]] + 1 - depth[targets]).astype(np.int64)
    firsts = sources.searchsorted(np.cumsum([0, *map(len, classes[:-1])]))
    return int(np.lcm.reduce(np.unique(np.gcd.reduceat(slips, firsts)).astype(object)))


def stationary_distributions(matrix: Any) -> Floats:
    """Return the stationary distribution of each recurrent class, as rows."""
    classes = recurrent_classes(matrix)
    check_dense_size(len(classes), matrix.shape[0], "See communicating_classes for the classes.")
    laws = np.zeros((len(classes), matrix.shape[0]))
    for law, states in zip(laws, classes, strict=True):
        if len(states) == len(law):
            law[:] = _stationary(matrix)
        else:
            law[states] = 1 if len(states) == 1 else _stationary(matrix[states][:, states])
    return laws / laws.sum(axis=1, keepdims=True)


def absorption_probabilities(matrix: Any, targets: list[Codes]) -> Floats:
    """Return, for each state, the probability that each group of targets is the first reached."""
    check_dense_size(matrix.shape[0], len(targets), "Name fewer targets.")
    result = np.zeros((matrix.shape[0], len(targets)))
    for column, states in enumerate(targets):
        result[states, column] = 1
    is_target = result.any(axis=1)
    free = (_can_reach(matrix, is_target) & ~is_target).nonzero()[0]
    result[free] = _expect(matrix, free, matrix[free] @ result)
    return result.clip(0, 1)


def hitting_times(matrix: Any, targets: Codes, step_cost: Floats) -> Floats:
    """Return the expected cost of reaching a target: infinite, if that may never happen."""
    is_target = np.zeros(matrix.shape[0], bool)
    is_target[targets] = True
    stopped = sparse.diags_array((~is_target).astype(np.float64)) @ matrix
    may_be_lost = _can_reach(stopped, ~_can_reach(matrix, is_target))
    free = (~may_be_lost & ~is_target).nonzero()[0]
    times = np.where(is_target, 0, np.inf)
    times[free] = _expect(matrix, free, step_cost[free, None])[:, 0]
    return times


def _can_reach(matrix: Any, goals: Any) -> Any:
    if not goals.any():
        return goals
    backward = sparse.csr_array(matrix.T > 0)
    steps = csgraph.dijkstra(backward, indices=goals.nonzero()[0], unweighted=True, min_only=True)
    return np.isfinite(steps)


def _escapes(matrix: Any, states: Codes) -> Any:
    """Return ``I - P`` on some states. Its diagonal is a sum: ``1 - p`` loses rare moves."""
    moves = matrix - sparse.diags_array(matrix.diagonal())
    return sparse.csr_array(sparse.diags_array(moves.sum(axis=1)) - moves)[states][:, states]


def _expect(matrix: Any, states: Codes, gains: Floats) -> Floats:
    """Return the expected sum of each column of gains, a row a state, until the states are left."""
    if not len(states):
        return gains
    if len(states) > DENSE_STATES:
        totals = _solve(_escapes(matrix, states), np.c_[gains, np.ones(len(states))])
        if not 0 < totals[:, -1].min() <= totals[:, -1].max() < _MAX_SPARSE_STEPS:
            raise ValueError(
                f"The targets take over {_MAX_SPARSE_STEPS:g} steps to reach, which cannot be "
                f"computed accurately for more than {DENSE_STATES:,} states. Merge states."
            )
        return totals[:, :-1]
    outside, rows, n_gains = np.ones(matrix.shape[0]), matrix[states], gains.shape[1]
    outside[states] = 0
    table = np.ascontiguousarray(np.c_[gains, rows @ outside, rows[:, states].toarray()])
    leaving = np.empty(len(states))
    _eliminate(table, n_gains, leaving)
    system = np.diag(leaving) - np.tril(table[:, n_gains + 1 :], -1)
    return linalg.solve_triangular(system, table[:, :n_gains], lower=True)


def _solve(system: Any, right: Floats) -> Floats:
    scale = 1 / system.diagonal()
    system, right = sparse.diags_array(scale) @ system, right * scale[:, None]
    # A well-connected chain converges at once and would fill a factorisation; a chain of long
    # paths, such as a queue, is the reverse.
    if _factorises_cheaply(system):
        # The diagonal dominates, so it is a safe pivot, and keeps the factors sparse.
        options = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
        return sparse_linalg.splu(sparse.csc_array(system), **options).solve(right)
    return np.column_stack([_iterate(system, column) for column in right.T])


def _factorises_cheaply(system: Any) -> bool:
    """Tell whether the states, but for a few hubs, can be lined up so that all moves are short."""
    links = sparse.csr_matrix(abs(system) + abs(system.T))
    ordinary = np.diff(links.indptr) < 10 * np.sqrt(links.shape[0])
    links = links[ordinary][:, ordinary]
    if not links.nnz:
        return False
    places = csgraph.reverse_cuthill_mckee(links, symmetric_mode=True).argsort()
    reach = places - np.minimum.reduceat(places[links.indices], links.indptr[:-1])
    return (reach.astype(np.float64) ** 2).sum() < _MAX_FACTORISING_WORK


def _iterate(system: Any, right: Floats) -> Floats:
    solution, sizes, directions = np.zeros_like(right), abs(system), list[Any]()
    for _ in range(_MAX_ROUNDS):
        residual = right - system @ solution
        if abs(residual).max() <= 1e-12 * (sizes @ abs(solution) + abs(right)).max():
            return solution
        options = {"rtol": 1e-8, "atol": 0.0, "maxiter": 1, "outer_v": directions}
        solution += sparse_linalg.lgmres(system, residual, **options)[0]
    raise ValueError(
        f"The equations of these {len(right):,} states are too tangled to factorise, and mix too "
        "slowly to iterate. Merge states, or analyse a part of the chain."
    )


def _stationary(matrix: Any) -> Floats:
    """Return a multiple of an irreducible chain's stationary distribution."""
    law = np.ones(matrix.shape[0])
    if len(law) <= DENSE_STATES:
        table = matrix.toarray(order="C")
        _eliminate(table, 0, np.empty(len(law)))
        _count_visits(table, law)
        return law
    # The expected visits to each state between two visits to a busy one.
    pivot = matrix.sum(axis=0).argmax()
    others = np.delete(np.arange(len(law)), pivot)
    law[others] = _solve(_escapes(matrix, others).T, matrix[[pivot]].toarray().T[others])[:, 0]
    return law.clip(0)


@kernel
def _eliminate(table: Floats, n_gains: int, leaving: Floats) -> None:
    """Grassmann, Taksar and Heyman's elimination, which never subtracts.

    A state's row holds any gains, then any chance of an exit, then its moves. States are removed
    from the last to the first, and ``leaving`` gets each one's chance of a move to what remains.
    """
    for last in range(len(table) - 1, -1, -1):
        column, removed = table.shape[1] - len(table) + last, table[last]
        leaving[last] = 0.0
        for j in range(n_gains, column):
            leaving[last] += removed[j]
        for i in range(last):
            row = table[i]
            share = row[column] = row[column] / leaving[last]
            if share > 0:
                for j in range(column):
                    row[j] += share * removed[j]


@kernel
def _count_visits(matrix: Floats, law: Floats) -> None:
    for state in range(1, len(law)):
        visits = 0.0
        for i in range(state):
            visits += law[i] * matrix[i, state]
        law[state] = visits
        if visits > 1:  # a chain with a drift would overflow
            for i in range(state + 1):
                law[i] /= visits
