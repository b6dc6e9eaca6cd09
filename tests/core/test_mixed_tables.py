import datetime as dt
import pickle
import pickletools
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from sklearn.base import BaseEstimator

from skconcepts._core.mixed_tables import decode_table, encode_table

DAYS = [dt.date(2020, 1, 1), None, dt.date(2021, 7, 5)]
TIMES = [dt.datetime(2020, 1, 1, 8), None, dt.datetime(2021, 7, 5, 9, 30)]
SPANS = [dt.timedelta(hours=1), None, dt.timedelta(days=2)]
PRICES = [Decimal("1.25"), None, Decimal("7.10")]
PANDAS = {
    "float": pd.Series([0.1, np.nan, np.pi]),
    "float32": pd.Series([0.1, np.nan, 2.5], dtype="float32"),
    "int8": pd.Series([-128, 0, 127], dtype="int8"),
    "large": pd.Series([2**64 - 1, 2**64 - 2, 2**64 - 4], dtype="uint64"),
    "nullable": pd.Series([2**53, None, 2**53 + 1], dtype="Int64"),
    "bool": pd.Series([True, False, True]),
    "boolean": pd.Series([None, False, True], dtype="boolean"),
    "text": pd.Series(["b", np.nan, "nan"]),
    "string": pd.Series(["b", None, "a"], dtype="string[python]"),
    "string in Arrow": pd.Series(["b", None, "a"], dtype="string[pyarrow]"),
    "objects": pd.Series(["b", np.nan, 3], dtype=object),
    "object bools": pd.Series([np.nan, True, False], dtype=object),
    "object dates": pd.Series([DAYS[0], np.nan, dt.date(9999, 12, 31)], dtype=object),
    "object decimals": pd.Series([PRICES[0], np.nan, PRICES[2]], dtype=object),
    "category": pd.Series(pd.Categorical(["b", None, "a"], ["c", "b", "a"])),
    "ordered": pd.Series(pd.Categorical([3, None, 1], [3, 2, 1], ordered=True)),
    "bins": pd.Series(pd.cut([1, 5, 9], [0, 4, 8])),
    "times": pd.Series(TIMES, dtype="datetime64[s]"),
    "zoned": pd.Series(TIMES, dtype="datetime64[ns]").dt.tz_localize("Europe/Paris"),
    "offset": pd.Series(pd.to_datetime(["2020-01-01 10:00+02:00", None, "2020-03-01 10:00+02:00"])),
    "spans": pd.Series(SPANS),
    "months": pd.Series(["2020-01", None, "2020-03"], dtype="period[M]"),
    "empty": pd.Series([np.nan] * 3),
    "constant": pd.Series([7] * 3),
    **{
        f"Arrow {kind}": pd.Series(values, dtype=pd.ArrowDtype(kind))
        for kind, values in {
            pa.string(): ["b", None, "a"],
            pa.int16(): [1, None, 5],
            pa.bool_(): [True, None, False],
            pa.date32(): DAYS,
            pa.timestamp("ms", "Asia/Tokyo"): TIMES,
            pa.decimal128(6, 2): PRICES,
        }.items()
    },
}
POLARS = pl.DataFrame(
    {
        "float": pl.Series([0.5, None, 2.0], dtype=pl.Float32),
        "int": pl.Series([1, None, 5], dtype=pl.UInt8),
        "bool": [True, None, False],
        "text": ["b", None, "a"],
        "category": pl.Series(["b", None, "a"], dtype=pl.Categorical),
        "enum": pl.Series(["S", None, "L"], dtype=pl.Enum(["S", "M", "L"])),
        "days": DAYS,
        "times": pl.Series(TIMES, dtype=pl.Datetime("ms")),
        "zoned": pl.Series(TIMES).dt.replace_time_zone("Europe/Paris"),
        "spans": SPANS,
        "clock": [dt.time(8), None, dt.time(9, 30)],
        "prices": pl.Series(PRICES, dtype=pl.Decimal(6, 2)),
        "empty": [None] * 3,
    }
)


def there_and_back(X, categorical_features=None):
    matrix, schema = encode_table(BaseEstimator(), X, categorical_features)
    return decode_table(schema, matrix)


@pytest.mark.parametrize("declared", [None, [0]])
@pytest.mark.parametrize("name", PANDAS)
def test_a_pandas_column_comes_back_as_it_was(name, declared):
    for repeats in (1, 30):
        X = pd.concat([PANDAS[name].to_frame(name)] * repeats, ignore_index=True)
        pd.testing.assert_frame_equal(there_and_back(X, declared), X, check_exact=True)


