import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GridSearchCV

from skconcepts.metrics import RankingScorer
from skconcepts.recommendation import ImplicitMatrixFactorization, add_unseen_pairs
from tests.recommendation.scenarios import clicks, named

X, Y = clicks()


def fit(X=X, y=Y, n_components=3, **parameters):
    return ImplicitMatrixFactorization(n_components=n_components, random_state=0, **parameters).fit(
        X, y
    )


def dense(pairs, values):
    matrix = np.zeros((60, 45))
    matrix[tuple(pairs.T)] = values
    return matrix


def least_squares(strengths, theirs, confidence, alpha):
    theirs, ridge = theirs.astype(float), alpha * np.eye(theirs.shape[1])
    weighted = [theirs.T * (1 + confidence * row) for row in strengths]
    pairs = zip(weighted, strengths, strict=True)
    return np.array([np.linalg.solve(w @ theirs + ridge, w @ (row > 0)) for w, row in pairs])


def test_both_sides_solve_the_weighted_least_squares():
    model, strengths = fit(confidence=3, alpha=2, n_iter=300), dense(X, Y)
    users, items = model.user_factors_, model.item_factors_
    np.testing.assert_allclose(users, least_squares(strengths, items, 3, 2), atol=1e-3)
    np.testing.assert_allclose(items, least_squares(strengths.T, users, 3, 2), atol=1e-3)


@pytest.mark.parametrize(("n_components", "confidence"), [(1, 0), (17, 5), (64, 1000)])
def test_fold_in_is_exact(n_components, confidence):
    model = fit(n_components=n_components, confidence=confidence)
    model.fold_in(X + np.array([100, 0]), Y)
    expected = least_squares(dense(X, Y), model.item_factors_, confidence, model.alpha_)
    np.testing.assert_allclose(model.user_factors_[60:], expected, atol=1e-3)


def test_the_defaults_find_the_groups():
    model = fit(n_components=64)
    best = model.recommend(n_items=1)
    assert np.mean(best["user"] % 3 == best["item"] % 3) > 0.95
    similar = model.similar_items(n_items=3)
    assert np.mean(similar["item"] % 3 == similar["similar_item"] % 3) > 0.95


def test_more_components_than_items_with_no_penalty_fit_exactly():
    model = fit([[0, 0], [1, 1], [1, 2]], None, 8, alpha=0)
    np.testing.assert_allclose(model.predict([[0, 0], [0, 1], [1, 2]]), [1, 0, 1], atol=1e-3)


def test_repeats_add_up_and_zeros_are_no_rows():
    expected = fit().predict(X)
    np.testing.assert_array_equal(fit(X.repeat(Y, axis=0), None).predict(X), expected)
    np.testing.assert_array_equal(fit(*add_unseen_pairs(X, Y)).predict(X), expected)


def test_a_new_user_gets_popularity_and_a_new_item_zero():
    model, shares = fit(), dense(X, 1).mean(axis=0)
    np.testing.assert_allclose(model.predict([[99, 5], [0, 99]]), [shares[5], 0], 1e-6)
    assert model.recommend(99, 45)["item"].tolist() == np.argsort(-shares, kind="stable").tolist()


def test_score_is_ndcg_over_all_unseen_items():
    model, truth = fit(X[200:], Y[200:]), dense(X[:200], Y[:200])
    scores = model.user_factors_ @ model.item_factors_.T - 1000 * dense(X[200:], 1)
    active = truth.any(axis=1)
    expected = ndcg_score(truth[active], scores[active], k=10)
    assert model.score(X[:200], Y[:200]) == pytest.approx(expected)
    assert model.score(X, sample_weight=Y) == pytest.approx(expected)
    assert model.score([*X[:200], [X[0, 0], 99]], [*Y[:200], 50]) < expected
    with pytest.warns(UndefinedMetricWarning, match="no pair"):
        assert np.isnan(model.score(X[200:]))


def test_ranking_scorer_picks_the_true_rank():
    model, scorer = ImplicitMatrixFactorization(random_state=0), RankingScorer(group_column="user")
    search = GridSearchCV(model, {"n_components": [1, 3]}, scoring=scorer, cv=3)
    search.fit(*add_unseen_pairs(named(X), random_state=0))
    assert search.best_params_ == {"n_components": 3}
    assert search.best_score_ > 0.8


@pytest.mark.parametrize(
    ("y", "message"), [(-Y, "negative"), (0 * Y, "0 in every row"), (1e9 * Y, "log1p")]
)
def test_bad_strengths_are_explained(y, message):
    with pytest.raises(ValueError, match=message):
        fit(X, y)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 20)), min_size=1), st.integers(1, 5))
def test_added_pairs_are_distinct_unseen_and_as_many_as_promised(pairs, ratio):
    strengths = np.arange(1, len(pairs) + 1)
    rows, y = add_unseen_pairs(pairs, strengths, ratio=ratio, random_state=0)
    assert [tuple(row) for row in rows[y.argsort()[-len(pairs) :]]] == pairs
    added, catalogue = list(map(tuple, rows[y == 0])), {item for _, item in pairs}
    assert len(set(added) - set(pairs)) == len(added)
    for user in {user for user, _ in pairs}:
        n_seen = sum(owner == user for owner, _ in set(pairs))
        n_added = sum(owner == user for owner, _ in added)
        assert n_added == min(ratio * n_seen, len(catalogue) - n_seen)


def test_added_pairs_keep_the_frame_and_its_types():
    frame = named(X).astype({"user": "category"}).set_index(np.zeros(len(X)))
    ours, _ = add_unseen_pairs(frame, random_state=0)
    pd.testing.assert_series_equal(ours.dtypes, frame.dtypes)
    theirs, _ = add_unseen_pairs(pl.from_pandas(frame), random_state=0)
    assert theirs.rows() == list(ours.itertuples(index=False, name=None))


@pytest.mark.parametrize("kind", ["user", "item"])
def test_a_score_on_strangers_warns(kind):
    pairs = pd.DataFrame({"user": [1, 1, 2, 3], "item": [1, 2, 2, 3]})
    with pytest.warns(UserWarning, match=f"No {kind} here"):
        fit(pairs, None).score(pairs.assign(**{kind: pairs[kind] + 10}))
