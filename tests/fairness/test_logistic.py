import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import approx_fprime
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from skconcepts.fairness import FairLogisticRegression
from skconcepts.fairness._lagrangian import Objective, Pull
from skconcepts.fairness._problem import Problem
from skconcepts.metrics import demographic_parity_difference
from tests.fairness.data import applicants

TABLE, Y = applicants(2000)
X, SEX = TABLE[["skill", "postcode"]].to_numpy(), TABLE["sex"]


@pytest.mark.parametrize("options", [{"max_gap": 1}, {"gap_penalty": 0}])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_unconstrained_it_is_logistic_regression_at_any_scale(options, container):
    table = np.column_stack([X * [1e4, 0.1] + [1e5, 0], X[:, 1] > 2.5])
    model = FairLogisticRegression(C=0.1, tol=1e-9, **options)
    model.fit(container(table), Y, sensitive_features=SEX)
    expected = LogisticRegression(C=0.1, solver="newton-cholesky", tol=1e-12).fit(table, Y)
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-4)
    np.testing.assert_allclose(model.intercept_, expected.intercept_, rtol=1e-4)


def test_wide_sparse_tables():
    noise = sparse.random(len(Y), 1500, 0.002, random_state=0)
    table = sparse.hstack([sparse.csr_matrix(X), noise])
    model = FairLogisticRegression().fit(table, Y, sensitive_features=SEX)
    assert demographic_parity_difference(Y, model.predict(table), sensitive_features=SEX) <= 0.01
    assert model.score(table, Y) > 0.75


def test_it_is_near_the_best_fair_line_by_brute_force():
    model = FairLogisticRegression(max_gap=0.03).fit(X, Y, sensitive_features=SEX)
    male, best = (SEX == "m").to_numpy(), 0
    for angle in np.linspace(-1, 1, 100):
        decisions = X @ [np.cos(angle), np.sin(angle)] > np.linspace(-1, 2, 40)[:, None]
        is_fair = abs(decisions[:, male].mean(1) - decisions[:, ~male].mean(1)) <= 0.03
        best = max(best, (decisions == Y).mean(1)[is_fair].max(initial=0))
    assert model.score(X, Y) > best - 0.01


@settings(max_examples=20)
@given(st.integers(0, 1000), st.sampled_from([0.02, 0.05, 0.2]))
def test_the_bound_holds_on_the_training_rows(seed, max_gap):
    table, y = applicants(400, seed)
    table = table.drop(columns="region")
    model = FairLogisticRegression(group_column="sex", max_gap=max_gap).fit(table, y)
    gap = demographic_parity_difference(y, model.predict(table), sensitive_features=table["sex"])
    assert gap == pytest.approx(model.gap_)
    assert gap <= max_gap
    assert model.coef_[0, 1] == 0


def test_a_heavier_penalty_trades_loss_for_gap():
    models = [
        FairLogisticRegression(gap_penalty=penalty).fit(X, Y, sensitive_features=SEX)
        for penalty in (0, 0.3, 3, 100)
    ]
    assert (np.diff([model.gap_ for model in models]) < 0).all()
    assert (np.diff([log_loss(Y, model.predict_proba(X)) for model in models]) > 0).all()
    assert models[-1].gap_ < 0.01


def test_running_out_of_rounds_warns_and_still_closes_the_gap():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = FairLogisticRegression(max_iter=1).fit(X, Y, sensitive_features=SEX)
    assert model.gap_ < 0.01 + 0.5 / np.sqrt(800) + 0.5 / np.sqrt(1200)


def test_the_gradient_is_that_of_the_objective():
    rng = np.random.default_rng(0)
    problem = Problem(Y == 1, rng.integers(3, size=len(Y)), rng.random(len(Y)), Y, 2, True)
    objective, point = Objective(X, problem, 0.1, 0), rng.normal(size=3)
    pull = Pull(rng.uniform(1, 9, (2, 3)), rng.normal(0, 0.1, (2, 3)), np.full((2, 3), 0.02), 0.5)
    expected = approx_fprime(point, lambda at: objective.evaluate(at, pull)[0])
    np.testing.assert_allclose(objective.evaluate(point, pull)[1], expected, rtol=1e-4)


def test_text_outside_the_group_column_is_named():
    with pytest.raises(ValueError, match=r"th'\. Encode all but"):
        FairLogisticRegression(group_column="sex").fit(TABLE, Y)
