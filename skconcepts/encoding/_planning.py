"""How ``AutoCategoryEncoder`` reads each column, and the parts that it encodes it as.

Plans are dicts, so that a saved model holds only builtins and arrays.
"""

import datetime as dt
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd

from skconcepts._core.columns import Column, Floats, count_rows
from skconcepts._core.levels import (
    Codes,
    Levels,
    Vocabulary,
    declared_order,
    factorize,
    kinds_of,
    sort_levels,
)
from skconcepts._core.tables import column_label, input_names
from skconcepts.encoding._choices import bin_codes, bin_edges, is_named_as_id, judge_integers
from skconcepts.encoding._cross_fitting import plan_cross_fitting
from skconcepts.encoding._means import read_target
from skconcepts.encoding._measurements import (
    are_numerals,
    date_formats,
    is_numeric,
    read_dates,
    read_numbers,
    refuse_unread_amounts,
    split_dates,
)
from skconcepts.encoding._trial import Trial

ENCODINGS = ("number", "date", "ordinal", "one-hot", "target", "hash", "drop")


class Reading(TypedDict, total=False):
    encoding: str
    reason: str
    source: str  # "levels", "number", "ordinal" or "date"
    order: Levels
    date_format: str | None
    zone: dt.tzinfo | None


class Part(TypedDict):
    """A column, or a part of a date. It gives a number, or levels, or both."""

    column: int
    suffix: str
    number: bool
    fill: float
    flagged: bool
    levels: str | None  # "one-hot", "target", "hash", or "bins" of the number
    categories: Any  # the levels, or the edges of the bins; None if hashed


class Values(NamedTuple):
    """A part's data: its cells, and as far as it needs them its numbers and level codes."""

    cells: Column
    numbers: Any = None
    codes: Any = None


Planned = list[tuple[Part, Values]]


def read_parts(
    readings: list[Reading],
    parts: list[Part],
    vocabularies: list[Vocabulary | None],
    columns: list[Column],
    label: Callable[[int], str],
) -> list[Values]:
    """Read new columns as the plans say."""
    used = {part["column"] for part in parts}
    read = {at: _read(readings[at], columns[at], label(at)) for at in used}
    data = []
    for part, vocabulary in zip(parts, vocabularies, strict=True):
        cells = read[part["column"]][part["suffix"]]
        codes = None if vocabulary is None else vocabulary.encode(cells)
        if part["levels"] == "bins":
            codes = bin_codes(part["categories"], cells)
        data.append(Values(cells, cells, codes))
    return data


def _read(reading: Reading, column: Column, name: str) -> dict[str, Column]:
    """Return the cells of each part of a column, by suffix: floats, unless they are levels."""
    if reading["source"] == "number":
        return {"": read_numbers(column, name)}
    if reading["source"] == "ordinal":
        ranks = Vocabulary(reading["order"], name).encode(column)
        return {"": np.where(ranks < 0, np.nan, ranks)}
    if reading["source"] == "date":
        parts = split_dates(read_dates(column, name, reading["date_format"]), reading["zone"])
        return {f"_{part}": values for part, values in parts.items()}
    return {"": column}


