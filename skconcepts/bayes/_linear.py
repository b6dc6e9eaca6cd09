"""Draws from the posterior of a linear regression with normal priors."""

import numpy as np

from skconcepts._core.columns import Floats
from skconcepts.bayes._design import row_blocks

_GRID_CELLS = 1024
# Noise levels that are this many nats less probable than the best are never proposed.
_NEGLIGIBLE = 50
_BURN_IN = 20


class LinearModel:
    """``target = design @ u + noise``, with u standard normal, along the design's singular axes.

    There the parameters are independent once the noise is given, and can be integrated out. So the
    chain walks on the noise alone, and correlated columns cannot slow it.
    """

    def __init__(self, design: Floats, target: Floats, left_over: float, n_rows: float) -> None:
        left, self.singular, self.axes = np.linalg.svd(design)
        self.projected = target @ left
        self.left_over, self.n_rows = left_over, n_rows

    def log_evidence(self, log_noise: Floats) -> Floats:
        """Return the log-probability of the data at each noise level, but for a constant."""
        variance = np.exp(2 * log_noise)
        penalty = self.left_over**2 / variance
        for rows in row_blocks(len(variance), len(self.singular)):
            spread = variance[rows, None] + self.singular**2
            penalty[rows] += (np.log(spread) + self.projected**2 / spread).sum(axis=1)
        return (len(self.singular) - self.n_rows) * log_noise - penalty / 2

    def draw_noise(
        self, prior_mean: float, least: float, shape: tuple[int, int], rng: np.random.Generator
    ) -> Floats:
        """Run Metropolis-Hastings chains, proposing from a histogram of the density itself."""

        def log_density(log_noise: Floats) -> Floats:
            return self.log_evidence(log_noise) + log_noise - np.exp(log_noise) / prior_mean

        most = 100 * max(prior_mean, self.left_over, float(np.linalg.norm(self.projected)), least)
        low, high = np.log(least), np.log(most)
        for _ in range(3):  # each round closes in on where the mass is
            edges = np.linspace(low, high, _GRID_CELLS + 1)
            heights = log_density((edges[1:] + edges[:-1]) / 2)
            heights -= heights.max()
            held = (heights > -_NEGLIGIBLE).nonzero()[0]
            low, high = edges[max(held[0] - 1, 0)], edges[min(held[-1] + 2, _GRID_CELLS)]

        n_chains, n_steps = shape[0], shape[1] + _BURN_IN
        masses = np.exp(heights).cumsum()
        cells = masses.searchsorted(rng.random(n_chains * n_steps) * masses[-1])
        proposals = edges[cells] + rng.random(len(cells)) * (edges[1] - edges[0])
        excess = log_density(proposals) - heights[cells]
        excess, slack = excess.tolist(), rng.exponential(size=len(cells)).tolist()
        states = list(range(len(cells)))
        for step in states[1:]:
            if step % n_steps and excess[step] + slack[step] < excess[states[step - 1]]:
                states[step] = states[step - 1]
        return np.exp(proposals[states]).reshape(n_chains, n_steps)[:, _BURN_IN:]

    def draw_parameters(self, noise: Floats, rng: np.random.Generator) -> Floats:
        """Draw u from its normal distribution at each noise level, as a last axis."""
        spread = noise[..., None] ** 2 + self.singular**2
        # Rotated, so that a seed's draws do not depend on which signs the axes were given.
        normal = rng.standard_normal(spread.shape) @ self.axes.T
        means = self.singular * self.projected / spread
        return (means + normal * noise[..., None] / np.sqrt(spread)) @ self.axes
