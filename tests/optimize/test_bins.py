from decimal import Decimal
from fractions import Fraction
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skconcepts.optimize import BinPacker


def pack(sizes, capacity, **parameters):
    """Fit, and check every load in exact arithmetic."""
    model = BinPacker(capacity, random_state=0, **parameters)
    labels = model.fit_predict(sizes)
    exact = np.vectorize(lambda x: Fraction(str(x)), otypes=[object])
    table = exact(np.reshape(sizes, (len(labels), -1)))
    loads = np.array([table[labels == at].sum(axis=0) for at in range(model.n_bins_)])
    assert (loads <= exact(capacity)).all()
    np.testing.assert_allclose(model.loads_, loads.astype(float), 1e-12, 1e-15 * np.max(capacity))
    assert set(labels) == set(range(model.n_bins_))
    return model


def fewest_bins(table, capacity):
    n = len(table)
    fits = [
        (table[[s >> i & 1 > 0 for i in range(n)]].sum(0) <= capacity).all() for s in range(2**n)
    ]

    @cache
    def count(left):
        bins = (s for s in range(1, left + 1) if s & left == s and s & left & -left and fits[s])
        return left and 1 + min(count(left ^ s) for s in bins)

    return count(2**n - 1)


@given(st.lists(st.integers(0, 20), min_size=1, max_size=8), st.integers(20, 40))
def test_small_cases_match_brute_force(sizes, capacity):
    model = pack(sizes, capacity)
    assert model.lower_bound_ <= model.n_bins_ == fewest_bins(np.array(sizes), capacity)


@given(st.lists(st.tuples(st.integers(0, 10), st.integers(0, 6)), min_size=1, max_size=7))
def test_two_resources_match_brute_force(sizes):
    model = pack(sizes, [12, 9])
    assert model.lower_bound_ <= model.n_bins_ == fewest_bins(np.array(sizes), [12, 9])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_any_floats_are_never_overfull(sizes):
    model = pack(sizes, 1, n_iter=200)
    assert model.lower_bound_ <= model.n_bins_


def test_a_perfect_packing_that_first_fit_misses_is_found():
    rng = np.random.default_rng(0)
    pairs = rng.integers(30, 50, (100, 2))
    sizes = rng.permutation(np.append(pairs, 120 - pairs.sum(axis=1)))
    assert pack(sizes, 121, n_iter=0).n_bins_ > 103
    model = pack(sizes, 121)
    assert (model.n_bins_, model.is_optimal_) == (100, True)


def test_no_iterations_give_first_fit_decreasing():
    sizes, room = np.sort(np.random.default_rng(0).integers(1, 80, 300))[::-1], [100] * 300
    expected = []
    for size in sizes:
        expected.append(next(at for at, left in enumerate(room) if size <= left))
        room[expected[-1]] -= size
    assert pack(sizes, 100, n_iter=0).labels_.tolist() == expected


def test_many_items_of_several_resources_are_packed_closely():
    model = pack(np.random.default_rng(0).integers(1, 50, (3000, 3)), 100)
    assert model.n_bins_ < 1.1 * model.lower_bound_


@pytest.mark.parametrize(
    ("sizes", "capacity", "n_bins"),
    [
        ([0.1, 0.2], 0.3, 1),
        ([0.1] * 30, 1, 3),
        ([0.1, 0.2, np.pi / 20, 0.14], 0.3, 2),
        ([1 / 3] * 3, 1, 1),
        ([0.5, 0.5000000000000001], 1, 2),
        ([2**53, 2**53 + 1], 2**54, 2),
        ([1e-30, 2e-30], 3e-30, 1),
        ([1e30, 2e30], 3e30, 1),
        ([3, 3], 5.9, 2),
        ([0, 0], 1, 1),
        ([51] * 7, 100, 7),
        ([34] * 7, 100, 4),
        ([4] * 9, 19, 3),
    ],
)
def test_decimals_pack_exactly_and_the_bound_is_met(sizes, capacity, n_bins):
    model = pack(sizes, capacity)
    assert model.n_bins_ == model.lower_bound_ == n_bins


def test_containers_agree():
    sizes = [0.1, 0.25, 0.2, 0.05]
    for X in (
        np.float32(sizes),
        pd.Series(sizes, [3, 3, 1, 0], "Float32"),
        pd.DataFrame({"kg": sizes}, dtype="double[pyarrow]"),
        pl.Series(sizes),
        pl.DataFrame({"kg": sizes}),
        [Decimal(str(size)) for size in sizes],
    ):
        for capacity in (0.3, Decimal("0.3"), np.float32(0.3)):
            assert BinPacker(capacity).fit_predict(X).tolist() == [0, 1, 0, 1]


def test_the_default_capacity_is_the_largest_item():
    assert BinPacker().fit([[5], [2], [3]]).loads_.tolist() == [[5], [5]]


def test_the_budget(capsys):
    sizes = np.random.default_rng(0).integers(2000, 3500, 200)
    assert pack(sizes, 10_000, n_iter=10, verbose=True).n_iter_ == 10
    assert "Repacking" in capsys.readouterr().err
    assert pack(sizes, 10_000, n_iter=10**12, time_limit=1e-9).n_iter_ == 0


@pytest.mark.parametrize(
    ("X", "capacity", "message"),
    [
        (pd.DataFrame({"kg": [3, 11]}), 10, "'kg' holds 11 in row 1, which is over the capacity"),
        ([0.1 + 0.2], 0.3, "0.30000000000000004"),
        ([3, -1], 10, "-1 in row 1"),
        ([3, None], 10, "row 1"),
        (["3"], 10, "numbers"),
        ([], 10, "0 sample"),
        ([[1, 2]], [3], "one for each of the 2 columns"),
        ([1], np.inf, "capacity"),
    ],
)
def test_bad_input_is_explained(X, capacity, message):
    with pytest.raises(ValueError, match=message):
        BinPacker(capacity).fit_predict(X)


def test_labelled_capacities_are_matched_by_name():
    parcels = pd.DataFrame({"weight": [1, 1], "volume": [4, 4]})
    packer = BinPacker(pd.Series({"volume": 5, "weight": 50})).fit(parcels)
    assert (packer.n_bins_, packer.capacity_.tolist()) == (2, [50, 5])
