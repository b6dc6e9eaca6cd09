import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import is_clusterer
from sklearn.datasets import load_iris
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import pair_confusion_matrix
from sklearn.model_selection import GroupKFold

from skconcepts.similarity import Deduplicator, RecordLinker, _matcher
from tests.similarity.records import miscopied, people, with_duplicates, words

TABLE, ENTITIES = with_duplicates(120)
LABELS = pd.factorize(ENTITIES)[0].tolist()


@pytest.mark.parametrize(
    "container",
    [
        pd.DataFrame,
        pd.DataFrame.convert_dtypes,
        pd.DataFrame.to_numpy,
        pl.from_pandas,
        lambda table: table.astype("category"),
        lambda table: table.to_numpy().tolist(),
        lambda table: table["name"],
        lambda table: table["name"].tolist(),
        lambda table: table.assign(row=range(len(table)), empty=None),
    ],
)
def test_duplicates_are_found_in_any_container(container):
    assert Deduplicator(n_jobs=2).fit_predict(container(TABLE)).tolist() == LABELS


def test_labels_keep_duplicates_in_one_fold():
    for train, test in GroupKFold().split(TABLE, groups=Deduplicator().fit_predict(TABLE)):
        assert not set(ENTITIES[train]) & set(ENTITIES[test])


def test_unrelated_records_and_measurements_stay_apart():
    assert Deduplicator().fit(people(300)).n_clusters_ == 300
    numbers = np.random.default_rng(0).normal(size=(500, 6))
    labels = Deduplicator().fit_predict(np.vstack([numbers, numbers[:9] + 1e-3]))
    assert labels.tolist() == [*range(500), *range(9)]


@pytest.mark.parametrize("n_columns", [1, 2, 4])
def test_flowers_that_merely_resemble_each_other_stay_apart(n_columns):
    flowers = load_iris().data[:, :n_columns]
    assert is_clusterer(Deduplicator())
    assert Deduplicator().fit(flowers).n_clusters_ >= 0.98 * len(np.unique(flowers, axis=0))


def test_a_weak_link_does_not_chain():
    parts = words(np.random.default_rng(0), 40)
    chain = [" ".join(parts[at : at + 10]) for at in range(30)]
    labels = Deduplicator(threshold=0.7).fit_predict(chain)
    assert 1 < np.bincount(labels).max() <= 6
    a, b = " ".join(parts[:4]), " ".join(parts[4:8])
    fitted = Deduplicator(threshold=0.6).fit([a, f"{a} {b}", b])
    assert fitted.match_scores_.min() > 0.6
    assert fitted.labels_[0] != fitted.labels_[2]


def test_clusters_may_be_larger_than_the_list_of_candidates():
    table = people(200)
    variants = miscopied(table.iloc[[0] * 3000])
    labels = Deduplicator().fit_predict(pd.concat([table, variants]))
    assert labels.tolist() == [*range(200), *[0] * 3000]


def test_rows_that_say_too_little_are_nobodys_duplicates():
    table = people(50).astype(object)
    table.iloc[:4] = None
    table.loc[:1, "town"] = table.loc[9, "town"]
    assert Deduplicator().fit(table).n_clusters_ == 50
    assert Deduplicator(threshold=0).fit_predict([None, "", "?", None]).tolist() == [0, 1, 2, 3]
    assert RecordLinker(threshold=0).fit(["", "a"]).predict([None, "a"]).tolist() == [-1, 1]


def test_spellings_that_do_not_matter():
    reference = [["José O'Neil", pd.Timestamp("1990-02-01"), 4011], ["Мой", None, 1]]
    queries = [["JOSE ONEIL", "1990-02-01", "4011"], ["мои", None, 1.0]]
    same, different = RecordLinker().fit(reference).score_samples(queries)
    assert same == pytest.approx(1)
    assert different < 0.7


@settings(max_examples=20)
@given(st.lists(st.tuples(*[st.text("abc", min_size=1, max_size=5)] * 2), min_size=1, max_size=8))
def test_a_score_is_the_weighted_mean_of_tf_idf_cosines(rows):
    def cosines(texts):
        vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), binary=True)
        vectors = vectorizer.fit_transform(texts).toarray()
        return (vectors @ vectors.T).ravel()

    first, second = zip(*rows, strict=True)
    expected = (4 * cosines(map(" ".join, rows)) + cosines(first) + 3 * cosines(second)) / 8
    pairs = np.argwhere(np.ones((len(rows), len(rows))))
    found = RecordLinker(field_weights=[1, 3]).fit(rows).score_pairs(rows, pairs)
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_candidates_are_found_when_only_the_rarest_tokens_are_read(monkeypatch):
    monkeypatch.setattr(_matcher, "_POSTINGS_PER_RECORD", 12)
    assert Deduplicator().fit_predict(TABLE).tolist() == LABELS


def test_linking_with_and_without_shared_partners():
    reference = people(100)
    table = pd.concat([miscopied(reference[:40]), reference[:5], reference[:1], people(20, 1)])
    expected = [*range(40), *range(5), 0]
    linker = RecordLinker().fit(reference)
    assert linker.predict(table).tolist() == expected + [-1] * 20
    left, right, scores = linker.link(table)
    assert (left.tolist(), right.tolist()) == (list(range(46)), expected)
    np.testing.assert_allclose(scores, linker.score_pairs(table, np.c_[left, right]))
    left, right, _ = RecordLinker(one_to_one=True).fit(reference).link(table)
    assert (left.tolist(), right.tolist()) == (list(range(5, 45)), [*range(5, 40), *range(5)])


