import category_encoders
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

from skconcepts.encoding import ContrastEncoder

PEERS = {
    "binary": category_encoders.BinaryEncoder,
    "helmert": category_encoders.HelmertEncoder,
    "sum": category_encoders.SumEncoder,
    "backward_difference": category_encoders.BackwardDifferenceEncoder,
    "polynomial": category_encoders.PolynomialEncoder,
}
SIZES = ["S", "M", "L", "XL"]


@pytest.mark.parametrize("coding", PEERS)
@given(st.lists(st.sampled_from("abcdefghi"), max_size=60))
def test_equals_category_encoders(coding, letters):
    # Sorted, since the peer takes levels in order of appearance.
    X, new_X = pd.DataFrame({"c": sorted(["a", "b", *letters])}), pd.DataFrame({"c": [*"bza"]})
    ours, peer = ContrastEncoder(coding=coding), PEERS[coding]()
    assert_allclose(ours.fit_transform(X), peer.fit_transform(X).filter(like="c_"), atol=1e-12)
    assert_allclose(ours.transform(new_X), peer.transform(new_X).filter(like="c_"), atol=1e-12)


@pytest.mark.parametrize(
    "table",
    [
        lambda cells: pd.DataFrame({"size": pd.Categorical(cells, SIZES, ordered=True)}),
        lambda cells: pl.DataFrame({"size": pl.Series(cells, dtype=pl.Enum(SIZES))}),
    ],
)
def test_coefficients_follow_the_declared_order(table):
    encoded = ContrastEncoder(coding="backward_difference").fit_transform(
        table(["L", "XL", "S", "M"])
    )
    assert_allclose(LinearRegression().fit(encoded, [4, 8, 1, 2]).coef_, [1, 2, 4])
    lacking_m = ContrastEncoder(coding="polynomial").fit_transform(table(["L", "XL", "S"]))
    assert_allclose(lacking_m[:, 0], np.array([1, 3, -3]) / np.sqrt(20))


def test_numbers_sort_by_value_and_missing_stays_out_of_the_order():
    encoder = ContrastEncoder(coding="helmert")
    assert_array_equal(encoder.fit_transform([[10], [None], [9]]), [[1, 0], [0, 1], [-1, 0]])
    assert encoder.get_feature_names_out().tolist() == ["x0_0", "x0_missing"]


@pytest.mark.parametrize(("coding", "n_levels"), [("polynomial", 96), ("sum", 5001)])
def test_too_many_levels_are_refused(coding, n_levels):
    with pytest.raises(ValueError, match="takes at most"):
        ContrastEncoder(coding=coding).fit(np.c_[:n_levels])


def test_the_largest_polynomial_is_orthonormal():
    encoded = ContrastEncoder(coding="polynomial").fit_transform(np.c_[:95])
    assert_allclose(encoded.T @ encoded, np.eye(94), atol=1e-9)
