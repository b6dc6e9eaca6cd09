"""Images and signals, in any of their layouts, become arrays with the channels last."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.ragged import Ragged
from skconcepts._core.tables import forget_columns
from skconcepts._core.validation import check_flag, check_number
from skconcepts.neural._base import check_sizes
from skconcepts.neural._features import read_features
from skconcepts.neural._rows import Part, Rows, first_present

_CELLS_AT_ONCE = 2**20


def as_arrays(X: Any, name: str = "X") -> Any:
    """Stack a list or column of equal arrays. Unequal ones become a list; a table is left alone."""
    if hasattr(X, "__array__") and not hasattr(X, "shape"):
        X = np.asarray(X)
    shape: Any = getattr(X, "shape", ())
    if shape[1:] == (1,) and shape[0] and not sparse.issparse(X):
        column = np.asarray(X)[:, 0]
        X = column if isinstance(first_present(column), list | np.ndarray) else X
    if isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1:
        cells = X.to_list() if hasattr(X, "to_list") else X
        if np.ndim(first_present(cells)):
            rows = [_as_array(cell, row, name) for row, cell in enumerate(cells)]
            return np.stack(rows) if len({row.shape for row in rows}) == 1 else rows
    return X


def read_signals(estimator: Any, X: Any, layout: dict[str, Any], *, reset: bool) -> Part:
    """Return (row, *axes, channel), or a Ragged of (step, channel) for signals of unequal length.

    ``layout`` holds ``n_dims``, ``input_shape`` and ``channels_first``.
    """
    is_sequence = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    X, n_dims = as_arrays(X), layout["n_dims"]
    is_list = isinstance(X, list) and len(X) and isinstance(X[0], np.ndarray)
    if is_sequence and not (reset or is_list or layout["input_shape"]) and np.ndim(X) == 2:
        # Signals that happen to be of one length are no table, and need not have its width.
        return _as_channels_last(X, n_dims, layout["channels_first"])
    if not is_list and len(getattr(X, "shape", ())) < 3:
        if sparse.issparse(X):
            raise TypeError("X is sparse, and a dense array is needed. Pass X.toarray().")
        X = read_features(estimator, X, reset=reset)
        shape = layout["input_shape"] or X.shape[1:]
        if math.prod(shape) != X.shape[1]:
            raise ValueError(
                f"input_shape={tuple(shape)} has {math.prod(shape)} cells, and a row of X has "
                f"{X.shape[1]}."
            )
        X = X.reshape(len(X), *shape)
    elif reset:
        forget_columns(estimator)
    if is_list:
        if n_dims == 2 or (n_dims == "auto" and X[0].ndim > 1):
            raise ValueError(
                "The rows of X differ in shape. Resize images to one size; for signals of "
                "(step, channel), such as embedded text, set n_dims=1."
            )
        return _as_ragged([row.T if layout["channels_first"] else row for row in X])
    return _as_channels_last(np.asarray(X), n_dims, layout["channels_first"])


def check_layout(estimator: Any) -> dict[str, Any]:
    """Validate the parameters that say how to read X, and return them."""
    check_number("n_dims", estimator.n_dims, at_least=1, at_most=2, integer=True, also=["auto"])
    check_flag("channels_first", estimator.channels_first)
    shape = estimator.input_shape
    return {
        "n_dims": estimator.n_dims,
        "input_shape": None if shape is None else check_sizes("input_shape", shape, limit=None),
        "channels_first": bool(estimator.channels_first),
    }


def shape_of(signals: Part) -> list[int]:
    """Return the shape of a row: of the longest, in a Ragged."""
    if isinstance(signals, Ragged):
        return [int(signals.lengths.max()), signals.values.shape[1]]
    return list(signals.shape[1:])


def learn_channel_scales(signals: Part, rows: Rows) -> tuple[Floats, Floats]:
    """Return each channel's mean and standard deviation, from a bounded number of cells."""
    shape = shape_of(signals)
    count = min(len(rows), max(16, 8 * _CELLS_AT_ONCE // math.prod(shape)))
    some = rows[np.linspace(0, len(rows) - 1, count).astype(int)]
    cells = signals.take(some).values if isinstance(signals, Ragged) else signals[some]
    cells = cells.reshape(-1, shape[-1])
    scale = cells.std(axis=0, dtype=np.float64)
    return cells.mean(axis=0, dtype=np.float64), np.where(scale > 0, scale, 1)


def _as_channels_last(X: Any, n_dims: int | str, channels_first: bool) -> Part:
    n_axes = min(X.ndim - 1, 2) if n_dims == "auto" else int(n_dims)
    if X.ndim - 1 not in (n_axes, n_axes + 1) or not (X.size if n_axes == 2 else len(X)):
        raise ValueError(
            f"X has shape {X.shape}, and n_dims={n_dims!r} takes rows of "
            f"{'(step)' if n_axes == 1 else '(height, width)'}, with or without channels. For "
            "flattened images, give input_shape."
        )
    if X.ndim - 1 == n_axes:
        X = X[..., None]
    elif channels_first:
        X = np.moveaxis(X, 1, -1)
    elif n_axes == 2 and X.shape[1] in (1, 3) and X.shape[3] > 4:
        raise ValueError(
            f"X has shape {X.shape}, which looks like (row, channel, height, width). Set "
            "channels_first=True."
        )
    if not X.size:
        return _as_ragged(list(X))
    if n_axes == 1 and X.dtype.kind == "f" and np.isnan(X[:, -1]).any():  # padded
        filled = ~np.isnan(X).all(axis=2)
        lengths = (filled * np.arange(1, X.shape[1] + 1)).max(axis=1)
        return _as_ragged([row[:length] for row, length in zip(X, lengths, strict=True)])
    X = as_numbers(X, "X")
    return X if X.dtype.char in "Bfd" and X.dtype.isnative else X.astype(np.float64)


def _as_ragged(rows: list[Any]) -> Ragged:
    # An empty row may be a bare [], so it tells the channels only where no other does.
    filled = [row for row in rows if row.size] or rows[:1]
    filled = [row[:, None] if row.ndim == 1 else row for row in filled]
    if len(shapes := {row.shape[1:] for row in filled}) != 1 or filled[0].ndim != 2:
        raise ValueError(
            "Each row of X must be (step, channel), with the same channels; got steps of shapes "
            f"{sorted(shapes)}."
        )
    values = as_numbers(np.concatenate(filled), "X (its steps, end to end)")
    values = values if values.dtype == np.float32 else values.astype(np.float64)
    return Ragged.from_lengths(values, np.array([len(row) if row.size else 0 for row in rows]))


def _as_array(cell: Any, row: int, name: str) -> Any:
    # Parquet gives an array of arrays.
    is_nested = isinstance(cell, np.ndarray) and cell.dtype == object
    if not (array := np.asarray(cell.tolist() if is_nested else cell)).ndim:
        raise ValueError(
            f"Row {row} of {name} is {cell!r:.40}, where others hold a signal or an image. Drop "
            "that row."
        )
    return array
