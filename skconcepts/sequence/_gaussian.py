"""Hidden states that emit vectors of numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.jit import kernel
from skconcepts._core.lanes import LANES, load, pad_columns, padded_width, repeat, store
from skconcepts._core.levels import Codes
from skconcepts._core.ragged import Ragged
from skconcepts.sequence._clustering import cluster
from skconcepts.sequence._forward_backward import Evidence

_N_QUANTILES = 1024
# A standard deviation is at least this share of the data's.
_LEAST_SPREAD = 1e-4
# Squares of larger numbers could overflow when they are summed.
MAX_MAGNITUDE = 1e100


class Gaussian:
    """Each state's mean, and variances (state, feature) or covariances (state, feature, feature).

    Missing features are integrated out.
    """

    def __init__(self, means: Floats, covariances: Floats) -> None:
        self.means, self.covariances = means, covariances
        self.is_full = covariances.ndim == 3
        self._factors: dict[bytes, tuple[Floats, Floats, Floats]] = {}

    @classmethod
    def checked(cls, means: Any, covariances: Any, n_states: int, label: str = "{}") -> "Gaussian":
        """Make emissions from a user's parameters. ``label`` formats their names."""
        means_name, name = label.format("means"), label.format("covariances")
        means = as_numbers(means, means_name).astype(np.float64)
        covariances = as_numbers(covariances, name).astype(np.float64)
        means, covariances = (a[:, None] if a.ndim == 1 else a for a in (means, covariances))
        if means.ndim != 2 or len(means) != n_states or not means.size:
            raise ValueError(f"{means_name} must be ({n_states}, n_features); got {means.shape}.")
        if covariances.shape not in (shapes := (means.shape, (*means.shape, means.shape[1]))):
            raise ValueError(f"{name} must have a shape of {shapes}; got {covariances.shape}.")
        spectrum = covariances
        if covariances.ndim == 3:
            if not np.allclose(covariances, covariances.swapaxes(1, 2)):
                raise ValueError(f"{name} must be symmetric.")
            spectrum = np.linalg.eigvalsh(covariances)
        if spectrum.min() <= 0:
            state = spectrum.min(axis=1).argmin()
            raise ValueError(f"{name} must be positive definite; that of state {state} is not.")
        return cls(means, covariances)

    def log_table(self, values: Floats) -> tuple[Floats, Codes]:
        """Return log-densities padded to whole lanes, and the row for each step."""
        table = np.empty((len(values), padded_width(len(self.means))))
        for steps, seen, cells in self._by_pattern(values):
            part = table if len(cells) == len(values) else np.empty((len(cells), table.shape[1]))
            _log_densities(cells, *self._factorise(seen), self.is_full, part)
            if part is not table:
                table[steps] = part
        return table, np.arange(len(values))

    def evidence(self, values: Floats) -> tuple[Evidence, Codes]:
        """Return ``log_table`` in the form for a scaled pass."""
        table, rows = self.log_table(values)
        return Evidence.of(table), rows

    def tally(self, values: Floats, posteriors: Floats, sums: Any) -> list[Floats]:
        """Add each state's expected moments 0 to 2, about its mean, to ``sums``, or to None."""
        n_states = len(self.means)
        if sums is None:
            sums = [np.zeros_like(part) for part in (self.means, self.means, self.covariances)]
        for steps, seen, cells in self._by_pattern(values):
            if not (n_seen := cells.shape[1]):
                continue
            moments = np.zeros((2 * n_seen + n_seen ** (1 + self.is_full), posteriors.shape[1]))
            _add_moments(cells, self._factorise(seen)[0], posteriors[steps], self.is_full, moments)
            mass, first, second = np.split(moments[:, :n_states].T, [n_seen, 2 * n_seen], axis=1)
            if self.is_full:
                second = second.reshape(n_states, n_seen, n_seen)
                second = second + np.tril(second, -1).swapaxes(1, 2)
            if not seen.all():
                mass = mass[:, :1]
                first, second = self._fill_in(seen, mass, first, second)
            for total, part in zip(sums, (mass, first, second), strict=True):
                total += part
        return sums

    def expect(self, states: Floats) -> Floats:
        """Return the mean observation, given distributions of the state."""
        return states @ self.means

    def sample(self, states: Codes, rng: np.random.Generator) -> Floats:
        """Draw a vector for each state."""
        noise = rng.standard_normal((len(states), self.means.shape[1]))
        if not self.is_full:
            return self.means[states] + noise * np.sqrt(self.covariances)[states]
        for state, root in enumerate(np.linalg.cholesky(self.covariances)):
            noise[states == state] @= root.T
        return self.means[states] + noise

    def take(self, states: Codes) -> "Gaussian":
        """Reorder the states."""
        return Gaussian(self.means[states], self.covariances[states])

    def ranking(self) -> Codes:
        """Order the states by the mean of their first feature."""
        return self.means[:, 0].argsort(kind="stable")

    def _factorise(self, seen: Any) -> tuple[Floats, Floats, Floats]:
        """The means, whitening factors and log-normalisers of some features, with states last."""
        if (factors := self._factors.get(seen.tobytes())) is not None:
            return factors
        if self.is_full:
            root = np.linalg.cholesky(self.covariances[:, seen][:, :, seen])
            spread = root.diagonal(axis1=1, axis2=2)
            whitening = np.linalg.inv(root).reshape(len(root), -1)
        else:
            spread = np.sqrt(self.covariances[:, seen])
            whitening = 1 / spread
        normalisers = -np.log(spread.T * np.sqrt(2 * np.pi))
        factors = (
            pad_columns(self.means[:, seen].T, 0),
            pad_columns(whitening.T * np.sqrt(0.5), 0),
            pad_columns(np.vstack([normalisers, np.zeros(len(spread))]), -np.inf),
        )
        if len(self._factors) < 256:
            self._factors[seen.tobytes()] = factors
        return factors

    def _by_pattern(self, values: Floats) -> Iterator[tuple[Any, Any, Floats]]:
        """Yield the steps that have the same features, which those are, and their values.

        Independent features need no grouping: the kernels skip each that is missing.
        """
        if not self.is_full or not (missing := np.isnan(values)).any():
            yield slice(None), np.ones(values.shape[1], bool), values
            return
        patterns = np.packbits(missing, axis=1)
        order = np.lexsort(patterns.T)
        changes = np.flatnonzero(np.diff(patterns[order], axis=0).any(axis=1)) + 1
        for steps in np.split(order, changes):
            seen = ~missing[steps[0]]
            yield steps, seen, np.ascontiguousarray(values[steps][:, seen])

    def _fill_in(
        self, seen: Any, mass: Floats, first: Floats, second: Floats
    ) -> tuple[Floats, Floats]:
        """Extend the moments of the seen features by their expectations for the others."""
        cross = self.covariances[:, seen]
        slopes = np.linalg.solve(cross[:, :, seen], cross).swapaxes(1, 2)
        unexplained = mass[:, None] * (self.covariances - slopes @ cross)
        explained = slopes @ second @ slopes.swapaxes(1, 2)
        return (slopes @ first[:, :, None])[:, :, 0], explained + unexplained