@pytest.mark.parametrize("declared", [None, [0]])
@pytest.mark.parametrize("name", POLARS.columns)
def test_a_polars_column_comes_back_as_it_was(name, declared):
    for repeats in (1, 30):
        X = pl.concat([POLARS.select(name)] * repeats)
        assert_frame_equal(there_and_back(X, declared), X)


def test_an_arrow_table_comes_back_as_it_was():
    X = pa.table({"n": [1, None, 5], "text": ["b", None, "a"], "days": DAYS})
    assert there_and_back(X).equals(X)


def test_lists_and_arrays_come_back_as_they_were():
    rows = [["a", 1, 0.5, True, DAYS[0], TIMES[0]], [None, 4, None, False, DAYS[2], None]]
    assert repr(there_and_back(rows)) == repr(rows)
    for X in (
        np.array(rows),
        np.float32([[1.5, np.nan]]),
        np.array([["a"], ["bc"]]),
        np.eye(2) > 0,
    ):
        np.testing.assert_array_equal(there_and_back(X), X, strict=True)


def test_odd_column_labels_are_kept():
    X = pd.DataFrame([[1, 2]], columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 2)]))
    pd.testing.assert_frame_equal(there_and_back(X), X)


@given(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1), st.floats(-1e30, 1e30))
def test_any_number_decodes_within_the_range(integers, number):
    _, schema = encode_table(BaseEstimator(), np.array(integers)[:, None])
    assert min(integers) <= decode_table(schema, np.array([[number]])).item() <= max(integers)


def test_decoding_rounds_as_the_original_was_rounded():
    days = pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-09"])
    X = pd.DataFrame({"price": [1.25, 3.5, 2.0], "tens": [10, 50, 20], "day": days})
    _, schema = encode_table(BaseEstimator(), X)
    row = decode_table(schema, np.array([[2.3456, 2.2, 3.7]])).iloc[0].tolist()
    assert row == [2.35, 30, pd.Timestamp("2020-01-05")]


def test_the_schema_names_no_class_of_a_frame_library():
    frame = pd.DataFrame(PANDAS).drop(columns=["bins", "months"])  # whose cells are pandas' own
    for X in (frame, POLARS):
        saved = pickle.dumps(encode_table(BaseEstimator(), X)[1])
        words = [word for _, word, _ in pickletools.genops(saved) if isinstance(word, str)]
        assert not [word for word in words if word.startswith(("pandas.", "polars.", "narwhals"))]


def test_infinity_and_unknown_columns_are_named():
    with pytest.raises(ValueError, match="Column 'a' holds infinity in row 2"):
        there_and_back(pd.DataFrame({"a": [np.nan, 1, np.inf]}))
    for declared in (["b"], "a"):
        with pytest.raises(ValueError, match="categorical_features"):
            there_and_back(pd.DataFrame({"a": [1]}), declared)


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Sao_Paulo", "Australia/Lord_Howe"])
@pytest.mark.parametrize("hours", [0, 9])
def test_a_time_of_day_is_kept_across_summer_time(zone, hours):
    days = pd.date_range("2017-01-01", "2017-12-31") + pd.Timedelta(hours=hours)
    times = pd.Series(days.tz_localize(zone, nonexistent="shift_forward"), name="t")
    seen = times.iloc[[0, 1, 180, 287, 364]].to_frame()  # Sao Paulo's day 287 has no midnight
    in_arrow = seen.astype(pd.ArrowDtype(pa.timestamp("us", zone)))
    for X in (seen, in_arrow, pl.from_pandas(seen), seen.to_numpy()):
        _, schema = encode_table(BaseEstimator(), X)
        drawn = decode_table(schema, np.arange(365.0)[:, None])
        assert list(drawn[:, 0] if isinstance(drawn, np.ndarray) else drawn["t"]) == list(times)


@pytest.mark.parametrize("step", ["h", "6h"])
def test_steps_of_real_time_are_kept_across_summer_time(step):
    times = pd.date_range("2020-10-24", periods=30, freq=step, tz="Europe/Paris")
    _, schema = encode_table(BaseEstimator(), pd.DataFrame({"t": times}))
    assert list(decode_table(schema, np.arange(30.0)[:, None])["t"]) == list(times)
