import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
import transformers
from matplotlib import cbook
from PIL import Image

from skconcepts.metrics import AUCScorer, FScorer, IoUScorer, PerplexityScorer
from skconcepts.neural import PretrainedPredictor

FILLER = "It was a quiet day and nothing much happened in the town. "
SMALL = {"generation": "distilbert/distilgpt2", "summarization": "google-t5/t5-small"}


def load(task, **parameters):
    return PretrainedPredictor(task, SMALL.get(task), **parameters).fit()


def test_sentiment_equals_the_pipeline_and_suits_the_scorers():
    X, y = (
        ["A delight from start to end.", "Dull.", "Not bad at all", "I want a refund"],
        [1, 0, 1, 0],
    )
    model = load("sentiment", labels={"NEGATIVE": 0, "POSITIVE": 1})
    peer = transformers.pipeline("text-classification", model.source_["model"])
    expected = [row["score"] for row in peer(X)]
    np.testing.assert_allclose(model.predict_proba(X).max(axis=1), expected, atol=1e-5)
    assert AUCScorer()(model, X, y) == FScorer()(model, X, y) == model.score(X, y) == 1
    with pytest.raises(ValueError, match="Pass labels="):
        model.fit(X, ["good", "bad"] * 2)


def test_renamed_classes_are_sorted_with_their_columns(tiny):
    plain = PretrainedPredictor(model=tiny).fit()
    swapped = PretrainedPredictor(model=tiny, labels={"LABEL_0": "z"}).fit()
    assert swapped.classes_.tolist() == ["LABEL_1", "z"]
    np.testing.assert_allclose(swapped.predict_proba(["a"]), plain.predict_proba(["a"])[:, ::-1])
    assert not hasattr(plain, "score_samples")


def test_entities_equal_the_pipeline_and_point_into_the_given_text():
    text = "Zoë Müller left Siemens for São Paulo with Ada Lovelace."
    model, decomposed = load("entities"), unicodedata.normalize("NFD", text)
    peer = transformers.pipeline("ner", model.source_["model"], aggregation_strategy="first")
    expected = [(e["start"], e["end"], e["entity_group"]) for e in peer(text)]
    found, other, none = model.predict([text, decomposed, None])
    assert [(e["start"], e["stop"], e["label"]) for e in found] == expected
    assert [decomposed[e["start"] : e["stop"]] for e in other] == [
        unicodedata.normalize("NFD", e["text"]) for e in found
    ]
    assert none == []
    assert model.score([text], [expected[:2]]) == pytest.approx(2 * 2 / (2 + len(expected)))


def test_entities_are_found_once_in_every_window():
    text = (FILLER + "Then Ada Lovelace went to Paris. ") * 4
    (found,) = load("entities", max_length=32).predict([text])
    assert [entity["text"] for entity in found] == ["Ada Lovelace", "Paris"] * 4


def test_tags_line_up_with_the_given_tokens():
    model = load("tagging")
    X = [["Wolfgang", "Szczepanski", "\u200b", "isn't", "in", "New", "York"], []]
    y = [["B-PER", "I-PER", "O", "O", "O", "B-LOC", "I-LOC"], []]
    assert model.predict(X).tolist() == y
    assert model.score(X, [["O"] * 7, []]) == 3 / 7
    with pytest.raises(TypeError, match="task='entities'"):
        model.predict(["raw text"])


def test_an_answer_is_found_in_any_window_and_container():
    model, question = load("question-answering", max_length=48), "Who repaired the clock?"
    fact = "The clock was repaired by Amélie Durand. "
    contexts = [fact + FILLER * 5, FILLER * 5 + fact, ""]
    expected = ["Amélie Durand", "Amélie Durand", ""]
    assert model.predict([(question, context) for context in contexts]).tolist() == expected
    table = {"id": [1], "context": [fact], "question": [question]}
    for X in (pd.DataFrame(table), pl.DataFrame(table), pl.DataFrame(table).to_dicts()):
        assert model.score(X, [["a smith", "Durand"]]) == pytest.approx(2 / 3)
    with pytest.raises(ValueError, match="pairs"):
        model.predict([question, fact])
    with pytest.raises(ValueError, match="Shorten it"):
        model.predict([(question * 9, fact)])


