import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from skconcepts.sampling import downsample

ROWS = np.c_[:1000]
Y = np.repeat([1, 0], [100, 900])


def kept_counts(sizes, factor):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.bincount(downsample(y[:, None], y, factor=factor)[1]).tolist()


def test_negatives_weigh_the_factor_times_their_own_weight():
    X, y, weights = downsample(ROWS, Y, factor=9)
    assert_array_equal(weights, np.repeat([1, 9], 100))
    X, y, weights = downsample(ROWS, Y, factor=9, sample_weight=ROWS[:, 0] + 1)
    assert_array_equal(weights, (X[:, 0] + 1) * np.where(y, 1, 9))


@pytest.mark.parametrize(
    ("sizes", "factor", "expected"),
    [
        ([900, 100], 20, [45, 100]),
        ([900, 100], 2.5, [360, 100]),
        ([900, 100], 1e9, [1, 100]),
        ([501, 500], 5, [501, 500]),
        ([6600, 3300, 100], 20, [330, 165, 100]),
        ([450, 450, 100], 3, [150, 150, 100]),
        ([800, 150, 50], {0: 8, 1: 3}, [100, 50, 50]),
        ([900, 100], "auto", [100, 100]),
        ([500, 500], "auto", [500, 500]),
        ([9000, 1500, 3], "auto", [450, 100, 3]),
        ([500], "auto", [500]),
    ],
)
def test_factor(sizes, factor, expected):
    assert kept_counts(sizes, factor) == expected


@pytest.mark.parametrize(("factor", "message"), [({2: 3}, "names 2"), ({0: 0}, r"factor\[0\]")])
def test_bad_factors_by_class(factor, message):
    with pytest.raises(ValueError, match=message):
        downsample(ROWS, Y, factor=factor)


@given(st.lists(st.sampled_from("aaaaaabbc"), min_size=1, max_size=80), st.floats(1, 30))
def test_weights_restore_every_class_count(y, factor):
    rows, kept, weights = downsample(list(range(len(y))), y, factor=factor, random_state=0)
    assert rows == sorted(set(rows))
    assert kept == [y[row] for row in rows]
    for label in set(y):
        assert_allclose(weights[np.array(kept) == label].sum(), y.count(label))


def test_every_majority_row_is_equally_likely():
    drawn = [downsample(ROWS, Y, factor=9, random_state=seed)[0][100:, 0] for seed in range(300)]
    assert stats.chisquare(np.bincount(np.concatenate(drawn))[100:]).pvalue > 0.01


def test_a_weight_of_zero_is_deletion():
    present = ROWS[:, 0] % 4 > 0
    weighted = downsample(ROWS, Y, factor=5, sample_weight=present, random_state=0)
    np.testing.assert_equal(
        weighted, downsample(ROWS[present], Y[present], factor=5, random_state=0)
    )


@pytest.mark.parametrize(
    ("table", "column"),
    [
        (pl.DataFrame, pl.Series),
        (lambda X: pd.DataFrame(X, index=np.zeros(1000)), lambda y: pd.Series(y, ROWS[::-1, 0])),
        (sparse.csc_matrix, np.asarray),
        (sparse.coo_array, pd.Categorical),
        (np.ndarray.tolist, list),
    ],
)
def test_containers_come_back_as_they_came(table, column):
    X, y, _ = downsample(table(ROWS), column(Y), factor=9, random_state=0)
    expected_X, expected_y, _ = downsample(ROWS, Y, factor=9, random_state=0)
    assert (type(X), type(y)) == (type(table(ROWS)), type(column(Y)))
    assert_array_equal(X.toarray() if sparse.issparse(X) else X, expected_X)
    assert_array_equal(y, expected_y)
