"""The perturbations behind a local surrogate, and the regression on them.

The surrogate is a sum of one term for each feature, which is 0 while the feature is kept. When a
column is replaced, its term is a constant plus a function of the value put in, and that function
averages 0 over the background. So the constant is the mean effect of replacing the column, and the
function takes up the noise of which value was drawn. None of this depends on the row, so one
factorisation serves all rows.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg

from skconcepts._core.columns import Floats
from skconcepts._core.levels import factorize
from skconcepts.inspection._base import Attribution

MAX_CELLS = 2**27
_MAX_LEVELS = 24
_MAX_TERMS, _USUAL_SAMPLES = 1000, 3500
_LEAST_DRAWS = 4  # of a level, expected, for it to have a term


def describe_column(cells: NDArray[Any], least_share: float, n_terms: int) -> Floats:
    """Return at most ``n_terms`` centred functions of a background column, most useful first.

    They are the value of a number; then an indicator for each common level, or for quartiles.
    """
    is_float = cells.dtype.kind == "f" and not np.isnan(cells).any()
    try:
        codes, levels = pd.factorize(cells) if is_float else factorize(cells, "X")
    except TypeError:  # cells such as lists
        return np.empty((len(cells), 0))
    terms = []
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
    common = common[counts[common] >= least_share * len(cells)]
    if len(levels) > 2 and (is_float or all(isinstance(v, int | float | None) for v in levels)):
        numbers = levels.astype(np.float64)[codes]
        known = np.isfinite(numbers)
        if known.any():
            terms.append(np.where(known, numbers - numbers[known].mean(), 0))
        if known.any() and len(levels) > _MAX_LEVELS:
            common = common[(counts[common] >= 0.1 * len(cells)) | pd.isna(levels[common])]
            terms += [codes == level for level in common]
            terms += [numbers > cut for cut in np.quantile(numbers[known], [0.5, 0.25, 0.75])]
            common = common[:0]
    terms += [codes == level for level in common]
    kept: list[Floats] = []
    for term in terms:  # made orthonormal, less those that add nothing
        rest = term - term.mean()
        size = _spread(rest)
        for earlier in kept:
            rest = rest - earlier * (earlier @ rest / len(rest))
        if (spread := _spread(rest)) > 1e-6 * size and len(kept) < n_terms:
            kept.append(rest / spread)
    return np.reshape(kept, (-1, len(cells))).T


def describe_background(
    columns: list[NDArray[Any]], n_samples: int | None, rate: float
) -> list[Floats]:
    """Describe each column, by fewer terms where there are many columns or few samples."""
    budget = _MAX_TERMS if n_samples is None else min(_MAX_TERMS, n_samples // 4)
    least_share = _LEAST_DRAWS / ((n_samples or _USUAL_SAMPLES) * rate)
    described = [describe_column(column, least_share, _MAX_LEVELS) for column in columns]
    widths = np.array([terms.shape[1] for terms in described])
    limits = [n for n in range(2, _MAX_LEVELS + 1) if np.minimum(widths, n).sum() <= budget]
    return [terms[:, : max(limits, default=1)] for terms in described]


class Design:
    """Which features each variant keeps, its donor, and the factorised regression."""

    def __init__(
        self, terms: list[Floats], n_words: int, n_samples: int | None, rate: float, seed: int
    ) -> None:
        self.n_features = len(terms) + n_words
        widths = [own.shape[1] for own in terms]
        n_terms = 1 + self.n_features + sum(widths)
        n_samples = n_samples or max(_USUAL_SAMPLES, int(np.ceil(n_terms * max(4, 1 / rate))))
        if not n_terms + 10 <= n_samples <= MAX_CELLS // n_terms:
            raise ValueError(
                f"A surrogate of {n_terms:,} terms needs n_samples from {n_terms + 10:,} to "
                f"{MAX_CELLS // n_terms:,}; got {n_samples:,}."
            )
        rng = np.random.default_rng(seed)
        # Every feature is replaced equally often, and every donor is used equally often.
        replaced = np.arange(n_samples) < np.clip(round(rate * n_samples), 2, n_samples - 2)
        self.keep = rng.permuted(np.tile(~replaced, (self.n_features, 1)), axis=1).T.copy()
        self.donors = np.resize(rng.permutation(len(terms[0]) if terms else 1), n_samples)
        parts = [own[self.donors] * ~self.keep[:, [at]] for at, own in enumerate(terms)]
        self.matrix = np.hstack([np.ones((n_samples, 1)), self.keep, *parts])
        features = np.arange(self.n_features)
        self.owners = np.concatenate([[-1], features, features[: len(terms)].repeat(widths)])
        self.gram = self.matrix.T @ self.matrix
        self.inverse = _invert(self.gram)

    def solve(self, outputs: Floats, max_features: int | None) -> Attribution:
        """Regress the model's outputs on the design."""
        centre = outputs[0]
        outputs = outputs - centre  # so that a constant is fitted exactly
        moments = outputs @ self.matrix
        weights, variances = self.inverse @ moments, self.inverse.diagonal()
        features, n_terms = slice(1, self.n_features + 1), len(weights)
        if max_features is not None and max_features < self.n_features:
            strongest = np.argsort(-abs(weights[features]), kind="stable")[:max_features]
            used = np.isin(self.owners, [-1, *strongest]).nonzero()[0]
            inverse, n_terms = _invert(self.gram[np.ix_(used, used)]), len(used)
            weights, variances = np.zeros((2, len(weights)))
            weights[used], variances[used] = inverse @ moments[used], inverse.diagonal()
        misses = outputs - self.matrix @ weights
        spare = len(outputs) - n_terms
        noise = misses @ misses / spare
        # Generalised cross-validation: the error to expect on perturbations that were not fitted.
        fidelity = 1 - noise * len(outputs) / spare / outputs.var() if outputs.any() else 1.0
        errors = np.sqrt(noise * variances[features])
        return Attribution(weights[features], errors, centre + weights[0], fidelity)


def _spread(centred: Floats) -> float:
    return float(centred @ centred / len(centred)) ** 0.5


def _invert(gram: Floats) -> Floats:
    # The ridge only settles terms that no sample happens to tell apart.
    return linalg.inv(gram + 1e-9 * np.eye(len(gram)), check_finite=False)
