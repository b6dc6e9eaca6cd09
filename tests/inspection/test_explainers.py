"""What both explainers promise: the user's own model, columns and words."""

import pickle
import unicodedata
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skconcepts._core.tokens import Lexicon, TokenRule
from skconcepts.inspection import LocalSurrogateExplainer, ShapleyExplainer
from skconcepts.inspection._words import Document

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "size": np.where(RNG.random(60) < 0.2, np.nan, RNG.normal(size=60)),
        "city": RNG.choice(np.array(["Oslo", "Lima", "Pune", None]), 60),
        "rooms": RNG.integers(5, size=60),
    }
)
X, Y = RNG.normal(size=(60, 3)), RNG.normal(size=60)
TEXTS = [" ".join(words) for words in RNG.choice(["good", "bad", "plot", "café", "so"], (60, 4))]


@pytest.fixture(params=[ShapleyExplainer, LocalSurrogateExplainer])
def make(request):
    return partial(request.param, random_state=0)


def additive(table):
    """The three terms of a model, read from any container."""
    table = pd.DataFrame(table.to_dict() if isinstance(table, pl.DataFrame) else table)
    size, city, rooms = (column for _, column in table.items())
    effects = city.astype(object).map({"Oslo": 1, "Lima": 2, "Pune": 4}).fillna(-3)
    return np.column_stack([pd.to_numeric(size).astype(float).fillna(9), effects, 2 * rooms]) * 1.0


