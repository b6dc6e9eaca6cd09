"""Linear regression with prior beliefs."""

from typing import Any, Self

import numpy as np
from scipy.special import ndtri, stdtrit
from sklearn.base import RegressorMixin

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.validation import check_dense_size, check_number, check_option, make_rng
from skconcepts.bayes._base import LinearPosterior
from skconcepts.bayes._design import Design, row_blocks
from skconcepts.bayes._linear import LinearModel
from skconcepts.bayes._posterior import Posterior, central_interval, warn_unless_mixed

# An exact fit drives the noise to 0. It stops at this share of the target's spread.
_LEAST_NOISE = 1e-10
_MOST_FACTORISED = 1000


class MCMCRegressor(RegressorMixin, LinearPosterior):
    """Bayesian linear regression, with a normal prior on each coefficient and on the intercept.

    The model is ``y = intercept + X @ coef + noise``, with normal noise. Metropolis-Hastings chains
    draw its standard deviation with the coefficients integrated out, and then the coefficients are
    drawn exactly. The draws are all but independent, however the columns are scaled or correlated.

    Parameters
    ----------
    coef_prior : (mean, sd) or dict, optional
        Beliefs about the coefficients, in the units of X and y. Each of the pair is one number, or
        one for each column. A dict maps some columns, by name or position, to their pairs.
    intercept_prior : (mean, sd), optional
        A belief about the prediction where all columns are 0: ``(0, 0.01)`` holds it near 0.
    prior_scale : float, default=2.5
        The width of the priors that are not given. A coefficient's has mean 0 and standard
        deviation ``prior_scale * std(y) / std(column)``, or more where least squares shows beyond
        doubt that it is larger than that ratio. The prediction at the average row has mean
        ``mean(y)`` and deviation ``prior_scale * std(y)``. Smaller values regularise more.
    noise : float, optional
        The standard deviation of the noise, if it is known.
    noise_prior : float, optional
        Otherwise, the mean of its exponential prior: ``std(y)`` by default.
    fit_intercept : bool, default=True
        If False the intercept is exactly 0, and spreads are measured about 0.
    n_draws : int, default=1000
        The draws kept from each chain.
    n_chains : int, default=4
        The number of chains.
    random_state : int, Generator or RandomState, optional
        Seeds the chains.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features_in_,)
        The posterior means of the coefficients.
    intercept_, noise_ : float
        Those of the intercept and of the noise's standard deviation.
    coef_draws_ : ndarray of shape (n_chains, n_draws, n_features_in_)
    intercept_draws_, noise_draws_ : ndarray of shape (n_chains, n_draws)
    posterior_ : Posterior
        The draws of "intercept", of each column and of "noise", less any that is fixed.
    r_hat_, ess_ : ndarray
        R-hat and the effective sample size of each of ``posterior_.names``.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Warns
    -----
    ConvergenceWarning
        If an R-hat is above 1.01, or an effective sample size below 400.

    References
    ----------
    Gelman, Carlin, Stern, Dunson, Vehtari and Rubin (2013). Bayesian Data Analysis, chapter 14.

    Examples
    --------
    >>> from skconcepts.bayes import MCMCRegressor
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [3.1, 4.2, 7.1, 8.0, 10.9, 12.1]
    >>> model = MCMCRegressor(intercept_prior=(0, 0.01), random_state=0).fit(X, y)
    >>> model.coef_.round(1)
    array([2.1])
    >>> model.predict_interval([[7]]).round()
    array([[12., 17.]])
    """

    def __init__(
        self,
        *,
        coef_prior: Any = None,
        intercept_prior: Any = None,
        prior_scale: float = 2.5,
        noise: float | None = None,
        noise_prior: float | None = None,
        fit_intercept: bool = True,
        n_draws: int = 1000,
        n_chains: int = 4,
        random_state: Any = None,
    ) -> None:
        self.coef_prior = coef_prior
        self.intercept_prior = intercept_prior
        self.prior_scale = prior_scale
        self.noise = noise
        self.noise_prior = noise_prior
        self.fit_intercept = fit_intercept
        self.n_draws = n_draws
        self.n_chains = n_chains
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Draw from the posterior. A weight of k counts as k copies of the row."""
        check_number("prior_scale", self.prior_scale, above=0)
        check_number("noise", self.noise, above=0, also=[None])
        check_number("noise_prior", self.noise_prior, above=0, also=[None])
        rng = make_rng(self.random_state)
        design, y = self._read_training(X, y, sample_weight)
        y = as_numbers(y, "y").astype(np.float64, copy=False)
        (centre,), (unit,) = design.describe(y[:, None])
        triangle = design.triangle(y - centre)
        sizes = np.maximum(unit / design.spreads, _evident_sizes(design, triangle))
        prior = design.prior(self, self.prior_scale * sizes, centre, self.prior_scale * unit)

        columns, target = triangle[:-1, :-1], triangle[:-1, -1]
        expected = prior.centred_mean[:, 0] - centre * (np.arange(design.width) == 0)
        model = LinearModel(
            columns @ prior.centred_factor / unit,
            (target - columns @ expected) / unit,
            abs(triangle[-1, -1]) / unit,
            design.weights.sum(),
        )
        shape = (self.n_chains, self.n_draws)
        if self.noise is None:
            noise = model.draw_noise((self.noise_prior or unit) / unit, _LEAST_NOISE, shape, rng)
        else:
            noise = np.full(shape, self.noise / unit)
        self._keep(prior.mean[:, 0] + model.draw_parameters(noise, rng) @ prior.factor.T)
        self.noise_draws_ = noise * unit
        self.noise_ = float(self.noise_draws_.mean())
        self.r_hat_, self.ess_ = self.posterior_.r_hat, self.posterior_.ess
        warn_unless_mixed(self.posterior_, "Raise n_draws.")
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return each row's posterior mean and, if asked, the deviation of a new y about it."""
        X = self._read(X)
        means = X @ self.coef_ + self.intercept_
        if not return_std:
            return means
        root, noise_variance = self._derive("spread", self._spread)
        variances = np.empty(len(means))
        for rows in row_blocks(len(means), root.shape[1], at_least=64):
            deviations = X[rows] @ root[1:] + root[0]
            variances[rows] = np.einsum("ij,ij->i", deviations, deviations)
        return means, np.sqrt(variances + noise_variance)

    def predict_interval(
        self, X: Any, *, confidence_level: float = 0.95, kind: str = "predictive"
    ) -> Floats:
        """Return each row's central interval, in the shape (n_rows, 2).

        A "predictive" interval holds a new y with probability ``confidence_level``. A "credible"
        one holds the regression line, without the noise, and so is narrower.
        """
        check_option("kind", kind, ["predictive", "credible"])

        def interval(lines: Floats) -> Floats:
            noise = self._derive("noise", self._even_noise) if kind == "predictive" else 0
            return central_interval(lines[:, 0] + noise, confidence_level)

        return self._summarise(X, interval)

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Simulate outcomes, in the shape (n_rows, n_samples). Each column takes one draw."""
        check_number("n_samples", n_samples, at_least=1, integer=True)
        X, rng = self._read(X), make_rng(random_state)
        check_dense_size(X.shape[0], n_samples, "Lower n_samples, or pass fewer rows.")
        picks = tuple(rng.integers(size, size=n_samples) for size in self.noise_draws_.shape)
        lines = X @ self.coef_draws_[picks].T + self.intercept_draws_[picks]
        return rng.normal(lines, self.noise_draws_[picks])

    def _spread(self) -> tuple[Floats, float]:
        """Return a root of the covariance of (intercept, coefficients), and the noise variance."""
        draws = np.dstack([self.intercept_draws_, self.coef_draws_])
        draws = (draws - draws.mean(axis=(0, 1))).reshape(self.noise_draws_.size, -1)
        # With many columns, the draws themselves serve as well as a slow factorisation of them.
        root: Any = np.linalg.qr(draws, mode="r") if draws.shape[1] <= _MOST_FACTORISED else draws
        return root.T / np.sqrt(len(draws)), float((self.noise_draws_**2).mean())

    def _even_noise(self) -> Floats:
        """Return an error for each draw, spread more evenly than random ones would be."""
        shares = (0.5 + np.arange(self.noise_draws_.size) * (np.sqrt(5) - 1) / 2) % 1
        return self.noise_draws_.ravel() * ndtri(shares)

    def _gather(self) -> Posterior:
        draws, names = self._named_draws()
        if np.ptp(self.noise_draws_) == 0:
            return Posterior(draws, names)
        return Posterior(np.dstack([draws, self.noise_draws_]), [*names, "noise"])


def _evident_sizes(design: Design, triangle: Floats) -> Floats:
    """Return how large each coefficient surely is: its least-squares interval's end nearer 0.

    Where y is a small difference of large columns, the usual prior would rule out the truth.
    """
    first = int(design.fit_intercept)
    target = triangle[first:, -1]
    left, singular, axes = np.linalg.svd(triangle[first:, first:-1] / design.spreads, False)
    kept = singular > 1e-10 * np.sqrt(design.weights.sum())
    left, inverse = left[:, kept], axes[kept].T / singular[kept]
    if (freedom := design.weights.sum() - first - kept.sum()) < 1:
        return np.zeros(len(inverse))
    noise = np.linalg.norm(target - left @ (target @ left)) / np.sqrt(freedom)
    margins = stdtrit(freedom, 0.9999) * noise * np.linalg.norm(inverse, axis=1)
    return (abs(inverse @ (target @ left)) - margins) / design.spreads