class GaussianLearner:
    """Guesses and re-estimates ``Gaussian`` emissions for one data set."""

    given_names = ("means", "covariances")

    def __init__(
        self, sequences: Ragged, weights: Floats, n_states: int, is_full: bool, min_variance: Any
    ) -> None:
        self.n_states, self.is_full = n_states, is_full
        values, step_weights = sequences.values, weights.repeat(sequences.lengths)
        missing = np.isnan(values)
        if not len(values) or (missing.any() and missing.all(axis=0).any()):
            raise ValueError("X holds no value at all, or none of some feature. Drop that feature.")
        if (magnitude := max(np.nanmax(values), -np.nanmin(values))) > MAX_MAGNITUDE:
            raise ValueError(f"X holds a number of size {magnitude:g}. Rescale it or make it NaN.")
        sample = _quantile_sample(values, step_weights, max(_N_QUANTILES, 16 * n_states))
        for feature in np.flatnonzero(np.isnan(sample).all(axis=0)):  # too rare to be sampled
            sample[0, feature] = np.nanmedian(values[:, feature])
        self.centre, self.spread, resolution = np.array([_describe(c) for c in sample.T]).T
        self.points = np.nan_to_num((sample - self.centre) / self.spread)
        # Rounding to a grid adds a twelfth of its squared step to any variance.
        least = np.maximum(resolution**2 / 12, (_LEAST_SPREAD * self.spread) ** 2)
        self.least = least if min_variance == "auto" else np.full_like(least, min_variance)

    def given(self, init: dict[str, Any]) -> Gaussian | None:
        """Return the emissions that the user chose to start from, if any."""
        if "means" not in init and "covariances" not in init:
            return None
        broad = self._as_covariances(np.tile(self.spread**2, (self.n_states, 1)))
        means, covariances = init.get("means", []), init.get("covariances", broad)
        emissions = Gaussian.checked(means, covariances, self.n_states, "init[{!r}]")
        if emissions.covariances.shape != broad.shape:
            raise ValueError(
                f"init['covariances'] must have shape {broad.shape} for this X and "
                f"covariance_type; got {emissions.covariances.shape}."
            )
        return emissions

    def guess(self, rng: np.random.Generator, attempt: int) -> Gaussian:
        """Give each state a cluster of the values."""
        points = self.points
        if attempt % 3 == 2:  # without the pull of far values, which k-means gives clusters to
            points = np.tanh(points / 2)
        labels = cluster(points, self.n_states, rng)
        if attempt % 3 == 1:  # k-means ends in the same place too often to make a restart of
            seeds = points[rng.choice(len(points), self.n_states, replace=False)]
            labels = ((seeds**2).sum(axis=1) - 2 * points @ seeds.T).argmin(axis=1)
        members = (labels == np.arange(self.n_states)[:, None]) * 1.0
        empty = (~members.any(axis=1)).nonzero()[0]
        members[empty, rng.integers(len(points), size=len(empty))] = 1
        members /= members.sum(axis=1, keepdims=True)
        means = members @ self.points
        variances = members @ (self.points - means[labels]) ** 2 + 0.01
        variances = np.maximum(variances * self.spread**2, self.least)
        return Gaussian(self.centre + means * self.spread, self._as_covariances(variances))

    def update(self, old: Gaussian, sums: list[Floats], *, as_start: bool = False) -> Gaussian:
        """Re-estimate from a tally. A state that it never met stays as it was.

        ``as_start`` keeps one step's worth of the old spread, for a tally of only some steps.
        """
        mass, first, second = sums
        met = mass > 1e-20 * mass.max()
        mass = np.where(met, mass, 1)
        move = met * first / mass
        squares = move[:, :, None] * move[:, None] if self.is_full else move**2
        if self.is_full:
            mass, met = mass[:, None], met[:, None]
        scatter = (second - mass * squares + as_start * old.covariances) / (mass + as_start)
        return Gaussian(old.means + move, self._floor(np.where(met, scatter, old.covariances)))

    def _as_covariances(self, variances: Floats) -> Floats:
        return variances[:, :, None] * np.eye(variances.shape[1]) if self.is_full else variances

    def _floor(self, covariances: Floats) -> Floats:
        """Return the nearest covariances with at least the least variance in every direction."""
        if not self.is_full:
            return np.maximum(covariances, self.least)
        # The second bound keeps a matrix that an outlier has stretched invertible in floats.
        unit = np.sqrt(np.maximum(self.least, 1e-11 * covariances.diagonal(axis1=1, axis2=2)))
        units = unit[:, :, None] * unit[:, None]
        spectrum, axes = np.linalg.eigh(covariances / units)
        lift = (axes * np.maximum(1 - spectrum, 0)[:, None]) @ axes.swapaxes(1, 2)
        lifted = covariances + lift * units
        return (lifted + lifted.swapaxes(1, 2)) / 2