def test_translation_keeps_every_sentence():
    with pytest.raises(ValueError, match="set prompt to 'translate English to German: '"):
        load("translation")
    model = load("translation", prompt="translate English to German: ", max_length=24)
    text = "The house is wonderful. My dog is black. We drink water. "
    text += "The book is very old. I like music."
    short, long, empty = model.predict(["The house is wonderful.", text, " "])
    assert (short, empty) == ("Das Haus ist wunderbar.", "")
    assert all(word in long for word in ("Haus", "Hund", "Wasser", "Buch", "Musik"))
    with pytest.raises(ValueError, match="long_text='window'"):
        model.set_params(long_text="error").predict([text])
    with pytest.warns(UserWarning, match="max_new_tokens=2"):
        model.set_params(max_new_tokens=2).predict(["The house is wonderful."])


def test_a_summary_equals_generate():
    text = (
        "The council approved a new bridge on Monday. It will cost nine million pounds and open in "
        "two years. Residents have asked for it since the old ferry closed."
    )
    name = SMALL["summarization"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    ids = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).generate(
        **tokenizer("summarize: " + text, return_tensors="pt"), max_new_tokens=200
    )
    expected = tokenizer.decode(ids[0], skip_special_tokens=True)
    assert load("summarization").predict([text, "Short."])[0] == expected


def test_generation_and_perplexity_equal_transformers_own():
    model, X = load("generation", max_new_tokens=6), ["The capital of France is", "I like"]
    peer = transformers.pipeline("text-generation", SMALL["generation"], return_full_text=False)
    expected = [peer(text, max_new_tokens=6, do_sample=False)[0]["generated_text"] for text in X]
    assert model.predict(X).tolist() == expected
    ids = [torch.tensor([peer.tokenizer("<|endoftext|>" + text).input_ids]) for text in X]
    with torch.no_grad():
        losses = [peer.model(each, labels=each).loss.item() for each in ids]
    loss = np.average(losses, weights=[5, 2])
    assert PerplexityScorer()(model, X, None) == pytest.approx(-np.exp(loss), rel=1e-4)
    assert model.score(X) == pytest.approx(-loss, rel=1e-4)


def test_a_long_text_is_scored_whole_but_not_continued():
    model, text = (
        load("generation", max_new_tokens=2),
        "One day a fox met a crow in the wood, and the two sat down to talk "
        "about the weather and the price of cheese.",
    )
    whole = model.score_samples([text, ""])
    np.testing.assert_allclose(
        model.set_params(max_length=20).score_samples([text, ""]), whole, rtol=0.06
    )
    with pytest.raises(ValueError, match="cannot be read in windows"):
        model.predict([text])


def test_sampling_follows_the_seed():
    model = load(
        "generation", max_new_tokens=5, generate_options={"do_sample": True}, random_state=0
    )
    first = model.predict(["Once"] * 3).tolist()
    assert len(set(first)) == 3
    assert model.predict(["Once"] * 3).tolist() == first
    with pytest.raises(ValueError, match="generate_options"):
        model.set_params(generate_options={"trust_remote_code": True}).fit()


def test_detection_finds_a_person_and_a_tie():
    portrait = Image.open(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))
    scene = Image.new("RGB", (1500, 600), "white")
    scene.paste(portrait, (900, 0))
    model = load("detection")
    (found,) = predicted = model.predict([scene])
    assert {"person", "tie"} <= set(found["labels"])
    model.predict = lambda X: predicted  # once is slow enough
    truth = [{"boxes": [[900, 20, 1412, 600]], "labels": ["person"]}]
    assert IoUScorer()(model, [scene], truth) * len(found["boxes"]) > 0.85
    assert model.score([scene], truth) == IoUScorer()(model, [scene], truth)
