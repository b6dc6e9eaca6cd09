import dask
import dask.dataframe as dd
import numpy as np
import pytest

from skconcepts import distributed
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
    assert (~y).sum() == pytest.approx((~ORDERS["late"]).sum() / 5, rel=0.15)
    np.testing.assert_allclose(weights.groupby(y).sum(), np.bincount(ORDERS["late"]))
    assert not thin(dd.from_pandas(ORDERS, 1), seed=1)[0].equals(X)


def test_weights_are_multiplied_and_rows_of_no_weight_dropped():
    frame = dd.from_pandas(ORDERS, 9)
    _, y, weights = thin(frame, sample_weight=frame["weight"])
    factors = weights / ORDERS["weight"][weights.index]
    counted = ORDERS["late"][ORDERS["weight"] > 0]
    np.testing.assert_allclose(factors.groupby(y).sum(), np.bincount(counted))


def test_no_class_is_lost():
    frame = dd.from_pandas(ORDERS, 4)
    lazy = distributed.downsample(frame, frame["shop"], factor=dict.fromkeys(range(40), 1e6))
    assert dask.compute(*lazy)[1].nunique() == 40
