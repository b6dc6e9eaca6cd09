"""Checks on parameters, weights, seeds and sizes, with errors that name the cause."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from skconcepts._core.columns import as_numbers

MAX_DENSE_CELLS = 2**31


def check_option(name: str, value: Any, options: Collection[str | None]) -> None:
    """Require one of a few named choices."""
    if not (value is None or isinstance(value, str)) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def check_flag(name: str, value: Any) -> None:
    """Require True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")


def check_number(
    name: str,
    value: Any,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
    integer: bool = False,
    also: Collection[str | None] = (),
) -> None:
    """Require a finite number within bounds, or one of the named choices in ``also``."""
    if (value is None or isinstance(value, str)) and value in also:
        return
    if (
        # The builtin types come first, as they are several times quicker to test for.
        isinstance(value, (int, Integral) if integer else (float, int, Real))
        and not isinstance(value, bool)
        and math.isfinite(number := float(value))
        and (at_least is None or number >= at_least)
        and (above is None or number > above)
        and (at_most is None or number <= at_most)
        and (below is None or number < below)
    ):
        return
    bounds = {">=": at_least, ">": above, "<=": at_most, "<": below}
    limits = " and ".join(f"{sign} {bound}" for sign, bound in bounds.items() if bound is not None)
    number_kind = f"{'an integer' if integer else 'a finite number'} {limits}".rstrip()
    raise ValueError(
        f"{name} must be {' or '.join([number_kind, *map(repr, also)])}; got {value!r}."
    )


def check_length(name: str, length: int, n_rows: int) -> None:
    """Require one entry for each row."""
    if length != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: {name} has {length} entries for {n_rows} "
            "rows. Rows are matched by position, so give one entry for each."
        )


def check_weights(
    sample_weight: Any, n_rows: int, name: str = "sample_weight"
) -> NDArray[np.float64] | None:
    """Return one finite, non-negative weight a row, or None. The result may be the input."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = as_numbers(sample_weight, name).astype(np.float64, copy=False)
    if weights.ndim != 1:
        raise ValueError(f"{name} must be 1-D, one weight a row; got shape {weights.shape}.")
    check_length(name, len(weights), n_rows)
    if weights.min() < 0:
        row = weights.argmin()
        raise ValueError(f"{name} must not be negative; got {weights[row]} in row {row}.")
    if not weights.any():
        raise ValueError(f"Every {name} is zero. Give at least one row a positive weight.")
    return weights


def weights_or_ones(sample_weight: Any, n_rows: int) -> NDArray[np.float64]:
    """Like ``check_weights``, with ones where there are none."""
    weights = check_weights(sample_weight, n_rows)
    return np.ones(n_rows) if weights is None else weights


def check_dense_size(n_rows: int, n_columns: int, way_out: str) -> None:
    """Refuse a dense result past the documented limit, before it is allocated."""
    if n_rows * n_columns > MAX_DENSE_CELLS:
        raise ValueError(
            f"A dense result of {n_rows:,} x {n_columns:,} passes the limit of "
            f"{MAX_DENSE_CELLS:,} cells. {way_out}"
        )


def check_seed(random_state: Any) -> None:
    """Require something that ``make_rng`` accepts."""
    if not isinstance(random_state, np.random.Generator | np.random.RandomState):
        check_number("random_state", random_state, at_least=0, integer=True, also=[None])


def make_rng(random_state: Any) -> np.random.Generator:
    """Turn scikit-learn's ``random_state`` (or a Generator) into a Generator."""
    check_seed(random_state)
    if random_state is None or isinstance(random_state, np.random.RandomState):
        random_state = check_random_state(random_state).randint(2**32, size=4, dtype=np.uint32)
    return np.random.default_rng(random_state)
