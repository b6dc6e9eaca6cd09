from itertools import product

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from skconcepts.inspection import LocalSurrogateExplainer

X = np.random.default_rng(0).normal(size=(200, 4))


def bent(X):
    return X[:, 0] * X[:, 1] + np.abs(X[:, 2])


@pytest.mark.parametrize("n_features", [1, 5, 80])
def test_a_linear_model_has_the_closed_form(n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, n_features)) * 10.0 ** rng.integers(-3, 6, n_features)
    model = LinearRegression().fit(X, rng.normal(size=100))
    found = LocalSurrogateExplainer(model, random_state=0).fit(X).explain(X[:3])
    np.testing.assert_allclose(found.values, model.coef_ * (X[:3] - X.mean(axis=0)), atol=1e-8)
    np.testing.assert_allclose(found.baselines, model.predict(X).mean(), atol=1e-8)
    np.testing.assert_allclose(found.fidelity, 1)


@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_an_attribution_is_the_mean_effect_of_keeping_the_feature(rate):
    row, expected = np.array([2.0, 1.5, 0.1, 3]), np.zeros(4)
    for keep in map(np.array, product([False, True], repeat=4)):
        chances = np.where(keep, 1 - rate, rate)
        expected += bent(np.where(keep, row, X)).mean() * (2 * keep - 1) * chances.prod() / chances
    explainer = LocalSurrogateExplainer(bent, replace_rate=rate, n_samples=20_000, random_state=0)
    found = explainer.fit(X).explain([row])
    np.testing.assert_allclose(found.values[0], expected, atol=0.05)
    assert 0 < found.standard_errors.max() < 0.03


def test_fidelity_tells_an_additive_model_from_others():
    def fidelity(model):
        return LocalSurrogateExplainer(model, random_state=0).fit(X).explain([[2] * 4]).fidelity[0]

    assert fidelity(lambda X: np.ones(len(X))) == 1
    assert 0.6 < fidelity(bent) < 0.97 < fidelity(lambda X: np.tanh(X).sum(axis=1))
    assert fidelity(lambda X: np.sin(1e4 * X.sum(axis=1)) * (X != 2).any(axis=1)) < 0.05


def test_max_features_keeps_the_strongest_and_reports_their_fidelity():
    explainer = LocalSurrogateExplainer(lambda X: X @ [1, 5, 0.1, -4], max_features=2)
    found = explainer.set_params(random_state=0).fit(X).explain([[2, 2, 2, 2]])
    assert found.values[0].nonzero()[0].tolist() == [1, 3]
    assert found.fidelity[0] == pytest.approx(41 / 42, abs=0.01)


def test_too_few_samples_are_refused():
    with pytest.raises(ValueError, match="needs n_samples from"):
        LocalSurrogateExplainer(bent, n_samples=12).fit(X).transform(X[:1])