def _quantile_sample(values: Floats, weights: Floats, size: int) -> Floats:
    """Take evenly spaced steps along an arbitrary line, whatever the order of the rows."""
    direction = np.sqrt(np.arange(2, 2 + values.shape[1]) + np.pi)
    order = np.einsum("tf,f->t", np.where(np.isnan(values), 0, values), direction).argsort()
    reached = weights.take(order).cumsum()
    return values[order[reached.searchsorted((np.arange(size) + 0.5) / size * reached[-1])]]


def _describe(column: Floats) -> tuple[float, float, float]:
    """Return a centre and a spread that outliers do not move, and the step between values."""
    ordered = np.sort(column[~np.isnan(column)])
    low, centre, high = ordered[
        np.array([0.16 * len(ordered), len(ordered) / 2, 0.84 * len(ordered)], int)
    ]
    steps = np.diff(ordered)
    spread = (high - low) / 2 or ordered.std() * steps.any() or abs(centre) or 1.0
    steps = np.sort(steps[steps > 0])
    return centre, spread, steps[(len(steps) - 1) // 2] if len(steps) else 0.0


@kernel
def _log_densities(
    values: Floats,
    means: Floats,
    whitening: Floats,
    normalisers: Floats,
    is_full: bool,
    out: Floats,
) -> None:
    n_features = values.shape[1]
    for t in range(len(values)):
        for j in range(0, out.shape[1], LANES):
            density = load(normalisers, n_features, j)  # 0, but -inf for the padding
            for f in range(n_features):
                if np.isnan(values[t, f]):
                    continue
                own = f * n_features + f if is_full else f
                z = (repeat(values[t, f]) - load(means, f, j)) * load(whitening, own, j)
                for g in range(f if is_full else 0):
                    gap = repeat(values[t, g]) - load(means, g, j)
                    z = z + gap * load(whitening, f * n_features + g, j)
                density = density + (load(normalisers, f, j) - z * z)
            store(out, t, j, density)


@kernel
def _add_moments(
    values: Floats, means: Floats, posteriors: Floats, is_full: bool, moments: Floats
) -> None:
    """Add up rows of moments: each feature's mass, its first, then squares or a lower triangle."""
    n_features = values.shape[1]
    for t in range(len(values)):
        for j in range(0, moments.shape[1], LANES):
            mass = load(posteriors, t, j)
            for f in range(n_features):
                if np.isnan(values[t, f]):
                    continue
                store(moments, f, j, load(moments, f, j) + mass)
                pull = mass * (repeat(values[t, f]) - load(means, f, j))
                store(moments, n_features + f, j, load(moments, n_features + f, j) + pull)
                for g in range(0 if is_full else f, f + 1):
                    row = 2 * n_features + (f * n_features + g if is_full else f)
                    gap = repeat(values[t, g]) - load(means, g, j)
                    store(moments, row, j, load(moments, row, j) + pull * gap)
