import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import preprocessing

from skconcepts.encoding import TargetEncoder
from tests.data import categorical_table

Y = [1, 1, 0, 0]
AABB = [["a"], ["a"], ["b"], ["b"]]


def plain(X, y=Y, **params):
    return TargetEncoder(smooth=0).fit(X, y, **params)


@pytest.mark.parametrize(
    "missing",
    [
        [[None], [np.nan], [pd.NA], [pd.NaT]],
        pd.DataFrame([None] * 4, dtype="string[pyarrow]"),
        pl.DataFrame([[None] * 4], schema={"c": pl.String}),
    ],
)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_missing_values_are_one_level(missing):
    assert_array_equal(plain([[None], [None], ["a"], ["a"]]).transform(missing), [[1]] * 4)


def test_numbers_match_by_value_and_text_is_refused():
    encoder = plain(pd.DataFrame({"zip": [1, 1, 2, 2]}))
    assert_array_equal(encoder.transform(pd.DataFrame({"zip": [1.0, 2.0]})), [[1], [0]])
    with pytest.raises(ValueError, match="'zip' held numbers at fit and now holds text"):
        encoder.transform(pd.DataFrame({"zip": ["1", "2"]}))


def test_large_integers_never_pass_through_float():
    ids = pd.array([2**53, 2**53, 2**53 + 1, 2**53 + 1, None], dtype="Int64")
    X, y = pd.DataFrame({"id": ids, "other": 0.5}), [1, 1, 0, 0, 0.5]
    assert_array_equal(plain(X, y).transform(X)[:, 0], y)


def test_categoricals_match_by_value():
    fitted, new = (pd.DataFrame({"c": pd.Categorical([*"aabb"], [*o])}) for o in ("ab", "ba"))
    assert_array_equal(plain(fitted).transform(new)[:, 0], Y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_reordered_columns_are_refused(frame):
    X = frame({"c": [*"aabb"], "n": [1, 2, 1, 2]})
    with pytest.raises(ValueError, match="same order"):
        plain(X).transform(X[["n", "c"]])


def test_rows_match_by_position():
    X, y = pd.DataFrame({"c": [*"aabb"]}), pd.Series(Y, index=[3, 2, 1, 0])
    assert_array_equal(plain(X, y).transform(X)[:, 0], Y)


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([100, 120, 250, 300, 410, 500], "continuous"),
        ([0.0, 1.0, 2.0] * 2, "continuous"),
        (pd.array([1, 2, 3] * 2, dtype="Float64"), "continuous"),
        (list(range(40)) * 2, "continuous"),
        ([0, 1, 2] * 2, "multiclass"),
        (pd.array([0, 1, 2] * 2, dtype="Int64"), "multiclass"),
        (pd.Categorical([1, 2, 3, 4]), "multiclass"),
        ([0] * 9 + [1], "binary"),
        ([True, False], "binary"),
        (pl.Series(["no", "yes"]), "binary"),
        (pd.DataFrame({"y": [0, 1]}), "binary"),
        ([[0], [1]], "binary"),
    ],
)
def test_target_type(y, expected):
    assert TargetEncoder().fit([["a"]] * len(y), y).target_type_ == expected


@pytest.mark.parametrize("label", [0, 1, 7])
def test_constant_target_is_encoded_as_a_constant(label):
    encoded = TargetEncoder().fit_transform(AABB, [label] * 4)
    assert_array_equal(encoded, [[label != 0]] * 4)


def test_multiclass_has_an_output_for_each_class():
    encoder = plain(AABB, ["cat", "fox", "dog", "dog"])
    assert_array_equal(encoder.transform([["a"], ["b"]]), [[0.5, 0, 0.5], [0, 1, 0]])
    assert encoder.get_feature_names_out().tolist() == ["x0_cat", "x0_dog", "x0_fox"]


def test_weights():
    encoder = plain(AABB, [1, 0, 0, 0], sample_weight=[1, 0, 1, 1])
    assert_allclose(encoder.transform([["a"], ["b"], ["new"]]), [[1], [0], [1 / 3]])


def test_a_class_of_no_weight_is_deleted():
    encoder = plain(AABB, [*"xyzz"], sample_weight=[1, 0, 1, 1])
    assert encoder.classes_.tolist() == ["x", "z"]
    assert_array_equal(encoder.transform(AABB)[:, 0], [0, 0, 1, 1])


@pytest.mark.parametrize("target_type", ["continuous", "binary", "multiclass"])
@given(seed=st.integers(0, 1000), smooth=st.sampled_from([0.0, 0.3, 25.0]))
def test_numeric_smoothing_equals_scikit_learn(target_type, seed, smooth):
    (X, y), (new_X, _) = categorical_table(150, seed), categorical_table(80, seed + 1)
    if target_type != "continuous":
        y = pd.qcut(y, 2 if target_type == "binary" else 4, labels=False)
    peer = preprocessing.TargetEncoder(smooth=smooth, target_type=target_type).fit(X, y)
    ours = TargetEncoder(smooth=smooth).fit(X, y)
    assert_allclose(ours.transform(new_X), peer.transform(new_X), atol=1e-12)
    assert_array_equal(ours.get_feature_names_out(), peer.get_feature_names_out())


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.to_numpy(),
        lambda X: X.to_numpy().tolist(),
        lambda X: X.astype("category"),
        lambda X: X.convert_dtypes(),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        pl.from_pandas,
    ],
)
def test_containers_agree(convert):
    X, y = categorical_table()
    first, second = TargetEncoder(random_state=0), TargetEncoder(random_state=0)
    assert_allclose(first.fit_transform(convert(X), y), second.fit_transform(X, y))
    assert_allclose(first.transform(convert(X)), second.transform(X))


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        (["a", "b"], [0, 1], None, "Reshape your data"),
        ([["a"], ["b", "c"]], [0, 1], None, "differ in length"),
        (AABB, [0, 1], None, "y has 2 entries for 4 rows"),
        (AABB, [0, 1, None, 1], None, "missing value, first in row 2"),
        (AABB, ["a", "b", None, "a"], None, "missing value, first in row 2"),
        (AABB, [0, 1, np.inf, 1], None, "infinity"),
        (AABB, ["a", 1, "a", 1], None, "mixes labels"),
        (AABB, pd.to_timedelta([1, 2, 3, 4], "s"), None, "durations"),
        (AABB, np.eye(4), None, "1d array"),
        (AABB, Y, [1, -1, 1, 1], "negative"),
        (AABB, Y, [1, np.nan, 1, 1], "sample_weight contains NaN"),
    ],
)
def test_bad_input_is_named(X, y, weights, message):
    with pytest.raises(ValueError, match=message):
        TargetEncoder().fit(X, y, sample_weight=weights)


def test_a_huge_multiclass_result_is_refused():
    ids = np.arange(50_000)
    with pytest.raises(ValueError, match=r"passes the limit.*continuous"):
        TargetEncoder(target_type="multiclass").fit_transform(ids[:, None], ids)
