from pathlib import Path

from sklearn.linear_model import LogisticRegression

from skconcepts.embedding import FastText, GloVe, PretrainedVectors, Word2Vec
from tests.contract.scenario import Scenario
from tests.embedding.corpora import topic_sentences

SENTENCES, TOPICS = topic_sentences(90)
TEXTS = [" ".join(sentence) for sentence in SENTENCES]
NESTED = [[sentence[:3], sentence[3:]] for sentence in SENTENCES]
# Random vectors around a centre for each topic of the corpus, and some for the ids 0 to 4.
VECTORS = str(Path(__file__).with_name("vectors.txt"))

BAD_SHARED = {"weighting": "bm25", "lowercase": None, "punctuation": "keep", "verbose": "yes"}
BAD_TRAINING = BAD_SHARED | {
    "n_components": 0,
    "window": 0,
    "min_count": 0,
    "max_words": 1,
    "n_epochs": 2.5,
    "learning_rate": 0,
    "random_state": "seed",
    "n_jobs": 0,
}
BAD_SAMPLING = BAD_TRAINING | {"algorithm": "sg", "n_negatives": 0, "subsample": -1}
BAD_FILE = {"path": 3, "format": "csv", "max_words": 0, "encoding": "?", "decode_error": "skip"}
SMALL = {"n_components": 8, "n_epochs": 20, "random_state": 0}


def scenario(estimator, X, grid, bad_parameters, checked, variant=""):
    model, options = LogisticRegression(), {"checked": checked, "variant": variant}
    return Scenario(
        estimator, X, TOPICS, grid, bad_parameters, model, "neg_log_loss", 42, **options
    )


SCENARIOS = [
    scenario(Word2Vec(**SMALL), TEXTS, {"window": [1, 5]}, BAD_SAMPLING, Word2Vec(), "text"),
    scenario(
        Word2Vec(algorithm="cbow", weighting="sif", **SMALL),
        NESTED,
        {"n_components": [2, 8]},
        BAD_SAMPLING,
        None,
        "sentences",
    ),
    scenario(
        FastText(**SMALL),
        TEXTS,
        {"ngram_range": [(2, 3), (3, 6)]},
        BAD_SAMPLING | {"ngram_range": (3, 2), "max_ngrams": 0},
        FastText(),
    ),
    scenario(
        GloVe(weighting="tfidf", **SMALL),
        SENTENCES,
        {"x_max": [1, 100]},
        BAD_TRAINING | {"x_max": 0, "exponent": 2, "whiten": 0.5},
        GloVe(),
    ),
    scenario(
        PretrainedVectors(VECTORS, weighting="tfidf"),
        TEXTS,
        {"weighting": ["mean", "sif"]},
        BAD_SHARED | BAD_FILE,
        PretrainedVectors(VECTORS),
    ),
]
