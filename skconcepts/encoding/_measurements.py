"""Columns that hold quantities, however they are stored: numbers, durations and dates."""

import datetime as dt
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from skconcepts._core.columns import Column, Floats, as_floats
from skconcepts._core.levels import Levels, as_levels, group_rows, kinds_of

# No leading zero or plus sign: those mark postcodes and telephone numbers.
_NUMERAL = re.compile(r"\s*-?(0|[1-9]\d*|(?=\.\d))(\.\d*)?([eE][-+]?\d+)?\s*", re.ASCII)
_AMOUNT = re.compile(r"\s*[-+$€£]{0,2}(\d[\d,]*\.\d+|[\d.]*\d,\d+|(?<=[$€£])[\d,]+) ?[%€]?\s*")
_DATE_START = re.compile(r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}|[A-Za-z]{3,9} \d{1,2},? \d{4}")
# What people type for a missing value in a column of numbers or dates.
_BLANKS = {"", "-", "?", "na", "n/a", "nan", "nat", "null", "none"}
_BLANKS |= {"#n/a", "#div/0!", "#value!", "#num!", "#ref!"}  # and what spreadsheets put there
_PROBED_LEVELS = 20
_PROBED_AMOUNTS = 200

_CALENDAR_PARTS = ("year", "month", "day", "day_of_week", "hour")


def is_numeric(column: Column) -> bool:
    """Tell whether the dtype alone shows a column to be numbers."""
    return column.dtype.kind in "biuf"


def are_numerals(levels: Levels) -> bool:
    """Tell whether every level is a number, or a number written as text."""
    filled = (level for level in levels if not _is_blank(level))
    numerals = (
        _NUMERAL.fullmatch(v) if isinstance(v, str) else type(v) in (int, float) for v in filled
    )
    return bool(next(numerals, False)) and all(numerals)


def refuse_unread_amounts(levels: Levels, name: str) -> None:
    """Stop at amounts that some cell keeps from being numbers: as levels they would be lost."""
    text = [level for level in levels[:_PROBED_AMOUNTS] if not _is_blank(level)]
    unread = (v for v in levels if not (_is_blank(v) or _NUMERAL.fullmatch(str(v))))
    amounts = sum(bool(_AMOUNT.fullmatch(str(level))) for level in text)
    numerals = sum(bool(_AMOUNT.fullmatch(str(v)) or _NUMERAL.fullmatch(str(v))) for v in text)
    if len(text) > _PROBED_LEVELS and 2 * amounts > len(text) and numerals >= 0.95 * len(text):
        raise ValueError(
            f"{name} looks like amounts, but {next(unread)!r} is not a plain number. Convert the "
            "column, as read_csv can with thousands, decimal and na_values; or, if these are "
            "codes, give it an encoding in overrides."
        )


def read_numbers(column: Column, name: str) -> Floats:
    """Return floats, with NaN for missing values and seconds for durations."""
    if column.dtype.kind == "m":
        return pd.Series(column).dt.total_seconds().to_numpy(float, na_value=np.nan)
    if is_numeric(column):
        values = as_floats(column)
    else:
        codes, levels = _read_levels(column, name)
        if kinds_of(levels) == ["durations"]:
            return pd.to_timedelta(levels).total_seconds().to_numpy().take(codes)
        try:
            values = as_floats(levels).take(codes)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"{name} is encoded as numbers, but {error}. Mend that value."
            ) from None
    if np.isinf(values).any():
        raise ValueError(f"{name} holds infinity. Replace it by a number or by NaN.")
    return values


def date_formats(levels: Levels) -> list[str]:
    """Return the formats that read all the text as dates: two, if day and month could swap."""
    probed = [level for level in levels[:_PROBED_LEVELS] if not _is_blank(level)]
    if not probed or not all(isinstance(v, str) and _DATE_START.match(v.strip()) for v in probed):
        return []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the text contradicts ``dayfirst``
        guesses = {
            guess_datetime_format(probed[0].strip(), dayfirst=first) for first in (False, True)
        }
    if any(guess and guess.startswith("%Y-%m-%d") for guess in guesses):
        guesses = {"ISO8601"}
    text = pd.Index([str(level).strip() for level in levels if not _is_blank(level)])
    return [
        guess
        for guess in sorted(filter(None, guesses))
        if not guess.startswith(("%Y/%d", "%Y.%d"))
        and not pd.to_datetime(text, format=guess, errors="coerce", utc=True).hasnans
    ]


def read_dates(column: Column, name: str, text_format: str | None) -> pd.DatetimeIndex:
    """Return the column as dates. Text with an offset, and mixed time zones, become UTC."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return pd.DatetimeIndex(column.to_timestamp())
    if column.dtype.kind == "M":
        in_arrow = isinstance(column, pd.arrays.ArrowExtensionArray)
        return pd.DatetimeIndex(column.__arrow_array__().to_pandas() if in_arrow else column)
    codes, values, _ = group_rows(column, name)
    cells = [None if _is_blank(v) else v.strip() if isinstance(v, str) else v for v in values]
    if "numbers" in kinds_of(as_levels(values, name)):
        raise ValueError(f"{name} is encoded as dates, but holds numbers. Convert them to dates.")
    one_zone = len({str(getattr(cell, "tzinfo", None)) for cell in cells if not pd.isna(cell)}) == 1
    is_text = any(isinstance(cell, str) for cell in cells)
    try:
        dates = pd.to_datetime(cells, format=text_format or "ISO8601", utc=is_text or not one_zone)
    except ValueError as error:
        raise ValueError(f"{name} is encoded as dates, but one does not fit: {error}") from None
    return (dates.tz_localize(None) if is_text else dates).take(codes)


def split_dates(dates: pd.DatetimeIndex, zone: dt.tzinfo | None) -> dict[str, Floats]:
    """Return days since 1970 and the calendar's parts, by the clock of the zone seen at fit."""
    if dates.tz is not None:
        dates = dates.tz_convert(zone).tz_localize(None)
    days = (dates.to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    return {"days": days} | {part: getattr(dates, part).to_numpy(float) for part in _CALENDAR_PARTS}


def _read_levels(column: Column, name: str) -> tuple[Any, Levels]:
    codes, values, _ = group_rows(column, name)
    levels = as_levels(values, name).copy()
    levels[[_is_blank(level) for level in levels]] = None
    return codes, levels


def _is_blank(level: Any) -> bool:
    return level is None or (isinstance(level, str) and level.strip().lower() in _BLANKS)
