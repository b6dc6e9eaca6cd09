"""What Word2Vec, FastText and GloVe learn."""

import tracemalloc

import numpy as np
import pytest
from gensim.models import Word2Vec as GensimWord2Vec
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.base import clone

from skconcepts._core.ragged import Ragged
from skconcepts._core.tokens import TokenRule, hash_strings
from skconcepts.embedding import FastText, GloVe, Word2Vec, _cooccurrence, _negative_sampling
from skconcepts.embedding._corpus import BREAK, gather
from skconcepts.embedding._glove import _descend
from skconcepts.embedding._input import open_source
from skconcepts.embedding._rows import make_rows, random_rows
from tests.embedding.corpora import purity, topic_sentences

SENTENCES, _ = topic_sentences()
MODELS = {
    "skipgram": Word2Vec(),
    "cbow": Word2Vec(algorithm="cbow"),
    "fasttext": FastText(),
    "fasttext-cbow": FastText(algorithm="cbow"),
    "glove": GloVe(),
}


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param]).set_params(random_state=0)


def corpus_of(rows):
    return gather(open_source(rows).batches(TokenRule()), on_disk=False)


def plain_descent(words, vectors, parts, reaches, cbow, outputs, noise, n_negatives, rate):
    """The textbook updates. Noise words go five at a time, each with a share of the true word."""
    cursor, groups = 0, range(0, n_negatives, 5)
    for centre, word in enumerate(words):
        if word == BREAK:
            continue
        cursor += n_negatives
        near = [
            words[p]
            for p in range(max(0, centre - reaches[centre]), centre + reaches[centre] + 1)
            if p != centre and BREAK not in words[min(p, centre) : max(p, centre) + 1]
        ]
        for members in [near][: len(near)] if cbow else [[one] for one in near]:
            before = hidden = np.mean([vectors[parts[w]].mean(axis=0) for w in members], axis=0)
            for k in groups:
                drawn = noise[cursor + k : cursor + min(k + 5, n_negatives)]
                rows = [word, *drawn[drawn != word]]
                errors = np.eye(len(rows))[0] - expit(outputs[rows] @ hidden)
                errors[0] /= len(groups)
                change = rate * errors @ outputs[rows]
                np.add.at(outputs, rows, rate * np.outer(errors, hidden))
                hidden = hidden + change
            for member in members:
                vectors[parts[member]] += hidden - before


@pytest.mark.parametrize("subwords", [False, True])
@pytest.mark.parametrize("cbow", [False, True])
@pytest.mark.parametrize(("n_components", "n_negatives"), [(3, 2), (16, 5), (100, 12)])
def test_the_kernel_takes_the_textbook_steps(subwords, cbow, n_components, n_negatives):
    rng, n_words = np.random.default_rng(0), 40
    # With subwords a window's changes are passed on late, which is exact if no part is shared.
    words = np.array([BREAK, *rng.integers(n_words, size=100), *[BREAK] * 3], np.int32)
    words[[5, 7, 20]] = BREAK
    reaches = rng.integers(1, 4, len(words), np.int32)
    noise = np.tile(rng.permutation(n_words), 50).astype(np.int32)
    parts = np.arange(n_words * (3 if subwords else 1), dtype=np.int32).reshape(n_words, -1)
    vectors, outputs = make_rows(parts.size, n_components), make_rows(n_words, n_components)
    for rows in (vectors, outputs):
        rows[:, :n_components] = rng.normal(0, 1.2 * n_components**-0.25, (len(rows), n_components))
    expected, expected_outputs = vectors.astype(float), outputs.astype(float)
    plain_descent(words, expected, parts, reaches, cbow, expected_outputs, noise, n_negatives, 0.05)

    mean = make_rows(2, n_components) if cbow else None
    rest = reaches, outputs, mean, noise, 0, n_negatives, 0.05, 0.0
    ragged = Ragged.from_lengths(parts.ravel(), np.full(n_words, 3)) if subwords else None
    _negative_sampling._descend(words, vectors, ragged, np.ones(parts.size, np.float32), 3, rest)
    np.testing.assert_allclose(vectors, expected, atol=1e-4)
    np.testing.assert_allclose(outputs, expected_outputs, atol=1e-4)


