"""Downsampling each partition where it is."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import as_numbers
from skconcepts._core.counting import unite_classes
from skconcepts._core.quotas import class_quotas
from skconcepts._core.targets import as_target, encode_classes, find_classes
from skconcepts._core.validation import check_weights, make_rng
from skconcepts.distributed._partitions import (
    Rows,
    blank_of,
    draw_uniform,
    map_rows,
    read_rows,
    reduce_rows,
    with_positions,
)


class _Classes(NamedTuple):
    labels: NDArray[Any]
    sizes: NDArray[Any]
    least_draws: NDArray[np.float64]


class _Rule(NamedTuple):
    """A row is kept if its draw is at most its class's limit."""

    seed: int
    labels: NDArray[Any]
    limits: NDArray[np.float64]


def downsample(
    X: Any, y: Any, *, factor: Any, sample_weight: Any = None, random_state: Any = None
) -> tuple[Any, Any, Any]:
    """Keep about one in ``factor`` majority rows of Dask collections, upweighted for the rest.

    The classes are counted over all partitions, and a row's lot is drawn from its position in the
    whole, so the result is the same however X is partitioned.

    Parameters
    ----------
    X : Dask DataFrame or Series
        The features.
    y, sample_weight : Dask Series
        The classes and any weights, partitioned like X.
    factor, random_state
        As for :func:`skconcepts.sampling.downsample`.

    Returns
    -------
    X, y, sample_weight : lazy Dask collections
        A kept row's factor is its class's rows over its kept rows, so that the count is kept.

    Examples
    --------
    >>> import dask, dask.dataframe as dd, pandas as pd
    >>> from skconcepts import distributed
    >>> table = pd.DataFrame({"x": range(1000), "y": [1] * 10 + [0] * 990})
    >>> frame = dd.from_pandas(table, npartitions=4)
    >>> X, y, weights = dask.compute(*distributed.downsample(frame[["x"]], frame["y"], factor=10))
    >>> weights.groupby(y).sum().round().tolist()
    [990.0, 10.0]
    """
    read_rows(X, y, sample_weight)
    if y is None:
        raise ValueError("downsample requires y to be passed, but the target y is None.")
    rows = with_positions(Rows(y, y, sample_weight))
    seed = int(make_rng(random_state).integers(2**63))
    whole = reduce_rows(partial(_count, seed, None), _add_classes, rows)
    if not whole.sizes.any():
        raise ValueError("Every sample_weight is zero. Give at least one row a positive weight.")
    rates = class_quotas(whole.labels, whole.sizes, factor) / np.maximum(whole.sizes, 1)
    # However the lots fall, a class keeps a row.
    rule = _Rule(seed, whole.labels, np.maximum(rates, whole.least_draws))
    kept = reduce_rows(partial(_count, seed, rule), _add_classes, rows)
    factors = whole.sizes / np.maximum(kept.sizes, 1)
    weights = map_rows(partial(_weigh, rule, factors), rows, ("sample_weight", "float64"))
    return tuple(_keep(data, weights) for data in (X, y, weights))


def _keep(data: Any, weights: Any) -> Any:
    return map_rows(_weighted_rows, Rows(data, sample_weight=weights), blank_of(data))


def _weighted_rows(rows: Rows) -> Any:
    return rows.X[rows.sample_weight.to_numpy() > 0]


def _lots(rows: Rows, seed: int, rule: _Rule | None) -> tuple[Any, Any, Any, Any]:
    """Return the classes, and each row's class, draw and weight: 0 if it is not kept."""
    labels, codes = encode_classes(as_target(rows.y))
    draws, weights = draw_uniform(rows.positions.to_numpy(np.uint64), seed), np.ones(len(codes))
    if rows.sample_weight is not None:
        given = as_numbers(rows.sample_weight, "sample_weight")
        if given.any():  # a partition, unlike the whole, may have no weight
            check_weights(given, len(codes))
        weights *= given
    if rule is not None:
        labels, codes = rule.labels, find_classes(rule.labels, labels.tolist()).take(codes)
        weights *= draws <= rule.limits.take(codes)
    return labels, codes, draws, weights


def _count(seed: int, rule: _Rule | None, rows: Rows) -> _Classes:
    labels, codes, draws, weights = _lots(rows, seed, rule)
    codes, draws, least = codes[weights > 0], draws[weights > 0], np.ones(len(labels))
    np.minimum.at(least, codes, draws)
    return _Classes(labels, np.bincount(codes, minlength=len(labels)), least)


def _add_classes(parts: list[_Classes]) -> _Classes:
    labels, places = unite_classes([part.labels for part in parts])
    sizes, least = np.zeros(len(labels), np.intp), np.ones(len(labels))
    for part, codes in zip(parts, places, strict=True):
        sizes[codes] += part.sizes
        np.minimum.at(least, codes, part.least_draws)
    return _Classes(labels, sizes, least)


def _weigh(rule: _Rule, factors: NDArray[np.float64], rows: Rows) -> Any:
    weights = np.empty(0)
    if len(rows.y):
        _, codes, _, weights = _lots(rows, rule.seed, rule)
        weights *= factors.take(codes)
    return pd.Series(weights, rows.y.index, name="sample_weight")
