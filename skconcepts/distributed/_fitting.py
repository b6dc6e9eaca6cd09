"""Fitting by tallying each partition where it is, and adding the tallies."""

from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from skconcepts._core.base import Estimator
from skconcepts._core.columns import as_numbers, take_rows
from skconcepts._core.counting import CountingEstimator, CrossFittingEstimator
from skconcepts._core.validation import make_rng
from skconcepts.distributed._folds import assign_folds, check_order, mark_order
from skconcepts.distributed._output import collect
from skconcepts.distributed._partitions import (
    Rows,
    check_not_printed,
    first_rows,
    keep_together,
    read_rows,
    reduce_rows,
    with_positions,
)


class _Stage(NamedTuple):
    """A fitted step, as it treats the rows that it was fitted on."""

    estimator: Any
    # For cross-fitting: the seed of the folds, the tables by fold, and the marks of the order.
    seed: int | None = None
    tables: Any = None
    marks: Any = None


class _Part(NamedTuple):
    """What some partitions gave. The estimator has recorded the columns, and learned nothing."""

    estimator: Any
    tally: Any
    marks: Any


def fit(
    estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None, groups: Any = None
) -> Any:
    """Fit an estimator to Dask collections, with the result of ``fit`` on all rows in memory.

    Each partition is counted where it is, on the current Dask scheduler. Only the counts travel,
    but for a log of episodes, whose rows are first shuffled together.

    Parameters
    ----------
    estimator : estimator or Pipeline
        One that has ``merge``. The steps of a Pipeline may also be stateless or frozen; each that
        learns takes a pass over the data, and an early ``TargetEncoder`` is cross-fitted.
    X : Dask DataFrame or Series
        The rows.
    y, sample_weight, groups : Dask Series, optional
        Partitioned like X, and matched to it by position. A log's y is a DataFrame. ``groups`` are
        kept whole by cross-fitting.

    Returns
    -------
    estimator
        The one that was given, now fitted.

    Examples
    --------
    >>> import dask.dataframe as dd, pandas as pd
    >>> from skconcepts import distributed
    >>> from skconcepts.encoding import TargetEncoder
    >>> table = pd.DataFrame({"city": ["Oslo", "Oslo", "Oslo", "Lima"], "late": [1, 1, 0, 0]})
    >>> frame = dd.from_pandas(table, npartitions=2)
    >>> distributed.fit(TargetEncoder(smooth=1), frame[["city"]], frame["late"]).encodings_
    [array([0.625, 0.25 ])]
    """
    _fit_steps(estimator, read_rows(X, y, sample_weight, groups), transforms=False)
    return estimator


def fit_transform(
    estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None, groups: Any = None
) -> Any:
    """Fit now, as :func:`fit` does, and lazily return the training rows transformed.

    A ``TargetEncoder`` encodes each row from the other folds only. A row's fold is drawn from
    ``random_state`` and its position in the whole of X, or its group, so the result is the same
    however X is partitioned.

    Returns
    -------
    Dask DataFrame, Series or Array
        As from :func:`transform`.

    Examples
    --------
    >>> import dask.dataframe as dd, pandas as pd
    >>> from skconcepts import distributed
    >>> from skconcepts.encoding import TargetEncoder
    >>> frame = dd.from_pandas(pd.DataFrame({"id": range(100), "y": [0, 1] * 50}), npartitions=4)
    >>> encoded = distributed.fit_transform(TargetEncoder(), frame[["id"]], frame["y"])
    >>> encoded.compute()["id"].unique()
    array([0.5])
    """
    if not hasattr(estimator, "transform"):
        raise TypeError(f"{type(estimator).__name__} has no transform. Use fit, then predict.")
    rows, stages = _fit_steps(estimator, read_rows(X, y, sample_weight, groups), transforms=True)
    if all(stage.seed is None for stage in stages):
        rows = Rows(X)
    work = partial(_apply, stages)
    return collect(work, rows._replace(sample_weight=None), estimator, "transform")