def test_the_threshold_falls_only_for_tables_that_pair_off():
    rng = np.random.default_rng(0)
    codes = words(rng, 600)
    reference, partners, strangers = (
        [" ".join([code, *words(rng, 1)]) for code in some]
        for some in (codes[:300], codes[:300], codes[300:])
    )
    linker = RecordLinker().fit(reference)
    left, right, scores = linker.link(partners)
    assert np.median(scores) < linker.threshold_
    assert (left == right).sum() == len(left) > 270
    assert linker.link_threshold(strangers) == linker.threshold_
    assert len(linker.link(strangers).left) == 0


def households():
    """Two people at each address, of whom each moves: only the name identifies a person."""
    before = people(160)
    address = ["street", "town", "postcode"]
    before.loc[1::2, address] = before.loc[::2, address].to_numpy()
    return before, people(160, 1).assign(name=before["name"])


@pytest.mark.parametrize("with_non_matches", [True, False])
def test_labelled_pairs_teach_which_fields_matter(with_non_matches):
    before, after = households()
    table, entities = pd.concat([before, after]), np.tile(np.arange(160), 2)
    pairs = [(row, row + 160, 1) for row in range(60)]
    pairs += [(row, row + 1, 0) for row in range(0, 60, 2)] * with_non_matches
    assert Deduplicator().fit(table).score(table, entities) < 0.5
    taught = Deduplicator().fit(table, pairs=pairs)
    assert taught.labels_.tolist() == entities.tolist()
    assert taught.field_weights_.argmax() == 0


def test_the_linker_learns_from_matches_or_takes_weights():
    before, after = households()
    assert (RecordLinker().fit(before).predict(after) >= 0).mean() < 0.5
    taught = RecordLinker().fit(before, other=after, pairs=[(row, row) for row in range(40)])
    told = RecordLinker(field_weights={"street": 0, "town": 0, "postcode": 0}).fit(before)
    assert taught.predict(after).tolist() == told.predict(after).tolist() == list(range(160))


def test_score_is_pair_f1_with_weights_as_repeats():
    fitted = Deduplicator(threshold=0.9).fit(TABLE)
    (_, false), (missed, right) = pair_confusion_matrix(ENTITIES, fitted.labels_)
    assert fitted.score(TABLE, ENTITIES) == pytest.approx(2 * right / (2 * right + false + missed))
    weights = np.arange(len(TABLE)) % 3
    rows = np.arange(len(TABLE)).repeat(weights)
    assert fitted.score(TABLE, ENTITIES, weights) == fitted.score(TABLE.iloc[rows], ENTITIES[rows])
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(fitted.score(people(9), range(9)))


@pytest.mark.parametrize("price", [np.nan, 0.0])
def test_score_takes_measurements_that_are_all_missing_or_zero(price):
    table = pd.DataFrame({"name": ["Ann Lee", "Ann Lee.", "Bob"], "price": [1.5, 1.5, 2.5]})
    assert Deduplicator().fit(table).score(table.assign(price=price), [0, 0, 1]) == 1


def test_short_runs_change_no_score_and_no_cluster(monkeypatch):
    table, pairs = pd.concat([TABLE, miscopied(TABLE, 1)]), np.arange(100).reshape(-1, 2)

    def results():
        fitted, scores = (
            Deduplicator().fit(table),
            RecordLinker().fit(TABLE).score_pairs(table, pairs),
        )
        return np.concatenate([fitted.labels_, fitted.match_scores_, scores]).tolist()

    expected = results()
    monkeypatch.setattr(_matcher, "_PAIRS_PER_CALL", 32)
    assert results() == expected


def test_weights_are_learned_on_the_scores_that_are_reported():
    table = TABLE.assign(price=np.where(ENTITIES % 3, ENTITIES + 0.5, np.nan))
    linker, (left, right) = RecordLinker().fit(table), np.indices((20, 20)).reshape(2, -1)
    matcher = linker._matcher()
    quick = matcher.scorer(matcher.reference, left, right)(linker._weights())
    assert quick == pytest.approx(linker.score_pairs(table, np.column_stack([left, right])))


def test_bad_input_is_named():
    for pairs, message in [([(0, 999)], "positions"), ([0, 1], "shape"), ([(0, 1, 0)], "no match")]:
        with pytest.raises(ValueError, match=message):
            Deduplicator().fit(TABLE, pairs=pairs)
    with pytest.raises(ValueError, match="'surname'"):
        Deduplicator(field_weights={"surname": 2}).fit(TABLE)
    with pytest.raises(ValueError, match="go together"):
        RecordLinker().fit(TABLE, other=TABLE)
    with pytest.raises(ValueError, match=r"fit\(reference\).link\(other\)"):
        RecordLinker().fit(TABLE, TABLE)
    with pytest.raises(ValueError, match="one entry a row"):
        Deduplicator().fit("a bare string")
    linker = RecordLinker().fit(pd.DataFrame({"price": [1.5, 2.5]}))
    for price, message in [("$2", "'price' held numbers"), (np.inf, "'price' holds infinity")]:
        with pytest.raises(ValueError, match=message):
            linker.link(pd.DataFrame({"price": [price]}))
