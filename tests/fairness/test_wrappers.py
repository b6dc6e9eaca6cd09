"""The threshold classifier and the reduction."""

import unicodedata
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.optimize import linprog
from sklearn import config_context
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from skconcepts.fairness import FairReductionClassifier, FairThresholdClassifier
from skconcepts.fairness._cuts import choose_thresholds
from skconcepts.fairness._learner import Learner
from skconcepts.fairness._lottery import draw, hash_rows
from skconcepts.fairness._problem import Problem
from skconcepts.metrics import FairnessScorer
from tests.fairness.data import applicants

WRAPPERS = pytest.mark.parametrize("wrapper", [FairThresholdClassifier, FairReductionClassifier])
BASE = LogisticRegression(solver="newton-cholesky")


def data(n_rows, seed=0):
    X, y = applicants(n_rows, seed)
    return X.drop(columns="region"), y


@settings(max_examples=30)
@given(st.integers(0, 10_000), st.sampled_from([0, 0.05, 0.3]), st.sampled_from([1, 2]))
def test_thresholds_equal_the_best_mixture_of_all_thresholds(seed, max_gap, n_slices):
    rng = np.random.default_rng(seed)
    groups, y = np.arange(60) % 3, np.arange(60) // 3 % 2
    scores, weights = (rng.normal(size=60) + y * (1 + groups)).round(), rng.uniform(0.5, 2, 60)
    slices = y * (n_slices - 1)
    problem = Problem(y == 1, groups, weights, slices, n_slices, False)
    thresholds, chances = choose_thresholds(problem, scores, max_gap)
    yes = ((scores[:, None] > thresholds[groups]) * chances[groups]).sum(axis=1)
    assert problem.gap(yes) <= max_gap + 1e-7

    cuts = np.append(np.unique(scores), -np.inf)
    rules = np.array([(scores > cut) & (groups == group) for group in range(3) for cut in cuts])
    cells = np.array(
        [[weights * (slices == s) * (groups == g) for g in range(3)] for s in {*slices}]
    )
    rates = cells / cells.sum(axis=2, keepdims=True) @ rules.T
    pairs = (rates[:, :, None] - rates[:, None]).reshape(-1, len(rules))
    ownership = np.kron(np.eye(3), np.ones(len(cuts)))
    gains = rules @ (weights * (2 * y - 1)) / weights.sum()
    best = -linprog(-gains, pairs, np.full(len(pairs), max_gap), ownership, np.ones(3)).fun
    assert problem.gains @ yes <= best + 1e-7
    # Under parity, neighbouring thresholds replace the hull's corners, at a small cost here.
    assert problem.gains @ yes >= best - (1e-7 if n_slices == 2 else 0.1)


@WRAPPERS
@pytest.mark.parametrize(
    ("estimator", "metric"),
    [
        (ExtraTreesClassifier(5, random_state=0), "equalized_odds"),
        (DecisionTreeClassifier(max_depth=2, random_state=0), "demographic_parity"),
        (RidgeClassifier(), "demographic_parity"),
    ],
    ids=["overfitted", "tied scores", "no probabilities"],
)
def test_awkward_classifiers_are_fair_on_new_rows(wrapper, estimator, metric):
    model = wrapper(estimator, constraint=metric, group_column="sex", random_state=0)
    model.fit(*data(5000))
    new = data(20_000, 1)
    assert -FairnessScorer(metric=metric, group_column="sex")(model, *new) < 0.055
    assert model.score(*new) > 0.68


def test_the_reduction_cross_fits_only_what_overfits():
    X, y = data(1500)
    model = FairReductionClassifier(BASE, constraint="equalized_odds", group_column="sex")
    assert not model.set_params(random_state=0).fit(X, y).cross_fitted_
    assert (
        model.set_params(estimator=DecisionTreeClassifier(random_state=0)).fit(X, y).cross_fitted_
    )
    assert model.set_params(cv=None).fit(X, y).gap_ < 1e-9
    assert (
        FairnessScorer(metric="equalized_odds", group_column="sex")(model, *data(5000, 1)) < -0.05
    )


@pytest.mark.filterwarnings("ignore:Setting a")  # in the peer
def test_the_reduction_is_as_accurate_as_exponentiated_gradient():
    X, y = data(2000)
    groups = X.pop("sex")
    peer = ExponentiatedGradient(BASE, DemographicParity(difference_bound=0.01))
    theirs = peer.fit(X, y, sensitive_features=groups).predict(X, random_state=0)
    ours = FairReductionClassifier(BASE, max_gap=0.017, random_state=0)
    assert ours.fit(X, y, sensitive_features=groups).score(X, y) > np.mean(theirs == y) - 0.005
    assert ours.n_iter_ < peer.n_oracle_calls_ / 2


@pytest.mark.parametrize("answer", [False, True])
def test_prices_that_leave_one_class_give_a_constant_model(answer):
    X, y = data(20)
    learner = Learner(BASE, X[["skill"]], y, np.array([0, 1]), {})
    assert ((learner.fit(np.full(20, answer), np.ones(20))[1] > 0) == answer).all()


def test_stopping_early_warns_and_is_still_fair():
    model = FairReductionClassifier(BASE, group_column="sex", max_iter=1, random_state=0)
    with pytest.warns(ConvergenceWarning, match="constraint holds"):
        assert model.fit(*data(2000)).gap_ <= 0.01


