"""Whether chains have mixed, and how many independent draws they are worth."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import fft
from scipy.special import ndtri
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.validation import check_option

# Each half of a chain needs a few lags of autocorrelation.
MIN_DRAWS = 8
_CELLS_AT_ONCE = 2**17


def r_hat(draws: Any) -> Any:
    """Compare the spread between chains with that within them. Above 1.01, they have not mixed.

    This is the rank-normalised split R-hat: the larger of its values for the draws and for their
    distances from the median, so that it notices a drift, and chains that differ only in scale.

    Parameters
    ----------
    draws : array-like of shape (n_chains, n_draws) or (n_chains, n_draws, n_parameters)

    Returns
    -------
    float or ndarray of shape (n_parameters,)
        NaN, with a warning, for a parameter that never varies.

    References
    ----------
    Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). Rank-normalization, folding, and
    localization: an improved R-hat for assessing convergence of MCMC. Bayesian Analysis 16(2).

    Examples
    --------
    >>> import numpy as np
    >>> from skconcepts.bayes import r_hat
    >>> draws = np.random.default_rng(0).normal(size=(2, 1000))
    >>> round(r_hat(draws), 2), round(r_hat(draws + [[0], [1]]), 1)
    (1.0, 1.2)
    """
    return _report(draws, lambda halves: _r_hat(halves, _normal_scores(halves)))


def effective_sample_size(draws: Any, *, kind: str = "bulk") -> Any:
    """Count the independent draws that would be as informative as these correlated ones.

    Parameters
    ----------
    draws : array-like of shape (n_chains, n_draws) or (n_chains, n_draws, n_parameters)
    kind : {"bulk", "tail", "mean"}, default="bulk"
        What is being estimated: the centre (by ranks), the 5% and 95% quantiles, or the mean.

    Returns
    -------
    float or ndarray of shape (n_parameters,)
        NaN, with a warning, for a parameter that never varies. Draws that alternate about the
        centre are worth more than their number.

    References
    ----------
    As for ``r_hat``.

    Examples
    --------
    >>> import numpy as np
    >>> from skconcepts.bayes import effective_sample_size
    >>> draws = np.random.default_rng(0).normal(size=(4, 250))
    >>> round(effective_sample_size(draws.repeat(10, axis=1)), -3)
    1000.0
    """
    check_option("kind", kind, ["bulk", "tail", "mean"])
    if kind == "bulk":
        return _report(draws, lambda halves: _size(_normal_scores(halves)))
    return _report(draws, _tail_size if kind == "tail" else _size)


def diagnose(draws: Floats) -> Floats:
    """Return R-hat and the bulk and tail sample sizes, as three rows."""

    def measure(halves: Floats) -> Floats:
        scores = _normal_scores(halves)
        return np.array([_r_hat(halves, scores), _size(scores), _tail_size(halves)])

    return _for_each_parameter(draws, measure)


def read_draws(draws: Any) -> Floats:
    """Return draws in the shape (n_chains, n_draws, n_parameters)."""
    array = as_numbers(draws, "draws").astype(np.float64, copy=False)
    if array.ndim not in (2, 3) or array.shape[1] < MIN_DRAWS or not array.size:
        raise ValueError(
            "draws must have the shape (n_chains, n_draws) or (n_chains, n_draws, n_parameters), "
            f"with at least {MIN_DRAWS} draws a chain; got {array.shape}. For one chain, pass "
            "draws[None]."
        )
    return np.atleast_3d(array)


def _report(draws: Any, measure: Callable[[Floats], Floats]) -> Any:
    result = _for_each_parameter(read_draws(draws), measure)
    if np.isnan(result).any():
        warnings.warn(
            f"Parameter {np.isnan(result).argmax()} never varies, so the result for it is NaN.",
            UndefinedMetricWarning,
            stacklevel=3,
        )
    return float(result[0]) if np.ndim(draws) == 2 else result


def _for_each_parameter(draws: Floats, measure: Callable[[Floats], Floats]) -> Floats:
    """Apply a measure to blocks of half chains, of the shape (parameters, halves, draws)."""
    n_chains, n_draws, n_parameters = draws.shape
    half, step = n_draws // 2, max(1, _CELLS_AT_ONCE // (n_chains * n_draws))
    results = []
    for start in range(0, n_parameters, step):
        chains = draws[..., start : start + step].transpose(2, 0, 1)
        halves = np.ascontiguousarray(np.hstack([chains[..., :half], chains[..., -half:]]))
        with np.errstate(divide="ignore", invalid="ignore"):
            results.append(np.where(np.ptp(halves, axis=(1, 2)) > 0, measure(halves), np.nan))
    return np.concatenate(results, axis=-1)


def _normal_scores(halves: Floats) -> Floats:
    """Replace each draw by the normal quantile of its rank. Ties share their mean rank."""
    values = halves.reshape(len(halves), -1)
    n = values.shape[1]
    order = (values.argsort(axis=1) + n * np.arange(len(values))[:, None]).ravel()
    ordered = values.take(order)
    is_new = np.r_[True, ordered[1:] != ordered[:-1]]
    is_new[::n] = True
    starts = is_new.nonzero()[0]
    lengths = np.diff(starts, append=len(order))
    by_half_rank = ndtri((np.arange(2 * n - 1) / 2 + 5 / 8) / (n + 1 / 4))
    scores = np.empty(len(order))
    scores[order] = by_half_rank.take(2 * (starts % n) + lengths - 1).repeat(lengths)
    return scores.reshape(halves.shape)


def _variances(halves: Floats) -> tuple[Floats, Floats]:
    """Return the variance within chains, and the estimate that adds the one between them."""
    n = halves.shape[2]
    within = halves.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (n - 1) / n + halves.mean(axis=2).var(axis=1, ddof=1)


def _quantiles(halves: Floats, shares: list[float]) -> Floats:
    return sorted_quantiles(np.sort(halves.reshape(len(halves), -1)), shares).T[..., None, None]


def sorted_quantiles(ordered: Floats, shares: Any) -> Floats:
    """Interpolate quantiles along a sorted last axis. Sorting beats ``np.quantile``'s selection."""
    positions = np.asarray(shares) * (ordered.shape[-1] - 1)
    below, above = (ordered[..., side(positions).astype(int)] for side in (np.floor, np.ceil))
    return below + positions % 1 * (above - below)


def _r_hat(halves: Floats, scores: Floats) -> Floats:
    folded = _normal_scores(abs(halves - _quantiles(halves, [0.5])[0]))
    return np.sqrt(
        np.fmax(*(total / within for within, total in map(_variances, (scores, folded))))
    )


def _tail_size(halves: Floats) -> Floats:
    low, high = _quantiles(halves, [0.05, 0.95])
    return np.fmin(_size((halves <= low).astype(float)), _size((halves <= high).astype(float)))


def _size(halves: Floats) -> Floats:
    n, count = halves.shape[2], halves[0].size
    within, total = _variances(halves)
    length = fft.next_fast_len(2 * n, real=True)
    spectrum = fft.rfft(halves - halves.mean(axis=2, keepdims=True), length)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariances = fft.irfft(power, length)[:, : n - n % 2] / n
    correlations = 1 - (within[:, None] - covariances) / total[:, None]
    correlations[:, 0] = 1
    # Geyer's rule: sums of neighbouring lags fall and stay positive, and the rest is noise.
    pairs = np.minimum.accumulate(correlations[:, ::2] + correlations[:, 1::2], axis=1).clip(0)
    return count / np.maximum(2 * pairs.sum(axis=1) - 1, 1 / np.log10(count))
