"""What all three classifiers promise."""

import pickle
from functools import partial

import fairlearn.metrics
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skconcepts.fairness import (
    FairLogisticRegression,
    FairReductionClassifier,
    FairThresholdClassifier,
)
from skconcepts.metrics import FairnessScorer
from tests.fairness.data import applicants

BASE = LogisticRegression(solver="newton-cholesky")
GAPS = {
    "demographic_parity": fairlearn.metrics.demographic_parity_difference,
    "equal_opportunity": fairlearn.metrics.equal_opportunity_difference,
    "equalized_odds": fairlearn.metrics.equalized_odds_difference,
}
X, Y = applicants(600, 2)
X = X.drop(columns="region")
NUMBERS = X[["skill", "postcode"]].to_numpy()


@pytest.fixture(
    params=[
        FairLogisticRegression,
        partial(FairReductionClassifier, BASE, random_state=0),
        partial(FairThresholdClassifier, BASE, random_state=0),
    ],
    ids=["logistic", "reduction", "threshold"],
)
def make(request):
    return request.param


def predict(model, X, groups):
    needs_groups = isinstance(model, FairThresholdClassifier)
    return model.predict(X, **({"sensitive_features": groups} if needs_groups else {}))


def with_proxies(X):
    """Give a linear model, which does not see the groups, the columns to treat each its own way."""
    marks = pd.get_dummies(X["sex"] + X["region"], drop_first=True, dtype=float)
    return pd.concat([X, marks, marks.mul(X["skill"], axis=0).add_suffix(" skill")], axis=1)


@pytest.mark.parametrize("constraint", GAPS)
def test_the_gap_closes_on_new_rows_of_intersections(make, constraint):
    (X, y), (new_X, new_y) = applicants(8000), applicants(8000, 1)
    X, new_X = with_proxies(X), with_proxies(new_X)
    model = make(constraint=constraint, group_column=["sex", "region"]).fit(X, y)
    assert model.groups_.tolist() == [(s, r) for s in "fm" for r in ("north", "south")]
    gap = partial(GAPS[constraint], new_y, sensitive_features=new_X["sex"] + new_X["region"])
    plain = BASE.fit(X[["skill", "postcode"]], y).predict(new_X[["skill", "postcode"]])
    assert model.gap_ < 0.015
    assert gap(model.predict(new_X)) < 0.08 < 0.2 < gap(plain)
    assert model.score(new_X, new_y) > 0.7


def test_a_looser_bound_buys_accuracy(make):
    X, Y = applicants(5000)
    X = X.drop(columns="region")
    models = [make(group_column="sex", max_gap=gap).fit(X, Y) for gap in (0.02, 0.1, 1)]
    assert models[0].gap_ <= 0.02 < models[1].gap_ <= 0.1 < models[2].gap_
    assert models[0].score(X, Y) < models[1].score(X, Y) < models[2].score(X, Y)


def test_answers_agree_with_one_another_and_repeat(make):
    labels = np.array(["approve", "deny"])[Y]
    model = make(constraint="equalized_odds", group_column="sex").fit(X, labels)
    predicted, chances = model.predict(X), model.predict_proba(X)
    assert (model.classes_[chances.argmax(axis=1)] == predicted).all()
    assert ((model.decision_function(X) > 0) == (predicted == "deny")).all()
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert (pickle.loads(pickle.dumps(model)).predict(X[::-1]) == predicted[::-1]).all()


def test_containers_and_sources_of_the_group_agree(make):
    make = partial(make, constraint="equalized_odds")
    expected = make(group_column="sex").fit(X, Y).predict(X)
    coded = X.assign(sex=(X["sex"] == "m") * 1.0).to_numpy()
    for table, column in [
        (pl.from_pandas(X), "sex"),
        (X.astype({"sex": "category"}).set_axis(X.index[::-1]), 1),
        (X.to_numpy(), -2),
        (X.to_numpy().tolist(), [1]),
        (sparse.csr_matrix(coded), 1),
    ]:
        assert (make(group_column=column).fit(table, Y).predict(table) == expected).all()
    model = make().fit(NUMBERS, Y, sensitive_features=X["sex"])
    assert (predict(model, NUMBERS, X["sex"].tolist()) == expected).all()


