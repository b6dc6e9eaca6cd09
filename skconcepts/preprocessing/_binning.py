"""Numbers as a few bins of about equal size."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import Column
from skconcepts._core.levels import Codes, factorize, kinds_of

# Measurements would show no repeat, where this many are due, about once in a thousand times.
_REPEATS_DUE = 7


def read_column(
    column: Column, name: str, as_categories: bool, repeats: NDArray[Any] | None
) -> tuple[Codes | None, Any]:
    """Return the codes of a categorical column, or else None and its values."""
    if as_categories or isinstance(column, pd.Categorical):
        return factorize(column, name)[0], None
    if isinstance(column, np.ndarray) and column.dtype.kind in "iuf":
        values = column
    else:
        codes, levels = factorize(column, name)
        kinds = kinds_of(levels)
        if kinds == ["numbers"]:
            values = levels.astype(np.float64).take(codes)
        elif kinds in (["dates"], ["durations"]):
            times = (
                pd.to_timedelta(levels)
                if kinds == ["durations"]
                else pd.to_datetime(levels, utc=True)
            )
            return None, np.where(times.isna(), np.nan, times.asi8).take(codes)
        else:
            return codes, None
    if (repeats is None or repeats.max() == 1) and _is_serial_number(values):
        return np.arange(len(values)), None
    return None, values


def cut(values: NDArray[Any], n_bins: int, repeats: NDArray[Any] | None = None) -> Codes:
    """Return each value's bin. A frequent value, and NaN, get a bin to themselves."""
    if repeats is None:
        distinct, counts = np.unique(values, return_counts=True)
    else:
        distinct, positions = np.unique(values, return_inverse=True)
        counts = np.bincount(positions, repeats)
    if len(distinct) > n_bins:
        # Capped, so that a column of mostly zeros keeps some bins for its other values.
        mass = np.minimum(counts, counts.sum() / n_bins)
        width = mass.sum() / n_bins
        bins = ((mass.cumsum() - mass / 2) / width).astype(np.intp)
        alone = (mass >= width) | np.isnan(distinct)
        distinct = distinct[np.append(True, (bins[1:] != bins[:-1]) | alone[1:] | alone[:-1])]
    return distinct[1:].searchsorted(values, side="right")


def _is_serial_number(values: NDArray[Any]) -> bool:
    """Tell whether whole numbers lie too close together to be all different by chance."""
    if values.dtype.kind == "f":
        if not (values[:100] == values[:100].round()).all():
            return False
        values = values[~np.isnan(values)]
        if not len(values) or not (values == values.round()).all():
            return False
    ranked = np.sort(values)
    # The middle half spans half the range of uniform values, and ignores stray ones.
    span = 2 * (float(ranked[3 * len(ranked) // 4]) - float(ranked[len(ranked) // 4])) + 1
    pairs = len(ranked) * (len(ranked) - 1) / 2
    return pairs >= _REPEATS_DUE * span and bool((ranked[1:] != ranked[:-1]).all())
