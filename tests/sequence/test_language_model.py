import pickle
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.pipeline import make_pipeline

from skconcepts.metrics import KeystrokeScorer
from skconcepts.sequence import MarkovChain, NGramLanguageModel

RNG = np.random.default_rng(0)
WORDS = ["".join(RNG.choice(list("abcd"), RNG.integers(1, 7))) for _ in range(900)]
TEXTS = [" ".join(WORDS[i % 900] for i in RNG.zipf(1.3, RNG.integers(1, 9))) for _ in range(500)]


def kneser_ney(texts, order, vocabulary):
    """Chen and Goodman's definition, with dictionaries."""
    counts = {n: Counter() for n in range(1, order + 1)}
    for text in texts:
        words = ["<s>", *(w if w in vocabulary else "<unk>" for w in text.split()), "</s>"]
        for end in range(2, len(words) + 1):
            ngram = tuple(words[max(end - order, 0) : end])
            counts[len(ngram)][ngram] += 1
    for n in range(order, 1, -1):
        counts[n - 1].update(ngram[1:] for ngram in counts[n])
    discounts = {}
    for n, table in counts.items():
        t = Counter(table.values())
        y = t[1] / (t[1] + 2 * t[2])
        discounts[n] = [0, *(k - (k + 1) * y * t[k + 1] / t[k] for k in (1, 2, 3))]
        if min(discounts[n]) < 0:
            discounts[n] = [0, 0.5, 1, 1.5]

    def distribution(history):
        outcomes = [*vocabulary, "</s>", "<unk>"]
        history = ["<s>", *(w if w in vocabulary else "<unk>" for w in history)]
        shares = np.full(len(outcomes), 1 / len(outcomes))
        for n in range(1, min(order, len(history) + 1) + 1):
            seen = np.array([counts[n][*history[len(history) - n + 1 :], w] for w in outcomes])
            if seen.any():
                taken = np.take(discounts[n], np.minimum(seen, 3))
                shares = (seen - taken + taken.sum() * shares) / seen.sum()
        return shares

    return distribution


@pytest.mark.parametrize(("order", "min_count"), [(1, 1), (2, 1), (3, 1), (3, 2), (4, 1)])
def test_probabilities_follow_the_definition(order, min_count):
    model = NGramLanguageModel(order=order, min_count=min_count).fit(TEXTS[:450])
    counts = Counter(" ".join(TEXTS[:450]).split())
    vocabulary = sorted(word for word in counts if counts[word] >= min_count)
    assert model.vocabulary_.tolist() == vocabulary
    distribution, model = (
        kneser_ney(TEXTS[:450], order, vocabulary),
        pickle.loads(pickle.dumps(model)),
    )
    for text in [*TEXTS[445:460], "never seen"]:
        words = text.split()
        expected = np.array([distribution(words[:t]) for t in range(len(words) + 1)])
        prompts = [" ".join(words[:t]) for t in range(len(words) + 1)]
        np.testing.assert_allclose(model.predict_proba(prompts), expected)
        assert model.predict(prompts).tolist() == [
            vocabulary[i] for i in expected[:, :-2].argmax(1)
        ]
        outcomes = [vocabulary.index(w) if w in vocabulary else -1 for w in words] + [-2]
        assert model.score([text]) == pytest.approx(
            np.log(expected[range(len(outcomes)), outcomes]).mean()
        )


@given(
    st.lists(st.text("ab .", max_size=12), max_size=5),
    st.text("abz ", max_size=6),
    st.integers(1, 5),
    st.sampled_from(["word", "char"]),
    st.sampled_from([0.01, 1, 2.5]),
)
def test_every_context_sums_to_one(texts, prompt, order, analyzer, weight):
    model = NGramLanguageModel(order=order, analyzer=analyzer).fit(
        [*texts, "a"], sample_weight=weight
    )
    shares = model.predict_proba([prompt])
    assert shares.min() > 0
    assert shares.sum() == pytest.approx(1)


def test_text_in_any_container_equals_its_tokens():
    texts = ["Don't go, GO!", None, "re\u0301sume\u0301 go"]
    tokens = [["don't", "go", ",", "go", "!"], [], ["résumé", "go"]]
    expected = NGramLanguageModel().fit(tokens).score_samples(tokens)
    for X in (texts, pd.Series(texts), pd.DataFrame({"text": texts}), pl.Series(texts)):
        model = NGramLanguageModel().fit(X)
        np.testing.assert_allclose(model.score_samples(X), expected)
        assert model.count_tokens(X).tolist() == [6, 1, 3]
    with pytest.raises(ValueError, match="one entry a row"):
        NGramLanguageModel().fit("one bare string")


def test_generated_words_follow_the_model():
    model = NGramLanguageModel().fit(["a b c", "a b a", "b c"])
    drawn = Counter(model.generate("a b", n_texts=20_000, max_tokens=1, random_state=0))
    shares = model.predict_proba(["a b"])[0, :-1]
    assert (
        stats.chisquare([drawn[w] for w in ("a", "b", "c", "")], shares / shares.sum() * 20_000)[1]
        > 0.001
    )
    letters = NGramLanguageModel(order=5, analyzer="char").fit(["hello world"] * 200)
    assert letters.generate("hello ", random_state=0) == ["world"]


@pytest.mark.parametrize("analyzer", ["word", "char"])
def test_keystrokes_equal_typing_one_character_at_a_time(analyzer):
    texts = ["the cat sat on the mat", "the cat saw the man", "a car sat"] * 4 + TEXTS[:20]
    model = NGramLanguageModel(order=4, analyzer=analyzer).fit(texts)
    new_texts, keys, shares = ["the cat saw a mat", "", "the zebra sat"], [], []
    for words in map(str.split, new_texts):
        for position, word in enumerate(words):
            prompts = [" ".join([*words[:position], word[:k]]) for k in range(len(word))]
            found = [dict(offers).get(word, 0) for offers in model.complete(prompts, 3)]
            keys.append(next((k for k, share in enumerate(found) if share > 0.6), len(word)))
            shares += found
    table, offered = model.completion_probabilities(new_texts), np.array(shares) > 0
    np.testing.assert_allclose(table["probability"][offered], np.array(shares)[offered])
    assert not table.query("word == 'zebra' and typed == 0")["probability"].any()
    assert 0 < np.mean(keys) < 3
    assert KeystrokeScorer()(make_pipeline(model), new_texts) == pytest.approx(-np.mean(keys))


def test_completion_after_punctuation_is_the_next_word():
    model = NGramLanguageModel().fit(["yes, please"] * 3)
    assert model.complete(["Yes,", "yes, PL", "yes, x"], 1)[1:] == [[("please", 1)], []]
    assert model.complete(["Yes,"])[0][0][0] == "please"


def test_keystrokes_need_words_and_a_language_model():
    with pytest.warns(UndefinedMetricWarning, match="no word"):
        assert np.isnan(KeystrokeScorer()(NGramLanguageModel().fit(["a"]), [""]))
    with pytest.raises(ValueError, match="completion_probabilities"):
        KeystrokeScorer()(MarkovChain().fit(["ab"]), ["ab"])
    with pytest.raises(ValueError, match="all strings"):
        NGramLanguageModel().fit([[1, 2]]).complete([[1]])
