import re
import sys
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from skconcepts._core import spans
from skconcepts._core.tokens import Lexicon, TokenRule, hash_strings, hash_tokens, read_texts

TEXTS = st.lists(st.text("abAB1_ éЖ\n\0,.-", max_size=30), max_size=6)
RANGES = st.tuples(st.integers(1, 4), st.integers(0, 6)).map(lambda r: (r[0], sum(r)))


def split(texts, **options):
    lexicon = Lexicon()
    ids, offsets = lexicon.learn(texts, TokenRule(**options))
    return [row.tolist() for row in np.split(lexicon.tokens()[ids], offsets[1:])[:-1]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("résumé " + unicodedata.normalize("NFD", "RÉSUMÉ"), ["résumé", "résumé"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("我喜欢猫。iPhone手机", ["我", "喜", "欢", "猫", "iphone", "手", "机"]),
        ("กินข้าว", ["กิ", "น", "ข้", "า", "ว"]),
        ("한국어 문장", ["한국어", "문장"]),
        ("İstanbul Straße ΟΔΟΣ οδος", ["istanbul", "strasse", "οδοσ", "οδοσ"]),
        ("мой мои がか", ["мой", "мои", "が", "か"]),
        ("\ufeffco\xadoperate\xa0a\u200bb", ["cooperate", "a", "b"]),
        ("ok👍🏽👍 acme®", ["ok", "👍🏽", "👍", "acme"]),
        ("a\ud800b", ["a", "b"]),
    ],
)
def test_words_in_many_scripts(text, expected):
    assert split([text]) == [expected]


def test_punctuation_and_case():
    text = ["'Don't,' l’été: U.K.'", "s"]
    assert split(text)[0] == ["don", "t", "l", "été", "u", "k"]
    assert split(text, punctuation="attach")[0] == ["'don't,'", "l’été:", "u.k.'"]
    assert split(text, punctuation="delete")[0] == ["dont", "lété", "uk"]
    kept = split(text, punctuation="split", lowercase=False)[0]
    assert " ".join(kept) == "' Don't , ' l’été : U . K . '"
    assert split([" 猫,\n a "], analyzer="char", punctuation="split") == [list("猫, a")]


@given(TEXTS, RANGES, st.sampled_from(["word", "char", "char_wb"]))
def test_ngrams_equal_scikit_learns(texts, ngram_range, analyzer):
    peer = CountVectorizer(analyzer=analyzer, ngram_range=ngram_range, token_pattern=r"\w+")
    cleaned = [" ".join(re.findall(r"\w+", text.lower())) for text in texts]
    expected = [peer.build_analyzer()(text) or [text] * bool(text) for text in cleaned]
    assert split(texts, analyzer=analyzer, ngram_range=ngram_range) == expected


@given(st.lists(st.text(max_size=12), max_size=4), st.sampled_from(["drop", "split", "attach"]))
def test_any_text_agrees_in_nfd_and_in_any_batch(texts, punctuation):
    alone = [split([unicodedata.normalize("NFD", t)], punctuation=punctuation)[0] for t in texts]
    assert split(texts, punctuation=punctuation) == alone


def test_folding_fits_the_table_and_the_buffer():
    for character in map(chr, range(sys.maxunicode + 1)):
        if (folded := character.casefold()) != character:
            size = len(unicodedata.normalize("NFC", folded).encode())
            assert size <= (1 if character.isascii() else 6)


def test_every_character_that_decomposes_is_composed_again():
    changed = [c for c in map(chr, range(0x30000)) if not unicodedata.is_normalized("NFD", c)]
    rule = TokenRule("char", lowercase=False, punctuation="attach")
    # Each is a batch of its own, so that no other's marks have it normalised.
    for character in [c for c in changed if not "각" < c < "힣"]:
        forms = character, *(unicodedata.normalize(form, character) for form in ("NFC", "NFD"))
        assert len({hash_tokens([form], rule).values.tobytes() for form in forms}) == 1


def test_many_batches_and_a_growing_lexicon():
    rng = np.random.default_rng(0)
    rows = [[f"{'é' * (n % 20)}{n}" for n in rng.integers(30_000, size=20)] for _ in range(3000)]
    rows += [[], ["x" * 1_000_000]]
    assert split([" ".join(row) for row in rows]) == rows


def test_unseen_tokens_are_told_apart_and_not_kept():
    lexicon = Lexicon(["b", "a"])
    ids, offsets = lexicon.encode(["a x y", "", "x b"], TokenRule())
    assert (ids.tolist(), offsets.tolist()) == ([1, 2, 3, 2, 0], [0, 3, 3, 5])
    assert lexicon.tokens().tolist() == ["b", "a"]


def test_long_tokens_stay_distinct_when_their_hashes_collide(monkeypatch):
    monkeypatch.setattr(spans, "hash_spans", lambda text, starts, stops, hashes: hashes.fill(7))
    words = ["abcdefgh", "abcdefghi", "abcdefghj", "abcdefghXabcdefgh", "abcdefghYabcdefgh"]
    assert split([" ".join(words * 2)], lowercase=False) == [words * 2]


def test_hashes_never_change():
    hashes = hash_tokens(["A internationalisation 猫"], TokenRule()).values
    assert hashes.tolist() == hash_strings(["a", "internationalisation", "猫"]).tolist()
    assert hashes.tolist() == [18165547755552599129, 9502438439918785996, 17967049977976911979]


@pytest.mark.parametrize(
    "container",
    [
        list,
        pd.Series,
        pd.Categorical,
        pl.Series,
        lambda cells: pd.Series(cells, dtype="string[pyarrow]"),
        lambda cells: pd.DataFrame({"text": cells}),
        lambda cells: pl.DataFrame({"text": cells}),
    ],
)
def test_containers(container):
    assert read_texts(container(["a b", None, ""] * 20)) == ["a b", "", ""] * 20


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="one entry a row"):
        read_texts("a bare string")
    with pytest.raises(TypeError, match=r"must hold text.*bytes"):
        read_texts(["a", b"b"])
    for name, value in {"analyzer": "x", "ngram_range": (2, 1), "punctuation": True}.items():
        with pytest.raises(ValueError, match=name):
            TokenRule(**{name: value})


def test_ready_made_tokens_are_numbered_as_they_are():
    lexicon = Lexicon(["b"])
    assert lexicon.learn_lines("New York\nb\n\né\nNew York").tolist() == [1, 0, 2, 3, 1]
    assert lexicon.tokens().tolist() == ["b", "New York", "", "é"]
