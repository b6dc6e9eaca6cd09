from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from skconcepts.inspection import ShapleyExplainer, _base, _coalitions


def tangled(X):
    return np.sin(X[:, 0] * X[:, 1] * X[:, 2]) + np.tanh(X[:, 1:].sum(axis=1)) * X[:, -1]


def by_definition(model, row, background):
    values, orders = np.zeros(len(row)), list(permutations(range(len(row))))
    for order in orders:
        mixed = background.copy()
        for feature in order:
            before = model(mixed).mean()
            mixed[:, feature] = row[feature]
            values[feature] += model(mixed).mean() - before
    return values / len(orders)


@settings(max_examples=25)
@given(st.integers(0, 10_000), st.integers(3, 5), st.integers(1, 6))
def test_exact_values_equal_the_definition(seed, n_features, n_background):
    X = np.random.default_rng(seed).integers(3, size=(n_background + 1, n_features)) * 1.0
    explanation = ShapleyExplainer(tangled).fit(X[1:]).explain(X[:2])
    expected = [by_definition(tangled, row, X[1:]) for row in X[:2]]
    np.testing.assert_allclose(explanation.values, expected, atol=1e-12)
    assert not explanation.standard_errors.any()


@pytest.mark.parametrize("n_features", [1, 4, 60])
def test_a_linear_model_has_the_closed_form(n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, n_features))
    model = LinearRegression().fit(X, rng.normal(size=80))
    values = ShapleyExplainer(model).fit(X).transform(X[:3])
    np.testing.assert_allclose(values, model.coef_ * (X[:3] - X.mean(axis=0)), atol=1e-12)


def test_sampled_values_add_up_and_their_errors_are_honest():
    X = np.random.default_rng(0).normal(size=(40, 12))
    exact = ShapleyExplainer(tangled, method="exact").fit(X).transform(X[:1])
    scores = []
    for seed in range(40):
        found = ShapleyExplainer(tangled, n_samples=1, random_state=seed).fit(X).explain(X[:1])
        assert found.values.sum() == pytest.approx(tangled(X)[0] - tangled(X).mean())
        scores.append((found.values - exact) / found.standard_errors)
    assert abs(np.mean(scores)) < 0.1
    assert 0.9 < np.std(scores) < 1.2
    finer = ShapleyExplainer(tangled, n_samples=30_000, random_state=0).fit(X).explain(X[:1])
    assert finer.standard_errors.mean() < found.standard_errors.mean() / 3


def test_an_unused_feature_gets_exactly_nothing():
    X = np.random.default_rng(0).normal(size=(10, 15))
    values = ShapleyExplainer(lambda X: tangled(X[:, 1:])).fit(X).transform(X[:2])
    np.testing.assert_allclose(values[:, 0], 0, atol=1e-15)


@pytest.mark.parametrize("method", ["exact", "permutation"])
def test_blocks_batches_and_threads_change_nothing(monkeypatch, method):
    X = np.random.default_rng(0).integers(4, size=(6, 9)) * 1.0
    explainer = ShapleyExplainer(tangled, method=method, n_samples=600, random_state=0).fit(X)
    expected = explainer.explain(X)
    monkeypatch.setattr(_coalitions, "_BLOCK_CELLS", 500)
    monkeypatch.setattr(_base, "_BATCH_ROWS", 77)
    found = explainer.set_params(n_jobs=2).explain(X)
    np.testing.assert_allclose(found.values, expected.values, atol=1e-12)
    np.testing.assert_allclose(found.standard_errors, expected.standard_errors, atol=1e-12)


def test_the_background_keeps_the_mean_prediction():
    X = np.random.default_rng(0).normal(size=(2000, 3))
    baseline = ShapleyExplainer(tangled, random_state=0).fit(X).explain(X[:1]).baselines[0]
    assert baseline == pytest.approx(tangled(X).mean(), abs=0.01)


def test_too_many_features_for_exact_are_refused():
    X = np.eye(17)
    with pytest.raises(ValueError, match="at most 16"):
        ShapleyExplainer(tangled, method="exact").fit(X).transform(X)
