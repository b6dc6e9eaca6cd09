import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from skconcepts.similarity import (
    Deduplicator,
    JaccardNeighbors,
    JaccardVectorizer,
    MinHashVectorizer,
    RecordLinker,
)
from tests.contract.scenario import Scenario
from tests.similarity.records import with_duplicates

rng = np.random.default_rng(0)
TOPICS = np.arange(90) % 3
TEXTS = [" ".join(f"w{word}" for word in rng.integers(20, size=5) + 6 * topic) for topic in TOPICS]
SETS = [set(text.split()) for text in TEXTS]
TABLE, ENTITIES = with_duplicates(60)

BAD_RUN = {"n_jobs": 0, "verbose": "yes"}
BAD_TOKENS = {"analyzer": "line", "ngram_range": (2, 1), "lowercase": None, **BAD_RUN}
BAD_SETS = {"metric": "euclidean", "weighting": "tf", **BAD_TOKENS}
BAD_RECORDS = {"threshold": 2, "field_weights": [1], "n_candidates": 0, **BAD_RUN}


SCENARIOS = [
    Scenario(
        JaccardVectorizer(n_references=20),
        TEXTS,
        TOPICS,
        {"n_references": [2, 40]},
        {"n_references": 0, "random_state": "seed", **BAD_SETS},
        LogisticRegression(),
        min_checks=45,
    ),
    *(
        Scenario(
            search,
            X,
            TOPICS,
            {"metric": ["jaccard", "overlap"]},
            {"n_neighbors": 0, "threshold": 0, **BAD_SETS},
            KNeighborsClassifier(3, weights="distance", metric="precomputed"),
            "neg_log_loss",
            min_checks=45,
            variant=variant,
        )
        for variant, (search, X) in {
            "text": (JaccardNeighbors(), TEXTS),
            "sets": (JaccardNeighbors(threshold=0.05, weighting="idf"), SETS),
        }.items()
    ),
    Scenario(
        MinHashVectorizer(),
        TEXTS,
        TOPICS,
        {"n_hashes": [2, 64]},
        {"n_hashes": 0, "random_state": None, **BAD_TOKENS},
        KNeighborsClassifier(metric="hamming"),
        min_checks=43,
    ),
    Scenario(Deduplicator(), TABLE, ENTITIES, {"threshold": ["auto", 0.95]}, BAD_RECORDS),
    Scenario(
        RecordLinker(),
        TABLE,
        None,
        {"threshold": ["auto", 0.95]},
        {"one_to_one": "yes", **BAD_RECORDS},
        scoring=lambda linker, X, y=None: np.mean(linker.predict(X) >= 0),
    ),
]
