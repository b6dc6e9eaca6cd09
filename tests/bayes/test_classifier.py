import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from skconcepts.bayes import MCMCClassifier
from tests.data import rare_events

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def fit(X, y, **parameters):
    return MCMCClassifier(random_state=0, **parameters).fit(X, y)


@pytest.mark.parametrize("y", [[0, 1, 0, 0, 1, 1], [0, 0, 0, 1, 1, 1]], ids=["mixed", "separable"])
def test_a_skewed_posterior_equals_numerical_integration(y):
    x, signs = np.arange(6.0), 2 * np.array(y) - 1
    model = fit(x[:, None], y, coef_prior=(0.5, 3), intercept_prior=(-1, 4), n_draws=4000)
    level, slope = np.meshgrid(np.linspace(-22, 14, 500), np.linspace(-6, 14, 500))
    density = log_expit(signs * (level[..., None] + slope[..., None] * x)).sum(axis=2)
    density = np.exp(density + stats.norm.logpdf(slope, 0.5, 3) + stats.norm.logpdf(level, -1, 4))
    density /= density.sum()
    for grid, (_, row) in zip((level, slope), model.summary(0.9).iterrows(), strict=True):
        assert row["mean"] == pytest.approx((density * grid).sum(), abs=4 * row["mcse"])
        assert density[grid < row["low"]].sum() == pytest.approx(0.05, abs=0.012)
        assert density[grid > row["high"]].sum() == pytest.approx(0.05, abs=0.012)
    chance = expit(level + 4 * slope)
    assert model.predict_proba([[4]])[0, 1] == pytest.approx((density * chance).sum(), abs=0.01)
    low, high = model.predict_interval([[4]], confidence_level=0.8)[0, 1]
    assert density[(low < chance) & (chance < high)].sum() == pytest.approx(0.8, abs=0.02)


def test_three_classes_equal_importance_sampling_from_the_prior():
    x, y = np.linspace(-1, 2, 8), np.array([0, 0, 1, 0, 1, 2, 1, 2])
    means = np.array([[-1, 0, 0.5], [0, 1, 2]])
    priors = {"intercept_prior": (means[0], 1), "coef_prior": {0: (means[1], 1.5)}}
    model = fit(x[:, None], np.array([*"abc"])[y], n_draws=3000, **priors)
    draws = np.random.default_rng(0).normal(means, [[1], [1.5]], size=(200_000, 2, 3))
    scores = draws[:, None, 0] + x[:, None] * draws[:, None, 1]
    weights = softmax(log_softmax(scores, axis=2)[:, np.arange(8), y].sum(axis=1))
    expected = np.tensordot(weights, softmax(scores, axis=2), 1)
    np.testing.assert_allclose(model.predict_proba(x[:, None]), expected, atol=0.01)
    slopes = weights @ draws[:, 1]
    np.testing.assert_allclose(model.coef_[:, 0], slopes - slopes.mean(), atol=0.04)
    assert model.posterior_.names[:3] == ["intercept[a]", "x0[a]", "intercept[b]"]


def test_many_rows_approach_maximum_likelihood():
    X, y = rare_events(20_000, intercept=-1)
    model, peer = fit(X, y, n_draws=400, n_warmup=50), LogisticRegression(C=1e9, tol=1e-8).fit(X, y)
    np.testing.assert_allclose(model.coef_, peer.coef_, atol=0.003)
    chances, columns = peer.predict_proba(X), np.c_[np.ones(len(X)), X]
    errors = np.diag(np.linalg.inv(columns.T * chances.prod(axis=1) @ columns)) ** 0.5
    np.testing.assert_allclose(model.summary()["sd"], errors, rtol=0.1)


@pytest.mark.parametrize("load", [load_breast_cancer, load_iris])
def test_unscaled_and_nearly_separable_tables_mix_by_default(load):
    X, y = load(return_X_y=True)
    model = fit(X, y)
    assert model.ess_.min() > 800
    assert model.score(X, y) > 0.96


def test_a_belief_about_the_intercept_far_from_the_data():
    X, y = rare_events(200, intercept=0)
    model = fit(X + np.array([0, 0, 1.7e9]), y, intercept_prior=(0, 1e-3))
    assert model.intercept_draws_.std() == pytest.approx(1e-3, rel=0.1)
    np.testing.assert_allclose(model.coef_[0, :2], fit(X[:, :2], y).coef_[0], atol=0.05)


def test_a_level_seen_once_does_not_get_certainty():
    X, y = rare_events(500, intercept=0)
    X[:, 2] = np.arange(500) == y.argmax()
    assert 0.5 < fit(X, y).predict_proba([[0, 0, 1]])[0, 1] < 0.85


def test_the_default_prior_widens_only_for_large_effects():
    X, y = rare_events(300, intercept=0)
    assert fit(X, y).prior_scale_ == 1
    steep = np.random.default_rng(1).logistic(size=300) < X @ [6, -5, 4]
    model = fit(X, steep)
    assert model.prior_scale_ > 2
    np.testing.assert_allclose(model.coef_[0], [6, -5, 4], rtol=0.35)


def test_no_intercept():
    model = fit(*rare_events(200, intercept=1), fit_intercept=False)
    assert model.posterior_.names == ["x0", "x1", "x2"]
    np.testing.assert_allclose(model.predict_proba([[0, 0, 0]]), 0.5)


def test_short_chains_warn_and_empty_beliefs_are_refused():
    X, y = load_iris(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="Raise n_draws"):
        fit(X, y, n_draws=20, n_warmup=0)
    with pytest.raises(ValueError, match="all 3 classes the same mean"):
        fit(X, y, coef_prior={0: (1, 1)})
    with pytest.raises(ValueError, match="only one class"):
        fit(X[:50], y[:50])
