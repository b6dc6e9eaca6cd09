import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, LeaveOneOut, TimeSeriesSplit
from sklearn.preprocessing import OneHotEncoder

from skconcepts.encoding import TargetEncoder
from tests.data import categorical_table

ALL = {"interactions": [(0, 2)], "joint": True, "add_counts": True}


def test_joint_effects_equal_ridge_regression_on_one_hot_columns():
    X, y = categorical_table()
    weights = np.random.default_rng(0).integers(1, 4, 400)
    prior, one_hot = (
        np.average(y, weights=weights),
        OneHotEncoder(sparse_output=False).fit_transform(X),
    )
    ridge = Ridge(alpha=3, fit_intercept=False).fit(one_hot, y - prior, weights)
    encoded = TargetEncoder(smooth=3, joint=True).fit(X, y, weights).transform(X)
    assert_allclose(encoded[:, -1], prior + ridge.predict(one_hot), atol=0.02)
    assert_allclose(encoded[:, 0], prior + one_hot[:, :8] @ ridge.coef_[:8], atol=0.03)


def test_a_films_effect_is_net_of_who_rated_it():
    rng = np.random.default_rng(0)
    kind_rater = rng.random(4000) < 0.5
    X = pd.DataFrame({"rater": kind_rater, "film": kind_rater ^ (rng.random(4000) < 0.1)})
    y = 2 * kind_rater + rng.normal(size=4000)
    assert np.ptp(TargetEncoder().fit(X, y).encodings_[1]) > 1.5
    assert np.ptp(TargetEncoder(joint=True).fit(X, y).encodings_[1]) < 0.15


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("cv", [KFold(4), TimeSeriesSplit(3)], ids=["folds", "time"])
def test_every_option_is_cross_fitted(cv, n_classes):
    X, y = categorical_table()
    y = y.argsort().argsort() % n_classes if n_classes else y + 100
    encoded = TargetEncoder(smooth=2, cv=cv, **ALL).fit_transform(X, y)
    for train, test in cv.split(X):
        expected = (
            TargetEncoder(smooth=2, **ALL).fit(X.iloc[train], y[train]).transform(X.iloc[test])
        )
        expected[:, -4:] = np.log1p(np.expm1(expected[:, -4:]) * 400 / len(train))
        assert_allclose(encoded[test], expected, atol=1e-9)


def test_no_option_leaks_a_noise_target():
    rng = np.random.default_rng(0)
    X, y = rng.integers([3000, 100, 40], size=(6000, 3)), rng.integers(2, size=6000)
    for feature in TargetEncoder(smooth=1, random_state=0, **ALL).fit_transform(X, y).T:
        assert roc_auc_score(y, feature) == pytest.approx(0.5, abs=0.03)


def test_an_interaction_equals_its_columns_pasted_together():
    (X, y), (new_X, _) = categorical_table(), categorical_table(seed=1)
    pasted, new_pasted = (np.c_[[str(row) for row in t.to_numpy().tolist()]] for t in (X, new_X))
    ours, plain = (
        TargetEncoder(interactions=[("city", "shop", "size")], smooth=1, cv=KFold()),
        TargetEncoder(smooth=1, cv=KFold()),
    )
    assert_allclose(ours.fit_transform(X, y)[:, 3:], plain.fit_transform(pasted, y))
    assert_allclose(ours.transform(new_X)[:, 3:], plain.transform(new_pasted))


def test_names_and_unseen_rows():
    X, y = categorical_table()
    encoder = TargetEncoder(**ALL).set_output(transform="pandas").fit(X, y)
    encoded = encoder.transform(pd.DataFrame({"city": ["new"], "shop": [-1], "size": ["XL"]}))
    terms = ["city", "shop", "size", "city*size"]
    assert encoded.columns.tolist() == [*terms, "joint_sum", *(f"{term}_count" for term in terms)]
    assert_allclose(encoded.iloc[0], [y.mean()] * 5 + [0] * 4)


def test_counts_are_alike_for_training_and_new_rows():
    rng = np.random.default_rng(0)
    X, new_X = rng.zipf(1.2, size=(2, 20_000, 1)) % 30_000
    encoder = TargetEncoder(add_counts=True, random_state=0)
    trained = encoder.fit_transform(X, rng.random(20_000))[:, 1]
    new = encoder.transform(new_X)[:, 1]
    assert trained.mean() == pytest.approx(new.mean(), rel=0.02)
    assert np.mean(trained == 0) == pytest.approx(np.mean(new == 0), abs=0.02)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_auto_finds_a_pure_interaction_and_nothing_else(n_classes):
    rng = np.random.default_rng(0)
    X = rng.integers(6, size=(5000, 5))
    y = (X[:, 1] + X[:, 3]) % 3 + rng.normal(size=5000)
    y = pd.qcut(y, n_classes, labels=False) if n_classes else y
    assert TargetEncoder(interactions="auto", random_state=0).fit(X, y).interactions_ == [(1, 3)]


def test_auto_extends_a_pair_to_a_triple():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(5000, 4))
    y = (X[:, 0] + X[:, 1]) % 3 + X[:, :3].sum(axis=1) % 3 + rng.normal(size=5000)
    found = TargetEncoder(interactions="auto", random_state=0).fit(X, y).interactions_
    assert found == [(0, 1), (0, 1, 2)]


def test_auto_finds_nothing_in_additive_data():
    assert (
        TargetEncoder(interactions="auto", random_state=0)
        .fit(*categorical_table(5000))
        .interactions_
        == []
    )


def test_auto_is_not_swayed_by_two_outliers_that_share_an_id():
    rng = np.random.default_rng(0)
    X, y = rng.integers([50, 1500], size=(5000, 2)), rng.normal(size=5000)
    X[-1], y[0], y[-1] = X[0], 30, 30
    assert TargetEncoder(interactions="auto", cv=KFold()).fit(X, y).interactions_ == []


def test_auto_looks_among_the_useful_columns_of_a_wide_table():
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(3000, 200))
    y = X[:, 150] * X[:, 190] + rng.normal(size=3000)
    assert TargetEncoder(interactions="auto", random_state=0).fit(X, y).interactions_ == [
        (150, 190)
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interactions": [("city", "town")]}, "names the column 'town'"),
        ({"interactions": [("city", "city")]}, "different"),
        ({"interactions": "all"}, "interactions must be"),
        ({"joint": True, "cv": LeaveOneOut()}, "refits for each fold"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        TargetEncoder(**options).fit_transform(*categorical_table())
