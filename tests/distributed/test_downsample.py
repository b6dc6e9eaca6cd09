import itertools

import dask
import dask.dataframe as dd
import numpy as np

from skconcepts import distributed
from skconcepts.distributed import _downsample
from tests.distributed.tables import as_parquet, make_orders

# Sorted, so that most partitions hold one class.
ORDERS = make_orders().sort_values("late", ignore_index=True)


def thin(frame, factor=5, seed=0, **options):
    lazy = distributed.downsample(
        frame[["order"]], frame["late"], factor=factor, random_state=seed, **options
    )
    # One at a time, so that Dask optimises each in its own way.
    return [data.compute() for data in lazy]


def test_the_same_rows_are_kept_however_they_are_partitioned(tmp_path):
    X, y, weights = thin(dd.from_pandas(ORDERS, 1))
    for ours, theirs in zip(thin(as_parquet(ORDERS, 13, tmp_path)), (X, y, weights), strict=True):
        assert ours.to_numpy().tolist() == theirs.to_numpy().tolist()
    assert X["order"].equals(ORDERS["order"][y.index])
    assert y.sum() == ORDERS["late"].sum()
    assert (~y).sum() == round((~ORDERS["late"]).sum() / 5)
    np.testing.assert_allclose(weights.groupby(y).sum(), np.bincount(ORDERS["late"]))
    assert not thin(dd.from_pandas(ORDERS, 1), seed=1)[0].equals(X)


def test_weights_are_multiplied_and_rows_of_no_weight_dropped():
    frame = dd.from_pandas(ORDERS, 9)
    _, y, weights = thin(frame, sample_weight=frame["weight"])
    factors = weights / ORDERS["weight"][weights.index]
    counted = ORDERS["late"][ORDERS["weight"] > 0]
    np.testing.assert_allclose(factors.groupby(y).sum(), np.bincount(counted))


def test_class_totals_are_exact_though_rows_change_order_at_each_computation():
    def reorder(rows):
        return rows.sample(frac=1, random_state=next(seeds)).set_axis([0] * len(rows))

    seeds = itertools.count()
    frame = dd.from_pandas(ORDERS.sample(frac=1, random_state=0), 5, sort=False)
    frame = frame.map_partitions(reorder).clear_divisions()
    totals = np.bincount(frame["late"].compute())
    _, y, weights = dask.compute(*distributed.downsample(frame, frame["late"], factor=5))
    np.testing.assert_allclose(np.bincount(y, weights), totals)


def test_every_row_of_a_class_has_the_same_chance(monkeypatch):
    monkeypatch.setattr(_downsample, "_BLOCK", 4)
    classes = _downsample._Classes(np.array([0]), np.array([10]))
    lotteries = (_downsample._Lottery(classes, np.array([3]), seed) for seed in range(500))
    kept = np.array([[*each.draw(0, 0, 5), *each.draw(0, 5, 5)] for each in lotteries])
    assert (kept.sum(axis=1) == 3).all()
    np.testing.assert_allclose(kept.mean(axis=0), 0.3, atol=0.07)


def test_empty_partitions_are_passed_over():
    frame = dd.from_pandas(ORDERS.assign(sixth=6 * ORDERS.index // len(ORDERS)), 12)
    frame = frame[frame["sixth"] % 2 == 1]
    X = thin(frame)[0]
    assert X.equals(thin(dd.from_pandas(frame.compute(), 1))[0])


def test_no_class_is_lost():
    frame = dd.from_pandas(ORDERS, 4)
    lazy = distributed.downsample(frame, frame["shop"], factor=dict.fromkeys(range(40), 1e6))
    assert dask.compute(*lazy)[1].nunique() == 40
