"""What a policy would have earned, judged from episodes that another policy played."""

import warnings

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes
from skconcepts.reinforcement._labels import distinct
from skconcepts.reinforcement._log import Log
from skconcepts.reinforcement._solver import Transitions, merge_equal, solve, transitions_of


def fitted_return(
    log: Log,
    states: Codes,
    weights: Floats | None,
    agrees: NDArray[np.bool_],
    gamma: float,
    tol: float,
    max_iter: int,
) -> float:
    """Solve the Markov chain of the rows that ``agree`` with a policy, and average its starts."""
    rows, logged = transitions_of(log, states, weights)
    n_states, n_actions, agrees = int(states.max()) + 1, len(log.action_labels), agrees[rows]
    # Within a bin the policy may take several actions, which the log tried at different rates.
    pairs, _ = distinct(logged.states * n_actions + logged.actions, n_states * n_actions)
    factors = agrees / np.bincount(pairs, logged.weights)[pairs]
    uncovered = (np.bincount(logged.states, agrees) == 0)[logged.states]
    factors[uncovered] = 1
    if (share := np.average(uncovered, weights=logged.weights)) > 0.5:
        warnings.warn(
            f"{share:.0%} of these steps are in states where they never take the policy's action, "
            "so the score mostly describes the logged policy. Score a larger log.",
            stacklevel=3,
        )
    kept = factors > 0
    followed = Transitions(
        logged.states[kept],
        np.zeros(kept.sum(), np.intp),
        logged.successors[kept],
        (logged.weights * factors)[kept],
        (logged.earnings * factors)[kept],
    )
    values, _ = solve(merge_equal(followed, n_states, 1), (n_states, 1), gamma, tol, max_iter)
    starts = log.starts[~np.isnan(values[states[log.starts], 0])]
    if len(starts) == 0:
        warnings.warn(
            "The return is undefined: no episode has a transition from its first state.",
            UndefinedMetricWarning,
            stacklevel=3,
        )
        return np.nan
    shares = None if weights is None else weights[starts]
    return float(np.average(values[states[starts], 0], weights=shares))
