import numpy as np
import pandas as pd
import pytest
from scipy.stats import loguniform, uniform
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.datasets import make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline

from skconcepts.model_selection import EvolutionarySearchCV

X, Y = make_regression(60, 30, noise=80, random_state=0)


class Peak(BaseEstimator):
    def __init__(self, x=0.0, limit=1):
        self.x, self.limit = x, limit

    def fit(self, X, y=None):
        if self.x > self.limit:
            raise ValueError("x is too large")
        return self

    def score(self, X, y=None):
        return -abs(self.x - 0.3)


def search(estimator, space, **parameters):
    return EvolutionarySearchCV(estimator, space, **{"cv": 2, "random_state": 0} | parameters)


def scores_by_candidate(fitted):
    results = fitted.cv_results_
    keys = (str(sorted(params.items())) for params in results["params"])
    return dict(zip(keys, results["mean_test_score"], strict=True))


def test_a_small_space_gives_the_grid_search():
    space = [
        {"model": [Ridge()], "model__alpha": (0.1, 1, 10), "model__fit_intercept": [True, False]},
        {"model": [KNeighborsRegressor()], "model__n_neighbors": np.arange(1, 9)},
    ]
    pipeline, groups = Pipeline([("model", Ridge())]), np.arange(60) % 6
    grid = GridSearchCV(pipeline, space, cv=GroupKFold(2)).fit(X, Y, groups=groups)
    for routing in (False, True):
        with config_context(enable_metadata_routing=routing):
            ours = search(pipeline, space, cv=GroupKFold(2)).fit(X, Y, groups=groups)
        assert len(ours.cv_results_["params"]) == 14
        assert sorted(scores_by_candidate(ours).values()) == sorted(
            scores_by_candidate(grid).values()
        )
        assert set(ours.cv_results_) == {*grid.cv_results_, "generation"}
        np.testing.assert_array_equal(ours.predict(X), grid.predict(X))


@pytest.mark.parametrize(("refit", "peak"), [("high", 0.8), ("low", 0.2), (False, 0.2)])
def test_of_several_metrics_it_follows_the_one_that_refits(refit, peak):
    scoring = {"low": lambda m, X, y: -abs(m.x - 0.2), "high": lambda m, X, y: -abs(m.x - 0.8)}
    fitted = search(Peak(), {"x": uniform()}, n_iter=25, scoring=scoring, refit=refit).fit(X, Y)
    assert np.median(fitted.cv_results_["param_x"].data[-9:]) == pytest.approx(peak, abs=0.05)


@pytest.mark.parametrize("cv", [KFold(2, shuffle=True), ShuffleSplit(2), KFold(2).split(X)])
def test_every_generation_has_the_same_folds(cv):
    fitted = search(Peak(), {"x": uniform()}, n_iter=16, cv=cv, scoring=lambda m, X, y: y.sum())
    assert len(set(fitted.fit(X, Y).cv_results_["split0_test_score"])) == 1


@pytest.mark.parametrize("error_score", [np.nan, -9])
def test_generations_that_fail_wholly_are_recorded_and_survived(error_score):
    options = {"population_size": 2, "generation_size": 1, "error_score": error_score}
    fitted = search(Peak(limit=0.3), {"x": np.arange(20) / 10}, return_train_score=True, **options)
    with pytest.warns((FitFailedWarning, UserWarning)) as caught:
        table = pd.DataFrame(fitted.fit(X, Y).cv_results_)
    assert any("x is too large" in str(w.message) and "Every fit" in str(w.message) for w in caught)
    assert sorted(table["param_x"]) == (np.arange(20) / 10).tolist()
    failed = table[table["param_x"] > 0.3]
    np.testing.assert_array_equal(failed[["mean_test_score", "split1_train_score"]], error_score)
    assert set(failed["rank_test_score"]) == {5}
    assert fitted.best_params_ == {"x": 0.3}


def test_nothing_but_failures_and_raising():
    with pytest.raises(ValueError, match="fits failed"):
        search(Peak(limit=-1), {"x": uniform()}, n_iter=13).fit(X, Y)
    with pytest.raises(ValueError, match=r"^x is too large"):
        search(Peak(limit=0.5), {"x": uniform()}, error_score="raise").fit(X, Y)


def test_processes_change_nothing(capsys):
    space = {"alpha": loguniform(1e-3, 1e3)}
    serial = search(Ridge(), space, n_iter=14, verbose=1).fit(X, Y)
    assert "Evolving" in capsys.readouterr().err
    parallel = search(Ridge(), space, n_iter=14, n_jobs=2).fit(X, Y)
    assert scores_by_candidate(parallel) == pytest.approx(scores_by_candidate(serial))
    assert list(serial.cv_results_["generation"]) == [0] * 10 + [1] * 3 + [2]


def test_score_takes_weights():
    weights, fitted = np.arange(60), search(Ridge(), {"alpha": [9]}).fit(X, Y)
    expected = r2_score(Y, fitted.predict(X), sample_weight=weights)
    assert fitted.score(X, Y, sample_weight=weights) == pytest.approx(expected)
    with config_context(enable_metadata_routing=True):
        model = Ridge().set_score_request(sample_weight=True)
        routed = search(model, {"alpha": [9]}).fit(X, Y)
        assert routed.score(X, Y, sample_weight=weights) == pytest.approx(expected)
