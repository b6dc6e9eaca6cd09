"""The y of a hidden Markov model: states that are known for some or all steps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats, object_array
from skconcepts._core.levels import Codes, narrow
from skconcepts._core.ragged import Ragged
from skconcepts._core.validation import check_length
from skconcepts.sequence._input import GAP, group_symbols, recode, unwrap


def read_known_states(
    y: Any, lengths: Codes, weights: Floats | None, n_states: int
) -> tuple[Codes | None, NDArray[Any]]:
    """Return the state of each step of the weighted rows (negative if unknown), and their names.

    A y with one label a row is meant for a later step of a Pipeline, and gives no states.
    """
    numbers = np.arange(n_states)
    if y is None:
        return None, numbers
    y, is_table = unwrap(y, "y", text_column=True)
    if not (y.shape[1] > 1 if is_table else _holds_sequences(y, lengths)):
        return None, numbers
    symbols = group_symbols(y, is_table, "y")
    check_length("y", symbols.codes.n_rows, len(lengths))
    # Either may end in missing values, which have been dropped as padding.
    given = symbols.codes.lengths if is_table else np.array([_length(row) for row in y])
    wrong = (symbols.codes.lengths > lengths) | (not is_table) & (given > 0) & (given < lengths)
    if wrong.any():
        row = wrong.argmax()
        raise ValueError(
            f"Row {row} has {lengths[row]} steps in X and {given[row]} in y. Give a state for each "
            "step up to the last observed one, with None where it is not known."
        )
    symbols = symbols.keep_weighted(weights)[0]
    if not len(symbols.levels):
        return None, numbers
    labels, names = symbols.learn()
    if names.dtype.kind == "i" and names[0] >= 0 and names[-1] < n_states:
        labels, names = recode(labels, names), numbers
    elif len(names) > n_states:
        raise ValueError(f"y names {len(names)} states, but n_states={n_states}. Raise n_states.")
    spare = [number for number in range(2 * n_states) if number not in set(names.tolist())]
    names = narrow(object_array([*names.tolist(), *spare][:n_states]))

    lengths = lengths if weights is None else lengths[weights > 0]
    known = Ragged.from_lengths(np.full(lengths.sum(), GAP, np.intp), lengths)
    places = (known.offsets - labels.offsets)[:-1].repeat(labels.lengths)
    known.values[places + np.arange(len(places))] = labels.values
    return known.values, names


def _length(row: Any) -> int:
    return len(row) if hasattr(row, "__len__") else 0


def _holds_sequences(rows: list[Any], lengths: Codes) -> bool:
    if any(isinstance(row, str) for row in rows):  # a label, unless it spells a state a step
        sizes = np.array([_length(row) for row in rows])
        return len(sizes) == len(lengths) and ((sizes == lengths) | (sizes == 0)).all()
    return any(map(_length, rows))
