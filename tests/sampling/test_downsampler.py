import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from skconcepts.sampling import UpweightingDownsampler
from tests.data import rare_events

ROWS = np.c_[:1000]
Y = np.repeat([1, 0], [100, 900])


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, tags=None, note=None):
        self.classes_, self.weights_, self.tags_, self.note_ = (
            np.unique(y),
            sample_weight,
            tags,
            note,
        )
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


@pytest.fixture(params=[False, True], ids=["routing off", "routing on"])
def routing(request):
    with config_context(enable_metadata_routing=request.param):
        yield request.param


@pytest.mark.parametrize("correction", ["weights", "log_odds"])
@pytest.mark.parametrize(("weights", "rate"), [(None, 0.1), (1 + 2 * Y, 0.25)])
def test_a_constant_feature_gives_the_base_rate(correction, weights, rate):
    model = UpweightingDownsampler(LogisticRegression(tol=1e-9), factor=9, correction=correction)
    model.fit(0 * ROWS, Y, sample_weight=weights)
    assert_allclose(model.predict_proba([[0]]), [[1 - rate, rate]], atol=1e-6)
    assert_array_equal(model.sample_weight_[Y[model.sample_indices_] == 0], [9] * 100)


@pytest.mark.parametrize(
    "classifier", [LogisticRegression(), HistGradientBoostingClassifier(random_state=0)]
)
def test_keeping_a_twentieth_stays_calibrated(classifier):
    (X, y), (new_X, new_y) = rare_events(200_000, -4.5), rare_events(200_000, -4.5, seed=1)
    model = UpweightingDownsampler(classifier, factor=20, random_state=0).fit(X, y)
    assert model.predict_proba(new_X)[:, 1].mean() == pytest.approx(new_y.mean(), rel=0.05)


