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
from skconcepts.distributed._partitions import Rows, blank_of, map_rows, read_rows, reduce_rows

# Lots are drawn among this many rows of a class at a time.
_BLOCK = 4096


class _Classes(NamedTuple):
    labels: NDArray[Any]
    sizes: NDArray[Any]


class _Lottery(NamedTuple):
    """Draws ``quotas`` of each class's rows, which are known by their rank within the class.

    A shuffled frame orders its rows anew at each computation, but always has the same ranks.
    """

    classes: _Classes
    quotas: NDArray[np.intp]
    seed: int

    def draw(self, code: int, first: int, count: int) -> NDArray[np.bool_]:
        """Tell which of ``count`` ranks, from ``first`` on, are kept."""
        size, quota = int(self.classes.sizes[code]), int(self.quotas[code])
        if quota == size:
            return np.ones(count, bool)
        # The shares of blocks are rounded at a random point, so each row has the same chance.
        shift, blocks = int(np.random.default_rng([self.seed, code]).integers(size)), []
        for start in range(first - first % _BLOCK, first + count, _BLOCK):
            stop = min(start + _BLOCK, size)
            share = (stop * quota + shift) // size - (start * quota + shift) // size
            rng = np.random.default_rng([self.seed, code, 1 + start])
            blocks.append(np.zeros(stop - start, bool))
            blocks[-1][rng.choice(stop - start, share, replace=False, shuffle=False)] = True
        return np.concatenate(blocks)[first % _BLOCK :][:count]


def downsample(
    X: Any, y: Any, *, factor: Any, sample_weight: Any = None, random_state: Any = None
) -> tuple[Any, Any, Any]:
    """Keep one in ``factor`` majority rows of Dask collections, upweighted for the rest.

    The classes are counted over all partitions, and a row's lot is drawn from its position among
    all rows of its class, so the result is the same however X is partitioned.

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
    rows, seed = Rows(y, y, sample_weight), int(make_rng(random_state).integers(2**63))
    whole = reduce_rows(_count, _add_classes, rows)
    if not whole.sizes.any():
        raise ValueError("Every sample_weight is zero. Give at least one row a positive weight.")
    lottery = _Lottery(whole, class_quotas(whole.labels, whole.sizes, factor), seed)
    codes = map_rows(partial(_encode, whole.labels), rows, {"code": "int64"})
    ranked = Rows(codes, None, sample_weight, positions=codes.groupby("code").cumcount())
    weights = map_rows(partial(_weigh, lottery), ranked, ("sample_weight", "float64"))
    return tuple(_keep(data, weights) for data in (X, y, weights))


def _keep(data: Any, weights: Any) -> Any:
    return map_rows(_weighted_rows, Rows(data, sample_weight=weights), blank_of(data))


def _weighted_rows(rows: Rows) -> Any:
    return rows.X[rows.sample_weight.to_numpy() > 0]


def _read_weights(rows: Rows) -> NDArray[np.float64]:
    if rows.sample_weight is None:
        return np.ones(len(rows.X))
    weights = as_numbers(rows.sample_weight, "sample_weight")
    if weights.any():  # a partition, unlike the whole, may have no weight
        check_weights(weights, len(weights))
    return weights.astype(np.float64)


def _count(rows: Rows) -> _Classes:
    labels, codes = encode_classes(as_target(rows.y))
    return _Classes(labels, np.bincount(codes[_read_weights(rows) > 0], minlength=len(labels)))


def _add_classes(parts: list[_Classes]) -> _Classes:
    labels, places = unite_classes([part.labels for part in parts])
    sizes = np.zeros(len(labels), np.intp)
    for part, codes in zip(parts, places, strict=True):
        sizes[codes] += part.sizes
    return _Classes(labels, sizes)


def _encode(all_labels: NDArray[Any], rows: Rows) -> Any:
    """Return each row's class, or -1 if it has no weight."""
    codes = np.empty(0, np.intp)
    if len(rows.y):
        labels, codes = encode_classes(as_target(rows.y))
        codes = find_classes(all_labels, labels.tolist()).take(codes)
        codes[_read_weights(rows) == 0] = -1
    return pd.DataFrame({"code": codes}, rows.y.index)


def _weigh(lottery: _Lottery, rows: Rows) -> Any:
    weights, ranks = _read_weights(rows), rows.positions.to_numpy()
    for code, members in rows.X.groupby("code").indices.items():
        if code >= 0:
            kept = lottery.draw(int(code), int(ranks[members[0]]), len(members))
            weights[members] *= kept * (lottery.classes.sizes[code] / lottery.quotas[code])
    return pd.Series(weights, rows.X.index, name="sample_weight")