def test_noise_follows_counts_to_the_power_of_three_quarters():
    counts = np.array([10_000, 625, 81, 16])
    noise = _negative_sampling._draw_noise(counts, 5, np.random.default_rng(0))
    shares = np.array([1000, 125, 27, 8]) / 1160
    np.testing.assert_allclose(np.bincount(noise) / len(noise), shares, atol=1e-4)


def test_thinning_equals_gensims():
    counts = 200_000 // np.arange(1, 200)
    theirs = GensimWord2Vec(vector_size=1)
    theirs.build_vocab_from_freq({f"w{rank}": count for rank, count in enumerate(counts.tolist())})
    expected = [theirs.wv.get_vecattr(f"w{rank}", "sample_int") / 2**32 for rank in range(199)]
    chances = _negative_sampling._keep_chances(counts, 1e-3)
    np.testing.assert_allclose(chances, expected, atol=1e-6)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_words_of_a_topic_become_neighbours(model, n_jobs):
    assert purity(model.set_params(n_jobs=n_jobs, n_epochs=30).fit(SENTENCES)) == 1


def test_a_tiny_corpus_is_learnt_by_default(model):
    sentences, _ = topic_sentences(12, n_topics=2, n_words=5, length=6)
    assert purity(model.fit(sentences)) == 1
    assert model.min_count_ == 1


def test_a_seed_reproduces_a_fit_and_another_changes_it(model):
    first, second, other = (
        clone(model).set_params(n_epochs=2, random_state=seed).fit(SENTENCES).vectors_
        for seed in (0, 0, 1)
    )
    np.testing.assert_array_equal(first, second)
    assert not np.allclose(first, other)


def test_all_of_one_long_document_is_trained(model):
    topics = [topic_sentences(5, 5, length=10_000)[0][topic] for topic in range(5)]
    text = " ".join(word for words in topics for word in words)
    model.set_params(n_components=16, n_epochs=3).fit([text])
    assert model.counts_.sum() == 50_000
    assert len(model.vocabulary_) == 50  # words, not characters
    assert purity(model) == 1


def test_a_wide_window_over_few_words_stays_stable(model):
    sentences, _ = topic_sentences(12, n_words=4, length=200)
    assert purity(model.set_params(window=1000, n_components=16, n_epochs=5).fit(sentences)) == 1


@pytest.mark.parametrize("algorithm", ["skipgram", "cbow"])
def test_ids_that_share_most_of_their_ngrams_stay_stable(algorithm):
    rows = [
        [f"{w[0]}_product_00{w[1:]}" for w in row] for row in topic_sentences(50, 5, 50, 200)[0]
    ]
    model = FastText(algorithm=algorithm, window=30, n_components=16, n_epochs=3, random_state=0)
    assert purity(model.fit(rows), model.vocabulary_[:50]) == 1


def test_windows_stop_at_the_end_of_a_sentence(model):
    model.set_params(n_epochs=2)
    nested = [SENTENCES[start : start + 3] for start in range(0, len(SENTENCES), 3)]
    np.testing.assert_array_equal(clone(model).fit(nested).vectors_, model.fit(SENTENCES).vectors_)


