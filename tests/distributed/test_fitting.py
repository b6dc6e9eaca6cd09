import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skconcepts import distributed
from skconcepts.distributed import _fitting
from skconcepts.encoding import HashingEncoder, TargetEncoder
from skconcepts.preprocessing import LogOddsTransformer, ZScoreOutlierDetector
from skconcepts.reinforcement import QLearningAgent
from skconcepts.sequence import MarkovChain, MarkovChainClassifier, NGramLanguageModel
from skconcepts.text import NGramVectorizer, SentenceSplitter, Tokenizer
from tests.comparing import assert_same_fit
from tests.distributed.tables import COLUMNS, as_parquet, make_orders

ORDERS = make_orders()


def encode(frame, target="late", **options):
    encoder = TargetEncoder(smooth=2, random_state=0)
    return distributed.fit_transform(encoder, frame[COLUMNS], frame[target], **options)


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("target", ["late", "amount", "size"])
def test_target_encoding_equals_that_in_memory_on_the_same_folds(target, weight, monkeypatch):
    monkeypatch.setattr(_fitting, "assign_folds", lambda rows, n, _: rows.positions.to_numpy() % n)
    frame = dd.from_pandas(ORDERS, 11)
    ours = TargetEncoder(interactions=[("shop", "city")], add_counts=True)
    theirs = clone(ours).set_params(cv=PredefinedSplit(np.arange(len(ORDERS)) % 5))
    encoded = distributed.fit_transform(
        ours, frame[COLUMNS], frame[target], sample_weight=weight and frame[weight]
    ).compute()
    expected = theirs.fit_transform(ORDERS[COLUMNS], ORDERS[target], weight and ORDERS[weight])
    np.testing.assert_allclose(encoded, expected, atol=1e-9)
    assert encoded.columns.tolist() == theirs.get_feature_names_out().tolist()
    np.testing.assert_allclose(ours.transform(ORDERS[COLUMNS]), theirs.transform(ORDERS[COLUMNS]))


def test_a_row_is_not_encoded_from_its_own_target():
    changed = ORDERS.assign(amount=ORDERS["amount"] + 1000 * (ORDERS.index == 1234))
    before, after = (encode(dd.from_pandas(t, 5), "amount").compute() for t in (ORDERS, changed))
    moved = (after - before).abs().max(axis=1) > 1e-6
    assert not moved[1234]
    assert moved.mean() == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("groups", [None, "shop"])
def test_the_encoding_does_not_depend_on_the_partitions(groups, tmp_path):
    frames = [dd.from_pandas(ORDERS, 1), *(as_parquet(ORDERS, n, tmp_path) for n in (3, 17))]
    results = [encode(f, groups=groups and f[groups]).compute().to_numpy() for f in frames]
    np.testing.assert_allclose(results[1:], [results[0]] * 2)
    # A shop that is kept whole is always new to the other folds.
    assert (len(np.unique(results[0][:, 0].round(9))) <= 5) == bool(groups)


def test_results_line_up_with_the_columns_of_a_parquet_frame(tmp_path):
    frame = as_parquet(ORDERS, 9, tmp_path)
    joined = encode(frame).assign(amount=frame["amount"]).compute()
    np.testing.assert_array_equal(joined["amount"], ORDERS["amount"])
    np.testing.assert_allclose(joined[COLUMNS], encode(dd.from_pandas(ORDERS, 1)).compute())


def test_a_part_of_the_result_can_be_computed_alone():
    encoded = encode(dd.from_pandas(ORDERS, 5))
    whole = encoded.compute()
    for part in (encoded.head(), encoded.tail(), encoded.partitions[2].compute()):
        pd.testing.assert_frame_equal(part, whole.loc[part.index])


def test_rows_that_change_places_between_passes_are_refused():
    frame = dd.from_pandas(ORDERS, 3)
    restless = frame.map_partitions(lambda rows: rows.sample(frac=1), meta=ORDERS[:0])
    with pytest.raises(ValueError, match="would leak the target"):
        encode(restless).compute()
    by_order = encode(restless, groups=restless["order"]).compute().sort_index()
    np.testing.assert_allclose(by_order, encode(frame, groups=frame["order"]).compute())


