import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from skconcepts.metrics import AUCScorer, FScorer, PrecisionScorer, RecallScorer
from tests.data import rare_events

X, Y = rare_events(600, intercept=-0.5)
THREE = np.where(X[:, 2] > 0.7, 2, Y)
WEIGHTS = np.random.default_rng(0).random(600)
BINARY = {
    "roc_auc": AUCScorer(),
    "f1": FScorer(),
    "precision": PrecisionScorer(),
    "recall": RecallScorer(),
}
MULTICLASS = {
    "roc_auc_ovr": AUCScorer(),
    "roc_auc_ovo_weighted": AUCScorer(multi_class="ovo", average="weighted"),
    "f1_macro": FScorer(),
    "recall_micro": RecallScorer(average="micro"),
}
MULTILABEL = {"roc_auc": AUCScorer(), "f1_macro": FScorer()}


@pytest.mark.parametrize(
    ("model", "y", "scorers"),
    [
        (LogisticRegression(), Y, BINARY),
        (GaussianNB(), Y, BINARY),
        (LogisticRegression(), THREE, MULTICLASS),
        (KNeighborsClassifier(), np.c_[Y, THREE == 2], MULTILABEL),
    ],
)
def test_cross_validation_equals_scikit_learn(model, y, scorers):
    ours, theirs = (cross_validate(model, X, y, scoring=s) for s in (scorers, list(scorers)))
    for name in scorers:
        assert_allclose(ours[f"test_{name}"], theirs[f"test_{name}"], atol=1e-12)


@pytest.mark.parametrize("routing", [False, True])
def test_weighted_multimetric_search_equals_scikit_learn(routing):
    with config_context(enable_metadata_routing=routing):
        model, peers = LogisticRegression(), {name: get_scorer(name) for name in BINARY}
        if routing:
            model.set_fit_request(sample_weight=True)
            peers = {name: s.set_score_request(sample_weight=True) for name, s in peers.items()}
        ours, theirs = (
            GridSearchCV(model, {"C": [0.1, 1]}, scoring=scoring, refit=False, n_jobs=2)
            .fit(X, Y, sample_weight=WEIGHTS)
            .cv_results_
            for scoring in (BINARY, peers)
        )
    for name in BINARY:
        assert_allclose(ours[f"mean_test_{name}"], theirs[f"mean_test_{name}"], atol=1e-12)


def test_weights_can_be_declined_or_renamed():
    with config_context(enable_metadata_routing=True):
        scoring = {
            "renamed": clone(AUCScorer().set_score_request(sample_weight="cost")),
            "declined": AUCScorer().set_score_request(sample_weight=False),
        }
        rows, model = np.arange(600), LogisticRegression()
        scores = cross_validate(
            model, X, Y, scoring=scoring, cv=[(rows, rows)], params={"cost": WEIGHTS}
        )
    risk = model.fit(X, Y).decision_function(X)
    assert_allclose(scores["test_renamed"], roc_auc_score(Y, risk, sample_weight=WEIGHTS))
    assert_allclose(scores["test_declined"], roc_auc_score(Y, risk))


@pytest.mark.parametrize("model", [LogisticRegression(), GaussianNB()])
def test_text_labels(model):
    labels = np.array(["ok", "fraud"])[Y]
    on_text, on_numbers = clone(model).fit(X, labels), clone(model).fit(X, Y)
    assert AUCScorer()(on_text, X, labels) == pytest.approx(AUCScorer()(on_numbers, X, Y))
    for scorer in (FScorer(), AUCScorer(max_fpr=0.2)):
        with pytest.raises(ValueError, match="pos_label"):
            scorer(on_text, X, labels)
        named = clone(scorer).set_params(pos_label="fraud")
        assert named(on_text, X, labels) == pytest.approx(scorer(on_numbers, X, Y))


@pytest.mark.parametrize(("fitted_on", "y"), [(Y, 0 * Y), (THREE, Y), (Y, THREE)])
def test_a_fold_with_other_classes_is_undefined(fitted_on, y):
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(AUCScorer()(GaussianNB().fit(X, fitted_on), X, y))
