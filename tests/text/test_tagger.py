import itertools
import pickle
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from skconcepts.text import SequenceTagger, _tagging_chain, extract_spans
from skconcepts.text._tagging_features import hash_features, make_templates
from tests.text.tagging_scenarios import travel_notes

X, Y = travel_notes(200)
NEW_X, NEW_Y = travel_notes(100, seed=1)


def fit(X=X, y=Y, **parameters):
    return SequenceTagger(random_state=0, **parameters).fit(X, y)


@pytest.fixture(scope="module")
def tagger():
    return fit()


def keys_of(sentence, templates):
    return hash_features([sentence], np.array([0, len(sentence)]), templates).T


def best_by_brute_force(scores, transitions):
    """``transitions`` has the start and the end last."""

    def total(path):
        return scores[range(len(path)), path].sum() + transitions[(-1, *path), (*path, -1)].sum()

    return max(itertools.product(range(scores.shape[1]), repeat=len(scores)), key=total)


def test_unseen_names_are_tagged_by_their_context(tagger):
    assert tagger.score(NEW_X, NEW_Y) > 0.98
    assert fit(window=0).score(NEW_X, NEW_Y) < 0.7


def test_prediction_is_the_best_path_under_the_fitted_weights():
    rng = np.random.default_rng(0)
    model = fit(X, [rng.integers(5, size=len(row)).tolist() for row in X])
    weights = dict(zip(model.feature_keys_, model.coef_.astype(float), strict=True))
    for sentence in (row[:4] for row in NEW_X[:15]):
        keys = keys_of(sentence, model.templates_)
        scores = np.array([sum(weights.get(key, 0) for key in token) for token in keys])
        expected = best_by_brute_force(scores, model.transitions_)
        assert model.predict([sentence])[0] == list(expected)


def test_training_equals_an_averaged_perceptron_written_plainly():
    sentence, truth, n_epochs, margin = ["a", "Cat", "a", "sat"], (0, 1, 1, 0), 6, 7.25
    model = fit([sentence], [truth], n_epochs=n_epochs, margin=margin, dropout=0)
    keys, features = np.unique(keys_of(sentence, model.templates_), return_inverse=True)
    features = features.reshape(4, -1)
    weights, moves, history = np.zeros((len(keys), 2)), np.zeros((3, 3)), []
    for _ in range(n_epochs):
        found = best_by_brute_force(weights[features].sum(1) - margin * np.eye(2)[[*truth]], moves)
        for path, sign in ((truth, 1), (found, -1)):
            np.add.at(weights, (features, np.array(path)[:, None]), sign)
            np.add.at(moves, ((-1, *path), (*path, -1)), sign)
        history.append((weights.copy(), moves.copy()))
    weights, moves = (np.mean(part, axis=0) for part in zip(*history, strict=True))
    np.testing.assert_allclose(model.coef_, weights[keys.searchsorted(model.feature_keys_)], 1e-6)
    np.testing.assert_allclose(model.transitions_, moves, atol=1e-12)


def test_feature_hashes_never_change():
    assert int(keys_of(["Émile", "3rd", "猫"], make_templates(0, 2)).sum()) == 5279037769664852533


@given(st.lists(st.lists(st.sampled_from([*X[0], *X[1]]) | st.text(max_size=4)), min_size=1))
def test_any_text_gets_valid_bio(tagger, sentences):
    for sentence, tags in zip(sentences, tagger.predict(sentences), strict=True):
        assert len(tags) == len(sentence)
        for before, tag in itertools.pairwise(["O", *tags]):
            assert tag in tagger.tags_
            assert tag[0] != "I" or before[1:] == tag[1:]


def test_a_corpus_with_no_o_and_no_short_span_still_has_a_valid_path():
    model = fit([["New", "York"]], [["B-LOC", "I-LOC"]])
    assert model.predict([["York"], ["New", "York"]]).tolist() == [["O"], ["B-LOC", "I-LOC"]]


def test_io_tags_are_learned_and_predicted_as_bio(tagger):
    model = fit(X, [[tag.replace("B-", "I-") for tag in row] for row in Y])
    assert model.predict(NEW_X).tolist() == tagger.predict(NEW_X).tolist()


def test_plain_scheme_keeps_tags_as_they_are_and_scores_tokens():
    model = fit([["a", "b"], ["c"]], [["I-X", "NOUN"], ["VERB"]], scheme="plain")
    assert model.predict([["a", "b"]])[0] == ["I-X", "NOUN"]
    rows = [["a", "b"], ["c"]], [["I-X", "never seen"], ["VERB"]]
    assert model.score(*rows) == pytest.approx(2 / 3)
    assert model.score(*rows, sample_weight=[1, 3]) == pytest.approx(4 / 5)
    with pytest.raises(ValueError, match="mark no spans"):
        model.predict_spans([["a"]])
    with pytest.raises(ValueError, match="held text at fit"):
        model.score([["a"]], [[1]])


@pytest.mark.parametrize(
    "container",
    [
        lambda rows: tuple(map(tuple, rows)),
        lambda rows: [np.array(row) for row in rows],
        lambda rows: pd.Series(rows, index=range(len(rows), 0, -1)),
        lambda rows: pd.DataFrame({"cells": rows}),
        lambda rows: pd.DataFrame({"cells": rows}).to_numpy(),
        lambda rows: pl.Series(rows).to_pandas(use_pyarrow_extension_array=True),
        pl.Series,
        lambda rows: pl.DataFrame({"cells": rows}),
    ],
)
def test_containers_agree(tagger, container):
    model = fit(container(X), container(Y))
    np.testing.assert_array_equal(model.coef_, tagger.coef_)
    assert model.predict(container(NEW_X)).tolist() == tagger.predict(NEW_X).tolist()