def test_empty_partitions_are_no_obstacle():
    frame, table = dd.from_pandas(ORDERS, 6), ORDERS[(ORDERS.index // 500) % 2 == 1]
    sieved = frame.map_partitions(lambda rows: rows[(rows.index // 500) % 2 == 1])
    pd.testing.assert_frame_equal(
        *(encode(f).compute() for f in (sieved, dd.from_pandas(table, 1)))
    )


@pytest.mark.parametrize(
    "estimator",
    [MarkovChain(order=2), MarkovChainClassifier(), NGramLanguageModel(min_count=90)],
    ids=repr,
)
def test_sequence_models_equal_those_fitted_in_memory(estimator):
    texts = ORDERS["city"].where(ORDERS.index >= 300) + " " + ORDERS["shop"].astype(str)
    table = ORDERS.assign(text=texts)
    frame = dd.from_pandas(table, 20)
    ours = distributed.fit(clone(estimator), frame["text"], frame["size"])
    theirs = clone(estimator).fit(table["text"], table["size"])
    assert_same_fit(ours, theirs)
    predicted = distributed.predict(ours, frame["text"]).compute()
    assert predicted.tolist() == theirs.predict(table["text"]).tolist()


@pytest.mark.parametrize("columns", [["shop", "city"], ["amount", "size"]])
def test_a_log_whose_episodes_are_scattered_over_partitions(columns):
    rows = np.random.default_rng(0).permutation(len(ORDERS))
    log = pd.DataFrame({"episode": rows // 10, "step": rows % 10, "terminated": rows % 10 == 9})
    log = log.assign(action=ORDERS["size"], reward=ORDERS["weight"])
    frame = dd.from_pandas(log.join(ORDERS), 7)
    ours = distributed.fit(QLearningAgent(gamma=0.8), frame[columns], frame[list(log)])
    assert_same_fit(ours, QLearningAgent(gamma=0.8).fit(ORDERS[columns], log))


@pytest.mark.parametrize("container", ["default", "pandas"])
def test_a_pipeline_is_fitted_on_cross_fitted_rows(container):
    frame = dd.from_pandas(ORDERS, 4)
    steps = TargetEncoder(smooth=2, random_state=0), LogOddsTransformer(), "passthrough"
    pipeline = make_pipeline(*steps, ZScoreOutlierDetector()).set_output(transform=container)
    distributed.fit(pipeline, frame[COLUMNS], frame["late"])
    log_odds = LogOddsTransformer().fit_transform(encode(frame).compute())
    np.testing.assert_allclose(pipeline[-1].scale_, log_odds.std(axis=0))
    flags = distributed.predict(pipeline, frame[COLUMNS]).compute()
    np.testing.assert_array_equal(flags, pipeline.predict(ORDERS[COLUMNS]))


def test_text_is_pruned_by_its_counts_over_all_partitions():
    texts = ORDERS["city"] + " isn't shop " + ORDERS["shop"].astype(str)
    ours = make_pipeline(Tokenizer(), NGramVectorizer(ngram_range=(1, 2), min_df=60))
    expected = clone(ours).fit_transform(texts)
    partitioned = dd.from_pandas(texts, 12)
    assert abs(distributed.fit_transform(ours, partitioned).compute() - expected).max() < 1e-12
    with pytest.raises(ValueError, match="takes no sample_weight"):
        distributed.fit(ours, partitioned, sample_weight=partitioned.str.len())


def test_a_frozen_step_is_used_as_it_is():
    scaler, X = StandardScaler().fit(ORDERS[["amount"]][:5]), ORDERS[["amount"]]
    pipeline = make_pipeline(FrozenEstimator(scaler), ZScoreOutlierDetector())
    distributed.fit(pipeline, dd.from_pandas(X, 3))
    assert pipeline[-1].center_ == pytest.approx(scaler.transform(X).mean())


def test_sparse_output_is_an_array_of_sparse_blocks():
    encoder, X = HashingEncoder(n_features=64), ORDERS[COLUMNS]
    hashed = distributed.fit_transform(encoder, dd.from_pandas(X, 3)).compute()
    np.testing.assert_array_equal(hashed.toarray(), encoder.transform(X).toarray())


def test_any_fitted_model_predicts_and_a_later_fit_changes_nothing():
    X, y = ORDERS[["amount"]], ORDERS["city"].fillna("none")
    model = LogisticRegression().fit(X, y)
    expected = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    lazy = distributed.predict(model, dd.from_pandas(X, 3), method="predict_proba")
    model.fit(X, ORDERS["late"])
    pd.testing.assert_frame_equal(lazy.compute(), expected)


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (LogisticRegression(), "LogisticRegression cannot be fitted by partition: it has no merge"),
        (make_pipeline(TargetEncoder(), StandardScaler()), "StandardScaler cannot"),
        (TargetEncoder(joint=True), "joint=True fits its effects to all rows at once"),
        (ZScoreOutlierDetector(method="median"), "needs all values at once"),
        (SentenceSplitter(), "learn_abbreviations=False"),
        (QLearningAgent(solver="td"), "order of the episodes"),
    ],
)
def test_what_cannot_be_merged_is_refused_before_any_work(estimator, reason):
    frame = dd.from_pandas(ORDERS, 2)
    with dask.config.set(scheduler=pytest.fail), pytest.raises(ValueError, match=reason):
        distributed.fit(estimator, frame[COLUMNS], frame["late"])


def test_bad_collections_are_named():
    frame, encoder = dd.from_pandas(ORDERS, 2), TargetEncoder()
    for X, y, error, message in [
        (ORDERS[COLUMNS], frame["late"], TypeError, "X must be a Dask"),
        (frame[COLUMNS], dd.from_pandas(ORDERS["late"], 3), ValueError, "2 partitions and y has 3"),
        (frame[COLUMNS], frame["late"][frame["late"]], ValueError, "A partition of X has 1500"),
        (frame[frame["shop"] < 0], None, ValueError, "no row"),
    ]:
        with pytest.raises(error, match=message):
            distributed.fit(encoder, X, y)
    with pytest.raises(NotFittedError):
        distributed.transform(encoder, frame[COLUMNS])
    with pytest.raises(ValueError, match="cv"):
        distributed.fit_transform(TargetEncoder(cv=PredefinedSplit([0])), frame, frame["late"])


@pytest.mark.parametrize("rows", [[["a", "b"], [], None, ["b"]], [[1, 2], [2, 1]]])
def test_lists_that_dask_turned_into_strings_are_refused(rows):
    with dask.config.set({"dataframe.convert-string": True}):
        X = dd.from_pandas(pd.Series(rows), 1)
        with pytest.raises(ValueError, match="convert-string"):
            distributed.fit(MarkovChain(), X)
        with pytest.raises(ValueError, match="convert-string"):
            distributed.fit(MarkovChain(), X.to_frame())
        with pytest.raises(ValueError, match="convert-string"):
            distributed.transform(Tokenizer(), X).compute()
        assert "[" in distributed.fit(MarkovChain(), X.astype(object)).states_
        texts = dd.from_pandas(pd.Series(["[1] See the note [2]", "[deleted]"]), 2)
        assert "deleted" in distributed.fit(NGramVectorizer(), texts).vocabulary_
