import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from skconcepts.encoding import AutoCategoryEncoder

N = 4000


def orders(seed=0):
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(0)
    ids, effects = fixed.choice(10**6, 300, replace=False), fixed.normal(size=300)
    seller, age = rng.integers(300, size=N), rng.normal(40, 10, N).round().astype(int)
    X = pd.DataFrame(
        {
            "price": np.where(rng.random(N) < 0.1, np.nan, rng.lognormal(size=N)),
            "age": age,
            "seller": ids[seller],
            "customerId": rng.integers(50, size=N),
            "colour": rng.choice(np.array(["red", "blue", None]), N),
            "town": [f"town {number}" for number in rng.integers(80, size=N)],
            "size": pd.Categorical(rng.choice([*"SML"], N), [*"SML"], ordered=True),
            "placed": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(9000, size=N), "h"),
            "gift": rng.random(N) < 0.5,
        }
    )
    return X, effects[seller] + age / 10 + rng.normal(size=N)


def framed(X, y=None, **options):
    encoder = AutoCategoryEncoder(random_state=0, **options).set_output(transform="pandas")
    return encoder, encoder.fit_transform(X, y)


def test_choices_for_a_mixed_table():
    X, y = orders()
    encoder, encoded = framed(X, y)
    assert encoder.choices_["encoding"].tolist() == [
        *("number", "number", "target", "target", "one-hot", "target", "ordinal", "date", "number")
    ]
    assert encoder.choices_["reason"].str.len().min() > 0
    assert np.isfinite(encoded).all(axis=None)
    assert_array_equal(encoded["age"], X["age"])
    assert_array_equal(encoded["size"], X["size"].cat.codes)
    assert_array_equal(encoded["placed_day_of_week"], X["placed"].dt.day_of_week)
    assert_array_equal(encoded["colour_missing"], X["colour"].isna())
    assert_array_equal(encoded["price_missing"], X["price"].isna())
    assert_allclose(encoded["price"], X["price"].fillna(X["price"].mean()))


def test_many_levels_are_hashed_without_y():
    encoder, encoded = framed(orders()[0])
    assert encoder.choices_.query("encoding == 'hash'").index.tolist() == [
        "seller",
        "customerId",
        "town",
    ]
    assert_array_equal(encoded.filter(like="hash").sum(axis=1), 3)
    assert_array_equal(encoder.transform(orders()[0]), encoded)


@pytest.mark.parametrize("supervised", [True, False])
@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X.convert_dtypes(),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.astype(dict.fromkeys(X.columns.drop("size"), object)),
        lambda X: X.astype({"age": float, "seller": float}),
        lambda X: X.assign(
            placed=X["placed"].astype(str), price=X["price"].map(repr), age=X["age"].astype(str)
        ),
        lambda X: pl.from_pandas(X).with_columns(
            pl.col("size").cast(pl.String).cast(pl.Enum([*"SML"]))
        ),
    ],
)
def test_the_way_a_table_is_stored_does_not_matter(convert, supervised):
    (X, y), (new_X, _) = orders(), orders(seed=1)
    y = y if supervised else None
    (expected, expected_training), (encoder, training) = framed(X, y), framed(convert(X), y)
    assert_allclose(training, expected_training)
    assert_allclose(encoder.transform(convert(new_X)), expected.transform(new_X))


@pytest.mark.parametrize("supervised", [True, False])
def test_amounts_heaped_on_round_numbers_stay_numbers(supervised):
    rng = np.random.default_rng(0)
    step = rng.choice([25, 1000], N, p=[0.3, 0.7])
    loan = rng.integers(1000, 40_000, N) // step * step
    y = (loan % 1000 == 0) + rng.normal(size=N) if supervised else None
    assert_array_equal(framed(pd.DataFrame({"loan": loan}), y)[1]["loan"], loan)


def test_a_curved_effect_gets_levels_beside_the_number():
    hour = np.random.default_rng(0).integers(24, size=N)
    encoder, encoded = framed(pd.DataFrame({"hour": hour}), np.sin(hour / 3))
    assert encoder.choices_["encoding"].item() == "number + target"
    assert_allclose(encoded["hour_level"], np.sin(hour / 3), atol=0.01)


