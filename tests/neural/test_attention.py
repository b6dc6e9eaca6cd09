import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from sklearn.base import clone

from skconcepts.neural import AttentionClassifier
from skconcepts.neural._attention_network import Block, sinusoids
from skconcepts.text import SentenceSplitter
from tests.neural.samples import ordered_texts

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

TEXTS, ORDER = ordered_texts(60)
SMALL = AttentionClassifier(head_size=4, n_layers=2, max_iter=2, random_state=0)


@pytest.fixture(scope="module")
def model():
    return clone(SMALL).fit(TEXTS, ORDER)


def test_a_block_and_its_weights_equal_torchs_encoder_layer():
    torch.manual_seed(0)
    ours = Block(8, 2, 0.0)
    theirs = torch.nn.TransformerEncoderLayer(8, 2, 16, 0.0, batch_first=True, norm_first=True)
    heads = theirs.self_attn
    heads.in_proj_weight, heads.in_proj_bias = ours.query_key_value.parameters()
    heads.out_proj, theirs.linear1, theirs.linear2 = ours.mix, ours.expand, ours.contract
    x, present = torch.randn(2, 5, 8), torch.arange(5) < torch.tensor([[5], [3]])
    torch.testing.assert_close(ours(x, present), theirs(x, src_key_padding_mask=~present))
    _, weights = heads(*[theirs.norm1(x)] * 3, ~present, average_attn_weights=False)
    torch.testing.assert_close(ours.weights(x, present), weights)


def test_positions_are_the_published_sinusoids():
    angles = np.arange(50)[:, None] / 10_000 ** (np.arange(0, 6, 2) / 6)
    expected = np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(50, 6)
    np.testing.assert_allclose(sinusoids(50, 6, torch.zeros(1).double()), expected, atol=1e-12)


def test_order_is_learned_only_with_positions():
    model = AttentionClassifier(max_iter=20, dropout=0, random_state=0).fit(*ordered_texts(300))
    assert model.score(*ordered_texts(100, seed=1)) > 0.95
    bag = clone(SMALL).set_params(positional_encoding=False).fit(TEXTS, ORDER)
    np.testing.assert_allclose(*bag.predict_proba(["cat saw dog", "dog saw cat"]))


def test_attention_lines_up_with_the_tokens_in_any_batch(model):
    texts = ["The CAT, unseen", "", "dog " * 700, None]
    tokens, maps = model.tokenize(texts), model.attention(texts)
    assert tokens[0].tolist() == ["the", "cat", ",", "unseen"]
    assert [each.shape for each in maps] == [(2, 2, n, n) for n in (4, 0, 700, 0)]
    np.testing.assert_allclose(maps[0].sum(axis=-1), 1)
    np.testing.assert_allclose(maps[0], model.attention(texts[:1])[0])
    np.testing.assert_allclose(model.predict_proba([None]), model.predict_proba(["unseen"]))


def padded(rows):
    return pd.DataFrame([dict(enumerate(row)) for row in rows]).add_prefix("step")


@pytest.mark.parametrize(
    "convert",
    [
        lambda texts: pd.Series(texts, index=np.arange(len(texts))[::-1], dtype="string"),
        lambda texts: pl.DataFrame({"text": texts}),
        lambda texts: [text.split() for text in texts],
        lambda texts: pl.Series([text.split() for text in texts]),
        lambda texts: padded([text.split() for text in texts]),
    ],
)
def test_containers_agree(model, convert):
    other = clone(SMALL).fit(convert(TEXTS), ORDER)
    np.testing.assert_array_equal(other.predict_proba(convert(TEXTS)), model.predict_proba(TEXTS))


def test_rare_numbers_count_as_their_shape_and_unicode_forms_agree():
    texts = [f"café {'call' if i % 2 else 'at'} {i + 1000 if i % 2 else 5}" for i in range(20)]
    model = clone(SMALL).fit(texts, np.arange(20) % 2)
    assert model.vocabulary_.tolist() == ["0000", "5", "at", "café", "call"]
    new = ["café 7777", unicodedata.normalize("NFD", "café 8123"), "café 77"]
    first, same, other = model.predict_proba(new)[:, 0]
    assert first == pytest.approx(same) != other


def test_bad_input_is_explained(model):
    with pytest.raises(ValueError, match="Row 1 of X has 5,000 tokens"):
        model.predict(["cat", "dog " * 5000])
    with pytest.raises(ValueError, match="held strings at fit"):
        model.predict([["cat", "dog"]])
    with pytest.raises(ValueError, match="got str"):
        model.predict("cat dog")
    with pytest.raises(ValueError, match="holds no token"):
        clone(SMALL).fit(["", None], [0, 1])
    genes = ["ACGT", "ACGT", "AAGT", "TTGA", "CCGA"], [0, 0, 0, 1, 1]
    with pytest.raises(ValueError, match="analyzer='char'"):
        clone(SMALL).fit(*genes)
    assert clone(SMALL).set_params(analyzer="char").fit(*genes).vocabulary_.tolist() == list("acgt")


def test_a_sentence_splitters_output_is_read_as_text():
    texts = [None, *(f"{text}. The end." for text in TEXTS[1:])]
    sentences = SentenceSplitter().fit_transform(texts)
    model = clone(SMALL).fit(sentences, ORDER)
    expected = clone(SMALL).fit(texts, ORDER).predict_proba(texts)
    np.testing.assert_array_equal(model.predict_proba(sentences), expected)
    np.testing.assert_allclose(model.predict_proba(sentences[:1]), expected[:1])


def test_text_beside_other_columns_is_refused_and_symbols_with_spaces_are_not():
    events = np.where(np.arange(60) % 2, "add it to the cart", "leave")
    mail = pd.DataFrame({"first": events, "body": [f"see you in room {n}" for n in range(60)]})
    with pytest.raises(ValueError, match="Column 'body' holds text"):
        clone(SMALL).fit(mail, ORDER)
    model = clone(SMALL).fit(mail.assign(body=events[::-1]), ORDER)
    assert model.vocabulary_.tolist() == ["add it to the cart", "leave"]
