import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.preprocessing import OneHotEncoder

from skconcepts.recommendation import MatrixFactorization
from skconcepts.recommendation._history import History
from skconcepts.recommendation._variational import Prior, Side, to_moments
from tests.recommendation.scenarios import ratings

X, Y, TRUTH = ratings(80, 60, share=0.4)
ALL_PAIRS = np.argwhere(np.ones(TRUTH.shape))


def fit(X=X, y=Y, sample_weight=None, **parameters):
    return MatrixFactorization(random_state=0, **parameters).fit(X, y, sample_weight)


def error(model, truth=TRUTH):
    return np.sqrt(np.mean((model.predict(ALL_PAIRS) - truth.ravel()) ** 2))


@given(st.integers(1, 7), st.integers(1, 40), st.integers(0, 99))
def test_an_update_is_each_rows_gaussian_posterior(size, n_rows, seed):
    rng, n_others, noise = np.random.default_rng(seed), 6, 0.7
    weights = rng.integers(3, size=(n_rows, n_others)).astype(float)
    weights[:, 0] += 0.5
    values, means = rng.normal(size=weights.shape), rng.normal(size=(n_others, size))
    roots = rng.normal(size=(n_others + 1, size, size))
    *covariances, penalty = roots @ roots.transpose(0, 2, 1) + np.eye(size)
    centre, lower = rng.normal(size=size), np.tril_indices(size)
    side = Side(History.of(sparse.csr_array(weights * (1 + 1j * values))), 0.0, size)
    theirs = to_moments(means, np.array([covariance[lower] for covariance in covariances]))
    mean_moments, squared_error = side.update(theirs, Prior(penalty, centre), noise, None)

    # The other side's bias leaves the design, where a 1 stands, and is taken from the value.
    z = np.column_stack([np.ones(n_others), means[:, 1:]])
    spread = np.array(covariances)
    with_bias, bias_variance = spread[:, 0].copy(), spread[:, 0, 0].copy()
    spread[:, 0] = spread[:, :, 0] = with_bias[:, 0] = 0
    expected_error = 0
    for row, (w, r) in enumerate(zip(weights, values - means[:, 0], strict=True)):
        gram, target = (z.T * w) @ z + np.tensordot(w, spread, 1), (w * r) @ z - w @ with_bias
        mean = np.linalg.solve(gram + penalty, target + penalty @ centre)
        covariance = noise * np.linalg.inv(gram + penalty)
        np.testing.assert_allclose(side.means()[row], mean, atol=1e-9)
        np.testing.assert_allclose(side.covariances()[row], covariance[lower], atol=1e-9)
        expected_error += w @ (r**2 + bias_variance) - 2 * target @ mean
        expected_error += (gram * (covariance + np.outer(mean, mean))).sum()
    assert squared_error == pytest.approx(expected_error)
    np.testing.assert_allclose(mean_moments, side.moments.mean(axis=0), atol=1e-12)


def test_biases_alone_are_ridge_regression():
    weights = np.random.default_rng(0).random(len(Y)) + 0.1
    model = fit(X, Y, weights, n_components=0, alpha=3, tol=0, max_iter=2000)
    design, mean = OneHotEncoder(sparse_output=False).fit_transform(X), np.average(Y, 0, weights)
    ridge = Ridge(alpha=3, fit_intercept=False).fit(design, Y - mean, weights)
    np.testing.assert_allclose(model.predict(X), mean + ridge.predict(design), atol=1e-3)


def test_a_full_matrix_has_its_singular_values_shrunk_by_alpha():
    model = fit(ALL_PAIRS, TRUTH.ravel(), n_components=2, alpha=5, fit_biases=False, tol=0)
    left, values, right = np.linalg.svd(TRUTH)
    assert error(model, left[:, :2] * (values[:2] - 5) @ right[:2]) < 1e-3
    assert not model.user_biases_.any()


@pytest.mark.parametrize("n_components", [2, 10, 25])
def test_the_default_finds_the_noise_and_needs_no_tuning(n_components):
    model = fit(n_components=n_components)
    assert np.sqrt(model.noise_variance_) == pytest.approx(0.3, rel=0.15)
    assert error(model) < 1.1 * min(error(fit(n_components=2, alpha=a)) for a in (0.1, 1, 10))


