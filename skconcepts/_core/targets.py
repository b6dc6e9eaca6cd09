"""Labels become sorted classes and integer codes; a target is told to be classes or numbers."""

from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import Column, as_column, as_numbers
from skconcepts._core.levels import Codes, as_level, as_levels, group_rows
from skconcepts._core.validation import check_length

# An integer target with more distinct values than this is a measurement.
MAX_INTEGER_CLASSES = 30


def as_target(y: Any, name: str = "y") -> Column:
    """Return y as a column; numbers and bools, however they were held, as a NumPy array."""
    column = as_column(y, name)
    if len(column) == 0:
        raise ValueError(f"{name} has 0 samples while a minimum of 1 is required.")
    if isinstance(column, np.ndarray):
        if column.dtype.kind == "O" and not isinstance(column[0], str):
            return _narrow(column, name)
    elif column.dtype.kind in "biuf":
        _refuse_missing(column, name)
        return column.to_numpy()
    elif isinstance(column.dtype, pd.ArrowDtype) and isinstance(column[0], Decimal):
        return _narrow(column.to_numpy(), name)
    return column


def encode_labels(column: Column, name: str = "y") -> tuple[NDArray[Any], Codes]:
    """Return the sorted classes of a result of ``as_target``, and each row's position in them."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        low, high = column.min(), column.max()
        if not (np.isfinite(low) and np.isfinite(high)):
            raise ValueError(f"Input {name} contains NaN or infinity. Drop those rows.")
        if abs(float(low)) + abs(float(high)) < max(len(column), 256):
            integers = column.astype(np.intp, copy=False)
            if column.dtype.kind != "f" or (integers == column).all():
                classes, codes = _encode_small_integers(integers, int(low), int(high))
                return classes.astype(column.dtype), codes
        groups, values = pd.factorize(column)
    else:
        groups, cells, _ = group_rows(column, name)
        if pd.isna(cells).any():
            _refuse_missing(column, name)
        merged, values = pd.factorize(
            as_levels(cells, name) if isinstance(cells[0], str) else cells
        )
        groups = groups if len(values) == len(cells) else merged.take(groups)
        values = _narrow(values, name)
    try:
        order = np.argsort(values)
    except TypeError:
        types = sorted({type(value).__name__ for value in values})
        raise ValueError(f"{name} mixes labels of types {types}. Convert them to one.") from None
    return values[order], np.argsort(order).take(groups)


def encode_classes(column: Column, name: str = "y") -> tuple[NDArray[Any], Codes]:
    """Like ``encode_labels``, where fractions cannot be classes."""
    classes, codes = encode_labels(column, name)
    if classes.dtype.kind == "f" and (fractional := classes != classes.round()).any():
        raise ValueError(
            f"Unknown label type: {name} is continuous (it holds {classes[fractional][0]}), and "
            "class labels are needed. Threshold or bin it first."
        )
    return classes, codes


def read_classes(y: Any, name: str) -> tuple[NDArray[Any], Codes]:
    """Return the sorted classes, and each row's position among them."""
    return encode_classes(as_target(y, name), name)


def read_class_pair(y_true: Any, y_pred: Any) -> tuple[NDArray[Any], Codes, Codes]:
    """Return the sorted classes of truth and prediction together, and the codes of each."""
    true_classes, true = read_classes(y_true, "y_true")
    predicted_classes, predicted = read_classes(y_pred, "y_pred")
    check_length("y_pred", len(predicted), len(true))
    if true_classes.tolist() == predicted_classes.tolist():
        return true_classes, true, predicted
    both = [*true_classes.tolist(), *predicted_classes.tolist()]
    classes, positions = read_classes(both, "y_true with y_pred")
    return classes, positions.take(true), positions[len(true_classes) :].take(predicted)


def find_classes(classes: NDArray[Any], labels: Any) -> Codes:
    """Return the position of each label among the classes, or -1."""
    positions = {_in_nfc(label): position for position, label in enumerate(classes.tolist())}
    return np.array([positions.get(_in_nfc(label), -1) for label in labels], dtype=np.intp)


def holds_classes(column: Column, weights: NDArray[np.float64] | None) -> bool:
    """Tell whether a result of ``as_target`` holds classes, not numbers."""
    if column.dtype.kind in "mM":
        raise ValueError("y holds dates or durations. Convert it to numbers, such as seconds.")
    if column.dtype.kind not in "iu":
        return column.dtype.kind != "f"
    if int(column.max()) - int(column.min()) <= 1:
        return True
    _, codes = encode_labels(column)
    # A weight of k is k repeats, and a fraction is still one row.
    counts = np.bincount(codes, None if weights is None else np.ceil(weights))
    return are_class_sizes(counts[counts > 0])


def are_class_sizes(counts: NDArray[Any]) -> bool:
    """Tell whether integers that occur so many times each look like labels."""
    return len(counts) <= 2 or (len(counts) <= MAX_INTEGER_CLASSES and counts.min() >= 2)


def _in_nfc(label: Any) -> Any:
    return as_level(label) if isinstance(label, str) else label


def _encode_small_integers(integers: Codes, low: int, high: int) -> tuple[Codes, Codes]:
    codes = integers - low if low else integers
    if high - low > 1 and not (seen := np.bincount(codes) > 0).all():
        return seen.nonzero()[0] + low, (seen.cumsum() - 1).take(codes)
    return np.arange(low, high + 1), codes


def _narrow(cells: NDArray[np.object_], name: str) -> NDArray[Any]:
    """Give Python numbers their NumPy type, and unwrap rows of one cell."""
    if isinstance(cells[0], list | np.ndarray):
        return as_target(np.array(cells.tolist(), dtype=object), name)
    _refuse_missing(cells, name)
    if isinstance(cells[0], Decimal):
        return as_numbers(cells, name)
    return pd.Series(cells, dtype=object, copy=False).infer_objects().to_numpy()


def _refuse_missing(column: Column, name: str) -> None:
    if (missing := np.asarray(pd.isna(column))).any():
        raise ValueError(
            f"Input {name} contains NaN or another missing value, first in row "
            f"{missing.argmax()}. Drop those rows."
        )