def _fit_steps(estimator: Any, rows: Rows, *, transforms: bool) -> tuple[Rows, list[_Stage]]:
    steps = _steps_of(estimator)
    for step in steps:
        _check_step(step)
    if rows.sample_weight is not None and not any(map(_takes_weights, steps)):
        raise ValueError(f"{type(estimator).__name__} takes no sample_weight.")
    feeding = steps if transforms else steps[:-1]
    if rows.groups is None and any(isinstance(step, CrossFittingEstimator) for step in feeding):
        rows = with_positions(rows)
    stages: list[_Stage] = []
    for at, step in enumerate(steps):
        if _counts(step):
            is_cross_fitted = at < len(feeding) and isinstance(step, CrossFittingEstimator)
            stages.append(_fit_counter(step, rows, stages, is_cross_fitted))
        else:
            plain = [_Stage(stage.estimator) for stage in stages]
            sample = _apply(plain, Rows(first_rows(rows.X)))
            stages.append(_Stage(deepcopy(step).fit(sample, None)))
    # The user's steps change only once all are fitted, and share nothing with the lazy result.
    for step, stage in zip(steps, stages, strict=True):
        if not isinstance(step, FrozenEstimator):
            vars(step).clear()
            vars(step).update(vars(deepcopy(stage.estimator)))
    return rows, stages


def _steps_of(estimator: Any) -> list[Any]:
    if isinstance(estimator, Pipeline):
        return [inner for _, step in estimator.steps for inner in _steps_of(step)]
    return [] if estimator is None or estimator == "passthrough" else [estimator]


def _counts(step: Any) -> bool:
    return isinstance(step, CountingEstimator)


def _takes_weights(step: Any) -> bool:
    return _counts(step) and has_fit_parameter(step, "sample_weight")


def _check_step(step: Any) -> None:
    if _counts(step) or isinstance(step, FrozenEstimator) or not get_tags(step).requires_fit:
        reason = step._obstacle() if isinstance(step, Estimator) else None
    else:
        reason = (
            "it has no merge, since what it learns from parts does not add up to the whole. Fit it "
            "on a sample (see downsample), then use predict or transform, or FrozenEstimator."
        )
    if reason:
        raise ValueError(f"{type(step).__name__} cannot be fitted by partition: {reason}")


def _fit_counter(step: Any, rows: Rows, earlier: list[_Stage], is_cross_fitted: bool) -> _Stage:
    seed = None
    if is_cross_fitted:
        step._count_folds()
        seed = int(make_rng(step.random_state).integers(2**63))
    if not _takes_weights(step):
        rows = rows._replace(sample_weight=None)
    if step._unit_column:
        rows = keep_together(rows, step._unit_column)
    whole = reduce_rows(partial(_tally, clone(step), list(earlier), seed), _add_parts, rows)
    if whole.tally is None:
        raise ValueError("Every sample_weight is zero. Give at least one row a positive weight.")
    fitted = deepcopy(whole.estimator)._learn(whole.tally)
    if seed is None:
        return _Stage(fitted)
    return _Stage(fitted, seed, fitted._fold_tables(whole.tally), whole.marks)


def _tally(blank: Any, earlier: list[_Stage], seed: int | None, rows: Rows) -> _Part:
    step, weights, y = clone(blank), rows.sample_weight, rows.y
    if weights is not None and not as_numbers(weights, "sample_weight").any():
        return _Part(None, None, mark_order(rows))
    X = _apply(earlier, rows)
    if seed is None:
        return _Part(step, step._tally(X, y, weights, reset=True), mark_order(Rows(X)))
    tally = step._tally_folds(X, y, weights, assign_folds(rows, step._count_folds(), seed))
    return _Part(step, tally, mark_order(rows))


def _add_parts(parts: list[_Part]) -> _Part:
    marks = np.concatenate([part.marks for part in parts])
    if not (counted := [part for part in parts if part.tally is not None]):
        return _Part(None, None, marks)
    step = counted[0].estimator
    return _Part(step, step._add_tallies([part.tally for part in counted]), marks)


def _apply(stages: list[_Stage], rows: Rows) -> Any:
    check_not_printed(X := rows.X)
    for step, seed, tables, marks in stages:
        if seed is None:
            X = step.transform(X)
            continue
        check_order(rows, marks)
        encoded = step._transform_folds(X, assign_folds(rows, step._count_folds(), seed), tables)
        # As ``transform`` would give it, so that the next step records the same columns.
        is_named = hasattr(step.transform(take_rows(X, np.zeros(1, np.intp))), "columns")
        X = pd.DataFrame(encoded, columns=step.get_feature_names_out()) if is_named else encoded
    return X
