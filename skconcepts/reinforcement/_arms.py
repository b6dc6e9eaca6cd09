"""A bandit's arms: a ridge regression for each, which without features is a mean.

``moments[arm]`` is square, over an intercept, the features and the reward. Its first row holds the
total weight and then the means; the rest holds sums of centred products, in the lower triangle.
``models[arm]`` is derived from it, and has the same shape. Its inner block whitens a centred
context; its last row holds the unexplained sum of squares, the coefficients and a spare cell.
"""

import math

import numpy as np

from skconcepts._core.columns import Floats
from skconcepts._core.jit import kernel, summing_kernel
from skconcepts._core.lanes import LANES, load, repeat, store
from skconcepts._core.levels import Codes
from skconcepts.reinforcement._exploration import ANY_ALLOWED, NO_LEAD, any_above, challenge
from skconcepts.reinforcement._random import Stream, gamma, normal, uniform

STRATEGIES = ("greedy", "epsilon_greedy", "ucb", "thompson")
UCB, THOMPSON, BETA_THOMPSON = range(2, 5)
# The noise of an arm is estimated as if it had this many more rewards, as varied as all arms'.
_PRIOR_REWARDS = 2.0


@summing_kernel
def add_rewards(
    moments: Floats, arms: Codes, contexts: Floats, rewards: Floats, weights: Floats
) -> bool:
    """Take rows into the moments by Welford's method. Return whether all rewards are 0 or 1."""
    width, binary = moments.shape[1], True
    gaps = np.zeros(width)
    for row in range(len(arms)):
        arm, weight, reward = (
            np.uintp(arms[row]),
            weights[row] if len(weights) else 1.0,
            rewards[row],
        )
        if weight == 0:
            continue
        binary &= (reward == 0) | (reward == 1)
        before = moments[arm, 0, 0]
        moments[arm, 0, 0] = before + weight
        share = weight / (before + weight)
        for i in range(1, width):
            gap = (reward if i == width - 1 else contexts[row, i - 1]) - moments[arm, 0, i]
            gaps[i] = gap
            moments[arm, 0, i] += share * gap
            for j in range(np.uintp(1), np.uintp(i + 1)):
                moments[arm, i, j] += before * share * gap * gaps[j]
    return binary


@kernel
def refit(moments: Floats, models: Floats, arm: int, alpha: float) -> None:
    """Solve one arm's regression, by the inverse of a Cholesky factor, built a row at a time."""
    sums, model, last = moments[arm], models[arm], moments.shape[1] - 1
    for i in range(1, last + 1):
        # Column 0 holds row i of the factor for now.
        rest = sums[i, i]
        for j in range(1, i):
            entry = 0.0
            for k in range(1, j + 1):
                entry += model[j, k] * sums[i, k]
            model[j, 0] = entry
            rest -= entry * entry
        rest = max(rest, 0.0)
        scale = 1.0 if i == last else -1 / math.sqrt(rest + alpha)
        for k in range(1, i):
            entry = 0.0
            for j in range(k, i):
                entry += model[j, 0] * model[j, k]
            model[i, k] = scale * entry
        model[i, i], model[i, 0] = -scale, rest


@kernel
def add_reward(
    moments: Floats, models: Floats, arm: int, context: Floats, reward: float, alpha: float
) -> bool:
    """Take in one reward, and bring its arm's model up to date."""
    binary = add_rewards(moments, np.full(1, arm), context, np.full(1, reward), np.ones(1))
    refit(moments, models, arm, alpha)
    return binary


@kernel
def noise_scales(moments: Floats, models: Floats) -> Floats:
    """Estimate each arm's standard deviation, so that a few equal rewards do not make it 0."""
    n_arms, last = len(moments), moments.shape[1] - 1
    residual, freedom, n_tried, centre, spread = 0.0, 0.0, 0, 0.0, 0.0
    for arm in range(n_arms):
        if moments[arm, 0, 0] > 0:
            residual += moments[arm, last, last]
            freedom += max(moments[arm, 0, 0] - 1, 0.0)
            n_tried += 1
            gap = moments[arm, 0, last] - centre
            centre += gap / n_tried
            spread += gap * (moments[arm, 0, last] - centre)
    prior = residual / max(freedom, 1.0) + spread / max(n_tried - 1, 1)
    scales = np.empty(n_arms)
    for arm in range(n_arms):
        squares = models[arm, last, 0] + _PRIOR_REWARDS * prior
        scales[arm] = math.sqrt(squares / (max(moments[arm, 0, 0] - last, 0.0) + _PRIOR_REWARDS))
    return scales