class Planner:
    """Makes the plans for the columns of one training table."""

    def __init__(
        self, encoder: Any, X: Any, y: Any, weights: Floats | None, groups: Any, rng: Any
    ) -> None:
        self.encoder, self.X, self.weights, self.groups, self.rng = encoder, X, weights, groups, rng
        self.names = input_names(encoder, None)
        # Rows of no weight have no say in any choice.
        self.counted: Any = slice(None) if weights is None else weights.nonzero()[0]
        self.target = None
        if y is not None:
            self.target, _ = read_target(y, weights, count_rows(X), encoder.target_type)

    @cached_property
    def trial(self) -> Trial | None:
        if self.target is None:
            return None
        plan = plan_cross_fitting(self.encoder.cv, self.X, self.target, self.groups, self.rng)
        return Trial(plan, self.rng)

    def predicts(self, values: Floats) -> bool:
        """Tell whether y rises or falls with the values by more than chance."""
        trial = self.trial
        return trial is not None and bool(trial.gains([], [trial.line(values[trial.rows])])[0])

    def plan(self, position: int, column: Column, override: str | None) -> tuple[Reading, Planned]:
        """Return how to read a column, and its parts with their training data."""
        name = column_label(self.encoder, position)
        if override in ("drop", "hash", "one-hot", "target"):
            reading, known = Reading(source="levels", reason="given in overrides"), None
        else:
            reading, known = self._choose_source(column, name, override)
        planned: Planned = []
        if reading["source"] == "levels":
            if override != "drop":
                planned = [self._as_levels(position, "", column, override, known)]
        else:
            for suffix, values in _read(reading, column, name).items():
                if suffix in ("", "_days") or pd.Series(values[self.counted]).nunique() > 1:
                    planned += self._as_numbers(position, suffix, values, column, reading, override)
        uses = [reading["source"]] * any(part["number"] for part, _ in planned)
        uses += sorted({part["levels"] for part, _ in planned if part["levels"]})
        reading["encoding"] = " + ".join(uses) or "drop"
        if override:
            reading["reason"] = "given in overrides"
        return reading, planned

    def add_bins(self, part: Part, values: Values) -> Values:
        """Bin a number that bears on y, so that categorical effects can be net of it."""
        if part["levels"] or (trial := self.trial) is None:
            return values
        sample = values.numbers[trial.rows]
        edges = bin_edges(np.nan_to_num(sample, nan=part["fill"]))
        if not trial.gains([], [trial.encode(bin_codes(edges, sample))])[0]:
            return values
        part.update({"levels": "bins", "categories": edges})
        return values._replace(codes=bin_codes(edges, values.numbers))

    def _choose_source(
        self, column: Column, name: str, override: str | None
    ) -> tuple[Reading, tuple[Codes, Levels] | None]:
        """Return how to read a column, and its factorisation if that had to be made."""
        order = declared_order(column, name)
        if override == "number" or (is_numeric(column) and override is None):
            return Reading(source="number", reason="numbers"), None
        if order is not None and override != "date":
            return Reading(source="ordinal", order=order, reason="an ordered categorical"), None
        if column.dtype.kind == "m" and override is None:
            return Reading(source="number", reason="durations, in seconds"), None
        is_period = isinstance(column.dtype, pd.PeriodDtype)
        if (column.dtype.kind == "M" or is_period) and override != "ordinal":
            return self._dates(column, name, None, "dates"), None
        known = _, levels = factorize(column, name)
        kinds, formats = kinds_of(levels), date_formats(levels)
        if override == "ordinal":
            order = sort_levels(levels[: len(levels) - (levels[-1] is None)])
            return Reading(source="ordinal", order=order), None
        if len(formats) > 1:
            doubt = f"dates that fit both {formats[0]} and {formats[1]}; parse them first"
            if override == "date":
                raise ValueError(f"{name} holds {doubt}, with pandas.to_datetime.")
            return Reading(source="levels", reason=doubt), known
        if formats:
            return self._dates(column, name, formats[0], f"dates written as {formats[0]}"), None
        if kinds == ["dates"] or override == "date":
            return self._dates(column, name, None, "dates"), None
        if kinds == ["durations"]:
            return Reading(source="number", reason="durations, in seconds"), None
        if not isinstance(column, pd.Categorical):
            if are_numerals(levels):
                return Reading(source="number", reason="numbers"), None
            refuse_unread_amounts(levels, name)
        return Reading(source="levels", reason=f"{len(levels):,} levels"), known

    def _dates(self, column: Column, name: str, text_format: str | None, reason: str) -> Reading:
        zone = read_dates(column, name, text_format).tz
        return Reading(source="date", date_format=text_format, zone=zone, reason=reason)

    def _as_numbers(
        self,
        position: int,
        suffix: str,
        values: Floats,
        column: Column,
        reading: Reading,
        override: str | None,
    ) -> Planned:
        present = ~np.isnan(values)
        weights = present if self.weights is None else present * self.weights
        fill = (
            float(np.average(np.where(present, values, 0), weights=weights))
            if weights.any()
            else 0.0
        )
        filled = np.where(present, values, np.round(fill))
        as_number, as_levels = True, False
        if override is None and suffix != "_days" and (filled == filled.round()).all():
            may_be_id = reading["source"] == "number"
            named = may_be_id and is_named_as_id(self.names[position])
            as_number, as_levels, reason = judge_integers(filled, self.counted, named, self.trial)
            if not may_be_id:
                as_number, as_levels = True, as_levels and self.trial is not None
            elif not as_number:
                # From the cells themselves, since floats would merge ids above 2**53.
                reading.update({"source": "levels", "reason": reason})
                return [self._as_levels(position, suffix, column, None, None)]
            else:
                reading["reason"] = reason
        part, data = _blank_part(position, suffix), Values(values)
        if as_levels:
            part, data = self._as_levels(position, suffix, values, "target", None)
        part.update({"number": True, "fill": fill, "flagged": not present[self.counted].all()})
        return [(part, data._replace(numbers=values))]

    def _as_levels(
        self,
        position: int,
        suffix: str,
        cells: Column,
        encoding: str | None,
        known: tuple[Codes, Levels] | None,
    ) -> tuple[Part, Values]:
        part, name = _blank_part(position, suffix), column_label(self.encoder, position)
        if encoding == "target" and self.target is None:
            raise ValueError(f"overrides asks to target-encode {name.lower()}, which needs y.")
        if encoding != "hash":
            codes, levels = known or factorize(cells, name)
            seen = levels[np.bincount(codes, self.weights) > 0]
            many = "hash" if self.target is None else "target"
            encoding = encoding or ("one-hot" if len(seen) <= self.encoder.max_one_hot else many)
        part["levels"] = encoding
        if encoding == "hash":
            return part, Values(cells)
        if encoding == "one-hot":
            part["categories"] = ordered = sort_levels(seen)
            return part, Values(cells, codes=Vocabulary(ordered, name).encode(levels).take(codes))
        part["categories"] = levels
        return part, Values(cells, codes=codes)


def _blank_part(position: int, suffix: str) -> Part:
    return Part(
        column=position,
        suffix=suffix,
        number=False,
        fill=0.0,
        flagged=False,
        levels=None,
        categories=None,
    )
