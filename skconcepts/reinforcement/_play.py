"""The loop of acting and learning, written once for a table and for an environment in Python.

``play`` is a compiled generator. Given an MDP it runs whole episodes by itself. Otherwise it yields
each action, and finds the environment's answer in a mailbox when it is resumed, which costs a
fraction of a call to a kernel.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel
from skconcepts.reinforcement._exploration import (
    ANY_ALLOWED,
    NO_LEAD,
    any_above,
    challenge,
    mean_allowed,
    softmax,
)
from skconcepts.reinforcement._mdp import MDP, find_outcome
from skconcepts.reinforcement._random import Stream, uniform
from skconcepts.reinforcement._tiles import locate
from skconcepts.reinforcement._updates import Integers, Memory, update

ALGORITHMS = ("q_learning", "double_q_learning", "sarsa", "expected_sarsa")
Q_LEARNING, DOUBLE_Q_LEARNING, SARSA, EXPECTED_SARSA, NO_LEARNING = range(5)
# What ``play`` yields, other than an action. A pause lets progress show and Ctrl-C act.
RESET, PAUSE, BAD_ANSWER, NO_ACTION = -1, -2, -3, -4
# The mailbox's first cells.
REWARD, TERMINATED, TRUNCATED = range(3)
N_PAUSES = 1000
_MOST_PATIENCE = 20.0


class Rules(NamedTuple):
    """How to act and learn. The defaults follow the values, and learn nothing."""

    max_steps: int = 1
    n_tilings: int = 1
    step_budget: float = np.inf
    algorithm: int = NO_LEARNING
    gamma: float = 1.0
    rate: float = 0.0
    softmax: bool = False
    temperature: float = 0.0
    epsilon: float = 0.0
    min_epsilon: float = 0.0
    # The logarithm of epsilon drops by ``decay`` an episode, and by ``fall`` over the run.
    decay: float = 0.0
    fall: float = 0.0


class Mailbox(NamedTuple):
    """Where Python leaves an environment's answer."""

    answer: Floats
    observation: Floats
    mask: NDArray[np.bool_]
    grid: Floats
    # The mask last seen in each row.
    allowed: NDArray[np.bool_]


@kernel
def play(
    rules: Rules,
    memory: Memory,
    mdp: MDP | None,
    mailbox: Mailbox | None,
    seeds: NDArray[np.uint64],
    agent: Stream,
    world: Stream,
    returns: Floats,
    lengths: Integers,
) -> Iterator[int]:
    """Play episodes, and record their returns and lengths, until those or the budget run out.

    Give an MDP or a mailbox: each form is compiled without the other's code. An MDP's
    forbidden actions must have the value -inf. Double Q-learning's second table is the memory's
    second half.
    """
    n_tilings, n_actions = 1 if mailbox is None else rules.n_tilings, memory.shape[1]
    second = len(memory) // 2 if rules.algorithm == DOUBLE_Q_LEARNING else 0
    rows, last_rows = np.empty(n_tilings, np.intp), np.empty(n_tilings, np.intp)
    values = np.empty(n_actions)
    n_steps, n_pauses = 0, 1

    for episode in range(len(returns)):
        progress = max(episode / len(returns), n_steps / rules.step_budget)
        while min(progress, 1.0) * N_PAUSES >= n_pauses:
            n_pauses += 1
            yield PAUSE
        if progress >= 1:
            break
        epsilon = rules.epsilon * math.exp(-rules.decay * episode - rules.fall * progress)
        epsilon = max(epsilon, rules.min_epsilon)
        # The longer the chains of values that build on each other, the longer targets drift.
        patience = min((n_steps + 1) / (episode + 1), 1 / (1 - rules.gamma), _MOST_PATIENCE)
        if len(seeds):
            world[0] = seeds[episode]
        action, pair, total, step = RESET, (len(memory) - second) * n_actions, 0.0, 0

        while True:
            if mailbox is not None:
                yield action
                reward, terminated = mailbox.answer[REWARD], mailbox.answer[TERMINATED] != 0
                truncated = mailbox.answer[TRUNCATED] != 0
                valid = locate(mailbox.grid, mailbox.observation, rows) or terminated
                if not (valid and math.isfinite(reward)):
                    yield BAD_ANSWER
                state = rows[0]
                for other in range(0 if terminated else n_actions):
                    mailbox.allowed[state, other] = mailbox.mask[other]
            if mdp is not None:
                first, last = mdp.offsets[np.uintp(pair)], mdp.offsets[np.uintp(pair + 1)] - 1
                outcome = mdp.outcomes[np.uintp(first)]
                if last > first:
                    outcome = find_outcome(mdp.outcomes, first, last, uniform(world))
                state, reward = np.intp(outcome.successor), outcome.reward
                rows[0], terminated, truncated = state, outcome.terminated != 0, False
            total += reward

            table, following, future = 0, 0, 0.0
            if second and uniform(agent) < 0.5:
                table = second
            if not terminated:
                lead = NO_LEAD
                for other in range(n_actions):
                    value = _value(memory, rows, n_tilings, table, other)
                    if mailbox is not None:
                        value = value if mailbox.mask[other] else -np.inf
                    values[other], lead = value, challenge(lead, other, value)
                future = lead[1]
                if future == -np.inf:
                    yield NO_ACTION
                if second:
                    # One table picks the best action and the other values it; both guide.
                    future, lead = _value(memory, rows, n_tilings, second - table, lead[0]), NO_LEAD
                    for other in range(n_actions):
                        value = _value(memory, rows, n_tilings, second - table, other)
                        values[other] = (values[other] + value) / 2
                        lead = challenge(lead, other, values[other])
                following, best, runner_up = lead
                if rules.softmax:
                    following, expected = softmax(
                        values, rules.temperature, epsilon, uniform(agent)
                    )
                    future = expected if rules.algorithm == EXPECTED_SARSA else future
                elif rules.algorithm != NO_LEARNING:
                    explore = uniform(agent) < epsilon
                    if explore or runner_up == best:
                        following = any_above(values, ANY_ALLOWED if explore else best, agent)
                    if rules.algorithm == EXPECTED_SARSA:
                        future += epsilon * (mean_allowed(values) - best)
                if rules.algorithm == SARSA:
                    future = values[following]

            if step and rules.algorithm != NO_LEARNING:
                value = _value(memory, last_rows, n_tilings, table, action)
                error = reward + rules.gamma * future - value
                for tiling in range(n_tilings):
                    cell = memory[np.uintp(table + last_rows[tiling]), np.uintp(action)]
                    update(cell, error, rules.rate, patience, 1.0)
            if terminated or truncated or step == rules.max_steps:
                break
            for tiling in range(n_tilings):
                last_rows[tiling] = rows[tiling]
            action, pair, step = following, state * n_actions + following, step + 1

        returns[episode], lengths[episode] = total, step
        n_steps += step


@kernel
def _value(memory: Memory, rows: Integers, n_tilings: int, table: int, action: int) -> float:
    total = -0.0  # adding to this compiles to nothing
    for tiling in range(n_tilings):
        total += memory[np.uintp(table + rows[tiling]), np.uintp(action)].value
    return total / n_tilings
