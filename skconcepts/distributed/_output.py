"""Applying a fitted estimator to each partition."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import object_array
from skconcepts._core.tables import column_names
from skconcepts.distributed._partitions import (
    Rows,
    check_not_printed,
    first_rows,
    map_rows,
    read_rows,
)


def transform(estimator: Any, X: Any) -> Any:
    """Lazily transform each partition with any fitted transformer or Pipeline.

    Parameters
    ----------
    estimator : fitted transformer
        It is copied, so a later fit does not change the result.
    X : Dask DataFrame or Series
        The rows.

    Returns
    -------
    Dask DataFrame, Series or Array
        With the partitions and the index of X. Sparse output is an Array of sparse blocks.

    Examples
    --------
    >>> import dask.dataframe as dd, pandas as pd
    >>> from skconcepts import distributed
    >>> from skconcepts.preprocessing import ZScoreOutlierDetector
    >>> X = dd.from_pandas(pd.DataFrame({"height": [140, 160]}), npartitions=2)
    >>> distributed.transform(distributed.fit(ZScoreOutlierDetector(), X), X).compute()
       height
    0    -1.0
    1     1.0
    """
    return predict(estimator, X, method="transform")


def predict(estimator: Any, X: Any, *, method: str = "predict") -> Any:
    """Lazily predict each partition with any fitted estimator or Pipeline.

    Parameters
    ----------
    estimator : fitted estimator
        It is copied, so a later fit does not change the result.
    X : Dask DataFrame or Series
        The rows.
    method : str, default="predict"
        Another method that gives a result for each row, such as "predict_proba".

    Returns
    -------
    Dask Series or DataFrame
        With the partitions and the index of X.

    Examples
    --------
    >>> import dask.dataframe as dd, pandas as pd
    >>> from skconcepts import distributed
    >>> from skconcepts.preprocessing import ZScoreOutlierDetector
    >>> X = dd.from_pandas(pd.DataFrame({"height": [150, 151] * 20 + [15]}), npartitions=3)
    >>> flags = distributed.predict(distributed.fit(ZScoreOutlierDetector(), X), X)
    >>> X[flags < 0].compute()
        height
    40      15
    """
    rows = read_rows(X)
    check_is_fitted(estimator)
    if not (isinstance(method, str) and hasattr(estimator, method)):
        raise ValueError(f"method: {type(estimator).__name__} has no {method!r}.")
    work = partial(_call, deepcopy(estimator), method)
    return collect(work, rows, estimator, method)


def collect(work: Callable[[Rows], Any], rows: Rows, estimator: Any, method: str) -> Any:
    """Return the collection of what ``work`` gives, which is shaped like a method's result."""
    sample = first_rows(rows.X)
    result = getattr(estimator, method)(sample)
    if sparse.issparse(result):
        blank = sparse.csr_matrix(result)[:0]
    else:
        blank = _to_pandas(result, sample.index, _names(result, estimator, method)).iloc[:0]
    return map_rows(partial(_shaped, work, blank), rows, blank)


def _call(estimator: Any, method: str, rows: Rows) -> Any:
    check_not_printed(rows.X)
    return getattr(estimator, method)(rows.X)


def _names(result: Any, estimator: Any, method: str) -> Any:
    if len(getattr(result, "shape", ())) != 2:
        return None
    if (names := column_names(result)) is not None:
        return names
    last = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    if method == "transform" and hasattr(last, "get_feature_names_out"):
        steps = [step for _, step in getattr(estimator, "steps", [])]
        is_named = all(hasattr(step, "get_feature_names_out") for step in steps)
        return (estimator if is_named else last).get_feature_names_out()
    classes = getattr(estimator, "classes_", ())
    return classes if "proba" in method and len(classes) == result.shape[1] else None


def _shaped(work: Callable[[Rows], Any], blank: Any, rows: Rows) -> Any:
    if not len(rows.X):
        return blank
    if sparse.issparse(blank):
        return sparse.csr_matrix(work(rows))
    return _to_pandas(work(rows), rows.X.index, getattr(blank, "columns", None))


def _to_pandas(result: Any, index: Any, names: Any) -> Any:
    if isinstance(result, pd.DataFrame | pd.Series):
        return result.set_axis(index)
    cells = object_array(result) if isinstance(result, list) else np.asarray(result)
    if cells.ndim == 1:
        return pd.Series(cells, index, copy=False)
    return pd.DataFrame(cells, index, names, copy=False)
