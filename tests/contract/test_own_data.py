"""The contract, on data of each estimator's own kind."""

import copy
import inspect
import io
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from skconcepts._core.columns import count_rows, take_rows
from tests.comparing import assert_same
from tests.contract.scenario import METHODS, all_scenarios, answers

SCENARIOS = all_scenarios()


def each(condition=lambda scenario: True):
    return pytest.mark.parametrize("scenario", filter_by(condition), ids=lambda s: s.name)


def filter_by(condition):
    return [scenario for scenario in SCENARIOS if condition(scenario)]


def subset(scenario, rows):
    return take_rows(scenario.X, rows), None if scenario.y is None else take_rows(scenario.y, rows)


def fit(scenario, estimator=None, X=None, y=None, **params):
    estimator = clone(scenario.estimator) if estimator is None else estimator
    X, y = (scenario.X, scenario.y) if X is None else (X, y)
    return estimator if scenario.is_scorer else estimator.fit(X, y, **params)


def outputs(scenario, fitted, X=None):
    """Everything that a fitted estimator says about some rows."""
    X = scenario.X if X is None else X
    if scenario.is_scorer:
        return {"score": fitted(clone(scenario.model).fit(scenario.X, scenario.y), X, scenario.y)}
    return answers(fitted, X, scenario.result)


def read_only(data):
    if isinstance(data, np.ndarray):
        data.flags.writeable = False
    return data


@each()
def test_clone_and_set_params_give_the_same_result(scenario):
    rebuilt = clone(scenario.estimator)
    rebuilt.set_params(**clone(scenario.estimator).get_params())
    assert_same(outputs(scenario, fit(scenario, rebuilt)), outputs(scenario, fit(scenario)))


@each()
def test_pickle_holds_only_arrays_builtins_and_estimators(scenario):
    fitted, modules = fit(scenario), set()
    expected = outputs(scenario, fitted)

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    assert_same(outputs(scenario, Recorder(io.BytesIO(pickle.dumps(fitted))).load()), expected)
    allowed = ("builtins", "datetime", "numpy", "sklearn")
    assert {m for m in modules if m.partition(".")[0] not in allowed} == {"skconcepts._core.base"}


@each(lambda s: not s.is_scorer)
def test_refit_equals_a_fresh_fit(scenario):
    used = fit(scenario, None, *subset(scenario, np.arange(count_rows(scenario.X) // 2)))
    outputs(scenario, used)
    assert_same(outputs(scenario, fit(scenario, used)), outputs(scenario, fit(scenario)))


@each()
def test_inputs_and_parameters_are_unchanged(scenario):
    X, y = (read_only(data) for data in copy.deepcopy((scenario.X, scenario.y)))
    estimator = clone(scenario.estimator)
    parameters = joblib.hash(estimator.get_params())
    outputs(scenario, fit(scenario, estimator, X, y), X)
    if hasattr(estimator, "fit_transform"):
        estimator.fit_transform(X, y)
    for after, before in ((X, scenario.X), (y, scenario.y)):
        if isinstance(after, pd.DataFrame | pd.Series):
            assert after.equals(before)
        else:
            np.testing.assert_equal(after, before)
    assert joblib.hash(estimator.get_params()) == parameters


@each(lambda s: get_tags(s.estimator).requires_fit)
def test_use_before_fit_raises(scenario):
    estimator = clone(scenario.estimator)
    for method in (name for name in METHODS if hasattr(estimator, name)):
        with pytest.raises(NotFittedError):
            getattr(estimator, method)(scenario.X)


@each(lambda s: any(hasattr(s.estimator, name) for name in METHODS))
def test_a_rows_result_is_independent_of_its_batch(scenario):
    fitted = fit(scenario)
    whole = outputs(scenario, fitted)
    shuffled = np.random.default_rng(0).permutation(count_rows(scenario.X))
    for rows in (shuffled[:1], shuffled[:7], shuffled):
        expected = {name: take_rows(result, rows) for name, result in whole.items()}
        assert_same(outputs(scenario, fitted, take_rows(scenario.X, rows)), expected)


@each(lambda s: hasattr(s.estimator, "fit_transform"))
def test_same_seed_gives_the_same_training_output(scenario):
    first, second = (clone(scenario.estimator).fit_transform(scenario.X, scenario.y) for _ in "12")
    assert_same({"fit_transform": first}, {"fit_transform": second})


@each()
def test_bad_parameters_are_named(scenario):
    assert scenario.bad_parameters.keys() == scenario.estimator.get_params(deep=False).keys()
    for name, value in scenario.bad_parameters.items():
        estimator = clone(scenario.estimator).set_params(**{name: value})
        with pytest.raises((ValueError, TypeError), match=name):
            outputs(scenario, fit(scenario, estimator))


@each(
    lambda s: (
        s.is_scorer
        or any(has_fit_parameter(s.estimator, name) for name in ("sample_weight", "fit_params"))
    )
)
def test_a_weight_is_a_number_of_repeats(scenario):
    weights = np.random.default_rng(0).integers(0, 4, count_rows(scenario.X))
    repeated = subset(scenario, np.arange(len(weights)).repeat(weights))
    first, second = (clone(scenario.estimator).set_params(**scenario.exact_weights) for _ in "12")
    if scenario.is_scorer:
        model = clone(scenario.model).fit(scenario.X, scenario.y)
        weighted = first(model, scenario.X, scenario.y, sample_weight=weights)
        assert weighted == pytest.approx(second(model, *repeated))
    else:
        weighted = outputs(scenario, fit(scenario, first, sample_weight=weights))
        assert_same(weighted, outputs(scenario, fit(scenario, second, *repeated)))


@each(lambda s: hasattr(s.estimator, "score"))
def test_score_takes_weights(scenario):
    assert "sample_weight" in inspect.signature(scenario.estimator.score).parameters


@each()
def test_grid_search_over_a_pipeline_with_routing_off_and_on(scenario):
    scores = []
    for routing in (False, True):
        with config_context(enable_metadata_routing=routing):
            scores.append(scenario.search(n_jobs=2))
    assert np.isfinite(scores).all()
    assert np.ptp(scores[0]) > 0, "the grid must make a difference"
    np.testing.assert_allclose(*scores)