CONTAINERS = {
    "pandas": lambda table: table.set_axis(table.index[::-1]),
    "object": lambda table: table.astype(object),
    "nullable": lambda table: table.convert_dtypes(),
    "python strings": lambda table: table.astype({"city": "string[python]"}),
    "arrow": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda table: table.astype({"city": "category"}),
    "polars": pl.from_pandas,
    "enum": lambda t: pl.from_pandas(t).cast({"city": pl.Enum(["Pune", "Oslo", "Lima"])}),
    "array": lambda table: table.to_numpy(),
    "list": lambda table: table.to_numpy().tolist(),
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_strings_and_missing_values_reach_the_model_in_their_own_types(make, container):
    table = container(TABLE)

    def model(rows):
        if hasattr(table, "columns"):
            assert type(rows) is type(table)
            assert list(rows.dtypes) == list(table.dtypes)
        return additive(rows).astype(float).sum(axis=1)

    terms = additive(TABLE).astype(float)
    found = make(model).fit(table).transform(table[:12])
    np.testing.assert_allclose(found, (terms - terms.mean(axis=0))[:12], atol=1e-7)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_one_new_row_whose_types_were_inferred_afresh(make, frame):
    table = pl.from_pandas(TABLE) if frame is pl.DataFrame else TABLE
    explainer = make(lambda rows: additive(rows).astype(float).sum(axis=1)).fit(table)
    means = additive(TABLE).astype(float).mean(axis=0)
    for size, city, expected in [(1, None, [1, -3, 5]), (None, "Oslo", [9, 1, 5])]:
        found = explainer.transform(frame({"size": [size], "city": [city], "rooms": [2.5]}))
        np.testing.assert_allclose(found[0], expected - means, atol=1e-7)


def test_dates_and_a_saved_explainer(make):
    days = pd.date_range("2020-01-01", periods=4)
    table = pd.DataFrame({"naive": days, "zoned": days.tz_localize("Asia/Tokyo")})
    explainer = make(day_sum).fit(table)
    assert b"pandas" not in pickle.dumps(explainer)
    found = pickle.loads(pickle.dumps(explainer)).transform(table[:1])
    np.testing.assert_allclose(found, [[-1.5, -1.5]])


def day_sum(table):
    return table["naive"].dt.day + table["zoned"].dt.day


def test_a_pipeline_is_explained_by_its_raw_columns(make):
    encode = make_column_transformer(
        (SimpleImputer(add_indicator=True), ["size", "rooms"]), (OneHotEncoder(), ["city"])
    )
    model = make_pipeline(encode, LinearRegression()).fit(TABLE, Y)
    explainer = make(model).fit(TABLE).set_output(transform="pandas")
    found = explainer.transform(TABLE[5:9])
    assert (found.columns.tolist(), found.index.tolist()) == (list(TABLE), [5, 6, 7, 8])
    predictions = model.predict(TABLE)
    np.testing.assert_allclose(found.sum(axis=1), predictions[5:9] - predictions.mean())
    summary = explainer.summary(TABLE[5:9])["importance"]
    assert summary.to_dict() == pytest.approx(found.abs().mean().to_dict())
    assert summary.is_monotonic_decreasing
    assert explainer.explain(TABLE).row(-1).loc["rooms", "value"] == TABLE["rooms"].iloc[-1]


class Secretive(BaseEstimator):
    """Its attributes do not show that it is fitted."""

    def fit(self, X, y):
        self.inner = LinearRegression().fit(X, y)
        return self

    def predict(self, X):
        return self.inner.predict(X)


@pytest.mark.parametrize("wrap", [lambda m: m, FrozenEstimator, lambda m: m.predict])
@pytest.mark.parametrize("model", [make_pipeline(StandardScaler(), Ridge()), Secretive()])
def test_a_fitted_model_is_never_refitted(make, model, wrap):
    fitted = clone(model).fit(X, Y)
    explainer = clone(make_pipeline(make(wrap(fitted))))[0].fit(X, -Y)
    np.testing.assert_allclose(explainer.explain(X[:3]).predictions, fitted.predict(X[:3]))


def test_an_unfitted_model_is_fitted_as_a_clone(make):
    model = Ridge()
    with pytest.raises(NotFittedError, match="pass y"):
        make(model).fit(X)
    explainer = clone(make(model)).set_params(estimator__alpha=50).fit(X, Y)
    np.testing.assert_allclose(explainer.estimator_.coef_, Ridge(50).fit(X, Y).coef_)
    assert vars(model) == vars(Ridge())


def test_a_fitted_model_cannot_be_tuned_or_change_unnoticed(make):
    model = Ridge().fit(X, Y)
    explainer = make(model).fit(X)
    with pytest.raises(ValueError, match="estimator__alpha cannot be set"):
        clone(explainer).set_params(estimator__alpha=9)
    model.fit(X[:30], Y[:30])
    with pytest.raises(ValueError, match="no longer predicts as it did"):
        explainer.transform(X[:1])
    np.testing.assert_allclose(explainer.fit(X).explain(X).predictions, model.predict(X))


def test_classes_and_outputs(make):
    flowers, codes = load_iris(return_X_y=True)
    rows = flowers[[0, 60, 120]]
    model = LogisticRegression(max_iter=500).fit(flowers, np.array([*"abc"])[codes])
    found = make(model).fit(flowers).explain(rows)
    assert found.targets.tolist() == [*"abc"]
    np.testing.assert_allclose(found.predictions, model.predict_proba(rows).max(axis=1))
    options = {"target": "b", "response_method": "decision_function", "n_background": None}
    found = make(model, **options).fit(flowers).transform(rows)
    np.testing.assert_allclose(found, model.coef_[1] * (rows - flowers.mean(axis=0)), atol=1e-7)
    found = make(model.predict, target="c").fit(flowers).explain(rows)
    assert found.predictions.tolist() == [0, 0, 1]

    model = LogisticRegression().fit(X, Y > 0)
    second = make(model, response_method="log_odds").fit(X).transform(X[:2])
    first = make(model, response_method="decision_function", target=False).fit(X).transform(X[:2])
    np.testing.assert_allclose(first, -second, atol=1e-9)
    with pytest.raises(ValueError, match="2 outputs"):
        make(Ridge().fit(X, X[:, :2])).fit(X)
    assert make(lambda X: X[:, :2], target=1).fit(X).summary(X).index[0] == "x1"


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
def test_each_word_of_a_linear_model_gets_its_count_times_its_weight(make, container):
    model = make_pipeline(CountVectorizer(), Ridge()).fit(TEXTS, Y)
    weight = dict(zip(model[0].get_feature_names_out(), model[1].coef_, strict=True))
    explainer = make(model).fit(container(TEXTS[:40]))
    new = container(["Good, good CAFÉ; new!", "...", "bad"])
    found = explainer.explain(new)
    expected = {"good": 2 * weight["good"], "café": weight["café"], "new": 0}
    assert found.row(0)["attribution"].to_dict() == pytest.approx(expected, abs=1e-9)
    assert found.row(1).empty
    np.testing.assert_allclose(found.baselines, model[1].intercept_)
    assert found.summary().loc["bad", ["mean", "count"]].tolist() == pytest.approx(
        [weight["bad"], 1]
    )
    assert explainer.get_feature_names_out().tolist() == [*sorted(weight), "<other words>"]
    expected = model[0].transform(new).toarray() * model[1].coef_
    np.testing.assert_allclose(explainer.transform(new).toarray()[:, :-1], expected, atol=1e-9)


def test_unseen_words_share_a_column_and_missing_texts_stay_missing(make):
    explainer = make(lambda texts: [-1 if t is None else len(t) for t in texts]).fit(["a b", None])
    decomposed = unicodedata.normalize("NFD", "é")
    found = explainer.transform([f"b {decomposed} xyz", None]).toarray()
    np.testing.assert_allclose(found, [[0, 1, 5], [0, 0, 0]], atol=1e-9)
    assert explainer.explain([None]).baselines.tolist() == [-1]


@pytest.mark.parametrize("container", [lambda table: table, pl.from_pandas])
def test_words_beside_columns(make, container):
    def model(table):
        return np.array([text.count("good") for text in table["review"]]) + 3 * np.array(table["x"])

    table = container(pd.DataFrame({"review": ["good, so good", "bad", ""], "x": [0, 1, 5]}))
    explainer = make(model, text_column="review").fit(table)
    found = explainer.explain(table).row(0)["attribution"].to_dict()
    assert found == pytest.approx({"x": -6, "review: good": 2, "review: so": 0}, abs=1e-8)
    assert explainer.get_feature_names_out()[:2].tolist() == ["x", "review: bad"]
    expected = [[-6, 0, 2, 0, 0], [-3, 0, 0, 0, 0], [9, 0, 0, 0, 0]]
    np.testing.assert_allclose(explainer.transform(table).toarray(), expected, atol=1e-8)


@given(st.text("aAÉéß1_ .'\n猫😀\u0301\u00ad\u200d", max_size=12))
def test_words_are_the_tokenisers_and_the_rest_of_the_text_is_untouched(text):
    document, lexicon = Document(text), Lexicon()
    lexicon.learn([text], TokenRule())
    assert document.words == lexicon.tokens().tolist()
    whole, bare = document.variants(np.repeat([[True], [False]], len(document.words), axis=1))
    assert whole == text
    assert not Document(bare).words
    assert bare.count(".") == text.count(".")


def test_bad_models_and_inputs_are_named(make):
    with pytest.raises(ValueError, match="a number, or a row of numbers"):
        make(lambda X: ["yes"] * len(X)).fit(X)
    with pytest.raises(ValueError, match="NaN or infinity"):
        make(lambda X: np.where(X[:, 0] == X[:, 1], 0, np.nan)).fit([[0, 0], [1, 1]]).explain(
            [[1, 1]]
        )
    with pytest.raises(ValueError, match="Series of one or more texts"):
        make(lambda texts: list(map(len, texts))).fit(TEXTS).explain("one text")
    with pytest.raises(ValueError, match="limit is 5,000"):
        make(lambda texts: list(map(len, texts))).fit(TEXTS).explain([str(list(range(5001)))])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("dtype", [np.float32, np.int16, bool])
def test_a_frame_of_one_type_reaches_the_model_as_it_is(make, frame, dtype):
    cells = (5 * X).astype(np.int16).astype(dtype)
    table = frame(dict(zip("abc", cells.T, strict=True)))

    def model(rows):
        assert (type(rows), list(rows.dtypes)) == (frame, list(table.dtypes))
        return 2.0 * rows["a"].to_numpy() - rows["c"].to_numpy()

    expected = (cells[:4] - cells.mean(axis=0, dtype=float)) * [2, 0, -1]
    assert make(model).fit(table).transform(table[:4]) == pytest.approx(expected, abs=1e-5)


def test_polars_rows_may_have_narrower_integers_than_the_background():
    X = pl.DataFrame({"amount": [1000, 3000, 2000], "age": [20, 40, 30]})
    explainer = ShapleyExplainer(lambda rows: rows.to_numpy().sum(axis=1)).fit(X)
    row = pl.DataFrame({"amount": [100], "age": [35]}).cast(pl.Int8)
    np.testing.assert_allclose(explainer.transform(row), [[-1900, 5]])
