import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import sparse, special
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts.preprocessing import ActivationTransformer, LogOddsTransformer

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PEERS = {
    "sigmoid": special.expit,
    "tanh": lambda X: 2 * special.expit(2 * X) - 1,
    "relu": lambda X: X * (X > 0),
    "softmax": lambda X: special.softmax(X, axis=1),
}


@pytest.mark.parametrize("name", PEERS)
@given(arrays(float, st.sampled_from([(3, 1), (4, 3), (2, 40)]), elements=st.floats(-1e300, 1e300)))
def test_equals_scipy_without_overflow(name, X):
    assert_allclose(
        ActivationTransformer(activation=name).fit_transform(X), PEERS[name](X), atol=1e-15
    )


def test_infinity_and_missing_values():
    X = [[np.inf, 1], [-np.inf, 1], [None, 0]]
    assert_allclose(ActivationTransformer().transform(X)[:, 0], [1, 0, np.nan])
    softmax = ActivationTransformer(activation="softmax").transform(X)
    assert_allclose(softmax, [[1, 0], [0, 1], [np.nan, np.nan]])


@pytest.mark.parametrize("name", ["sigmoid", "tanh"])
def test_inverse(name):
    X, ours = np.linspace(-5, 5, 12).reshape(4, 3), ActivationTransformer(activation=name)
    assert_allclose(ours.inverse_transform(ours.fit_transform(X)), X)
    with pytest.raises(ValueError, match=r"Column 1 holds 2\.0 in row 0"):
        ours.inverse_transform([[0.5, 2, 0.5]])


@pytest.mark.parametrize("name", ["relu", "softmax"])
def test_no_inverse_where_none_exists(name):
    assert not hasattr(ActivationTransformer(activation=name), "inverse_transform")


@pytest.mark.parametrize("name", ["relu", "tanh"])
def test_sparse_stays_sparse_and_unchanged(name):
    X = sparse.csr_array(([2.0, -3, 1], [0, 0, 1], [0, 2, 3]), (2, 2))
    result = ActivationTransformer(activation=name).fit_transform(X)
    assert_allclose(result.toarray(), PEERS[name](X.toarray()))
    assert X.data.tolist() == [2, -3, 1]


@pytest.mark.parametrize(
    "X",
    [
        [[0.7, None], [0.5, 1]],
        np.array([[0.7, pd.NA], [0.5, True]]),
        np.ma.array([[0.7, 9], [0.5, 1]], mask=[[0, 1], [0, 0]]),
        pd.DataFrame({"a": [0.7, 0.5], "b": pd.array([None, 1], "Int64")}),
        pd.DataFrame({"a": [0.7, 0.5], "b": [None, 1]}).convert_dtypes(dtype_backend="pyarrow"),
        pl.DataFrame({"a": [0.7, 0.5], "b": [None, 1]}),
    ],
)
def test_log_odds_in_any_container(X):
    expected = [[np.log(7 / 3), np.nan], [0, np.log(1e15)]]
    assert_allclose(LogOddsTransformer().fit_transform(X), expected)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("cell", ["0.5", dt.date(2020, 1, 1)])
def test_text_and_dates_are_refused_by_name(frame, cell):
    with pytest.raises((ValueError, TypeError), match="Column 'b'"):
        ActivationTransformer().fit(frame({"a": [0.5], "b": [cell]}))


@given(arrays(float, (3, 2), elements=st.floats(1e-15, 1 - 1e-14)))
def test_log_odds_equal_scipy_and_the_sigmoid_inverts_them(X):
    odds = LogOddsTransformer().fit_transform(X)
    assert_allclose(odds, special.logit(X), atol=1e-15)
    assert_allclose(LogOddsTransformer().inverse_transform(odds), X)
    assert_allclose(ActivationTransformer().transform(odds), X)


def test_certainty_is_finite_unless_asked():
    X = np.float32([[0, 1, 1 + 1e-7]])
    assert_allclose(LogOddsTransformer(eps=0.25).transform(X), np.log([[1 / 3, 3, 3]]), 1e-6)
    assert LogOddsTransformer(eps=0).transform(X).tolist() == [[-np.inf, np.inf, np.inf]]


def test_values_that_are_no_probabilities():
    X = pd.DataFrame({"rate": [0.5, 70]})
    with pytest.warns(UndefinedMetricWarning, match="'rate' holds 70"):
        assert_allclose(LogOddsTransformer().fit_transform(X), [[0], [np.nan]])
    with pytest.raises(ValueError, match="'rate' holds 70"):
        LogOddsTransformer(out_of_range="raise").fit_transform(X)
    assert LogOddsTransformer(out_of_range="clip", eps=0).fit_transform(X)[1] == np.inf


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_softmax_is_the_same_at_any_offset(dtype):
    X = (np.arange(-800, 800, 4)[:, None] + [0, 1, 3]).astype(dtype)
    chances = ActivationTransformer(activation="softmax").transform(X)
    expected = np.exp([0, 1, 3]) / np.exp([0, 1, 3]).sum()
    np.testing.assert_allclose(chances, np.tile(expected, (400, 1)), 8 * np.finfo(dtype).eps)


def test_a_list_is_checked_past_its_first_row():
    relu = ActivationTransformer(activation="relu")
    np.testing.assert_array_equal(relu.transform([[1, -2.0], [None, 3]]), [[1, 0], [np.nan, 3]])
    for row, message in ((["1.5", 2], "Column 0 holds text"), ([1], "differ in length")):
        with pytest.raises(ValueError, match=message):
            relu.transform([[1, 2], row])
