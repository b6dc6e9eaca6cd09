"""A check of the odds shift on rows that the classifier never saw.

Multiplying the odds by the sampling factor is exact only for the true probabilities. A model that
is too stiff or too flexible comes out 10-40% off the true rate, and the dropped rows show it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from skconcepts._core.columns import Floats, take_rows
from skconcepts._core.targets import find_classes
from skconcepts.sampling._selection import Selection

_DROPPED_PER_KEPT = 2
_MIN_DROPPED = 10_000
_MAX_LOG_ADJUSTMENT = 3.0


def refine_odds(
    classifier: Any,
    X: Any,
    kept: Selection,
    factors: Floats,
    keep_chances: Floats | None,
    rng: np.random.Generator,
) -> Floats:
    """Return the odds multipliers under which each class's mean prediction is its true rate.

    They are ``factors`` unless those miss by more than 2%, and by more than a class's count is
    itself uncertain. They apply after division by any ``keep_chances`` of each row and class.
    """
    unseen = np.ones(len(kept.codes), bool) if kept.all_weights is None else kept.all_weights > 0
    unseen[kept.rows] = False
    dropped, n_kept = unseen.nonzero()[0], len(kept.rows)
    if not len(dropped):
        return factors
    size = max(_DROPPED_PER_KEPT * n_kept, _MIN_DROPPED)
    # Importance sampling drops easy rows, which differ little, so fewer of them will do.
    size = min(len(dropped), size if keep_chances is None else size // 6)
    rows = np.append(kept.rows, np.sort(rng.choice(dropped, size, replace=False, shuffle=False)))
    weights = np.ones(len(rows)) if kept.all_weights is None else kept.all_weights[rows]
    weights[n_kept:] *= len(dropped) / size
    weights /= weights.sum()

    columns = find_classes(np.asarray(classifier.classes_), kept.classes.tolist())
    truth = columns[kept.codes[rows]]
    chances = np.array(classifier.predict_proba(take_rows(X, rows)), dtype=np.float64)
    # Weighted so, the kept rows stand for the dropped ones.
    stand_ins = np.append(weights[:n_kept] * (kept.row_factors - 1), weights[n_kept:])
    _remove_optimism(chances, truth, stand_ins, n_kept)
    if keep_chances is not None:
        chances /= keep_chances[rows]
    rates = np.bincount(truth, weights, len(factors))

    def predicted_rates(odds: Floats) -> tuple[Floats, Floats]:
        totals = chances @ odds
        return (weights / totals) @ chances * odds, totals

    tolerance = np.maximum(0.02, 1.5 / np.sqrt(np.bincount(truth, minlength=len(factors))))
    if (abs(predicted_rates(factors)[0] - rates) <= tolerance * rates).all():
        return factors

    def log_loss_and_gradient(adjustment: Floats) -> tuple[float, Floats]:
        predicted, totals = predicted_rates(factors * np.exp(adjustment))
        loss = weights @ np.log(totals) - rates @ adjustment
        return loss / rates.min(), (predicted - rates) / rates.min()

    bounds = [(-_MAX_LOG_ADJUSTMENT, _MAX_LOG_ADJUSTMENT)] * len(factors)
    best = minimize(
        log_loss_and_gradient, np.zeros(len(factors)), jac=True, bounds=bounds, tol=1e-6
    )
    odds = factors * np.exp(best.x)
    return odds / odds.min()


def _remove_optimism(
    chances: Floats, truth: NDArray[np.intp], weights: Floats, n_kept: int
) -> None:
    """Turn the kept rows' predictions, in place, into about what they would be if unseen.

    Training moves a row's prediction some share of the way to its own label. The share shows in how
    much smaller the errors of kept rows are than those of dropped rows of the same classes.
    """
    errors = weights * (1 - chances[np.arange(len(truth)), truth])
    kept_error, kept_weight, dropped_error, dropped_weight = (
        np.bincount(truth[part], values[part], chances.shape[1])
        for part in (slice(n_kept), slice(n_kept, None))
        for values in (errors, weights)
    )
    if not dropped_error.any():
        return
    error_if_kept = (kept_error / kept_weight.clip(min=1e-300)) @ dropped_weight
    share = np.clip(1 - error_if_kept / dropped_error.sum(), 0, 0.99)
    seen = chances[:n_kept]
    seen[np.arange(n_kept), truth[:n_kept]] -= share
    np.maximum(seen, 0, out=seen)
    seen /= seen.sum(axis=1, keepdims=True)
