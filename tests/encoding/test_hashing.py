import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skconcepts.encoding import HashingEncoder
from tests.data import categorical_table

BIRDS = [["common raven"], ["pied raven"], ["jay"], ["wren"]]
PARENT = {"common raven": "raven", "pied raven": "raven", "raven": "corvid", "jay": "corvid"}
ANCESTORS = {
    "common raven": ["raven", "corvid"],
    "pied raven": ("raven", "corvid"),
    "jay": "corvid",
}


def hashed(X, **params):
    return HashingEncoder(**params).transform(X)


def shared(X, **params):
    counts = hashed(X, **params)
    return (counts @ counts.T).toarray()


def test_text_is_hashed_by_murmur3():
    # The published MurmurHash3 x86 32-bit value, with seed 0.
    assert hashed([["The quick brown fox jumps over the lazy dog"]]).indices == 0x2E4FF723 % 2**20


def test_buckets_never_change():
    cells = ["é", 1, 0.5, None, b"1", dt.date(2020, 2, 29), dt.timedelta(1), pd.Interval(0, 1)]
    buckets = [67463, 957182, 385866, 848141, 371261, 772653, 550255, 709416]
    assert hashed([[cell] for cell in cells]).indices.tolist() == buckets
    assert 772216 in hashed([["first", "é"]]).indices


def test_numbers_hash_by_value():
    beside_floats = pd.DataFrame({"a": [1], "b": [0.5]})
    (bucket,) = hashed([[1]]).indices
    assert hashed([[1.0]]).indices == bucket
    assert bucket in hashed(beside_floats).indices
    assert bucket in hashed(beside_floats.to_numpy()).indices


def test_columns_are_told_apart():
    assert_array_equal(shared([["A", "B"], ["B", "A"]]), 2 * np.eye(2))


def test_numbers_are_levels_not_magnitudes():
    assert_array_equal(shared([[10001], [94110], [np.nan], ["nan"], ["10001"]]), np.eye(5))


def test_a_fitted_encoder_refuses_numbers_turned_to_text():
    with pytest.raises(ValueError, match="held numbers at fit and now holds text"):
        HashingEncoder().fit([[10001]]).transform([["10001"]])


def test_default_width_keeps_most_of_100k_levels_apart():
    assert len(np.unique(hashed(np.c_[:100_000]).indices)) > 95_000


def test_containers_agree():
    X, _ = categorical_table()
    for other in (X.to_numpy(), X.to_numpy().tolist(), X.astype("category"), pl.from_pandas(X)):
        assert (hashed(other) != hashed(X)).nnz == 0


@pytest.mark.parametrize("repeats", [1, 30])
@pytest.mark.parametrize(
    "table",
    [
        lambda cells: [[cell] for cell in cells],
        lambda cells: pd.DataFrame({"tags": [cell and set(cell) for cell in cells]}),
        lambda cells: pd.DataFrame({"tags": pd.arrays.ArrowExtensionArray(pa.array(cells))}),
        lambda cells: pa.table({"tags": cells}).to_pandas(),
        lambda cells: pl.DataFrame({"tags": cells}),
    ],
)
def test_tags_are_counted_one_by_one(table, repeats):
    counts = hashed(table([["a", "b"], [], None, ["b"]] * repeats), n_features=64).toarray()
    a, b, missing = hashed([["a"], ["b"], [None]], n_features=64).toarray()
    assert_array_equal(counts, [a + b, 0 * a, missing, b] * repeats)


@pytest.mark.parametrize(
    "hierarchy", [PARENT, ANCESTORS, ANCESTORS.get, {0: PARENT}, pd.Series(PARENT)]
)
def test_relatives_share_their_ancestors(hierarchy):
    expected = [[3, 2, 1, 0], [2, 3, 1, 0], [1, 1, 2, 0], [0, 0, 0, 1]]
    assert_array_equal(shared(BIRDS, hierarchy=hierarchy), expected)


def test_hierarchy_by_column_name_and_on_tags():
    X = pd.DataFrame({"pub": ["jay", "raven"], "seen": [["jay", "wren"], ["raven"]]})
    assert_array_equal(shared(X, hierarchy={"seen": PARENT}), [[4, 1], [1, 3]])
    with pytest.raises(ValueError, match="names the column 'bird'"):
        hashed(X, hierarchy={"bird": PARENT})


def test_a_cycle_in_the_hierarchy_ends():
    assert hashed([["a"]], hierarchy={"a": "b", "b": "a"}).sum() == 2


@given(st.integers(1, 9), st.integers(1, 12), st.booleans())
def test_a_row_is_the_sum_of_its_cells(n_columns, n_features, signed):
    X = np.random.default_rng(n_features).integers(20, size=(60, n_columns))
    options = {"n_features": n_features, "alternate_sign": signed}
    alone = [[[[]] * at + [cell] for cell in X[:, at]] for at in range(n_columns)]
    counts = hashed(X, **options)
    assert counts.has_canonical_format
    assert counts.data.all()
    assert_array_equal(counts.toarray(), sum(hashed(part, **options) for part in alone).toarray())
    assert_array_equal(counts.toarray(), hashed(X, sparse_output=False, **options))


def test_signs_are_balanced():
    assert abs(hashed(np.c_[:10_000], alternate_sign=True).sum()) < 400


def test_a_huge_dense_result_is_refused():
    with pytest.raises(ValueError, match="Lower n_features"):
        hashed(np.c_[:10_000], sparse_output=False)


def test_an_object_with_no_stable_text_is_refused():
    with pytest.raises(TypeError, match="no stable text"):
        hashed([[object()]])