@kernel
def _estimate(
    moments: Floats, models: Floats, contexts: Floats, first: int, leverages: bool, batch: Floats
) -> None:
    """For a few contexts side by side, fill in each arm's mean, and then each arm's leverage.

    The rest of ``batch`` is scratch: the contexts, and their gaps from an arm's mean context.
    """
    n_arms, last = len(moments), moments.shape[1] - 1
    given, gaps = 2 * n_arms, 2 * n_arms + last
    for i in range(1, last):
        for place in range(LANES):
            batch[given + i, place] = contexts[min(first + place, len(contexts) - 1), i - 1]
    for arm in range(n_arms):
        mean, leverage = repeat(moments[arm, 0, last]), repeat(1 / moments[arm, 0, 0])
        for i in range(1, last):
            gap = load(batch, given + i, 0) - repeat(moments[arm, 0, i])
            store(batch, gaps + i, 0, gap)
            mean = mean + repeat(models[arm, last, i]) * gap
            whitened = repeat(0.0)
            for j in range(1, i + 1 if leverages else 0):
                whitened = whitened + repeat(models[arm, i, j]) * load(batch, gaps + j, 0)
            leverage = leverage + whitened * whitened
        store(batch, arm, 0, mean)
        store(batch, n_arms + arm, 0, leverage)


@summing_kernel
def choose(
    moments: Floats,
    models: Floats,
    contexts: Floats,
    strategy: int,
    epsilon: float,
    scale: float,
    untried: float,
    stream: Stream,
    n_draws: int,
    choices: Codes,
    chances: Floats,
) -> None:
    """Make ``n_draws`` choices for each context, or if ``chances`` has rows, find their law.

    A ``scale`` of -1 is estimated. An arm never tried has the index ``untried``.
    """
    n_arms, last = len(moments), moments.shape[1] - 1
    scales, total = noise_scales(moments, models), 0.0
    for arm in range(n_arms):
        total += moments[arm, 0, 0]
    reach = math.sqrt(2 * math.log(max(total, 1.0))) if strategy == UCB else 1.0
    means, widths, indices = np.empty(n_arms), np.zeros(n_arms), np.empty(n_arms)
    batch = np.empty((2 * (n_arms + last), LANES))
    for row in range(len(contexts)):
        place = row % LANES
        if place == 0:
            _estimate(moments, models, contexts, row, strategy >= UCB, batch)
        lead = NO_LEAD
        for arm in range(n_arms):
            means[arm] = batch[arm, place] if moments[arm, 0, 0] > 0 else untried
            if strategy >= UCB and moments[arm, 0, 0] > 0:
                leverage = batch[n_arms + arm, place]
                widths[arm] = (scales[arm] if scale < 0 else scale) * reach * math.sqrt(leverage)
            indices[arm] = means[arm] + widths[arm]
            lead = challenge(lead, arm, indices[arm])
        for draw in range(n_draws):
            if strategy >= THOMPSON:
                lead = NO_LEAD
                for arm in range(n_arms):
                    if strategy == THOMPSON:
                        indices[arm] = means[arm] + widths[arm] * normal(stream)
                    else:
                        # The odds of a beta draw, which rank the arms as the draw does.
                        wins = moments[arm, 0, 0] * moments[arm, 0, last]
                        losses = moments[arm, 0, 0] - wins
                        indices[arm] = gamma(stream, 1 + wins) / gamma(stream, 1 + losses)
                    lead = challenge(lead, arm, indices[arm])
            chosen, best, runner_up = lead
            if len(chances):
                n_tied = 0
                for arm in range(n_arms):
                    n_tied += indices[arm] == best
                for arm in range(n_arms):
                    greedy = (indices[arm] == best) / n_tied
                    chances[row, arm] += ((1 - epsilon) * greedy + epsilon / n_arms) / n_draws
                continue
            explore = epsilon > 0 and uniform(stream) < epsilon
            choices[row * n_draws + draw] = (
                any_above(indices, ANY_ALLOWED if explore else best, stream)
                if explore or runner_up == best
                else chosen
            )