@WRAPPERS
@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_final_step_of_a_pipeline(wrapper, routing):
    X, y = data(800)
    model = wrapper(make_pipeline(StandardScaler(), BASE), group_column="sex", max_gap=1)
    with config_context(enable_metadata_routing=routing):
        model.set_params(random_state=0).fit(X, y, sample_weight=np.where(y, 20, 1))
    fitted = model.estimator_[-1] if wrapper is FairThresholdClassifier else model.estimators_[0]
    assert fitted.intercept_[0] > 2


@WRAPPERS
def test_fit_parameters_are_cut_to_each_fold(wrapper):
    X, y = data(600)
    model = wrapper(make_pipeline(StandardScaler(), BASE), group_column="sex", cv=KFold(2))
    model.fit(X, y, standardscaler__sample_weight=y)
    fitted = model.estimator_ if wrapper is FairThresholdClassifier else model.estimators_[0]
    assert fitted[0].mean_[0] == pytest.approx(X["skill"][y == 1].mean())


@WRAPPERS
def test_texts(wrapper):
    X, y = data(1500)
    texts = [f"skill{a:.0f} area{b:.0f} n{at}".replace("-", "_") for at, a, _, b in X.itertuples()]
    model = wrapper(make_pipeline(CountVectorizer(min_df=2), BASE), random_state=0)
    model.fit(texts, y, sensitive_features=X["sex"])
    assert FairnessScorer()(model, texts, y, sensitive_features=X["sex"]) > -0.03


def test_a_frozen_model_is_not_refitted():
    X, y = data(1000)
    fitted = LogisticRegression().fit(X[["skill", "postcode"]][:100], y[:100])
    model = FairThresholdClassifier(FrozenEstimator(fitted), group_column="sex").fit(X, y)
    assert model.estimator_.estimator is fitted
    assert FairnessScorer(group_column="sex")(model, X, y) == pytest.approx(-model.gap_)
    with pytest.raises(ValueError, match="fitted on the classes"):
        model.fit(X, y + 1)
    with pytest.raises(ValueError, match="use FairThresholdClassifier"):
        FairReductionClassifier(FrozenEstimator(fitted), group_column="sex").fit(X, y)


def test_rows_too_alike_to_divide_are_reported():
    X, y = data(2000)
    X = X.assign(skill=X["skill"] > 0.5, postcode=0)
    X.loc[X["sex"] == "m", "skill"] |= y[X["sex"] == "m"] == 1
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = FairThresholdClassifier(BASE, group_column="sex", random_state=0).fit(X, y)
    assert FairnessScorer(group_column="sex")(model, X, y) == pytest.approx(-model.gap_)
    assert (model.gap_ > 0.05) == any("too few distinct rows" in str(w.message) for w in caught)


def test_misuse_is_named():
    X, y = data(300)
    groups = X.pop("sex")
    model = FairThresholdClassifier(BASE).fit(X, y, sensitive_features=groups)
    with pytest.raises(ValueError, match="needs each row's group"):
        model.predict(X)
    with pytest.raises(ValueError, match="'x' was not seen at fit"):
        model.predict(X, sensitive_features=groups.replace("m", "x"))
    with pytest.raises(ValueError, match="exactly one test fold"):
        model.set_params(cv=ShuffleSplit(2)).fit(X, y, sensitive_features=groups)
    with pytest.raises(ValueError, match="KNeighborsClassifier does not take"):
        FairReductionClassifier(KNeighborsClassifier()).fit(X, y, sensitive_features=groups)


def test_a_rows_hash_is_fixed_and_ignores_its_container():
    table = pd.DataFrame({"a": [0, 2, None], "b": [-0.0, 0.5, 3], "c": ["é", None, "x"]})
    expected = hash_rows(table)
    assert expected.tolist() == [8078028134000955054, 11125440847630324542, 5684596149181388045]
    decomposed = table.assign(c=[unicodedata.normalize("NFD", "é"), pd.NA, "x"])
    for same in (pl.from_pandas(table), table.convert_dtypes(), table.values.tolist(), decomposed):
        assert (hash_rows(same) == expected).all()
    numbers = table[["a", "b"]]
    for same in (numbers.to_numpy(), sparse.csc_matrix(numbers.to_numpy())):
        assert (hash_rows(same) == hash_rows(numbers)).all()


def test_draws_are_uniform_even_for_one_hot_rows():
    rows = (np.arange(4096)[:, None] >> np.arange(12)) & 1
    draws = draw(hash_rows(rows), 5)
    assert len(set(draws)) == 4096
    assert stats.kstest(draws, "uniform").pvalue > 0.01


def test_a_frozen_model_that_reads_the_group_asks_for_it_to_be_kept():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": rng.normal(size=200), "sex": np.arange(200) % 2})
    y = X.sum(axis=1) + rng.normal(size=200) > 0.5
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    model = FairThresholdClassifier(frozen, group_column="sex", random_state=0)
    with pytest.raises(ValueError, match="set drop_group=False"):
        model.fit(X, y)
    assert model.set_params(drop_group=False).fit(X, y).gap_ <= 0.02