def test_noise_is_not_learned():
    noise = np.random.default_rng(0).normal(size=len(Y))
    assert fit(X, noise).predict(ALL_PAIRS).std() < 0.15


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_the_units_of_ratings_and_of_weights_do_not_matter(scale):
    expected = fit().predict(X)
    np.testing.assert_allclose(
        fit(X, (Y + 100) * scale).predict(X) / scale - 100, expected, 0, 1e-6
    )
    np.testing.assert_allclose(fit(X, Y, np.full(len(Y), scale)).predict(X), expected, 0, 1e-6)


@pytest.mark.parametrize("parameters", [{}, {"alpha": 0}, {"alpha": 0, "fit_biases": False}])
def test_a_constant_matrix_is_completed(parameters):
    model = MatrixFactorization(n_components=1, random_state=0, **parameters)
    np.testing.assert_allclose(model.complete([[5, 5], [5, None]]), 5, 1e-3)


def test_complete_fills_only_the_gaps_and_keeps_the_container():
    matrix = np.full(TRUTH.shape, np.nan)
    matrix[tuple(X.T)] = Y
    matrix[3] = np.nan
    model, present = MatrixFactorization(random_state=0), ~np.isnan(matrix)
    filled = model.complete(matrix)
    np.testing.assert_array_equal(filled[present], matrix[present])
    assert np.abs(np.delete(filled - TRUTH, 3, 0)).mean() < 0.25
    assert np.corrcoef(filled[3], TRUTH.mean(axis=0))[0, 1] > 0.95
    assert np.isnan(matrix[3]).all()
    frame = pd.DataFrame(matrix, index=range(80, 0, -1)).add_prefix("film ").astype("Float64")
    pd.testing.assert_frame_equal(
        model.complete(frame), pd.DataFrame(filled, frame.index, frame.columns)
    )
    polars = model.complete(pl.from_pandas(frame))
    assert polars.columns == frame.columns.tolist()
    np.testing.assert_allclose(polars, filled)
    masked = np.ma.array(np.nan_to_num(matrix), mask=~present)
    np.testing.assert_allclose(model.complete(masked), filled)
    with pytest.raises(ValueError, match="Every cell"):
        model.complete([[np.nan]])


def test_new_ids_get_the_biases():
    model = fit()
    predicted = model.predict([[999, 4], [7, 999], [999, 999]]) - model.intercept_
    np.testing.assert_allclose(predicted, [model.item_biases_[4], model.user_biases_[7], 0])


def test_a_folded_in_user_is_as_good_as_a_fitted_one():
    late = X[:, 0] < 10
    model = fit(X[~late], Y[~late]).fold_in(X[late], Y[late])
    assert model.users_[-10:].tolist() == list(range(10))
    np.testing.assert_allclose(model.predict(X[late]), fit().predict(X[late]), atol=0.2)


def test_items_with_one_rating_are_not_taken_for_close_neighbours():
    rng, n_items = np.random.default_rng(0), TRUTH.shape[1]
    rare = np.column_stack([rng.integers(len(TRUTH), size=300), n_items + np.arange(300)])
    model = fit(np.vstack([X, rare]), np.append(Y, rng.normal(Y.mean(), Y.std(), 300)))
    table = model.similar_items(range(n_items), 1)
    assert (table["similar_item"] < n_items).mean() > 0.9


def test_similarity_divides_by_the_expected_lengths():
    model = fit(n_components=2)
    lower = np.zeros((len(model.items_), 3, 3))
    lower[:, *np.tril_indices(3)] = model.item_covariances_
    covariances = (lower + np.tril(lower, -1).transpose(0, 2, 1))[:, 1:, 1:]
    users, effects = model.user_factors_, model.user_factors_ @ model.item_factors_.T
    squares = (effects**2).sum(axis=0) + np.einsum("uj,ijk,uk->i", users, covariances, users)
    expected = effects[:, 0] @ effects / np.sqrt(squares[0] * squares)
    table = model.similar_items(0, 5)
    np.testing.assert_allclose(table["similarity"], np.sort(expected[1:])[:-6:-1])


def test_reaching_max_iter_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert fit(max_iter=2).n_iter_ == 2