@pytest.mark.parametrize("correction", ["weights", "log_odds"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_outputs_agree(correction, n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, n_classes))
    utilities = X + [0, -3, -2][:n_classes] + rng.gumbel(size=X.shape)
    y = np.array(["ok", "fraud", "odd"])[utilities.argmax(axis=1)]
    model = UpweightingDownsampler(LogisticRegression(), correction=correction, random_state=0)
    probabilities, scores = model.fit(X, y).predict_proba(X), model.decision_function(X)
    assert_array_equal(model.predict(X), model.classes_[probabilities.argmax(axis=1)])
    if n_classes == 2:
        assert_allclose(expit(scores), probabilities[:, 1])
    else:
        assert_allclose(softmax(scores, axis=1), probabilities)
    assert_allclose(
        probabilities.mean(axis=0), np.unique(y, return_counts=True)[1] / len(y), rtol=0.06
    )


def test_auto_mends_the_shift_of_a_model_that_cannot_fit_the_truth():
    X, y = make_classification(100_000, 20, n_informative=6, weights=[0.98], random_state=0)
    rates = {}
    for correction in ("log_odds", "auto"):
        model = UpweightingDownsampler(
            LogisticRegression(), factor=20, correction=correction, random_state=0
        )
        rates[correction] = model.fit(X, y).predict_proba(X)[:, 1].mean() / y.mean()
    assert rates["log_odds"] != pytest.approx(1, abs=0.07)
    assert rates["auto"] == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("correction", ["auto", "log_odds"])
def test_a_model_that_fits_is_shifted_by_exactly_the_factor(correction):
    X, y = rare_events(20_000)
    model = UpweightingDownsampler(
        LogisticRegression(), factor=8, correction=correction, random_state=0
    )
    shift = model.fit(X, y).decision_function(X) - model.estimator_.decision_function(X)
    assert_allclose(shift, -np.log(8), rtol=1e-3)


def test_auto_takes_weights_only_without_probabilities():
    X, y = rare_events()
    by_weights = UpweightingDownsampler(LinearSVC()).fit(X, y)
    by_odds = UpweightingDownsampler(KNeighborsClassifier()).fit(X, y)
    assert (by_weights.correction_, by_odds.correction_) == ("weights", "log_odds")
    assert not hasattr(by_weights, "predict_proba")
    assert np.isfinite(by_odds.decision_function(X)).all()
    with pytest.raises(ValueError, match="needs predict_proba"):
        UpweightingDownsampler(LinearSVC(), correction="log_odds").fit(X, y)


@pytest.mark.parametrize("given", [None, ROWS[:, 0] + 1.0])
def test_the_final_step_of_nested_pipelines_gets_the_weights(routing, given):
    wrapped = make_pipeline(StandardScaler(), make_pipeline(StandardScaler(), Recorder()))
    model = UpweightingDownsampler(wrapped, factor=9).fit(ROWS, Y, sample_weight=given)
    rows = model.sample_indices_
    expected = np.where(Y[rows], 1, 9) * (1 if given is None else given[rows])
    assert_array_equal(model.estimator_[-1][-1].weights_, expected)


def test_a_wrapped_search_gets_the_weights(routing):
    search = GridSearchCV(Recorder(), {}, scoring="accuracy")
    if routing:
        search.estimator.set_score_request(sample_weight=True)
        search.scoring = None
    model = UpweightingDownsampler(search, factor=9).fit(ROWS, Y)
    assert model.estimator_.best_estimator_.weights_.sum() == 1000


def test_weights_arrive_through_an_outer_pipeline(routing):
    name = "sample_weight" if routing else "upweightingdownsampler__sample_weight"
    pipeline = make_pipeline("passthrough", UpweightingDownsampler(Recorder(), factor=9))
    pipeline.fit(ROWS, Y, **{name: np.full(1000, 2)})
    assert pipeline[-1].estimator_.weights_.sum() == 2000


def test_weights_given_by_step_name_are_multiplied():
    model = UpweightingDownsampler(make_pipeline(StandardScaler(), Recorder()), factor=9)
    model.fit(ROWS, Y, recorder__sample_weight=np.full(1000, 2))
    assert model.estimator_[-1].weights_.sum() == 2000


def test_a_final_step_that_takes_no_weights_is_refused(routing):
    wrapped = make_pipeline(StandardScaler(), KNeighborsClassifier())
    with pytest.raises(ValueError, match="KNeighborsClassifier does not take"):
        UpweightingDownsampler(wrapped, correction="weights").fit(ROWS, Y)


def test_routing_honours_an_alias_and_a_refusal():
    with config_context(enable_metadata_routing=True):
        aliased = make_pipeline(Recorder().set_fit_request(sample_weight="cost"))
        assert UpweightingDownsampler(aliased).fit(ROWS, Y).estimator_[-1].weights_.sum() == 1000
        refusing = make_pipeline(Recorder().set_fit_request(sample_weight=False))
        with pytest.raises(ValueError, match="does not take or request"):
            UpweightingDownsampler(refusing).fit(ROWS, Y)


def test_row_aligned_parameters_follow_their_rows(routing):
    recorder = Recorder().set_fit_request(tags=True, note=True) if routing else Recorder()
    model = UpweightingDownsampler(recorder).fit(ROWS, Y, tags=list(range(1000)), note="x" * 1000)
    assert model.estimator_.tags_ == model.sample_indices_.tolist()
    assert model.estimator_.note_ == "x" * 1000


def test_bad_values_are_refused_even_in_rows_that_would_be_dropped():
    model = UpweightingDownsampler(LogisticRegression(), factor=9, random_state=0)
    dropped = ~np.isin(ROWS[:, 0], model.fit(ROWS, Y).sample_indices_)
    with pytest.raises(ValueError, match="X contains NaN"):
        model.fit(np.where(dropped[:, None], np.nan, ROWS), Y)
    with pytest.raises(ValueError, match="negative"):
        model.fit(ROWS, Y, sample_weight=np.where(dropped, -1, 1))
    with pytest.raises(ValueError, match="y has 1000 entries for 1001 rows"):
        model.fit(np.c_[:1001], Y)


def test_raw_text_goes_to_a_wrapped_pipeline():
    texts = ["win cash" if spam else "see you" for spam in Y]
    model = UpweightingDownsampler(make_pipeline(CountVectorizer(), LogisticRegression()))
    assert model.fit(texts, Y).predict(["cash win", "you see"]).tolist() == [1, 0]


@pytest.mark.parametrize("classifier", [LogisticRegression(), LinearSVC()])
def test_inside_calibration_and_threshold_tuning(routing, classifier):
    X, y = rare_events(10_000)
    model = UpweightingDownsampler(classifier, random_state=0)
    weights = np.ones(len(y)) if routing else None
    calibrated = CalibratedClassifierCV(model).fit(X, y, sample_weight=weights)
    assert calibrated.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.05)
    tuned = TunedThresholdClassifierCV(model, scoring="f1").fit(X, y)
    assert f1_score(y, tuned.predict(X)) > f1_score(y, model.fit(X, y).predict(X)) + 0.1


@pytest.mark.parametrize("ensemble", [VotingClassifier, StackingClassifier])
def test_ensembles_are_corrected(routing, ensemble):
    model = UpweightingDownsampler(ensemble([("only", LogisticRegression())])).fit(0 * ROWS, Y)
    assert_allclose(model.estimator_.estimators_[0].predict_proba([[0]]), [[0.9, 0.1]], atol=0.01)


def test_a_wrapped_search_scores_with_the_weights():
    search = GridSearchCV(make_pipeline(StandardScaler(), LinearSVC()), {}, error_score="raise")
    with config_context(enable_metadata_routing=True):
        model = UpweightingDownsampler(search).fit(0 * ROWS, Y)
    assert model.estimator_.best_score_ == pytest.approx(0.9)


def test_a_wrapped_threshold_is_refused():
    with pytest.raises(ValueError, match="other way round"):
        UpweightingDownsampler(TunedThresholdClassifierCV(LogisticRegression())).fit(ROWS, Y)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("sampling", ["uniform", "importance"])
def test_a_logistic_regressions_scores_give_what_its_probabilities_do(n_classes, sampling):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    y = (X + rng.gumbel(size=X.shape) + [3, 0, 0])[:, :n_classes].argmax(axis=1)
    model = UpweightingDownsampler(
        LogisticRegression(), factor=5, sampling=sampling, correction="log_odds", random_state=0
    ).fit(X, y)
    chances = model.predict_proba(X)
    np.testing.assert_array_equal(model.predict(X), chances.argmax(axis=1))
    logs = np.log(chances)
    expected = logs[:, 1] - logs[:, 0] if n_classes == 2 else logs
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-9)
