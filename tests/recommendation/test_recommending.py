"""What both factorisations do alike."""

import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.base import clone

from skconcepts._core.ragged import Ragged
from skconcepts.recommendation import (
    ImplicitMatrixFactorization,
    MatrixFactorization,
    _pairs,
    _ranking,
)
from skconcepts.recommendation._history import History
from skconcepts.recommendation._ranking import top_products
from tests.recommendation.scenarios import named, ratings

PAIRS, RATINGS, _ = ratings()
X, Y = named(PAIRS), np.abs(RATINGS)


@pytest.fixture(params=[MatrixFactorization, ImplicitMatrixFactorization])
def model(request):
    return request.param(n_components=3, random_state=0).fit(X, Y)


@given(
    arrays(float, (3, 70), elements=st.integers(0, 3)), arrays(bool, (3, 70)), st.integers(1, 72)
)
def test_the_top_is_a_stable_sort_without_the_barred(scores, barred, n_best):
    items, offsets = Ragged.from_lengths(barred.nonzero()[1].astype(np.int32), barred.sum(axis=1))
    best, _ = top_products(scores, np.eye(70), (items, offsets[:-1], offsets[1:]), n_best, None)
    for row, found in enumerate(best):
        order = [i for i in np.argsort(-scores[row], kind="stable") if not barred[row, i]]
        assert found.tolist() == (order + [-1] * 70)[: min(n_best, 70)]


@given(
    arrays(float, (4, 5), elements=st.integers(0, 2)),
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 4), st.integers(1, 3)), min_size=1),
)
def test_given_cells_replace_those_of_a_history_and_new_users_come_last(before, given_cells):
    before[0, 0] = 1
    ids, items, amounts = np.array(given_cells).T
    rows, ids = pd.factorize(ids)
    users = np.where(ids < 4, ids, -1)
    history = History.of(sparse.csr_array(before))
    after = history.with_rows(users, history.revised(users, rows, items, amounts.astype(float)))

    sums = np.zeros((len(ids), 5))
    np.add.at(sums, (rows, items), amounts)
    before[ids[ids < 4]] = np.where(sums, sums, before[users])[ids < 4]
    expected = History.of(sparse.csr_array(np.vstack([before, sums[ids >= 4]])))
    for ours, theirs in zip(after, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("exclude_seen", [True, False])
@pytest.mark.parametrize("items", [None, [20, 3, 3, 11, 7, 999]])
def test_recommendations_are_the_best_predictions(model, exclude_seen, items):
    users = ["user 5", "stranger", "user 0"]
    table = model.recommend(users, 3, exclude_seen=exclude_seen, items=items)
    assert [user for user in users if user in set(table["user"])] == table["user"].unique().tolist()
    for user in users:
        seen = set(X["item"][X["user"] == user]) if exclude_seen else set()
        free = sorted(set(items or range(30)) - seen - {999})
        scores = model.predict(pd.DataFrame({"user": user, "item": range(30)}))[free]
        rows = table[table["user"] == user]
        assert rows["item"].tolist() == [free[i] for i in np.argsort(-scores, kind="stable")[:3]]
        np.testing.assert_allclose(rows["score"], np.sort(scores)[::-1][:3], 1e-5)
        assert rows["rank"].tolist() == list(range(1, len(rows) + 1))


def test_fewer_items_are_given_when_they_run_out(model):
    model.fit([["a", 1], ["a", 2], ["b", 1], ["b", 2], ["b", 3]], [1, 2, 3, 4, 5])
    assert model.recommend(n_items=5)[["user", "item"]].to_numpy().tolist() == [["a", 3]]


def test_a_twin_is_the_most_similar_item(model):
    twin = X["item"] == 4
    model.set_params(alpha=1).fit(pd.concat([X, X[twin].assign(item=99)]), np.append(Y, Y[twin]))
    table = model.similar_items(99, 100)
    assert (len(table), table["similar_item"][0]) == (30, 4)
    assert table["similarity"][0] == pytest.approx(1, abs=1e-3)
    with pytest.raises(ValueError, match="item 1000 was not seen"):
        model.similar_items([4, 1000])


def test_only_wholly_unknown_ids_warn(model):
    def frame(users, items):
        return pd.DataFrame({"user": users, "item": items})

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict(frame("new", [1, 2]))
        model.recommend("new")
    for rows in (frame(["new"], 99), frame(["a", "b"], 1), frame("user 1", [98, 99])):
        with pytest.warns(UserWarning, match="seen at fit"):
            assert np.isfinite(model.predict(rows)).all()
    with pytest.warns(UserWarning, match="such as 'a'"):
        model.recommend(["a", "b"])


def test_fold_in_adds_to_a_history_and_leaves_other_users_alone(model):
    before, at_once = model.predict(X), copy.deepcopy(model)
    rows = pd.DataFrame({"user": "new", "item": [1, 2, 3, 999]})
    at_once.fold_in(rows, [5, 1, 4, 2])
    model.fold_in(rows[:2], [5, 3]).fold_in(rows[1:], [1, 4, 2])
    model = pickle.loads(pickle.dumps(model))
    pd.testing.assert_frame_equal(model.recommend(n_items=30), at_once.recommend(n_items=30))
    assert set(model.recommend("new", 99)["item"]) == set(range(30)) - {1, 2, 3}
    np.testing.assert_array_equal(model.predict(X), before)

    liked = model.recommend("user 3", 1)[["user", "item"]]
    score = model.predict(liked)
    assert model.fold_in(liked, [20]).predict(liked) > score
    others = X["user"] != "user 3"
    np.testing.assert_array_equal(model.predict(X)[others], before[others])
    seen = {*X["item"][~others], *liked["item"]}
    assert set(model.recommend("user 3", 99)["item"]) == set(range(30)) - seen
    with pytest.raises(ValueError, match="No row of X"):
        model.fold_in(rows[3:], [1])


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.astype("category"),
        lambda X: X.astype({"item": float}).set_index(np.zeros(len(X))),
        lambda X: X.assign(item=X["item"] + 2**60),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.to_numpy().tolist(),
        pl.from_pandas,
    ],
)
def test_containers_and_types_of_id_agree(model, convert):
    other = clone(model).fit(convert(X), Y)
    np.testing.assert_array_equal(other.predict(convert(X)), model.predict(X))
    users = pl.Series(["user 2", "user 1"])
    np.testing.assert_array_equal(
        other.recommend(users)["score"], model.recommend([*users])["score"]
    )


