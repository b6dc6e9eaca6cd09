import numpy as np
import pytest
from scipy import stats
from sklearn.exceptions import ConvergenceWarning

from skconcepts.bayes import sample_posterior

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def standard_normal(point):
    return -(point**2).sum(axis=-1) / 2


@pytest.mark.parametrize(
    ("log_density", "exact"),
    [
        (lambda x: 7 * np.log(x) + np.log1p(-x) if 0 < x < 1 else -np.inf, stats.beta(8, 2)),
        (lambda x: -x / 1000 if x > 0 else -np.inf, stats.expon(0, 1000)),
        (lambda x: -2 * np.log1p(x**2 / 3), stats.t(3)),
    ],
    ids=["beta", "exponential", "heavy tails"],
)
def test_known_distributions(log_density, exact):
    draws = sample_posterior(lambda x: log_density(x[0]), 0.5, n_draws=2000, random_state=0).draws
    assert stats.kstest(draws[:, ::4].ravel(), exact.cdf).pvalue > 0.01


def test_correlated_parameters_of_any_scale_from_a_distant_start():
    scales = np.logspace(-6, 6, 6)
    root = np.linalg.cholesky(0.99 + 0.01 * np.eye(6))

    def standardise(points):
        return np.linalg.solve(root, (points / scales - [20, -20, 5, 0, 3, -8]).T).T

    posterior = sample_posterior(
        lambda points: standard_normal(standardise(points)),
        np.zeros(6),
        vectorized=True,
        random_state=0,
    )
    standard = standardise(posterior.to_frame().to_numpy())
    np.testing.assert_allclose(standard.mean(axis=0), 0, atol=0.08)
    np.testing.assert_allclose(np.cov(standard.T), np.eye(6), atol=0.1)


def test_a_curved_ridge():
    def banana(points):
        x, y = points.T
        return -(x**2) / 2 - 2 * (y - x**2) ** 2

    posterior = sample_posterior(
        banana, [0, 0], names=[*"xy"], thin=4, vectorized=True, random_state=0
    )
    assert posterior.draws.shape == (4, 1000, 2)
    assert posterior["y"].mean() == pytest.approx(1, abs=0.15)
    assert (posterior["y"] - posterior["x"] ** 2).std() == pytest.approx(0.5, abs=0.03)


def test_chains_stuck_in_separate_modes_warn():
    def two_spikes(points):
        return np.logaddexp(standard_normal(points - 1e4), standard_normal(points + 1e4))

    with pytest.warns(ConvergenceWarning, match="have not mixed: R-hat of 'x"):
        sample_posterior(two_spikes, [[1e4], [-1e4]], n_chains=2, vectorized=True, random_state=0)


def test_chains_that_never_move_warn():
    with pytest.warns(ConvergenceWarning, match="have not mixed"):
        sample_posterior(lambda x: 0 if x[0] == 0 else -np.inf, 0, n_draws=30, n_warmup=0)


def test_a_seed_fixes_the_draws_even_if_the_function_writes_to_its_input():
    def careless(point):
        point **= 2
        return -point.sum() / 2

    first = sample_posterior(careless, [1, 2], random_state=3)
    second = sample_posterior(standard_normal, [1, 2], vectorized=True, random_state=3)
    np.testing.assert_array_equal(first.draws, second.draws)


@pytest.mark.parametrize(
    ("log_density", "options", "message"),
    [
        (lambda x: np.nan if x[0] < 0 else -x @ x, {}, "returned nan at"),
        (lambda x: -np.inf, {}, "-inf at the initial point"),
        (lambda x: -(x**2), {}, "one number for each point"),
        (lambda x: abs(x).sum(), {}, "does not describe a distribution"),
        (standard_normal, {"names": ["a"]}, "names must list 2"),
        (standard_normal, {"initial": np.ones((3, 2))}, "n_chains is 4"),
        (standard_normal, {"thin": 0}, "thin"),
    ],
)
def test_mistakes_are_explained(log_density, options, message):
    with pytest.raises(ValueError, match=message):
        sample_posterior(log_density, **{"initial": [1, 1], "random_state": 0} | options)
