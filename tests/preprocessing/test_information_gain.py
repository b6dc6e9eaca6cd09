from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.metrics import adjusted_mutual_info_score, mutual_info_score

from skconcepts.metrics import label_entropy
from skconcepts.preprocessing import InformationGainSelector


def scores(X, y, **options):
    return InformationGainSelector(**options).fit(X, y).scores_


def mixed_table(n_rows=2000):
    rng = np.random.default_rng(0)
    city, size, day = (
        rng.integers(5, size=n_rows),
        rng.normal(size=n_rows),
        rng.integers(300, size=n_rows),
    )
    y = rng.logistic(size=n_rows) < city % 2 + size**2 + day / 100 - 3
    X = {
        "id": [f"row {row}" for row in range(n_rows)],
        "city": [None if code == 0 else f"city {code}" for code in city],
        "noise": rng.integers(400, size=n_rows).astype(str),
        "size": np.where(rng.random(n_rows) < 0.1, np.nan, size),
        "day": pd.Timestamp("2020") + pd.to_timedelta(day, "D"),
        "constant": 1,
    }
    return pd.DataFrame(X), y


def test_score_is_the_gain_less_its_mean_over_all_shuffles():
    x, y = np.array([*"aaabbc"]), [0, 0, 0, 1, 1, 2]
    chance = np.mean([mutual_info_score(x, shuffled) for shuffled in set(permutations(y))])
    assert_allclose(scores(x[:, None], y, target_type="classes"), mutual_info_score(x, y) - chance)


@given(st.integers(0, 10**6), st.sampled_from([2, 30, 900]))
def test_chance_equals_scikit_learns(seed, n_levels):
    rng = np.random.default_rng(seed)
    x = rng.integers(n_levels, size=1500)
    y = (x + rng.integers(2, size=1500)) % 3
    (excess,) = scores(x[:, None], y, categorical_features="all")
    chance, most = mutual_info_score(x, y) - excess, max(label_entropy(x), label_entropy(y))
    assert_allclose(
        excess / (most - chance), adjusted_mutual_info_score(x, y, average_method="max")
    )


def test_useful_columns_of_each_kind_are_kept_with_their_types():
    X, y = mixed_table()
    selector = InformationGainSelector().fit(X, y)
    pd.testing.assert_frame_equal(selector.transform(X), X[["city", "size", "day"]])
    assert selector.scores_[[0, -1]].tolist() == [0, 0]
    assert "id" not in InformationGainSelector(k=5).fit(X, y).get_feature_names_out()


def test_containers_agree():
    X, y = mixed_table()
    cells = X.to_numpy(dtype=object)
    for other in (
        pl.from_pandas(X),
        X.convert_dtypes(),
        X.astype({"city": "category"}),
        cells,
        cells.tolist(),
    ):
        selector = InformationGainSelector().fit(other, y)
        assert_allclose(selector.scores_, scores(X, y))
        assert selector.transform(other).shape == (2000, 3)


@pytest.mark.parametrize("convert", [np.int64, np.float64, np.str_])
def test_a_row_number_loses_in_a_table_sorted_by_class(convert):
    X, y = load_iris(return_X_y=True, as_frame=True)
    X, y = X.assign(id=np.arange(1000, 1150).astype(convert))[::2], y[::2]
    assert InformationGainSelector().fit(X, y).get_support().tolist() == [True] * 4 + [False]


def test_distinct_prices_are_not_taken_for_an_id():
    prices = np.random.default_rng(0).choice(10**6, 200, replace=False)
    assert scores(prices[:, None], prices > 500_000) > 0.5


def test_codes_can_be_named_as_categories():
    codes = np.random.default_rng(0).integers(100, size=3000)
    X, y = pd.DataFrame({"shop": codes}), codes % 2
    assert scores(X, y) < 0.02 < 0.6 < scores(X, y, categorical_features=["shop"])


def test_a_column_of_mostly_zeros_keeps_bins_for_the_rest():
    rng = np.random.default_rng(0)
    x = rng.random(8000) * (rng.random(8000) < 0.05)
    assert scores(x[:, None], x > 0.5) > 0.85 * label_entropy(x > 0.5)


def test_sparse_equals_dense():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 6)) * (rng.random((300, 6)) < [0, 0.05, 0.3, 0.6, 1, 1])
    y = 3 * X[:, 2] + 2 * X[:, 4] + rng.normal(size=300)
    selector = InformationGainSelector().fit(sparse.csr_array(X), y)
    assert_allclose(selector.scores_, scores(X, y), atol=1e-12)
    assert_allclose(selector.transform(sparse.csr_array(X)).toarray(), X[:, [2, 4]])


@pytest.mark.parametrize("n_levels", [5, 300])
def test_about_alpha_of_useless_columns_are_kept(n_levels):
    rng = np.random.default_rng(0)
    X, y = rng.integers(n_levels, size=(1000, 600)), rng.integers(2, size=1000)
    selector = InformationGainSelector(alpha=0.05, categorical_features="all").fit(X, y)
    assert 0.02 < selector.support_.mean() < 0.1


@pytest.mark.parametrize(
    "convert",
    [
        lambda days: days,
        lambda days: days + pd.Timestamp("2020"),
        lambda days: days + pd.Timestamp("2020", tz="Asia/Tokyo"),
        lambda days: (days + pd.Timestamp("2020")).dt.date,
    ],
)
def test_times_score_as_their_numbers_do(convert):
    days = pd.Series(np.random.default_rng(0).integers(100, size=300)).mask(lambda s: s % 9 == 0)
    X, y = convert(pd.to_timedelta(days, "D")).to_frame("when"), days > 40
    for table in (X, X.astype(object), pl.from_pandas(X)):
        assert_allclose(scores(table, y), scores(days.to_frame(), y))
