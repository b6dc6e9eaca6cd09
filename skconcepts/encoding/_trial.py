"""Out-of-fold trials on a sample of rows: does a feature add to what others explain?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes
from skconcepts.encoding._cross_fitting import Folds, Splits
from skconcepts.encoding._joint import cross_fit_effects
from skconcepts.encoding._smoothing import estimate_smoothing

_MAX_ROWS = 100_000
_MAX_CELLS = 500_000  # rows times outputs
_N_FOLDS = 5
# A gain counts if it is this many times what chance gives, and this share of the remaining error.
_MIN_F_STATISTIC = 16
_MIN_SHARE = 2e-4
_MIN_ROWS = 20


class Trial:
    """Features are arrays of shape (n_outputs, len(rows)) that predict the target's outputs."""

    def __init__(self, plan: Folds | Splits, rng: np.random.Generator) -> None:
        target = plan.target
        n_rows = len(target.values)
        rows = np.arange(n_rows) if target.weights is None else target.weights.nonzero()[0]
        if len(rows) > (limit := min(_MAX_ROWS, _MAX_CELLS // target.n_outputs)):
            rows = np.sort(rng.choice(rows, limit, replace=False, shuffle=False))
        # The user's folds keep groups whole; splits in time are best matched by blocks.
        folds = plan.fold_of_row[rows] if isinstance(plan, Folds) else rows * _N_FOLDS // n_rows
        self.rows, self.target = rows, target.take(rows)
        self._folds = Folds(self.target, pd.factorize(folds)[0] % _N_FOLDS, _N_FOLDS)
        weights = np.ones(len(rows)) if self.target.weights is None else self.target.weights
        # Scaled so that their sum is the effective number of rows.
        self._weights = (
            weights if target.counts_rows else weights * weights.sum() / (weights @ weights)
        )
        self._outputs = np.array([self.target.output(k) for k in range(target.n_outputs)])

    def encode(self, keys: Codes) -> Floats:
        """Return the out-of-fold target encoding of any integer keys of ``rows``."""
        codes, distinct = pd.factorize(keys)
        encoded = np.empty_like(self._outputs)
        self._folds.encode(codes, len(distinct), estimate_smoothing, encoded)
        return encoded

    def encode_additively(self, columns: Sequence[Codes]) -> Floats:
        """Return the out-of-fold sum of the joint effects of several columns of keys."""
        codes = [pd.factorize(keys)[0] for keys in columns]
        sizes = [column.max() + 1 for column in codes]
        tallies = map(self.target.tally, codes, sizes)
        smooths = list(map(estimate_smoothing, map(self.target.moments, codes, tallies)))
        encoded = np.zeros((len(codes) + 1, *self._outputs.shape))
        cross_fit_effects(self._folds, codes, sizes, smooths, estimate_smoothing, encoded)
        return encoded[-1]

    def line(self, values: Floats) -> Floats:
        """Return the direction of the straight line through the target against some values."""
        centred = values - np.average(values, weights=self._weights)
        centred /= max(abs(centred).max(), np.finfo(float).tiny)
        return np.outer(self._outputs @ (self._weights * centred), centred)

    def gains(self, known: Sequence[Floats], candidates: Sequence[Floats]) -> Floats:
        """Return each candidate's cut in the squared error left by ``known``; 0 if it is chance."""
        return self._gains(self._residual_products(known, candidates))

    def choose(
        self, known: Sequence[Floats], candidates: Sequence[Floats], limit: int
    ) -> list[int]:
        """Pick candidates one at a time, each for the most that it adds to those before it."""
        products = self._residual_products(known, candidates)
        chosen: list[int] = []
        while len(chosen) < limit and (gains := self._gains(products)).any():
            chosen.append(int(gains.argmax()))
            _regress_out(products, chosen[-1])
        return chosen

    def _residual_products(self, known: Sequence[Floats], candidates: Sequence[Floats]) -> Floats:
        """Inner products of the candidates and (last) the target, net of ``known``."""
        features = np.array([*known, *candidates, self._outputs])
        varies = np.ptp(features, axis=2).any(axis=1)
        features -= (features @ self._weights / self._weights.sum())[..., None]
        for position in range(len(known), len(features) - 1):
            varies[position] &= self._rests_on_enough_rows(features[position])
        features *= np.sqrt(self._weights)
        flat = features.reshape(len(features), -1)
        products = flat @ flat.T
        norms = np.where(varies, np.sqrt(products.diagonal()), np.inf)
        products /= np.outer(norms, norms)
        for position in range(len(known)):
            _regress_out(products, position)
        return products[len(known) :, len(known) :]

    def _rests_on_enough_rows(self, centred: Floats) -> bool:
        """A feature that stands out in a handful of rows can match the target there by luck."""
        squares = (centred**2).sum(axis=0)
        needed = min(_MIN_ROWS, self._weights.sum() / 5)
        return (squares @ self._weights) ** 2 >= needed * (squares**2 @ self._weights)

    def _gains(self, products: Floats) -> Floats:
        # Only agreement counts: out-of-fold means of noise run against the target.
        agreement, own = products[-1, :-1].clip(min=0), products.diagonal()[:-1]
        gains = np.divide(agreement**2, own, out=np.zeros_like(own), where=own > 1e-9)
        share = max(_MIN_F_STATISTIC / self._weights.sum(), _MIN_SHARE)
        return np.where(gains > share * max(products[-1, -1], 1e-6), gains, 0)


def _regress_out(products: Floats, position: int) -> None:
    if (own := products[position, position]) > 1e-9:
        products -= np.outer(products[position], products[position] / own)
