"""Hamiltonian Monte Carlo for log-concave densities, around a normal approximation.

Under the approximation, motion is a rotation, which is followed exactly. Only the density's
departure from it is integrated in steps, so a nearly normal posterior takes one step a draw.
"""

from typing import Any

import numpy as np
from scipy import linalg

from skconcepts._core.columns import Floats
from skconcepts._core.progress import track
from skconcepts.bayes._logistic import LogisticModel

_WINDOW = 25
_MAX_STEPS, _MAX_STRETCH = 64, 2
# The step is tuned until the share of accepted moves lies between these.
_LEAST_ACCEPTED, _MOST_ACCEPTED = 0.8, 0.95


def sample_hamiltonian(
    model: LogisticModel,
    n_chains: int,
    n_warmup: int,
    n_draws: int,
    rng: np.random.Generator,
    verbose: Any,
) -> Floats:
    """Return draws in the shape (n_chains, n_draws, n_parameters)."""
    chains = _Chains(model, n_chains, rng)
    draws = np.empty((n_warmup + n_draws, n_chains, model.size))
    accepted = np.empty(len(draws))
    for step in track(range(1, len(draws) + 1), verbose, "Sampling"):
        accepted[step - 1] = chains.move()
        draws[step - 1] = chains.points
        if step <= n_warmup and step % _WINDOW == 0:
            chains.tune(accepted[step - _WINDOW : step].mean(), may_hasten=2 * step <= n_warmup)
            if 5 * step <= 3 * n_warmup and (step // _WINDOW).bit_count() == 1:
                chains.approximate(draws[step // 2 : step].reshape(-1, model.size))
    return draws[n_warmup:].transpose(1, 0, 2)


class _Chains:
    """Chains that move side by side. ``points = centre + positions @ root``."""

    def __init__(self, model: LogisticModel, n_chains: int, rng: np.random.Generator) -> None:
        self.model, self.rng = model, rng
        self.n_steps, self.stretch = 3, 1.0
        self._set_normal(model.mode, model.mode_curvature)
        self._place(rng.standard_normal((n_chains, model.size)))

    def approximate(self, draws: Floats) -> None:
        """Fit the normal approximation to draws, which find a skewed posterior's bulk."""
        few = draws[:: -(-len(draws) // 64)]
        lower = self._set_normal(few.mean(axis=0), self.model.curvature(few))
        # The gradient averages 0 over the posterior, so its mean here corrects the sample's.
        self.centre += self.model.evaluate(few, False)[1].mean(axis=0) @ self.root.T @ self.root
        # Where the posterior is wider than its curvature suggests, a path must go further.
        widths = draws.std(axis=0) / np.linalg.norm(self.root, axis=0)
        outward = self.centre @ lower  # the way in which separable classes leave it open
        along = (draws @ lower @ outward).std() / np.linalg.norm(outward)
        self.stretch = np.clip(np.floor(4 * max(widths.max(), along)) / 4, 1, _MAX_STRETCH)
        self._place((self.points - self.centre) @ lower)

    def tune(self, accepted: float, may_hasten: bool) -> None:
        """Take more steps in a quarter turn, or fewer."""
        if accepted < _LEAST_ACCEPTED:
            factor = 2 if accepted < 0.5 else 1.3
            self.n_steps = min(_MAX_STEPS, int(np.ceil(self.n_steps * factor)))
        elif accepted > _MOST_ACCEPTED and may_hasten:
            self.n_steps = max(1, int(self.n_steps * 0.75))

    def move(self) -> float:
        """Make one Metropolis-corrected move with each chain, and return the share accepted."""
        # A quarter turn forgets the start. Varying it keeps any path from closing on itself.
        angle = self.rng.uniform(0.8, 1.2) * np.pi / 2 / self.n_steps
        cosine, sine = np.cos(angle), np.sin(angle)
        positions, force = self.positions, self.force
        momenta = self.rng.standard_normal(positions.shape)
        energy = (momenta**2).sum(axis=1) / 2 - self.density
        for steps_left in reversed(range(round(self.n_steps * self.stretch))):
            momenta = momenta + angle / 2 * force
            positions, momenta = (
                cosine * positions + sine * momenta,
                cosine * momenta - sine * positions,
            )
            density, force = self._evaluate(positions, with_density=not steps_left)
            momenta += angle / 2 * force
        gain = (momenta**2).sum(axis=1) / 2 - density - energy
        accept = gain < self.rng.exponential(size=len(gain))
        self.positions[accept], self.force[accept] = positions[accept], force[accept]
        self.density[accept] = density[accept]
        self.points = self.centre + self.positions @ self.root
        return np.count_nonzero(accept) / len(accept)

    def _set_normal(self, centre: Floats, precision: Floats) -> Floats:
        lower = linalg.cholesky(precision, lower=True)
        self.centre, self.root = (
            centre,
            linalg.solve_triangular(lower, np.eye(len(lower)), lower=True),
        )
        return lower

    def _place(self, positions: Floats) -> None:
        self.positions = positions
        self.density, self.force = self._evaluate(positions, with_density=True)

    def _evaluate(self, positions: Floats, with_density: bool) -> tuple[Floats, Floats]:
        """Return the log-density, and the part of its gradient that the rotation leaves out."""
        density, gradient = self.model.evaluate(self.centre + positions @ self.root, with_density)
        return density, gradient @ self.root.T + positions
