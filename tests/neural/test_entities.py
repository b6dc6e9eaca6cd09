import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

from skconcepts.neural import EntityEmbeddingEncoder
from tests.data import categorical_table

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ENCODER = EntityEmbeddingEncoder(hidden_layer_sizes=16, max_iter=6, random_state=0)


def leak(vectors, y):
    """The AUC with which the next step would seem to predict a y that is pure noise."""
    forest = RandomForestClassifier(20, min_samples_leaf=5, random_state=0)
    return cross_val_score(forest, vectors, y, cv=2, scoring="roc_auc").mean()


@pytest.mark.parametrize("weight", [None, 3])
def test_training_rows_do_not_see_their_own_target(weight):
    rng = np.random.default_rng(0)
    X, y = rng.integers(2000, size=(1000, 2)), rng.integers(2, size=1000)
    encoder = clone(ENCODER)
    assert abs(leak(encoder.fit_transform(X, y, sample_weight=weight), y) - 0.5) < 0.06
    assert leak(encoder.transform(X), y) > 0.9


def test_flipping_a_target_leaves_its_own_vector_as_it_was():
    rng = np.random.default_rng(0)
    X, y = rng.integers(30, size=(600, 1)), rng.integers(2, size=600)
    encoder = clone(ENCODER).set_params(max_iter=1)
    before = encoder.fit_transform(X, y)
    y[0] = 1 - y[0]
    after = encoder.fit_transform(X, y)
    np.testing.assert_array_equal(after[0], before[0])
    assert (after != before).any()


def test_a_group_is_encoded_from_other_groups():
    shops = np.arange(300) // 10
    vectors = clone(ENCODER).fit_transform(shops[:, None], shops * 1.0, groups=shops)
    assert not vectors.any()


def test_a_model_of_the_training_vectors_carries_over_to_new_rows():
    X, y = categorical_table(2000)
    encoder = clone(ENCODER)
    model = LinearRegression().fit(encoder.fit_transform(X[:1500], y[:1500]), y[:1500])
    one_hot = pd.get_dummies(X.astype(str))
    best = LinearRegression().fit(one_hot[:1500], y[:1500]).score(one_hot[1500:], y[1500:])
    assert model.score(encoder.transform(X[1500:]), y[1500:]) > best - 0.03 > 0.4


def test_unseen_levels_missing_values_and_measurements():
    X, y = categorical_table(200)
    X["price"] = np.where(np.arange(200) % 9, y / 3, np.nan)
    encoder = clone(ENCODER).set_params(n_components=2).set_output(transform="pandas").fit(X, y)
    new = pd.DataFrame({"city": ["Atlantis"], "shop": [3.0], "size": [None], "price": [7]})
    row = encoder.transform(new).iloc[0]
    assert row[["city_0", "city_1", "price"]].tolist() == [0, 0, 7]
    np.testing.assert_array_equal(row[["size_0", "size_1"]], encoder.embeddings_[2][-1])
    shop = encoder.categories_[1].tolist().index(3)
    np.testing.assert_array_equal(row[["shop_0", "shop_1"]], encoder.embeddings_[1][shop])
    np.testing.assert_array_equal(encoder.transform(X)["price"], X["price"])
    with pytest.raises(ValueError, match="'price' held measurements"):
        encoder.transform(new.assign(price="dear"))


@pytest.mark.parametrize("convert", [pl.from_pandas, lambda X: X.astype("category"), np.asarray])
def test_containers_agree(convert):
    X, y = categorical_table(100)
    expected = clone(ENCODER).fit_transform(X, y)
    np.testing.assert_array_equal(clone(ENCODER).fit_transform(convert(X), y), expected)