def test_the_group_is_withheld_unless_asked_for(make):
    coded = X.assign(sex=(X["sex"] == "m") * 1)
    if isinstance(make(), FairThresholdClassifier):
        for drop, width in ((True, 2), (False, 3)):
            model = make(group_column="sex", drop_group=drop).fit(coded, Y)
            assert model.estimator_.n_features_in_ == width
        return
    blind = make(group_column="sex").fit(coded, Y)
    assert (blind.predict(coded.drop(columns="sex")) == blind.predict(coded.assign(sex=0))).all()
    aware = make(group_column="sex", drop_group=False).fit(coded, Y)
    assert (aware.predict(coded) != aware.predict(coded.assign(sex=0))).any()


def test_equal_opportunity_is_for_the_named_class(make):
    labels = np.array(["deny", "approve"])[Y]
    make = partial(make, constraint="equal_opportunity", group_column="sex")
    with pytest.raises(ValueError, match="favourable class as pos_label"):
        make().fit(X, labels)
    approved = make(pos_label="approve").fit(X, labels).predict(X) == "approve"
    assert np.ptp(pd.Series(approved)[Y == 1].groupby(X["sex"]).mean()) < 0.04


def test_balanced_accuracy_finds_a_rare_class(make):
    X, y = applicants(3000)
    X = X.drop(columns="region")
    y &= np.random.default_rng(0).random(3000) < 0.15
    make = partial(make, group_column="sex", max_gap=0.05)
    assert make().fit(X, y).predict(X)[y == 1].mean() < 0.1
    assert make(objective="balanced_accuracy").fit(X, y).predict(X)[y == 1].mean() > 0.6


def test_grid_search_with_the_scorer_with_routing_off_and_on(make):
    def search(model, scorer, X, **params):
        name = next(name for name in model.get_params() if name.endswith("max_gap"))
        scoring = {"accuracy": None, "gap": scorer}
        found = GridSearchCV(
            model, {name: [0.02, 1]}, scoring=scoring, refit="gap", cv=2, error_score="raise"
        ).fit(X, Y, **params)
        assert found.best_params_ == {name: 0.02}
        return [found.cv_results_[f"mean_test_{key}"] for key in scoring]

    scale = make_column_transformer(
        (StandardScaler(), ["skill", "postcode"]),
        remainder="passthrough",
        verbose_feature_names_out=False,
    ).set_output(transform="pandas")
    by_column = (make_pipeline(scale, make(group_column="sex")), FairnessScorer(group_column="sex"))
    expected = search(*by_column, X)
    with config_context(enable_metadata_routing=True):
        np.testing.assert_allclose(search(*by_column, X), expected)
        routed = make_pipeline(StandardScaler(), make())
        found = search(routed, FairnessScorer(), NUMBERS, sensitive_features=X["sex"])
        np.testing.assert_allclose(found, expected)


def test_missing_groups_are_a_group(make):
    gappy = X.assign(sex=X["sex"].where(X["sex"] == "m"))
    model = make(group_column="sex").fit(gappy, Y)
    assert model.groups_.tolist() == ["m", None]
    assert GAPS["demographic_parity"](Y, model.predict(gappy), sensitive_features=X["sex"]) < 0.03


def test_undefined_constraints_are_refused(make):
    with pytest.raises(ValueError, match="every row is in the group 'm'"):
        make(group_column="sex").fit(X.assign(sex="m"), Y)
    with pytest.raises(ValueError, match="the group 'f' has no row of the class 1"):
        make(group_column="sex", constraint="equalized_odds").fit(X, Y * (X["sex"] == "m"))
    with pytest.raises(ValueError, match="Bin a measurement"):
        make().fit(NUMBERS, Y, sensitive_features=X["skill"])
    with pytest.raises(ValueError, match="in one place"):
        make(group_column="sex").fit(X, Y, sensitive_features=X["sex"])
    with pytest.raises(ValueError, match="sensitive_features has 5 entries"):
        make().fit(NUMBERS, Y, sensitive_features=X["sex"][:5])


def test_without_groups_it_says_so_and_is_the_plain_model(make):
    with pytest.warns(UserWarning, match="NOT constrained"):
        model = make().fit(NUMBERS, Y)
    assert np.isnan(model.gap_)
    expected = BASE.fit(NUMBERS, Y).predict_proba(NUMBERS)
    np.testing.assert_allclose(model.predict_proba(NUMBERS), expected, atol=2e-3)
