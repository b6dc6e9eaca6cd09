import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils import murmurhash3_32

from skconcepts.model_selection import train_validation_test_split

SHARES = np.array([0.8, 0.1, 0.1])


def sides(n_rows, **options):
    parts = train_validation_test_split(np.arange(n_rows), **options)
    rows = np.concatenate(parts)
    assert_array_equal(np.sort(rows), np.arange(n_rows))
    return np.arange(3).repeat([*map(len, parts)])[rows.argsort()]


def test_default_is_80_10_10_and_seeded():
    assert np.bincount(sides(1000)).tolist() == [800, 100, 100]
    first, again, other = (sides(100, random_state=seed).tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_containers_come_back_aligned():
    rows = np.arange(20)
    arrays = [
        rows.tolist(),
        pd.Series(rows, rows[::-1]),
        pl.DataFrame({"a": rows}),
        sparse.csr_array(rows[:, None]),
    ]
    parts = train_validation_test_split(*arrays)
    for at, part in enumerate(parts):
        assert type(part) is type(arrays[at // 3])
        assert np.ravel(part.toarray() if sparse.issparse(part) else part).tolist() == parts[at % 3]


def test_counts_and_time_order():
    parts = train_validation_test_split(range(6), validation_size=2, test_size=1, shuffle=False)
    assert parts == [[0, 1, 2], [3, 4], [5]]


@given(st.lists(st.integers(1, 60), min_size=3, max_size=12), st.integers(0, 10**6))
def test_strata_keep_their_shares_and_sizes_are_exact(sizes, seed):
    y = np.arange(len(sizes)).repeat(sizes)
    table = pd.crosstab(y, sides(len(y), stratify=y, random_state=seed))
    assert table.sum().tolist() == np.bincount(sides(len(y))).tolist()
    assert abs(table - np.outer(sizes, table.sum() / len(y))).max().max() < 2


def test_a_stratified_training_set_is_shuffled():
    y = np.arange(1000) % 2
    train = train_validation_test_split(y, stratify=np.sort(y), random_state=0)[0]
    assert 0.4 < train[:400].mean() < 0.6


@given(st.lists(st.integers(1, 500), min_size=3, max_size=30), st.integers(0, 10**6))
def test_groups_stay_whole_and_no_part_is_empty(sizes, seed):
    groups = np.arange(len(sizes)).repeat(sizes)
    table = pd.crosstab(groups, sides(len(groups), groups=groups, random_state=seed)) > 0
    assert table.shape[1] == 3
    assert (table.sum(axis=1) == 1).all()


@pytest.mark.parametrize("seed", range(5))
def test_uneven_groups_keep_sizes_and_a_rare_class_in_proportion(seed):
    rng = np.random.default_rng(seed)
    groups = np.arange(300).repeat([3000, *rng.geometric(0.05, 299)])
    y = rng.random(len(groups)) < rng.beta(0.3, 4, 300)[groups] * (groups > 0)
    found = sides(len(y), groups=groups, stratify=y, random_state=seed)
    assert_allclose(np.bincount(found) / len(y), SHARES, atol=0.005)
    assert_allclose(np.bincount(found, y) / y.sum(), SHARES, atol=0.01)


@pytest.mark.parametrize("spell", [int, "user {}".format])
def test_a_key_keeps_its_side_as_the_data_grows(spell):
    keys = [*map(spell, range(20_000))]
    whole = sides(20_000, key=keys)
    assert_allclose(np.bincount(whole) / 20_000, SHARES, atol=0.01)
    assert_array_equal(sides(500, key=pl.Series(keys[499::-1])), whole[499::-1])
    assert_array_equal(sides(1, key=keys[7:8]), whole[7:8])
    assert_array_equal(sides(20_000, key=keys, validation_size=0.3) == 2, whole == 2)
    assert_array_equal(sides(20_000, key=keys, test_size=0.3) == 1, whole == 1)
    salted = sides(20_000, key=keys, random_state=1)
    assert np.mean(salted == whole) == pytest.approx(SHARES @ SHARES, abs=0.02)


def test_a_keys_side_is_its_documented_hash():
    keys = [f"user {number}" for number in range(200)]
    places = (
        np.array([murmurhash3_32(murmurhash3_32(key) % 2**30, 7, True) for key in keys]) / 2**32
    )
    expected = np.select([places < 0.1, places >= 0.9], [2, 1])
    assert_array_equal(sides(200, key=keys, random_state=7), expected)


def test_keys_are_values_whatever_their_type():
    table = pd.DataFrame({"shop": np.arange(900) // 30, "day": np.arange(900) % 30})
    expected = sides(900, key=table)
    assert_allclose(np.bincount(expected) / 900, SHARES, atol=0.04)
    for same in (table.astype(float), table.astype("category"), table.to_numpy().tolist()):
        assert_array_equal(sides(900, key=same), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test_size": 1.5}, "test_size"),
        ({"test_size": 0.5, "validation_size": 0.5}, "none of the 10 rows"),
        ({"groups": [1, 2] * 5}, "too few"),
        ({"groups": [*range(9), None]}, "missing in row 9"),
        ({"key": [*range(9), None]}, "missing in row 9"),
        ({"key": range(10), "test_size": 2}, "shares"),
        ({"key": range(10), "stratify": [0, 1] * 5}, "cannot be combined"),
        ({"key": range(10), "random_state": np.random.default_rng(0)}, "random_state"),
        ({"stratify": np.arange(10) / 3}, "qcut"),
        ({"stratify": [0, 1]}, "inconsistent"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        sides(10, **options)
