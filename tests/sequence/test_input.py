import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skconcepts.sequence import HiddenMarkovModel, MarkovChain, to_sequences

ROWS = [[1, 2, 2, 3], [3, None, 1], [], [2, 1]] * 20
PADDED = [row + [None] * (4 - len(row)) for row in ROWS]
CONTAINERS = {
    "padded lists": PADDED,
    "tuples": tuple(map(tuple, ROWS)),
    "missing rows": [row or None for row in ROWS],
    "float array": np.array(PADDED, dtype=float),
    "object array": np.array(PADDED, dtype=object),
    "masked array": np.ma.masked_equal(np.nan_to_num(np.array(PADDED, float)).astype(int), 0),
    "arrays": [np.array(row, dtype=float) for row in ROWS],
    "Series of lists": pd.Series(ROWS, index=range(80, 0, -1)),
    "list of Series": [pd.Series(row, dtype="Int64") for row in ROWS],
    "one column": pd.DataFrame({"path": ROWS}),
    "nullable frame": pd.DataFrame(PADDED, dtype="Int64"),
    "categorical frame": pd.DataFrame(PADDED, dtype="category"),
    "polars frame": pl.DataFrame(PADDED, orient="row"),
    "polars lists": pl.Series(ROWS),
    "polars column": pl.DataFrame({"path": ROWS}),
    "Arrow lists": pl.Series(ROWS).to_pandas(use_pyarrow_extension_array=True),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers_agree(name):
    X = CONTAINERS[name]
    np.testing.assert_allclose(
        MarkovChain(order=2).fit(X).score_samples(X),
        MarkovChain(order=2).fit(ROWS).score_samples(ROWS),
    )
    model = HiddenMarkovModel(emission="gaussian", n_init=1, tol=0.01, random_state=0)
    np.testing.assert_allclose(model.fit(X).score_samples(X), model.fit(ROWS).score_samples(ROWS))


def test_only_a_table_has_a_width():
    chain = MarkovChain().fit(CONTAINERS["float array"])
    assert chain.predict([[1]]) == [2]
    with pytest.raises(ValueError, match="expecting 4 features"):
        chain.predict(np.ones((1, 3)))
    assert not hasattr(chain.fit(PADDED), "n_features_in_")


def test_strings_are_characters_in_any_normal_form():
    texts = ["résumé", None, "été"]
    expected = MarkovChain().fit([list("résumé"), list("été")]).transition_matrix()
    decomposed = [text and unicodedata.normalize("NFD", text) for text in texts]
    for X in (texts, decomposed, pd.Series(texts), pl.DataFrame({"word": texts})):
        np.testing.assert_allclose(MarkovChain().fit(X).transition_matrix(), expected)


def test_states_are_any_hashable_values():
    big = 2**53
    rows = [np.array([big, big + 1]), np.array([0.5, 1.0]), np.array([1, big], np.uint64)]
    assert MarkovChain().fit(rows).states_.tolist() == [0.5, 1, big, big + 1]
    chain = MarkovChain().fit([[(0, 0), (0, 1), "exit", 7]] * 3)
    assert chain.predict([[(0, 0)], [(0, 0), (0, 1)]]).tolist() == [(0, 1), "exit"]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([1, 2, 1], r"pass one sequence as \[sequence\]"),
        ("abab", "one entry a row"),
        ([{1, 2}], "whole sequence"),
        ([], "0 samples"),
        ([[], [None]], "no symbol"),
        (np.ones((2, 3, 2)), "gaussian"),
    ],
)
def test_other_shapes_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        MarkovChain().fit(X)


def test_one_sequence_passed_as_many_is_pointed_out():
    with pytest.warns(UserWarning, match="sequence of characters"):
        MarkovChain().fit(["sun", "rain", "sun", "sun"])
    with pytest.warns(UserWarning, match="no transition"):
        MarkovChain().fit(np.array([[0], [1], [0]]))
    with pytest.raises(ValueError, match="not characters"):
        MarkovChain().fit([["sun", "rain"]]).predict(["sun"])


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1.0, np.inf]], "infinity"),
        ([["a", "b"]], "real numbers"),
        ([np.ones((3, 2)), np.ones((3, 1))], "same features"),
        ([[[1, np.nan], [2, np.nan]]], "some feature"),
        ([[1, 1e200]], "Rescale"),
    ],
)
def test_bad_vectors_are_refused(X, message):
    with pytest.raises(ValueError, match=message):
        HiddenMarkovModel(emission="gaussian").fit(X)


LOG = {
    "user": ["b", "a", "b", "a", "a"],
    "at": [10, 9, 2, 1, 9],
    "page": ["x", None, "y", "z", "w"],
    "load": [0.0, 1, 2, 3, 4],
}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_long_table_is_grouped_and_sorted(frame):
    pages = to_sequences(frame(LOG), id="user", time="at", event="page")
    assert pages.map(list).to_dict() == {"a": ["z", None, "w"], "b": ["y", "x"]}
    assert to_sequences(frame(LOG), id="user", event=["load", "at"])["b"].tolist() == [
        [0, 10],
        [2, 2],
    ]
    assert to_sequences(frame(LOG), id=["user", "at"], event="load")["a", 9].tolist() == [1, 4]


@pytest.mark.parametrize(
    "times",
    [
        ["2024-03-01T01:00+00:00", "2024-03-01T02:00+03:00"],
        pd.to_datetime(["2024-03-02", "2024-03-01"]).tz_localize("Asia/Tokyo"),
        pd.Categorical(["Feb", "Jan"], ["Jan", "Feb"], ordered=True),
        pd.array([2**53 + 1, 2**53], "Int64"),
    ],
)
def test_times_of_any_kind_are_ordered(times):
    table = pd.DataFrame({"id": 0, "at": times, "event": ["late", "early"]})
    assert to_sequences(table, id="id", time="at", event="event")[0].tolist() == ["early", "late"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"at": list("54321")}, "not ISO 8601"),
        ({"at": [1, 2, None, 4, 5]}, "time column 'at' is missing in row 2"),
        ({"user": [None, *"abab"]}, "id column 'user' is missing"),
    ],
)
def test_a_doubtful_order_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        to_sequences(pd.DataFrame(LOG | change), id="user", time="at", event="page")