def test_the_vocabulary_is_the_commonest_words():
    rows = ["c b b a a a", "d d d d b a"]
    fitted = Word2Vec(n_epochs=1, min_count=2).fit(rows)
    assert dict(zip(fitted.vocabulary_, fitted.counts_, strict=True)) == {"a": 4, "d": 4, "b": 3}
    assert Word2Vec(n_epochs=1, max_words=2).fit(rows).vocabulary_.tolist() == ["a", "d"]


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (["", None, "?!"], {}, "holds no word"),
        (["the", "cat", "sat"], {}, r"as \[tokens\]"),
        (["a b c", "a b"], {"min_count": 5}, "min_count=5.*commonest word occurs 2 times"),
        (["a b", "a c", "a d"], {"min_count": 2}, "No sentence holds two of the 1 words"),
    ],
)
def test_a_corpus_with_nothing_to_learn_says_why(model, X, options, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(**options).fit(X)


def test_tokens_that_never_repeat_are_pointed_out():
    with pytest.warns(UserWarning, match="No token of X occurs twice"):
        Word2Vec(n_epochs=1).fit([["A whole sentence.", "And another."]])


def test_divergence_is_an_error(model):
    with pytest.raises(ValueError, match="diverged at learning_rate"):
        model.set_params(learning_rate=1e20, n_epochs=3).fit(SENTENCES)


def test_progress_bars_only_when_verbose(model, capsys):
    model.set_params(n_epochs=1).fit(SENTENCES)
    assert capsys.readouterr().err == ""
    model.set_params(verbose=True).fit(SENTENCES)
    assert "Training: 100%" in capsys.readouterr().err


def test_an_unseen_word_is_the_mean_of_its_known_ngrams():
    model = FastText(ngram_range=(3, 3), n_epochs=2).fit(["walking talked", "talked walking"])
    rows = model.ngram_hashes_.searchsorted(
        hash_strings([" wa", "wal", "alk", "lke", "ked", "ed "])
    )
    expected = model.ngram_vectors_[rows].mean(axis=0)
    np.testing.assert_allclose(model.word_vectors("walked"), expected, atol=1e-7)
    both = (expected + model.word_vectors("talked")) / 2
    documents = model.transform(["Walked zzz talked", "zzz"])
    np.testing.assert_allclose(documents, [both, 0 * both], atol=1e-7)
    assert model.has_vector(["walked", "zzz", None]).tolist() == [True, False, False]


def test_max_ngrams_keeps_the_commonest():
    model = FastText(ngram_range=(4, 4), max_ngrams=1, n_epochs=1).fit(["sing ring", "ring wing"])
    assert model.has_vector(["thing", "rink"]).tolist() == [True, False]


@given(
    st.lists(st.lists(st.integers(0, 5), max_size=12), max_size=6),
    st.integers(1, 5),
    st.integers(1, 40),
)
def test_cooccurrences_equal_brute_force_however_the_corpus_is_cut(rows, window, block):
    corpus = corpus_of([[0, 1, 2, 3, 4, 5], *rows])
    expected = np.zeros((4, 4))
    for row in [[0, 1, 2, 3], *rows]:
        row = [word for word in row if word < 4]
        for i, j in np.ndindex(len(row), len(row)):
            if 0 < abs(i - j) <= window:
                expected[row[i], row[j]] += 1 / abs(i - j)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_cooccurrence, "_PAIRS_AT_ONCE", block)
        counts = _cooccurrence.count_cooccurrences(corpus, np.arange(4), window)
    np.testing.assert_allclose(counts.toarray(), expected)
    assert counts.nnz == np.count_nonzero(expected)


def test_glove_memory_does_not_grow_with_a_stream_of_the_same_pairs(monkeypatch):
    monkeypatch.setattr("skconcepts.embedding._input._BATCH_SIZE", 2**13)
    monkeypatch.setattr("skconcepts.embedding._corpus._BLOCK_SIZE", 2**13)
    monkeypatch.setattr(_cooccurrence, "_PAIRS_AT_ONCE", 2**16)
    sentences, peaks = topic_sentences(30, length=1000)[0], []
    for repeats in (1, 2, 20):  # the first may compile
        tracemalloc.start()
        GloVe(n_epochs=1).fit(row for _ in range(repeats) for row in sentences)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_glove_fits_the_logarithms_of_the_counts():
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(8, 2)) @ rng.normal(size=(2, 8)) + rng.normal(size=(8, 1))
    words, contexts = np.indices((8, 8), np.int32).reshape(2, -1)
    pairs = words, contexts + np.int32(8), logs.ravel().astype(np.float32), np.ones(64, np.float32)
    vectors, state = random_rows(16, 3, rng), np.tile(np.float32([0, 1, 1]), (16, 1))
    for _ in range(1000):
        _descend(*pairs, vectors, state, make_rows(1, 3), 3, 0.2)
    fitted = vectors[:8] @ vectors[8:].T + state[:8, :1] + state[8:, 0]
    np.testing.assert_allclose(fitted, logs, atol=0.01)


def test_whitening_centres_and_damps_the_strong_directions():
    raw, white = (
        GloVe(n_components=6, n_epochs=20, whiten=whiten, random_state=0).fit(SENTENCES)
        for whiten in (False, True)
    )
    before, after = (
        np.linalg.eigvalsh(np.cov(model.vectors_.T, fweights=model.counts_, ddof=0))
        for model in (raw, white)
    )
    np.testing.assert_allclose(after, np.minimum(before, np.sqrt(before * before.mean())), 1e-3)
    np.testing.assert_allclose(np.average(white.vectors_, 0, white.counts_), 0, atol=1e-6)
    assert raw.loss_curve_[-1] < raw.loss_curve_[0] / 2
