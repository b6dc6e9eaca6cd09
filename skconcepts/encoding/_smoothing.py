"""Empirical Bayes choice of how far level means are shrunk."""

import numpy as np

from skconcepts._core.columns import Floats
from skconcepts.encoding._means import Moments, sum_by

# Levels must differ by this many standard errors before any of the difference is believed.
_NOISE_FLOOR = 2.0
_CANDIDATES = np.geomspace(1e-2, 1e9, 254)
_BINS_PER_DOUBLING = 4


def estimate_smoothing(moments: Moments) -> float:
    r"""Return the smoothing ``m`` for one column: infinite if its levels look like noise.

    In the model :math:`y = \mu + u_{level} + e`, the posterior mean of a level is its shrunk
    mean with :math:`m = Var(e) / Var(u)`. ``Var(e)`` is pooled within levels. ``Var(u)`` is the
    covariance of two different rows of one level, so that levels seen once, which cannot tell
    ``u`` from ``e``, add no noise to it. Classes share one ``m``, and their means sum to 1.
    """
    tally, squares, own, own_squares, counts_rows = moments
    prior, weight = tally.prior, tally.weights.sum()
    # A row is never its own partner, except as the copies that a whole weight stands for.
    if counts_rows:
        own, own_squares = tally, squares

    pairs = tally.weights**2 - own.weights
    paired = (pairs > 1e-9 * own.weights).nonzero()[0]
    total_variance = (squares.sum() - weight * (prior**2).sum()) / weight
    if len(paired) == 0 or total_variance <= 0:
        return np.inf
    sizes, sums, pairs = tally.weights[paired], tally.sums[:, paired], pairs[paired]
    within = (squares[paired] - (sums**2).sum(axis=0) / sizes).sum()
    noise = max(within, 0) / (pairs / sizes).sum()
    with_self = own_squares - 2 * (prior * own.sums).sum(axis=0) + (prior**2).sum() * own.weights
    products = ((sums - prior * sizes) ** 2).sum(axis=0) - with_self[paired]
    # The weight that is worth one observation: more, if the rows that stand out are heavy.
    unit = 1.0 if counts_rows else with_self.sum() / (total_variance * weight)
    spread = total_variance * _null_spread(prior[:, 0])
    return unit * _solve(sizes / unit, pairs / unit**2, products / unit**2, noise, spread)


def _null_spread(prior: Floats) -> float:
    """The deviation of the product of two unrelated rows, relative to the total variance."""
    if len(prior) == 1:
        return 1.0
    second, third = (prior**2).sum(), (prior**3).sum()
    return np.sqrt(max(second - 2 * third + second**2, 0)) / (1 - second)


def _solve(sizes: Floats, pairs: Floats, products: Floats, noise: float, spread: float) -> float:
    """Find the least ``m`` that the data, weighted as is best for that ``m``, supports.

    The efficient weight of a level is ``1 / (size + m)**2``. Searching for the fixed point,
    where iterating could cycle, keeps a few huge levels and many tiny ones from hiding each other.
    """
    bins = np.rint(np.log2(np.maximum(sizes, 1)) * _BINS_PER_DOUBLING).astype(np.intp)
    pairs, products = sum_by(bins, pairs), sum_by(bins, products)
    used = pairs.nonzero()[0]
    pairs, products = pairs[used], products[used]
    say = 1 / (2 ** (used / _BINS_PER_DOUBLING) + _CANDIDATES[:, None]) ** 2
    evidence = say @ products
    z = evidence / (spread * np.sqrt(2 * say**2 @ pairs))
    credible = (z > _NOISE_FLOOR).nonzero()[0]
    signal = (evidence / (say @ pairs).clip(min=np.finfo(float).tiny))[credible]
    # The share of variance that levels explain, discounted as it nears the noise floor.
    share = signal / (signal + noise) * (1 - (_NOISE_FLOOR / z[credible]) ** 2)
    implied = (1 - share) / share
    supported = (implied <= _CANDIDATES[credible]).nonzero()[0]
    return float(implied[supported[0]]) if len(supported) else np.inf
