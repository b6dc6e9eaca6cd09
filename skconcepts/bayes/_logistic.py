"""The posterior density of logistic regression, for two classes or more."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from skconcepts._core.columns import Floats
from skconcepts.bayes._design import Design, Prior, row_blocks

_MAX_NEWTON_STEPS = 100


class LogisticModel:
    """The log-density of parameters that are scaled to be of about equal certainty.

    A point holds ``width`` parameters for each contrast: the log-odds of two classes, or for more
    an orthonormal basis of scores that sum to 0, since adding to all scores changes nothing.
    """

    def __init__(self, design: Design, prior: Prior, codes: NDArray[Any], n_classes: int) -> None:
        self.is_binary = n_classes == 2
        self.contrasts = np.ones((1, 1)) if self.is_binary else linalg.helmert(n_classes)
        self.width, self.weights = design.width, design.weights
        self.size = len(self.contrasts) * self.width

        # Scaling by the greatest possible curvature keeps every later matrix well conditioned.
        triangle = design.triangle(np.zeros(len(codes)))[:-1, :-1]
        _, singular, axes = np.linalg.svd(triangle @ prior.centred_factor)
        scaling = axes.T / np.sqrt(1 + singular**2 / 4) @ axes
        self.prior_precision = scaling @ scaling
        self.to_coefficients = prior.factor @ scaling
        self.prior_mean = prior.mean @ self.contrasts.T

        to_centred = prior.centred_factor @ scaling
        centred_mean = prior.centred_mean @ self.contrasts.T @ self.contrasts
        self.blocks = []
        self.observed = np.zeros((len(self.contrasts), self.width))
        for rows in row_blocks(len(codes), max(4 * n_classes, self.width), at_least=256):
            centred, weights = design.centred(rows), design.weights[rows]
            columns = np.ascontiguousarray((centred @ to_centred).T)
            offsets = (centred @ centred_mean).T if centred_mean.any() else None
            self.blocks.append(
                (columns, columns * weights if (weights != 1).any() else columns, weights, offsets)
            )
            labels = codes[None, rows] if self.is_binary else self.contrasts[:, codes[rows]]
            self.observed += (labels * weights) @ columns.T

        self.mode, self.mode_curvature = self._find_mode()
        # Laplace's approximation to the probability of the data, but for a constant.
        volumes = len(self.contrasts) * np.log1p(singular**2 / 4).sum()
        volumes += np.linalg.slogdet(self.mode_curvature)[1]
        self.log_evidence = self.evaluate(self.mode[None])[0][0] - volumes / 2

    def evaluate(self, points: Floats, with_density: bool = True) -> tuple[Floats, Floats]:
        """Return the log-density (or only a part of it) and its gradient, for each point."""
        shaped = points.reshape(len(points), -1, self.width)
        gradient = self.observed - shaped @ self.prior_precision
        density = (shaped * (gradient + self.observed)).sum(axis=(1, 2)) / 2
        by_class = shaped if self.is_binary else self.contrasts.T @ shaped
        for columns, weighted, weights, offsets in self.blocks:
            chances, normaliser = self._chances(by_class, columns, offsets, with_density)
            if with_density:
                density -= normaliser @ weights
            expected = (chances.reshape(-1, len(weights)) @ weighted.T).reshape(by_class.shape)
            gradient -= expected if self.is_binary else self.contrasts @ expected
        return density, gradient.reshape(points.shape)

    def curvature(self, points: Floats) -> Floats:
        """Return minus the Hessian of the log-density, averaged over the points."""
        n, width = len(self.contrasts), self.width
        by_class = self.contrasts.T @ points.reshape(len(points), n, width)
        total = np.kron(np.eye(n), self.prior_precision).reshape(n, width, n, width)
        for columns, weighted, _, offsets in self.blocks:
            chances = self._chances(by_class, columns, offsets, False)[0]
            projected = (self.contrasts @ chances).T
            covariances = (self.contrasts * chances.mean(axis=0).T[:, None]) @ self.contrasts.T
            covariances -= projected @ projected.transpose(0, 2, 1) / len(points)
            for first, second in zip(*np.tril_indices(n), strict=True):
                part = (weighted * covariances[:, first, second]) @ columns.T
                total[first, :, second] += part
                if first != second:
                    total[second, :, first] += part
        return total.reshape(self.size, self.size)

    def coefficients(self, points: Floats) -> Floats:
        """Turn the last axis into two: the class, and the intercept and coefficients."""
        shaped = points.reshape(-1, self.width) @ self.to_coefficients.T
        shaped = shaped.reshape(*points.shape[:-1], -1, self.width) + self.prior_mean.T
        return self.contrasts.T @ shaped

    def _find_mode(self) -> tuple[Floats, Floats]:
        """Climb by Newton's method, halving any step that overshoots. Also return the curvature."""
        point = np.zeros((1, self.size))
        for _ in range(_MAX_NEWTON_STEPS):
            (density, (gradient,)), curvature = self.evaluate(point), self.curvature(point)
            step = np.linalg.solve(curvature, gradient)
            while step @ gradient > 1e-4 and self.evaluate(point + step)[0] < density:
                step /= 2
            point += step
            if step @ gradient < 1e-4:
                break
        return point[0], curvature

    def _chances(
        self, by_class: Floats, columns: Floats, offsets: Floats | None, with_density: bool
    ) -> tuple[Floats, Any]:
        """Return probabilities by point, class and row, and the logs of their normalisers."""
        scores = (by_class.reshape(-1, self.width) @ columns).reshape(*by_class.shape[:2], -1)
        if offsets is not None:
            scores += offsets
        if self.is_binary and not with_density:
            np.exp(np.minimum(scores, 700, out=scores), out=scores)
            return np.divide(scores, scores + 1, out=scores), None
        top = np.maximum(scores[:, 0], 0) if self.is_binary else scores.max(axis=1)
        scores -= top[:, None]
        np.exp(scores, out=scores)
        total = np.exp(-top) + scores[:, 0] if self.is_binary else scores.sum(axis=1)
        scores /= total[:, None]
        return scores, np.log(total) + top if with_density else None
