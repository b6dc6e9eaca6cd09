"""One column, or the combinations of several, as groups of rows."""

from typing import Any

import numpy as np
import pandas as pd

from skconcepts._core.columns import Column, as_column, object_array, split_columns
from skconcepts._core.levels import Codes, Levels, factorize
from skconcepts._core.validation import check_length


def read_key_columns(values: Any, name: str, n_rows: int) -> list[Column]:
    """Return a 1-D container or a table as columns, each with an entry for every row."""
    is_table = len(getattr(values, "shape", ())) == 2 or (
        isinstance(values, list) and len(values) > 0 and isinstance(values[0], list)
    )
    columns = split_columns(values, name) if is_table else [as_column(values, name)]
    check_length(name, len(columns[0]), n_rows)
    return columns


def read_groups(values: Any, name: str, n_rows: int) -> tuple[Codes, Levels]:
    """Like ``factorize``, from any container. The levels of several columns are tuples."""
    parts = [factorize(column, name) for column in read_key_columns(values, name, n_rows)]
    if len(parts) == 1:
        return parts[0]
    groups = parts[0][0]
    for codes, levels in parts[1:]:
        groups, pairs = pd.factorize(groups * len(levels) + codes)
    rows = np.empty(len(pairs), np.intp)
    rows[groups] = np.arange(n_rows)
    cells = (levels.take(codes.take(rows)) for codes, levels in parts)
    return groups, object_array(list(zip(*cells, strict=True)))


def refuse_missing_group(codes: Codes, levels: Levels, name: str) -> None:
    """Require a value in every row, where rows without one would not belong together."""
    if levels[-1] is None:
        row = (codes == len(levels) - 1).argmax()
        raise ValueError(f"{name} is missing in row {row}. Drop or fill such rows.")
