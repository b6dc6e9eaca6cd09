"""The short cuts for few rows, against the general ways that they stand in for."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from skconcepts._core.columns import as_column, as_floats, split_columns, uniform_numbers
from skconcepts._core.sparse import make_csr
from skconcepts._core.tables import check_columns

TABLES = [
    np.ones((1, 2)),
    np.ones((1, 3)),
    [[1, 2]],
    sparse.eye(2).tocsr(),
    *(
        pd.DataFrame([[1, 2]], columns=names)
        for names in ([0, 1], ["a", "b"], ["b", "a"], ["a", 1], ["a", "a"])
    ),
]


def outcome(check, first, second):
    estimator = BaseEstimator()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            for X, reset in ((TABLES[5], True), (first, True), (second, False)):
                check(estimator, X, reset=reset)
        except Exception as error:
            return type(error)
    state = {name: np.asarray(value).tolist() for name, value in vars(estimator).items()}
    return state, [str(each.message) for each in caught]


def test_columns_are_checked_as_scikit_learn_checks_them():
    def theirs(estimator, X, reset):
        validate_data(estimator, X, reset=reset, skip_check_array=True)

    for first in TABLES:
        for second in TABLES[:-1]:
            assert outcome(check_columns, first, second) == outcome(theirs, first, second)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_only_columns_of_one_type_become_one_array(frame):
    large = 2**53 + 1
    columns = {name: [large, 1] for name in "abcde"}
    assert uniform_numbers(frame(columns)).tolist() == [[large] * 5, [1] * 5]
    for odd in ([0.5, 1.0], [True, False], ["a", "b"]):
        mixed = frame(columns | {"f": odd})
        assert uniform_numbers(mixed) is None
        assert [list(column) for column in split_columns(mixed)] == [*columns.values(), odd]


def test_polars_integers_beside_nulls_keep_their_digits():
    column = pl.Series([2**53 + 1, None])
    assert uniform_numbers(column.to_frame()) is None
    assert as_column(column, "X").tolist() == [2**53 + 1, None]


def test_small_sparse_results_are_whole_and_share_nothing():
    parts = np.array([1.0, 2.0, 3.0]), np.array([4, 1, 4]), np.array([0, 3])
    first, second = (make_csr(*(part.copy() for part in parts), (1, 6)) for _ in range(2))
    first.check_format()
    first.sum_duplicates()
    assert not second.has_canonical_format
    assert first.toarray().tolist() == second.toarray().tolist() == [[0, 2, 0, 0, 4, 0]]


def test_every_kind_of_missing_value_becomes_nan_and_times_are_refused():
    masked = np.ma.masked_array([1, 7], [False, True])
    for cells in ([1, None], [1, pd.NA], masked, pd.array([1, None]), pd.array([True, None])):
        np.testing.assert_array_equal(as_floats(cells), [1, np.nan])
    with pytest.raises(ValueError, match="times"):
        as_floats(np.array([1], "m8[ns]"))
