"""Two tables with categories, times or missing values, as points in one space."""

from typing import Any

import numpy as np

from skconcepts._core.columns import Column, Floats, count_rows, split_columns
from skconcepts._core.levels import Vocabulary, factorize, level_order
from skconcepts._core.mixed_tables import read_measurements
from skconcepts._core.tables import check_columns, column_label
from skconcepts._core.validation import check_weights

# Rarer levels of a column count as one.
_MAX_LEVELS = 100


def needs_embedding(generator: Any, X: Any) -> bool:
    """Tell whether a generator of tables learnt, or is to be compared with, more than numbers."""
    if not hasattr(generator, "schema_"):
        return False
    columns = generator.schema_["columns"]
    is_plain = (c["kind"] == "number" and "time" not in c["storage"] for c in columns)
    if not all(is_plain) or any(column["missing"] for column in columns):
        return True
    read = (read_measurements(column, "X") for column in split_columns(X))
    return not all(numbers is not None and numbers.present.all() for numbers in read)


def embed_tables(generator: Any, real: Any, drawn: Any, weights: Any) -> tuple[Floats, Floats]:
    """Return the rows as points. A deviation, another level or a missing value is one unit away."""
    check_columns(generator, real, reset=False)
    pairs, weights = [], check_weights(weights, count_rows(real))
    for at, pair in enumerate(zip(split_columns(real), split_columns(drawn), strict=True)):
        is_number = generator.schema_["columns"][at]["kind"] == "number"
        embed = _embed_numbers if is_number else _embed_levels
        pairs.append(embed(*pair, weights, column_label(generator, at)))
    return np.hstack([pair[0] for pair in pairs]), np.hstack([pair[1] for pair in pairs])


def _embed_numbers(real: Column, drawn: Column, weights: Any, name: str) -> list[Floats]:
    numbers = [_as_floats(each, name) for each in (real, drawn)]
    weights = np.where(np.isnan(numbers[0]), 0, 1 if weights is None else weights)
    center = scale = 0.0
    if weights.any():
        center = np.average(np.nan_to_num(numbers[0]), weights=weights)
        scale = np.average(np.nan_to_num(numbers[0] - center) ** 2, weights=weights) ** 0.5
    # A constant can come out with a deviation of rounding error.
    scale = scale if scale > 1e-12 * abs(center) else abs(center) or 1.0
    return [np.column_stack([np.nan_to_num((x - center) / scale), np.isnan(x)]) for x in numbers]


def _as_floats(column: Column, name: str) -> Floats:
    out, numbers = np.full(len(column), np.nan), read_measurements(column, name)
    if numbers is None:
        if factorize(column, name)[1][0] is not None:
            raise ValueError(f"{name} held numbers or times at fit. Convert it to that type.")
    else:
        values = numbers.values
        if values.dtype.kind == "M":
            values = values - np.datetime64(0, "D")
        is_time = values.dtype.kind == "m"
        out[numbers.present] = values / np.timedelta64(1, "s") if is_time else values
    return out


def _embed_levels(real: Column, drawn: Column, weights: Any, name: str) -> list[Floats]:
    codes, levels = factorize(real, name)
    counts, order = np.bincount(codes, weights), level_order(levels)
    common = order[np.argsort(-counts[order], kind="stable")][:_MAX_LEVELS]
    common = common[counts[common] > 0]
    axes = np.full(len(levels) + 1, len(common))
    axes[common] = np.arange(len(common))
    corners = np.eye(len(common) + 1) / np.sqrt(2)
    return [corners[axes[each]] for each in (codes, Vocabulary(levels, name).encode(drawn))]
