"""How much each context trusts its own counts, and how much it leaves to a shorter one."""

from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from skconcepts._core.columns import Floats
from skconcepts._core.jit import summing_kernel
from skconcepts.sequence._trie import ROOT, BackoffModel, Trie, build_model

_LOG_STRENGTH_LIMIT = 30.0
# For data too small or too regular to give valid discounts.
_DEFAULT_DISCOUNTS = (0.5, 1.0, 1.5)


def unseen_probability(symbol_counts: NDArray[Any]) -> float:
    """Estimate the chance of a new symbol by Good-Turing: the share of those seen only once."""
    seen_once = symbol_counts[symbol_counts <= 1].sum()
    return float(min((seen_once + 0.5) / (symbol_counts.sum() + 1), 0.5))


def smooth_dirichlet(
    trie: Trie, smoothing: float | str | Floats, n_positions: int = 1
) -> tuple[BackoffModel, Floats]:
    """Return the model ``(count + s * shorter) / (total + s)``, and ``s`` for each length.

    ``smoothing`` is "auto", one ``s`` for all lengths, or what an earlier call returned. With
    several positions, symbol ``position * n_states + state`` is a state at a position, and the
    empty context of each position backs off to the states' frequencies over all of them.
    """
    own, backoff, left_out = (np.full(len(trie.weight), fill) for fill in (0.0, 1.0, 0.0))
    singles, strengths = trie.levels[0], []
    settings = iter(smoothing) if isinstance(smoothing, np.ndarray) else repeat(smoothing)
    table = trie.weight[singles].reshape(n_positions, -1)
    estimate = without = np.full((1, table.shape[1]), 1 / table.shape[1])
    for counts in [table.sum(axis=0, keepdims=True), table][: 1 + (n_positions > 1)]:
        totals = counts.sum(axis=1, keepdims=True) + np.zeros_like(counts)
        strength, without = _choose(next(settings), counts, totals, without + np.zeros_like(counts))
        shares, rest = _split(counts, totals, strength)
        estimate = shares + rest * estimate
        strengths.append(strength)
    own[singles], left_out[singles], backoff[ROOT] = estimate.ravel(), without.ravel(), 0
    for level in trie.levels[1:]:
        counts, parents = trie.weight[level], trie.parent[level]
        totals = trie.totals(level, counts)[parents]
        strength, left_out[level] = _choose(
            next(settings), counts, totals, left_out[trie.suffix[level]]
        )
        own[level], backoff[parents] = _split(counts, totals, strength)
        strengths.append(strength)
    return build_model(trie, own, backoff), np.array(strengths)


def smooth_kneser_ney(trie: Trie) -> tuple[BackoffModel, Floats]:
    """Return the interpolated modified Kneser-Ney model, and three discounts for each length."""
    n_nodes, singles = len(trie.weight), trie.levels[0]
    # Below the top, an n-gram counts the distinct symbols before it, if there can be any.
    longer = slice(singles.stop, n_nodes)
    extensions = np.bincount(trie.suffix[longer], np.minimum(trie.weight[longer], 1), n_nodes)
    adjusted = np.where(extensions > 0, extensions, trie.weight)
    own, backoff, discounts = np.zeros(n_nodes), np.ones(n_nodes), []
    for level in trie.levels:
        counts = adjusted[level]
        whole = np.minimum(np.ceil(counts - 1e-9), 5).astype(np.intp)
        discounts.append(_discounts(np.bincount(whole, minlength=5)))
        taken = np.array([0, *discounts[-1], *discounts[-1][[2, 2]]]).take(whole)
        taken *= np.minimum(counts / np.clip(whole, 1, 3), 1)  # a part of a count gives a part
        totals = trie.totals(level, counts)
        own[level] = (counts - taken) / totals[trie.parent[level]]
        np.divide(trie.totals(level, taken), totals, out=backoff[: level.start], where=totals > 0)
    own[singles] += backoff[ROOT] / (singles.stop - singles.start)
    backoff[ROOT] = 0
    return build_model(trie, own, backoff), np.array(discounts)


def _discounts(n_with_count: NDArray[np.intp]) -> Floats:
    """Chen and Goodman's estimates, from the number of n-grams seen once to four times."""
    n, counts = n_with_count[1:5], np.arange(1, 4)
    if n.all():
        discounts = counts - (counts + 1) * n[0] / (n[0] + 2 * n[1]) * n[1:] / n[:-1]
        if (discounts > 0).all():
            return discounts
    return np.array(_DEFAULT_DISCOUNTS)


def _split(counts: Floats, totals: Floats, strength: float) -> tuple[Floats, Floats]:
    """Return each count's share, and the share that its context leaves to the shorter one."""
    unseen = totals + strength == 0
    whole = totals + strength + unseen
    return counts / whole, (strength + unseen) / whole


def _choose(
    smoothing: float | str, counts: Floats, totals: Floats, shorter: Floats
) -> tuple[float, Floats]:
    """Return the strength that best predicts each token from the others, and those predictions.

    ``shorter`` holds the same predictions by the next shorter context.
    """
    if not isinstance(smoothing, str):
        return float(smoothing), shorter
    one = np.minimum(counts, 1)
    others, other_totals = counts - one, np.maximum(totals - one, 0)
    arrays = tuple(array.ravel() for array in (counts, others, other_totals, shorter))
    limit = _LOG_STRENGTH_LIMIT
    if _slope(-limit, *arrays) <= 0:
        log_strength = -limit
    elif _slope(limit, *arrays) >= 0:
        log_strength = limit
    else:
        log_strength = brentq(_slope, -limit, limit, arrays, xtol=1e-10)
    strength = float(np.exp(log_strength))
    return strength, (others + strength * shorter) / (other_totals + strength)


@summing_kernel
def _slope(
    log_strength: float, counts: Floats, others: Floats, other_totals: Floats, shorter: Floats
) -> float:
    """The derivative of the leave-one-out log-likelihood, plus that of a weak prior around 1."""
    strength = np.exp(log_strength)
    slope = (1 - strength) / (1 + strength)
    for i in range(len(counts)):
        pull = counts[i] * strength * (shorter[i] * other_totals[i] - others[i])
        slope += pull / ((others[i] + strength * shorter[i]) * (other_totals[i] + strength))
    return slope