def test_columns_can_be_named_and_spare_ones_are_pointed_out(model):
    wide = X.assign(when=0.5)[["when", "item", "user"]]
    other = clone(model).set_params(user_column="user", item_column=1).fit(wide, Y)
    np.testing.assert_array_equal(other.predict(wide), model.predict(X))
    with pytest.warns(UserWarning, match="3 columns"):
        clone(model).fit(wide, Y)


def test_threads_and_runs_do_not_change_the_result(model, monkeypatch):
    whole = model.recommend()
    monkeypatch.setattr(_pairs, "_WORK_PER_RUN", 3000)
    monkeypatch.setattr(_ranking, "_SCORES_AT_ONCE", 1)
    pd.testing.assert_frame_equal(model.set_params(n_jobs=2).recommend(), whole)
    other = clone(model).set_params(n_jobs=2).fit(X, Y)
    np.testing.assert_allclose(other.predict(X), model.predict(X), atol=1e-4)


def test_bad_input_is_explained(model):
    with pytest.raises(ValueError, match="held numbers at fit"):
        model.predict(X.astype(str))
    with pytest.raises(ValueError, match="missing id, first in row 1"):
        model.recommend(["user 1", None])
    with pytest.raises(ValueError, match="n_items"):
        model.recommend(n_items=0)
    with pytest.raises(ValueError, match="None of items"):
        model.recommend(items=[999])
    with pytest.raises(ValueError, match="missing id, first in row 0"):
        model.fit([["a", None], ["b", 1]], [1, 2])
    with pytest.raises(TypeError, match="tocoo"):
        model.fit(sparse.eye(3), [1, 2, 3])
