import unicodedata
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_sample_image
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

from skconcepts.neural import PretrainedEncoder
from skconcepts.neural._pretrained.images import Images
from skconcepts.neural._pretrained.texts import in_nfc, original_position, overlapping
from tests.neural.pretrained_scenarios import letter_texts

TEXTS = ["Un café, s'il vous plaît", "", "한국어 문장", "A longer sentence, with more words in it."]


@cache
def encoder():
    return PretrainedEncoder().fit()


def states(model, text):
    inputs = AutoTokenizer.from_pretrained(model)(text, return_tensors="pt")
    with torch.no_grad():
        return AutoModel.from_pretrained(model)(**inputs).last_hidden_state[0].numpy()


def test_vectors_equal_transformers_own_one_text_at_a_time():
    vectors = encoder().transform(TEXTS)
    for row in (0, 3):
        np.testing.assert_allclose(
            vectors[row], states(encoder().model, TEXTS[row]).mean(0), atol=1e-5
        )


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [("cls", lambda s: s[0]), ("last", lambda s: s[-1]), ("max", lambda s: s.max(axis=0))],
)
def test_pooling_ignores_padding(tiny, pooling, pool):
    vectors = PretrainedEncoder(tiny, pooling=pooling, prefix="l ").fit_transform(
        ["a b", "c d e f"]
    )
    np.testing.assert_allclose(vectors[0], pool(states(tiny, "l a b")), atol=1e-5)


def test_a_models_own_pooling_is_followed_or_refused(tiny):
    (tiny / "1_Pooling").mkdir()
    (tiny / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    vectors = PretrainedEncoder(tiny).fit_transform(["a b"])
    np.testing.assert_allclose(vectors[0], states(tiny, "a b")[0], atol=1e-5)
    (tiny / "modules.json").write_text('[{"type": "sentence_transformers.models.Dense"}]')
    with pytest.raises(ValueError, match="Dense"):
        PretrainedEncoder(tiny).fit()


def test_containers_unicode_forms_and_missing_texts_agree():
    expected = encoder().transform(TEXTS)
    messy = [unicodedata.normalize("NFD", text) or None for text in TEXTS]
    for X in (messy, pd.Series(messy, [9, 3, 1, 0]), pl.DataFrame({"text": messy})):
        np.testing.assert_allclose(encoder().transform(X), expected, atol=1e-5)
    np.testing.assert_allclose(encoder().transform(TEXTS[::-1] * 2)[4:], expected[::-1], atol=1e-5)
    with pytest.raises(ValueError, match="1d array"):
        encoder().transform("one text")


def test_a_long_text_is_the_mean_of_its_windows_or_refused(tiny):
    model, parts = PretrainedEncoder(tiny).fit(), ["a b " * 11 + "k", "c " * 23, "l " * 24]
    expected = np.average(model.transform(parts), axis=0, weights=[25, 25, 26])
    np.testing.assert_allclose(model.transform(["a", " ".join(parts)])[1], expected, atol=1e-5)
    model.set_params(long_text="error").transform(["a " * 30])
    with pytest.raises(ValueError, match="has 31 tokens, and the model has room for 30"):
        model.transform(["a " * 31])


def test_in_a_column_transformer_with_named_output(tiny):
    table = pd.DataFrame({"text": ["a", "b c"], "size": [1, 2]}, index=[7, 3])
    steps = make_column_transformer((PretrainedEncoder(tiny, normalize=True), "text"))
    result = steps.set_output(transform="pandas").fit_transform(table)
    assert result.columns[0].endswith("pretrainedencoder0")
    np.testing.assert_allclose((result.loc[[7, 3]] ** 2).sum(axis=1), 1, rtol=1e-6)


def test_half_precision_is_close(tiny):
    X = letter_texts(10)[0]
    half = PretrainedEncoder(tiny, dtype="bfloat16", batch_size=3).fit_transform(X)
    assert half.dtype == np.float32
    np.testing.assert_allclose(half, PretrainedEncoder(tiny).fit_transform(X), atol=0.1)


@pytest.mark.parametrize("model", ["facebook/dinov2-small", "microsoft/resnet-50"])
def test_image_vectors_equal_transformers_own(model):
    image = load_sample_image("flower.jpg")
    inputs = AutoImageProcessor.from_pretrained(model, backend="pil")(image, return_tensors="pt")
    with torch.no_grad():
        expected = AutoModel.from_pretrained(model)(**inputs).pooler_output.reshape(1, -1)
    np.testing.assert_allclose(PretrainedEncoder(model).fit_transform([image]), expected, atol=1e-4)


def test_each_form_of_an_image_reads_alike(tmp_path):
    grey = np.random.default_rng(0).integers(256, size=(6, 9), dtype=np.uint8)
    grey[0] = 255
    turned = Image.fromarray(np.rot90(grey))
    turned.getexif()[0x0112] = 6  # as a phone marks a photograph to be shown upright
    turned.save(tmp_path / "turned.png", exif=turned.getexif())
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    clear = np.dstack([grey] * 3 + [np.full_like(grey, 255)])
    clear[0] = 0
    forms = [grey / 255, grey.tolist(), grey[..., None], clear, Image.fromarray(grey).convert("P")]
    images = Images([*forms, tmp_path / "turned.png", str(tmp_path / "deep.png")], None)
    for row in range(len(images)):
        np.testing.assert_array_equal(images.open(row), np.dstack([grey] * 3))
    with pytest.raises(ValueError, match="floats from 0 to 1"):
        Images([grey * 1.0], None).open(0)
    with pytest.raises(ValueError, match=r"pass \[image\]"):
        Images(clear, None)
    with pytest.raises(OSError, match="row 0 of X is no image"):
        Images([tmp_path / "absent.png"], None).open(0)


@given(st.integers(0, 500), st.integers(2, 60))
def test_windows_fit_overlap_and_cover(n_tokens, room):
    starts, stops = np.array(overlapping(n_tokens, room)).T
    assert (starts[0], stops[-1]) == (0, n_tokens)
    assert (stops - starts <= room).all()
    assert (stops[:-1] - starts[1:] >= room / 3).all()


@given(st.lists(st.sampled_from(["é", "한", "ệ", "a", " ", "😀"]), max_size=12), st.integers(0, 12))
def test_positions_carry_back_to_decomposed_text(letters, position):
    text = unicodedata.normalize("NFD", composed := "".join(letters))
    position = min(position, len(composed))
    assert (
        in_nfc(text[position and original_position(text, composed, position) :])
        == composed[position:]
    )
