"""A y of one or several columns, in which a task's label may be missing."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import Column, Floats, as_numbers
from skconcepts._core.groups import read_key_columns
from skconcepts._core.targets import as_target, encode_classes
from skconcepts.neural._rows import Rows, Sample


def read_tasks(y: Any, n_rows: int, weights: Floats | None) -> list[tuple[Rows, Column]]:
    """Return, for each task, the rows that have a label and weight, and those labels."""
    if isinstance(y, list | tuple) and len(y) and isinstance(y[0], tuple | np.ndarray):
        y = [list(row) for row in y]
    elif hasattr(y, "__array__") and not hasattr(y, "shape"):
        y = np.asarray(y)
    columns, tasks = read_key_columns(y, "y", n_rows), []
    for task, column in enumerate(columns):
        if len(columns) == 1:
            column = as_target(column)  # which refuses a missing label
        labelled = ~np.asarray(pd.isna(column)) | (len(columns) == 1)
        rows = (labelled if weights is None else labelled & (weights > 0)).nonzero()[0]
        tasks.append((rows, as_target(column.take(rows)) if len(rows) else column[:0]))
        if column.dtype.kind == "f":
            as_numbers(tasks[task][1], "y")
    return tasks


def encode_class_tasks(
    tasks: list[tuple[Rows, Column]], n_rows: int
) -> tuple[list[NDArray[Any]], NDArray[np.int64]]:
    """Return each task's classes, and a column of codes for each, with -1 where unlabelled."""
    _require_labels(tasks)
    codes, classes = np.full((n_rows, len(tasks)), -1, np.int64), []
    for task, (rows, labels) in enumerate(tasks):
        own, codes[rows, task] = encode_classes(labels)
        classes.append(own)
    if max(map(len, classes)) < 2:
        raise ValueError(f"y needs at least 2 classes; got 1 class, {classes[0].tolist()[0]!r}.")
    return classes, codes


def encode_number_tasks(tasks: list[tuple[Rows, Column]], n_rows: int) -> Floats:
    """Return a column of numbers for each task, with NaN where unlabelled."""
    _require_labels(tasks)
    targets = np.full((n_rows, len(tasks)), np.nan)
    for task, (rows, labels) in enumerate(tasks):
        targets[rows, task] = as_numbers(labels, "y")
    return targets


def standardise_targets(targets: Floats, sample: Sample) -> tuple[NDArray[Any], Floats, Floats]:
    """Return standard scores, and each column's mean and deviation over its labelled sample."""
    values = targets[sample.rows].T
    weights = ~np.isnan(values) * (1.0 if sample.weights is None else sample.weights)
    values = np.nan_to_num(values)
    mean = np.average(values, 1, weights)
    scale = np.sqrt(np.average((values - mean[:, None]) ** 2, 1, weights))
    return ((targets - mean) / np.where(scale > 0, scale, 1)).astype(np.float32), mean, scale


def _require_labels(tasks: list[tuple[Rows, Column]]) -> None:
    for task, (rows, _) in enumerate(tasks):
        if not len(rows):
            raise ValueError(f"Column {task} of y has no label in a row with weight. Drop it.")