@pytest.mark.parametrize("noise", [np.arange(N), np.random.default_rng(1).integers(1000, size=N)])
@pytest.mark.parametrize("convert", [np.asarray, lambda ids: [f"u{i}" for i in ids]])
def test_a_noise_id_adds_only_a_constant(noise, convert):
    X, y = orders()
    _, encoded = framed(X.assign(noise=convert(noise)), y)
    assert encoded.filter(like="noise").nunique().tolist() == [1]


def test_boosting_finds_no_leak_in_the_training_features():
    X, _ = orders()
    y = np.random.default_rng(1).integers(2, size=N)
    _, encoded = framed(X, y)
    model = HistGradientBoostingClassifier(max_iter=30).fit(encoded[:3000], y[:3000])
    assert roc_auc_score(y[3000:], model.decision_function(encoded[3000:])) < 0.55


def test_large_ids_stay_apart():
    ids = pd.array([2**53 + number % 20 for number in range(399)] + [None], dtype="Int64")
    _, encoded = framed(pd.DataFrame({"id": ids}), np.arange(400) % 20 * 1.0)
    assert_allclose(encoded["id_level"][:20], np.arange(20), atol=0.2)


@pytest.mark.parametrize(
    ("cells", "month"),
    [
        (["03/04/2020", "03/25/2020"], 3),
        (["03/04/2020", "25/05/2020"], 4),
        (["2020-03-04", "2020-05-06"], 3),
    ],
)
def test_dates_in_text(cells, month):
    _, encoded = framed(pd.DataFrame({"day": [*cells, "", None]}))
    expected = pd.Timestamp(2020, month, 7 - month) - pd.Timestamp(0)
    assert encoded["day_days"][0] == expected.days
    assert encoded["day_days_missing"].tolist() == [0, 0, 1, 1]


def test_ambiguous_dates_are_never_guessed():
    X = pd.DataFrame({"day": ["03/04/2020", "05/06/2020"]})
    assert "parse them first" in framed(X)[0].choices_["reason"].item()
    with pytest.raises(ValueError, match="fit both"):
        framed(X, overrides={"day": "date"})


def test_new_dates_are_read_by_the_clock_seen_at_fit():
    X = pd.DataFrame(
        {"at": pd.date_range("2020-03-07", periods=60, freq="h", tz="America/New_York")}
    )
    encoder, encoded = framed(X)
    assert_array_equal(encoded["at_hour"], X["at"].dt.hour)
    assert_array_equal(encoder.transform(X.assign(at=X["at"].dt.tz_convert("UTC"))), encoded)


def test_durations_become_seconds_and_postcodes_stay_levels():
    X = pd.DataFrame({"wait": pd.to_timedelta([1.5, 2], "min"), "area": ["01234", "94110"]})
    assert framed(X)[1].to_dict("list") == {
        "wait": [90, 120],
        "area_01234": [1, 0],
        "area_94110": [0, 1],
    }


def test_overrides():
    X, y = orders()
    overrides = {
        "age": "one-hot",
        "seller": "number",
        "town": "hash",
        "colour": "ordinal",
        0: "drop",
    }
    encoder, encoded = framed(X, y, overrides=overrides)
    for column, encoding in overrides.items():
        assert encoder.choices_["encoding"].get(column or "price") == encoding
    assert not encoded.filter(like="price").shape[1]
    assert_array_equal(encoded["seller"], X["seller"])
    with pytest.raises(ValueError, match="needs y"):
        framed(X, overrides={"town": "target"})


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("price", "cheap", "'price' is encoded as numbers"),
        ("placed", "soon", "'placed' is encoded as dates"),
        ("price", np.inf, "infinity"),
    ],
)
def test_a_bad_new_cell_is_named(column, cell, message):
    X, y = orders()
    with pytest.raises(ValueError, match=message):
        framed(X, y)[0].transform(X[:1].assign(**{column: cell}))


def test_empty_and_constant_columns_do_no_harm():
    X = pd.DataFrame({"a": [np.nan] * 6, "b": [None] * 6, "c": "x", "d": pd.NaT, "e": 1})
    encoder, encoded = framed(X, [0, 1] * 3)
    assert encoded.nunique().max() == 1
    assert np.isfinite(encoder.transform(X)).all(axis=None)
