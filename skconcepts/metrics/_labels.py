"""What the metrics share: reading labels, choosing the positive class, reporting the undefined."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts._core.columns import as_numbers
from skconcepts._core.levels import Codes
from skconcepts._core.targets import as_target, find_classes


def undefined(metric: str, reason: str) -> float:
    """Warn that a metric is undefined, and return NaN."""
    warnings.warn(f"{metric} is undefined, so NaN: {reason}.", UndefinedMetricWarning, stacklevel=3)
    return float("nan")


def is_indicator(y: Any) -> bool:
    """Tell whether y is a table with a column for each of several labels."""
    shape = (len(y), *np.shape(y[0])) if isinstance(y, list) and y else getattr(y, "shape", ())
    return len(shape) == 2 and shape[1] > 1


def read_indicator(y: Any, name: str) -> Any:
    """Return a multilabel table of 0 and 1 as bools; sparse stays sparse."""
    table = sparse.csr_array(y) if sparse.issparse(y) else as_numbers(y, name)
    values = table.data if sparse.issparse(table) else table
    if table.ndim != 2 or not np.all((values == 0) | (values == 1)):
        raise ValueError(f"{name} must be a table of 0 and 1, with a column for each label.")
    return table.astype(bool)


def positive_position(classes: NDArray[Any], pos_label: Any) -> int:
    """Find ``pos_label`` among at most two classes: -1 if the data merely has no such row."""
    position = int(find_classes(classes, [pos_label])[0])
    if position < 0 and (len(classes) > 1 or isinstance(pos_label, str) != _is_text(classes)):
        raise ValueError(
            f"pos_label={pos_label!r} is not one of the labels {classes.tolist()}. "
            "Pass the positive class as pos_label."
        )
    return position


def check_labels(labels: Any, classes: NDArray[Any]) -> tuple[list[Any], Codes]:
    """Return the user's list of labels, and their positions among the classes (-1 if absent)."""
    labels = as_target(labels, "labels").tolist()
    if len(set(labels)) < len(labels):
        raise ValueError(f"labels must not repeat; got {labels}.")
    if isinstance(labels[0], str) != _is_text(classes):
        raise ValueError(f"labels {labels} are not of the type of the data's {classes.tolist()}.")
    return labels, find_classes(classes, labels)


def _is_text(classes: NDArray[Any]) -> bool:
    return isinstance(classes[0], str)
