import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.exceptions import ConvergenceWarning

from skconcepts.bayes import MCMCRegressor

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def simulate(n_rows=30, n_columns=2, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(3, 1, size=(n_rows, n_columns))
    return X, 2 + X @ rng.normal(size=n_columns) + rng.normal(size=n_rows)


def with_ones(X):
    return np.c_[np.ones(len(X)), X]


def fit(X, y, **parameters):
    return MCMCRegressor(random_state=0, **parameters).fit(X, y)


@settings(max_examples=25)
@given(st.integers(1, 20), st.integers(1, 6), st.integers(0, 1000))
def test_known_noise_gives_the_conjugate_normal(n_rows, n_columns, seed):
    X, y = simulate(n_rows, n_columns, seed)
    rng = np.random.default_rng(seed)
    mean, scale = rng.normal(size=n_columns + 1), 10 ** rng.uniform(-2, 2, n_columns + 1)
    model = fit(
        X, y, noise=0.7, intercept_prior=(mean[0], scale[0]), coef_prior=(mean[1:], scale[1:])
    )
    precision = with_ones(X).T @ with_ones(X) / 0.7**2 + np.diag(scale**-2)
    centre = np.linalg.solve(precision, with_ones(X).T @ y / 0.7**2 + mean / scale**2)
    standard = (model.posterior_.to_frame().to_numpy() - centre) @ np.linalg.cholesky(precision)
    np.testing.assert_allclose(standard.mean(axis=0), 0, atol=0.07)
    np.testing.assert_allclose(np.cov(standard.T), np.eye(n_columns + 1), atol=0.1)


def test_flat_priors_give_students_t():
    X, y = simulate(12)
    model = fit(X, y, prior_scale=1e6, noise_prior=1e6, n_draws=10_000)
    centre, (squares,), *_ = np.linalg.lstsq(with_ones(X), y, rcond=None)
    freedom = 12 - 3 - 1  # one is lost to a prior that is flat in the deviation, not its log
    covariance = squares / freedom * np.linalg.inv(with_ones(X).T @ with_ones(X))
    for name, at, variance in zip(
        ["intercept", "x0", "x1"], centre, np.diag(covariance), strict=True
    ):
        exact = stats.t(freedom, at, variance**0.5)
        assert stats.kstest(model.posterior_[name].ravel(), exact.cdf).pvalue > 0.01
    assert (
        stats.kstest(squares / model.noise_draws_.ravel() ** 2, stats.chi2(freedom).cdf).pvalue
        > 0.01
    )

    row = np.array([1, 6, 0])
    line = stats.t(freedom, row @ centre, (row @ covariance @ row) ** 0.5)
    new = stats.t(freedom, row @ centre, (row @ covariance @ row + squares / freedom) ** 0.5)
    for kind, exact in (("credible", line), ("predictive", new)):
        ends = model.predict_interval([row[1:]], confidence_level=0.9, kind=kind)[0]
        np.testing.assert_allclose(exact.cdf(ends), [0.05, 0.95], atol=0.004)
    assert model.predict([row[1:]], return_std=True)[1] == pytest.approx(new.std(), rel=0.02)
    assert stats.kstest(model.sample_y([row[1:]], 3000, random_state=0)[0], new.cdf).pvalue > 0.01


def test_a_prior_at_odds_with_the_data_gives_both_modes_their_share():
    y = 6 + np.random.default_rng(0).normal(0, 0.3, size=8)
    model = fit(np.ones((8, 1)), y, fit_intercept=False, coef_prior=(0, 0.9), noise_prior=5)
    level, noise = np.meshgrid(np.linspace(-4, 8, 600), np.linspace(0.02, 30, 1500))
    density = stats.norm.logpdf(y, level[..., None], noise[..., None]).sum(axis=2)
    density = np.exp(density - noise / 5 - (level / 0.9) ** 2 / 2)
    share = density[level > 4].sum() / density.sum()
    assert 0.1 < share < 0.9
    assert (model.coef_draws_ > 4).mean() == pytest.approx(share, abs=0.02)


def test_ninety_percent_intervals_cover_ninety_percent():
    rng, covered = np.random.default_rng(0), []
    for seed in range(150):
        X, truth = rng.normal(size=(60, 8)), rng.normal(size=8)
        y = 1 + X @ truth + rng.normal(size=60)
        model = MCMCRegressor(random_state=seed).fit(X[:30], y[:30])
        low, high = model.posterior_.interval(0.9)[1:-1].T
        least, most = model.predict_interval(X[30:], confidence_level=0.9).T
        covered.append(
            [np.mean((low < truth) & (truth < high)), np.mean((least < y[30:]) & (y[30:] < most))]
        )
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.9, atol=0.02)


def test_a_strong_belief_holds_the_intercept_at_zero():
    X, y = simulate()
    model = fit(X + 2000, y, intercept_prior=(0, 1e-9))
    assert model.intercept_draws_.std() == pytest.approx(1e-9, rel=0.05)
    assert abs(model.intercept_) < 1e-10
    np.testing.assert_allclose(model.coef_, np.linalg.lstsq(X + 2000, y, rcond=None)[0], atol=0.03)


