import datetime as dt
import unicodedata
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skconcepts._core import columns
from skconcepts._core.columns import as_column, object_array
from skconcepts._core.levels import Vocabulary, factorize
from skconcepts._core.ragged import Ragged

BIG = 2**53
DAY = dt.datetime(2020, 2, 29)
NFD = unicodedata.normalize("NFD", "é")
# One size for each way of grouping rows: none, by value, by identity.
REPEATS = [1, 30, 3000]

ANY = {
    "list": list,
    "object array": object_array,
    "object Series": lambda cells: pd.Series(cells, dtype=object, index=range(len(cells), 0, -1)),
    "categorical": lambda cells: pd.Categorical(object_array(cells)),
    "Arrow": lambda cells: pd.arrays.ArrowExtensionArray(pa.array(cells)),
    "Arrow dictionary": lambda cells: pd.arrays.ArrowExtensionArray(
        pa.array(cells).dictionary_encode()
    ),
    "pyarrow": lambda cells: pa.chunked_array([cells]),
    "polars": pl.Series,
    "nullable": pd.array,
    "masked": lambda cells: np.ma.masked_array(
        [cells[0] if cell is None else cell for cell in cells], [cell is None for cell in cells]
    ),
}
TEXT = ANY | {
    "Python strings": lambda cells: pd.array(cells, dtype="string[python]"),
    "Arrow strings": lambda cells: pd.array(cells, dtype="string[pyarrow]"),
    "polars categorical": lambda cells: pl.Series(cells, dtype=pl.Categorical),
    "default Series": pd.Series,
}


def levels_of(container):
    codes, levels = factorize(as_column(container, "x"), "x")
    assert len(set(levels)) == len(levels)
    assert None not in levels[:-1].tolist()
    return levels[codes].tolist()


@pytest.mark.parametrize("repeats", REPEATS)
@pytest.mark.parametrize("container", TEXT)
def test_text_is_the_same_in_every_container(container, repeats):
    cells = ["b", None, "nan", "", "é", NFD, "猫"] * repeats
    assert levels_of(TEXT[container](cells)) == ["b", None, "nan", "", "é", "é", "猫"] * repeats


@pytest.mark.parametrize("repeats", REPEATS)
@pytest.mark.parametrize("container", ANY)
@pytest.mark.parametrize(
    "cells",
    [
        [BIG, BIG + 1, None, -1],
        [0.5, None, 2.0],
        [True, None, False],
        [DAY, None],
        [dt.timedelta(3), None],
    ],
)
def test_values_survive_every_container(container, cells, repeats):
    assert levels_of(ANY[container](cells * repeats)) == cells * repeats


@pytest.mark.parametrize("repeats", REPEATS)
@pytest.mark.parametrize(
    "spellings",
    [
        [1, 1.0, np.int32(1), np.float32(1), True, np.True_, Decimal(1)],
        [0.1, Decimal("0.1")],
        [0, -0.0],
        [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT"), Decimal("NaN")],
        [DAY, DAY.date(), pd.Timestamp(DAY), np.datetime64(DAY, "ns"), np.datetime64(DAY, "D")],
        [DAY.replace(tzinfo=dt.UTC), pd.Timestamp(DAY, tz="UTC").tz_convert("Asia/Tokyo")],
        [("é", 1), (NFD, 1.0)],
    ],
)
def test_spellings_of_a_value_are_one_level(spellings, repeats):
    assert levels_of(spellings * repeats) == spellings[:1] * len(spellings) * repeats


@pytest.mark.parametrize("repeats", REPEATS)
@pytest.mark.parametrize(
    "cells", [["a\0b", "a\0c", "a"], [1, "1", b"1"], [BIG + 1, float(BIG)], [2**70, 2**70 + 1]]
)
def test_different_values_stay_apart(cells, repeats):
    assert levels_of(cells * repeats) == cells * repeats


def test_polars_needs_no_pyarrow(monkeypatch):
    monkeypatch.setattr(columns, "_has_pyarrow", lambda: False)
    assert levels_of(pl.Series([BIG + 1, None] * 50)) == [BIG + 1, None] * 50


@pytest.mark.parametrize("container", TEXT)
@pytest.mark.parametrize("knows_missing", [False, True])
def test_vocabulary_finds_levels_in_every_container(container, knows_missing):
    known = [f"level {number}" for number in range(100)] + ["é"] + [None] * knows_missing
    cells = ["level 7", NFD, "new", None, "level 99"] * 50
    found = Vocabulary(object_array(known), "x").encode(as_column(TEXT[container](cells), "x"))
    assert found.tolist() == [7, 100, -1, 101 if knows_missing else -1, 99] * 50


@given(
    st.lists(st.none() | st.integers(-3, 3) | st.text("ab\0", max_size=2), min_size=1, max_size=200)
)
def test_codes_agree_with_a_dict(cells):
    assert levels_of(cells) == cells


@given(st.lists(st.lists(st.integers(), max_size=4), min_size=1), st.data())
def test_ragged_take_agrees_with_lists(rows, data):
    chosen = data.draw(st.lists(st.integers(0, len(rows) - 1), min_size=1))
    values, offsets = Ragged.from_rows(rows).take(np.array(chosen))
    assert [part.tolist() for part in np.split(values, offsets[1:-1])] == [rows[i] for i in chosen]


def test_vocabulary_finds_many_distinct_values():
    known = [f"level {number}" for number in range(20_000)]
    vocabulary = Vocabulary(object_array([*known, "é", None]), "x")
    found = vocabulary.encode(object_array([*known[::-1], NFD, np.nan, "new"]))
    assert found.tolist() == [*range(19_999, -1, -1), 20_000, 20_001, -1]
