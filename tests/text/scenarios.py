import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from skconcepts.text import (
    NGramVectorizer,
    SentenceSplitter,
    Summarizer,
    TextNormalizer,
    Tokenizer,
)
from tests.contract.scenario import Scenario
from tests.text import tagging_scenarios

rng = np.random.default_rng(0)
WORDS = ["cats", "Café", "well-fed", "isn't", "the", "qtr.", "rates", "rose", "42", "U.K.", "goals"]
TOPICS = np.arange(45) % 3


def sentence(topic):
    return f"It {' '.join(WORDS[at] for at in rng.integers(7, size=4) + 2 * topic)} now."


TEXTS = ["\n".join(sentence(topic) for _ in range(4)).replace(".\n", "\n", 1) for topic in TOPICS]
BAD_VECTORIZER = {
    "weighting": "tf",
    "analyzer": "line",
    "ngram_range": (2, 1),
    "lowercase": None,
    "punctuation": "keep",
    "min_df": -1,
    "max_df": 1.5,
    "max_features": 0,
    "vocabulary": ["a", "a"],
    "norm": "max",
    "sublinear_tf": 1,
    "smooth_idf": "no",
    "k1": -1,
    "b": 2,
    "dtype": np.int8,
}
BAD_NORMALIZER = {
    "replacements": ["a"],
    "expand_contractions": "yes",
    "expand_abbreviations": None,
    "punctuation": "split",
    "digits": True,
    "stop_words": "klingon",
    "keep_negations": 1,
    "lowercase": None,
    "word_form": "root",
    "strip_accents": "ascii",
    "language": "English",
    "tagger": "pos",
}


def step(estimator, grid, bad, X=TEXTS, variant=""):
    """scikit-learn's checks have no text to give, so only the first of them runs."""
    model = LogisticRegression()
    if not isinstance(estimator, NGramVectorizer):
        model = make_pipeline(NGramVectorizer(ngram_range=(1, 2)), model)
    return Scenario(estimator, X, TOPICS, grid, bad, model, "neg_log_loss", 1, variant=variant)


SCENARIOS = [
    step(
        SentenceSplitter(),
        {"split_lines": [False, True]},
        {"abbreviations": "qtr", "learn_abbreviations": None, "split_lines": "yes"},
    ),
    step(
        Tokenizer(),
        {"split_hyphens": [False, True]},
        {"abbreviations": [1], "split_contractions": None, "split_hyphens": "no"},
        pd.Series(TEXTS),
    ),
    step(TextNormalizer(strip_accents=True), {"digits": ["keep", "drop"]}, BAD_NORMALIZER),
    step(NGramVectorizer(min_df=2), {"weighting": ["tfidf", "bm25"]}, BAD_VECTORIZER),
    step(
        NGramVectorizer(weighting="bm25"),
        {"ngram_range": [(1, 1), (1, 2)]},
        BAD_VECTORIZER,
        [text.split() for text in TEXTS],
        "tokens",
    ),
    *(
        step(
            Summarizer(method=method, n_sentences=2),
            {"n_sentences": [1, 2]},
            {
                "method": "luhn",
                "n_sentences": 0,
                "max_words": 0.5,
                "max_similarity": 2,
                "stop_words": 1,
            },
            variant=method,
        )
        for method in ("textrank", "lsa")
    ),
    *tagging_scenarios.SCENARIOS,
]
