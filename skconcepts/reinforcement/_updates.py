"""The temporal-difference update, which learning from a log and learning online share.

A *memory* holds a ``CELL`` for each row and action. A state is one row, or under tile coding
several, whose values are averaged.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.jit import kernel
from skconcepts._core.validation import check_number

Integers = NDArray[np.intp]

Memory = NDArray[np.void]

CELL = np.dtype([(name, np.float64) for name in ("value", "visits", "reversals", "last_error")])
MAX_TABLE_CELLS = 2**26
# Asks for the adaptive rate.
ADAPTIVE = 0.0


def check_table_size(n_states: int, n_actions: int, way_out: str) -> None:
    """Refuse a table of values past the documented limit, before it is allocated."""
    if n_states * n_actions > MAX_TABLE_CELLS:
        raise ValueError(
            f"A table of {n_states:,.12g} states and {n_actions:,} actions passes the limit of "
            f"{MAX_TABLE_CELLS:,} cells. {way_out}"
        )


def read_discount(name: str, gamma: Any) -> float:
    """Validate a discount. At 1, stalling would tie with arriving, so stay just below it."""
    check_number(name, gamma, at_least=0, at_most=1)
    return min(float(gamma), 1 - 1e-10)


def read_learning_rate(learning_rate: Any) -> float:
    """Validate a learning rate, and return it as ``update`` takes it."""
    check_number("learning_rate", learning_rate, above=0, at_most=1, also=["auto"])
    return ADAPTIVE if learning_rate == "auto" else float(learning_rate)


@kernel
def update(cell: Any, error: float, rate: float, patience: float, weight: float) -> None:
    """Move a cell's value by a share of its error.

    The adaptive share falls only when the error changes sign (Kesten, 1958). It stays at 1 while a
    value is still travelling, averages once only noise is left, and ignores the rewards' scale. It
    is halved after ``patience`` such reversals.
    """
    if rate == ADAPTIVE:
        cell.reversals += weight * (error * cell.last_error < 0)
        cell.last_error = error
        rate = patience / (patience + cell.reversals)
    cell.value += weight * rate * error
    cell.visits += weight