def test_a_prior_by_name_leaves_the_others_free():
    X, y = simulate()
    model = fit(
        pd.DataFrame(X, columns=["a", "b"]), y, coef_prior={"b": (5, 1e-4)}, prior_scale=100
    )
    assert model.posterior_.names == ["intercept", "a", "b", "noise"]
    slope = np.polyfit(X[:, 0], y - 5 * X[:, 1], 1)[0]
    np.testing.assert_allclose(model.coef_, [slope, 5], atol=0.05)


def test_defaults_do_not_depend_on_units():
    X, y = simulate()
    moved = X * [1e-8, 1e6] + [0, 1e12]
    np.testing.assert_allclose(
        fit(moved, 1e5 * y - 1e9).predict_interval(moved) + 1e9,
        1e5 * fit(X, y).predict_interval(X),
        rtol=1e-5,
    )


def test_defaults_allow_a_small_difference_of_large_columns():
    rng = np.random.default_rng(0)
    start, duration = rng.uniform(0, 1e6, 100), rng.exponential(60, 100)
    model = fit(np.c_[start, start + duration], duration + rng.normal(0, 5, 100))
    np.testing.assert_allclose(model.coef_, [-1, 1], atol=0.03)


def test_exact_constant_and_repeated_columns():
    X, _ = simulate()
    X = np.c_[X, X[:, 0], np.full(len(X), 0.1)]
    for y in (3 * X[:, 0] - 1, np.full(len(X), 7.0)):
        np.testing.assert_allclose(fit(X, y).predict_interval(X), np.c_[y, y], atol=1e-6)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        sparse.csr_matrix,
        lambda X: pd.DataFrame(X, index=np.arange(len(X))[::-1]).convert_dtypes(),
        lambda X: pl.DataFrame(X, orient="row"),
    ],
)
def test_containers_agree(convert):
    X, y = simulate()
    intervals = fit(convert(X), y).predict_interval(convert(X))
    np.testing.assert_allclose(intervals, fit(X, y).predict_interval(X))


def test_short_chains_warn():
    with pytest.warns(ConvergenceWarning, match="Raise n_draws"):
        fit(*simulate(), n_draws=20)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"coef_prior": {"z": (0, 1)}}, "coef_prior names the column 'z'"),
        ({"coef_prior": {0: 1.0}}, r"coef_prior\[0\] must be a pair"),
        ({"coef_prior": ([0, 0, 0], 1)}, "each one number or 2"),
        ({"intercept_prior": (0, 0)}, "above 0"),
        ({"intercept_prior": (0, 1), "fit_intercept": False}, "needs fit_intercept"),
        ({"n_draws": 10**10}, "Lower n_draws"),
    ],
)
def test_bad_priors_are_explained(parameters, message):
    with pytest.raises(ValueError, match=message):
        fit(*simulate(), **parameters)


def test_bad_tables_are_explained():
    with pytest.raises(ValueError, match="Column 'city' must hold numbers"):
        fit(pd.DataFrame({"size": [1, 2], "city": ["a", "b"]}), [1, 2])
    with pytest.raises(ValueError, match="limit of 5,000"):
        fit(sparse.eye(2, 6000), [1, 2])


def test_a_column_of_text_is_named_even_if_its_first_cell_is_missing():
    with pytest.raises(ValueError, match="Column 'job' must hold"):
        fit(pd.DataFrame({"age": [1, 2, 3], "job": [None, "cook", "smith"]}), [1, 2, 3])


def test_a_masked_cell_is_missing():
    X, y = simulate()
    with pytest.raises(ValueError, match="NaN or infinity, first in row 3"):
        fit(np.ma.masked_equal(X, X[3, 1]), y)


@pytest.mark.parametrize("most_factorised", [1, 1000])
def test_the_deviation_is_that_of_the_draws_and_the_noise(monkeypatch, most_factorised):
    monkeypatch.setattr("skconcepts.bayes._regressor._MOST_FACTORISED", most_factorised)
    X, y = simulate()
    model = fit(X := X + 1e6, y)
    lines = model.coef_draws_ @ X.T + model.intercept_draws_[..., None]
    expected = np.sqrt(lines.var(axis=(0, 1)) + (model.noise_draws_**2).mean())
    np.testing.assert_allclose(model.predict(X, return_std=True)[1], expected)


def test_priors_that_position_would_give_to_the_wrong_columns_are_refused():
    X, y = simulate()
    X, means = pd.DataFrame(X, columns=["a", "b"]), pd.Series({"a": 5, "b": 3})
    with pytest.raises(ValueError, match="ambiguous"):
        fit(X, y, coef_prior=[(5, 0.1), (3, 0.1)])
    with pytest.raises(ValueError, match=r"labelled \['b', 'a'\]"):
        fit(X, y, coef_prior=(means[::-1], 1e-6))
    np.testing.assert_allclose(fit(X, y, coef_prior=(means, 1e-6)).coef_, [5, 3], atol=1e-4)
