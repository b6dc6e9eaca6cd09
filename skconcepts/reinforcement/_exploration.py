"""Choosing an action from its values. An action that is not allowed has the value -inf."""

import math

import numpy as np

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel
from skconcepts.reinforcement._random import Stream, uniform

ANY_ALLOWED = -np.finfo(np.float64).max
# The first action of the highest value so far, that value, and the next highest.
Lead = tuple[int, float, float]
NO_LEAD = (0, -np.inf, -np.inf)


@kernel
def challenge(lead: Lead, action: int, value: float) -> Lead:
    """Take one more action's value into the lead."""
    chosen, best, runner_up = lead
    ahead = value > best
    lesser = best if ahead else value
    return (
        action if ahead else chosen,
        value if ahead else best,
        lesser if lesser > runner_up else runner_up,
    )


@kernel
def any_above(values: Floats, least: float, stream: Stream) -> int:
    """Draw one of the actions whose value is at least ``least``. There must be one."""
    while True:
        action = int(uniform(stream) * len(values))
        if values[action] >= least:
            return action


@kernel
def mean_allowed(values: Floats) -> float:
    """Return the expected value of a random action."""
    total, n_allowed = 0.0, 0
    for action in range(len(values)):
        if values[action] > -np.inf:
            total += values[action]
            n_allowed += 1
    return total / n_allowed


@kernel
def softmax(values: Floats, temperature: float, odds: float, draw: float) -> tuple[int, float]:
    """Choose in proportion to ``exp(value / temperature)``; return the expected value too.

    A temperature of 0 stands for the one at which the worst action has ``odds`` against the best.
    """
    best, worst = -np.inf, np.inf
    for action in range(len(values)):
        best = max(best, values[action])
        worst = min(worst, values[action] if values[action] > -np.inf else np.inf)
    if temperature == 0:
        temperature = max((worst - best) / math.log(min(max(odds, 1e-300), 1 - 1e-9)), 1e-300)
    chosen, total, expected = 0, 0.0, 0.0
    for action in range(len(values)):
        chance = math.exp((values[action] - best) / temperature)
        total += chance
        expected += chance * values[action] if chance > 0 else 0.0
    left = draw * total
    for action in range(len(values)):
        chance = math.exp((values[action] - best) / temperature)
        chosen = action if left >= 0 and chance > 0 else chosen
        left -= chance
    return chosen, expected / total
