"""A table's columns become fields: text to compare by spelling, or measurements by closeness."""

import datetime as dt
import re
import unicodedata
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from skconcepts._core.columns import Column, Floats, as_column, as_numbers, object_array
from skconcepts._core.levels import Codes, Levels, check_kinds, factorize, kinds_of
from skconcepts._core.tables import column_label, forget_columns, read_table
from skconcepts.similarity._sets import Indices

TEXT_FIELD, MEASUREMENT = "text", "measurement"
# Two measurements are not close at all if about this many values lie between them.
_REACH = 24
_BY_CHANCE = 10
_LEAST_SERIAL_ROWS = 20
# Only on Latin letters is an accent a detail: й is not и.
_LATIN_ACCENTS = re.compile("(?<=[a-zA-Z])[\u0300-\u036f]+")


class Field(NamedTuple):
    """A column, as ``levels[codes]``."""

    codes: Codes
    levels: Levels

    @property
    def values(self) -> Levels:
        """The levels that are not missing."""
        return self.levels[:-1] if self.levels[-1] is None else self.levels

    def take(self, rows: Indices) -> "Field":
        return Field(self.codes[rows], self.levels)

    def is_blank(self) -> bool:
        return bool((self.codes == len(self.values)).all())

    def kind(self) -> str:
        """Whole numbers are codes, years or postcodes, whose errors are those of typing."""
        has_fractions = float in set(map(type, self.values.tolist()))
        return MEASUREMENT if has_fractions and kinds_of(self.values) == ["numbers"] else TEXT_FIELD

    def texts(self) -> list[str]:
        levels = self.levels.tolist()
        texts = [v if type(v) is str and v.isascii() else _spell(v) for v in levels]
        return object_array(texts)[self.codes].tolist()

    def numbers(self, label: str) -> Floats:
        """The column as floats, with NaN where it is missing."""
        check_kinds(["numbers"], self.levels, label)
        numbers = self.values.astype(np.float64)
        if np.isinf(numbers).any():
            raise ValueError(f"{label} holds infinity. Replace it by a number or a missing value.")
        return np.append(numbers, np.nan)[self.codes]

    def weight(self) -> float:
        """How much agreement tells: 1 - ln(the chance that two rows agree)."""
        counts = np.bincount(self.codes, minlength=len(self.levels))[: len(self.values)]
        n_present = int(counts.sum())
        if n_present == 0 or self._numbers_the_rows():
            return 0.0
        chance = ((counts / n_present) ** 2).sum()
        if self.kind() == MEASUREMENT:
            chance = max(chance, _reach(n_present) / n_present)
        return 1 - np.log(chance)

    def _numbers_the_rows(self) -> bool:
        values = self.values.tolist()
        return (
            len(values) == len(self.codes) >= _LEAST_SERIAL_ROWS
            and set(map(type, values)) == {int}
            and max(values) - min(values) < 2 * len(values)
        )


class Scale:
    """Places measurements so that those 1 apart are not close at all.

    A place is the mean of a value's rank, which suits any distribution, and of its share of the
    range, which keeps a wide gap wide.
    """

    def __init__(self, numbers: Floats, *, beside_text: bool, n_measurements: int) -> None:
        self.known, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
        self.ranks = counts.cumsum() - counts / 2
        self.slope = counts.sum() / (np.ptp(self.known) or abs(self.known[0]) or 1)
        self.reach = _reach(counts.sum())
        if not beside_text:
            # With no text to disagree, only a closeness that chance seldom gives in every column
            # at once may make a match.
            self.reach = min(self.reach, counts.sum() ** (1 - 1 / n_measurements) / _BY_CHANCE)

    def place(self, numbers: Floats) -> Floats:
        shares = (numbers - self.known[0]) * self.slope
        return (np.interp(numbers, self.known, self.ranks) + shares) / (2 * self.reach)


def read_fields(estimator: Any, X: Any, *, reset: bool) -> list[Field]:
    """Read a table, or a single column of text."""
    columns = _as_text_column(X)
    if columns is None or (not reset and estimator.n_features_in_ != 1):
        columns = read_table(estimator, X, reset=reset)
    elif reset:
        forget_columns(estimator)
        estimator.n_features_in_ = 1
    return [Field(*factorize(c, column_label(estimator, at))) for at, c in enumerate(columns)]


def choose_weights(estimator: Any, fields: list[Field], given: Any) -> Floats:
    """Return a weight for each field: the given ones, and else what the data suggests."""
    weights = np.array([field.weight() for field in fields])
    if given is None:
        return weights
    if isinstance(given, Mapping | pd.Series):
        names = list(getattr(estimator, "feature_names_in_", range(len(fields))))
        if unknown := [name for name, _ in given.items() if name not in names]:
            raise ValueError(f"field_weights names {unknown[0]!r}, and the columns are {names}.")
        given = [given.get(name, weight) for name, weight in zip(names, weights, strict=True)]
    weights = as_numbers(given, "field_weights").astype(np.float64)
    if weights.shape != (len(fields),) or weights.min() < 0 or not weights.any():
        raise ValueError(
            f"field_weights must hold a weight for each of the {len(fields)} columns, none "
            f"negative and not all 0; got {given!r}."
        )
    return weights


def distinct_rows(fields: list[Field], weights: Floats) -> tuple[Codes, Indices]:
    """Number the distinct rows, as far as the fields with a weight tell, and find each's first."""
    codes = np.zeros(len(fields[0].codes), np.intp)
    for field, weight in zip(fields, weights, strict=True):
        if codes[-1] == len(codes) - 1:  # all differ already
            return codes, codes
        if weight:
            codes = pd.factorize(codes * len(field.levels) + field.codes)[0]
    return codes, np.diff(np.maximum.accumulate(codes), prepend=-1).nonzero()[0]


def _reach(n_values: int) -> float:
    return min(_REACH, 2 * n_values / 3)


def _as_text_column(X: Any) -> list[Column] | None:
    if sparse.issparse(X) or len(getattr(X, "shape", [0])) != 1 or not hasattr(X, "__len__"):
        return None
    column = as_column(X, "X")
    cells: NDArray[Any] = np.asarray(column, dtype=object)
    is_text = len(cells) and isinstance(next(iter(cells[~pd.isna(cells)]), ""), str)
    return [column] if is_text else None


def _spell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, dt.datetime) and value.time() == dt.time():
        return value.date().isoformat()
    text = str(value)
    return text if text.isascii() else _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", text))