def test_a_matrix_holds_a_sentence_in_each_row(tagger):
    rows = [row[:2] for row in NEW_X]
    assert tagger.predict(np.array(rows)).tolist() == tagger.predict(rows).tolist()


def test_extra_columns_are_used_in_tuples_and_in_tables():
    rng = np.random.default_rng(0)
    hints = [rng.integers(3, size=len(row)).tolist() for row in X]
    y = [[*row[1:], 0] for row in hints]  # the next token's hint
    tuples = list(map(list, map(zip, X, hints)))
    table = pl.DataFrame({"word": X, "hint": hints})
    model = fit(table[:150], y[:150])
    assert model.score(table[150:], y[150:]) > 0.97
    np.testing.assert_array_equal(fit(tuples[:150], y[:150]).coef_, model.coef_)
    with pytest.raises(ValueError, match=r"1 column\(s\), and had 2"):
        model.predict(X)
    with pytest.raises(ValueError, match="same order"):
        fit(pd.DataFrame({"a": X, "b": X}), y).predict(pd.DataFrame({"b": X, "a": X}))


def test_documents_are_tagged_sentence_by_sentence(tagger):
    def nest(rows):
        return [rows[:1], [], rows[1:]]

    model = fit(nest(X), nest(Y))
    assert model.predict(nest(NEW_X)).tolist() == nest(tagger.predict(NEW_X).tolist())
    weighted = model.score(nest(X[:2]), nest([["O"] * len(X[0]), Y[1]]), sample_weight=[0, 1, 1])
    assert weighted == 1
    spans = model.predict_spans([[], [["the", "cat"], ["met", "Kim"]]])
    assert spans.to_numpy().tolist() == [[1, 1, 1, 2, "PER", "Kim"]]


def test_empty_and_missing_rows_and_words(tagger):
    assert tagger.predict([None, [], np.nan]).tolist() == [[], [], []]
    assert tagger.predict([["met", None]])[0] == tagger.predict([["met", ""]])[0]
    assert tagger.predict_spans([[]]).shape == (0, 5)
    np.testing.assert_array_equal(fit([[], *X, None], [[], *Y, []]).coef_, tagger.coef_)


def test_nfd_words_are_the_same_words():
    words = ["résumé", "resume", "한국", "e\N{COMBINING ACUTE ACCENT}"]
    decomposed = [unicodedata.normalize("NFD", word) for word in words]
    templates = make_templates(0, 2)
    np.testing.assert_array_equal(keys_of(words, templates), keys_of(decomposed, templates))


def test_batches_do_not_change_a_long_input(tagger):
    assert tagger.predict(NEW_X * 20).tolist() == tagger.predict(NEW_X).tolist() * 20
    assert len(tagger.predict([["met", "Kim"] * 5000])[0]) == 10_000


def test_spans_and_cross_validated_predictions(tagger):
    pd.testing.assert_frame_equal(
        tagger.predict_spans(NEW_X), extract_spans(NEW_X, tagger.predict(NEW_X))
    )
    held_out = cross_val_predict(SequenceTagger(random_state=0), X, Y, cv=2)
    assert np.mean([a == b for a, b in zip(held_out, Y, strict=True)]) > 0.9


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_one_tagger_feeds_another(output):
    first = pickle.loads(pickle.dumps(fit().set_output(transform=output)))
    labels = [[tag[-1] for tag in row] for row in Y]
    pipeline = make_pipeline(FrozenEstimator(first), SequenceTagger(window=0, random_state=0))
    # With no window, only the first tagger's tags can tell people from places.
    assert pipeline.fit(X, labels).score(NEW_X, [[t[-1] for t in row] for row in NEW_Y]) > 0.97
    assert pipeline[-1].get_feature_names_out()[-1] == ("tag" if output == "default" else "tag_")


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (["raw text"], [["A", "B"]], "Put a Tokenizer first"),
        ("raw text", [["A", "B"]], "X should be"),
        (pd.DataFrame({"word": ["a", "b"]}), [["A"], ["B"]], "row 0 is the str"),
        ([["a", "b"]], ["AB"], "Each row of y"),
        ([["a"], ["b", "c"]], [["A"], ["B"]], "Row 1 has 2 entries in X and 1 in y"),
        ([["a"], ["b"]], [["A"]], "inconsistent numbers"),
        ([["a"], ["b"]], [["A"], [None]], "Row 1 of y holds None"),
        ([["a", "b"]], [["A", 1]], "mixes labels"),
        ([["a", "b"]], [["B-PER", "0"]], "the tag '0'"),
        ([["a", 1]], [["A", "B"]], "must be a string"),
        ([[("a", "X"), "bc"]], [["A", "B"]], "number of columns"),
        ([[["a", "X"], ["b", "Y"]]], [["A", "B"]], "must be a tuple"),
        ([[["a"], ["b", "c"]]], [[["A", "B"], ["C"]]], "different sentences"),
        (pd.DataFrame({"w": [["a"]], "p": [[]]}), [["A"]], "0 in column 1"),
        ([[]], [[]], "no token"),
        ([], [], "0 samples"),
        ([["a"]], None, "requires y"),
        ([["a"] * 2001], [list(range(2001))], "limit is 2,000"),
    ],
)
def test_bad_input_is_explained(X, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(X, y)


def test_too_many_weights_are_refused(monkeypatch):
    monkeypatch.setattr(_tagging_chain, "MAX_WEIGHTS", 1000)
    with pytest.raises(ValueError, match="limit of 1,000 weights"):
        fit()
