import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.ensemble import IsolationForest
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skconcepts.metrics import PerplexityScorer, perplexity
from tests.data import rare_events

X, Y = rare_events(300, intercept=0)
THREE = np.array(["b", "a", "c"])[np.where(X[:, 2] > 0.7, 2, Y)]
WEIGHTS = np.random.default_rng(0).random(300)


class Die(BaseEstimator):
    """Every token has the same chance."""

    def __init__(self, sides=6):
        self.sides = sides

    def fit(self, X, y=None):
        self.fitted_ = True
        return self

    def count_tokens(self, X):
        return np.array([len(row) for row in X])

    def score_samples(self, X):
        return -np.log(self.sides) * self.count_tokens(X)


@pytest.mark.parametrize("y", [Y, THREE])
def test_classifier_equals_exp_of_log_loss(y):
    model = LogisticRegression().fit(X, y)
    expected = np.exp(log_loss(y, model.predict_proba(X), sample_weight=WEIGHTS))
    assert perplexity(y, model.predict_proba(X), sample_weight=WEIGHTS) == pytest.approx(expected)
    assert PerplexityScorer()(model, X, y, WEIGHTS) == pytest.approx(-expected)


def test_probabilities_of_the_positive_class():
    assert perplexity(["spam", "ham"], [0.25, 0.75], pos_label="spam") == pytest.approx(4)


def test_density_model_is_scored_per_row_without_y():
    model = GaussianMixture(2, random_state=0)
    scores = cross_val_score(model, X, scoring=PerplexityScorer())
    np.testing.assert_allclose(scores, -np.exp(-cross_val_score(model, X)))


def test_tokens_are_counted_inside_pipelines_and_searches():
    texts = ["a b c", "a", "b c c c a", "c a"]
    split = FunctionTransformer(lambda rows: [row.split() for row in rows])
    pipeline = make_pipeline(split, "passthrough", make_pipeline(Die()))
    grid = {"pipeline__die__sides": [6, 3]}
    search = GridSearchCV(pipeline, grid, scoring=PerplexityScorer(), cv=2).fit(texts)
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], [-6, -3])
    assert PerplexityScorer()(search, texts) == pytest.approx(-3)


def test_an_impossible_outcome_is_infinite_unless_it_weighs_nothing():
    assert perplexity([1, 0], [0.0, 0.5]) == np.inf
    assert perplexity([1, 0], [0.0, 0.5], sample_weight=[0, 1]) == pytest.approx(2)


def test_undefined():
    with pytest.warns(UndefinedMetricWarning, match="no token"):
        assert np.isnan(perplexity(log_likelihood=[0.0], n_tokens=[0]))
    with pytest.warns(UndefinedMetricWarning, match="never saw"):
        assert np.isnan(PerplexityScorer()(LogisticRegression().fit(X, Y), X, 2 * Y))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_true": [0.25, 0.25]}, "log_likelihood"),
        ({"y_true": [0, 1], "y_proba": [-2.0, 3.0]}, "probabilities"),
        ({"y_true": [0, 1], "y_proba": [[0.5, 0.9], [0.5, 0.5]]}, "row 0 sums"),
        ({"log_likelihood": [-1, np.nan]}, "row 1"),
        ({"log_likelihood": [-1, -1], "n_tokens": [1]}, "n_tokens"),
        ({"log_likelihood": [-1], "n_tokens": [-1]}, "n_tokens"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        perplexity(**arguments)


@pytest.mark.parametrize("model", [IsolationForest(n_estimators=3), LinearRegression()])
def test_a_model_without_likelihoods_is_refused(model):
    with pytest.raises(ValueError, match="no probabilities"):
        PerplexityScorer()(model.fit(X, Y), X, Y)
