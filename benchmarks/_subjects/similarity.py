"""Set similarity and records, beside sparse products, SetSimilaritySearch, rensa and SciPy."""

from functools import partial

import numpy as np
import pandas as pd
from rensa import RMinHash
from scipy.spatial.distance import cdist
from SetSimilaritySearch import SearchIndex
from sklearn.feature_extraction.text import TfidfVectorizer
from sparse_dot_topn import sp_matmul_topn

from benchmarks._subjects import NON_ASCII, WIDE, Subject, texts, words
from benchmarks.similarity import counter, fit_top_n, product_jaccard, token_set
from skconcepts.similarity import (
    Deduplicator,
    JaccardNeighbors,
    JaccardVectorizer,
    MinHashVectorizer,
    RecordLinker,
    jaccard_similarity,
    minhash_similarity,
)

SHAPES = NON_ASCII, WIDE
# The other side of a comparison has a fixed size, so that the job is linear in the rows.
N_OTHERS = 200


def documents(rng, n_rows, shape):
    return texts(rng, n_rows, shape), None


def two_sides(rng, n_rows, shape):
    return texts(rng, n_rows, shape), texts(rng, N_OTHERS, shape)


def signatures(rng, n_rows, shape):
    sketch = MinHashVectorizer(n_hashes=1024 if shape == WIDE else 128).transform
    return tuple(pd.DataFrame(sketch(side)) for side in two_sides(rng, n_rows, ""))


def records(rng, n_rows, shape):
    """Each entity comes twice, in three text columns (wide: 12) and a price, with cells cut."""
    fixed, entities = np.random.default_rng(0), np.arange(n_rows) // 2
    table = {"price": fixed.lognormal(3, size=n_rows)[entities].round(2)}
    for column in range(12 if shape == WIDE else 3):
        pairs = words(np.random.default_rng(column), (n_rows, 2), shape)[entities].tolist()
        cuts = (rng.random(n_rows) < 0.1).tolist()
        table[f"c{column}"] = [" ".join(p)[cut:] for p, cut in zip(pairs, cuts, strict=True)]
    return pd.DataFrame(table), pd.Series(entities)


def by_product(X, Y):
    matrix = counter({}).fit_transform([*X, *Y])
    return product_jaccard(matrix[: len(X)], matrix[len(X) :], matrix[: len(X)].getnnz(axis=1))


def reference_product(X, y):
    vectorizer = counter({}).fit(X)
    references = vectorizer.transform(X[:256])

    def transform(X):
        matrix = vectorizer.transform(X)
        return product_jaccard(matrix, references, matrix.getnnz(axis=1))

    return {"transform": transform}


def top_n(X, y):
    search = fit_top_n(X, {})
    return {
        "fit": lambda X, y: fit_top_n(X, {}),
        "fit_transform": lambda X, y: fit_top_n(X, {})(X),
        "kneighbors": search,
        "transform": search,
    }


def prefix_index(X, y):
    index = SearchIndex([token_set(text, {}) for text in X], similarity_threshold=0.7)
    return {"similar_pairs": lambda X, _: [index.query(token_set(text, {})) for text in X]}


def rensa(X, y):
    def transform(X, y=None):
        return RMinHash.digest_matrix_from_token_sets(map(str.split, X), num_perm=128, seed=0)

    return {"transform": transform, "fit_transform": transform}


def nearest_text(X, y):
    """Each row's nearest by the TF-IDF of all its cells together, with no threshold."""

    def join(X):
        rows = X if isinstance(X, list) else X.rows() if hasattr(X, "rows") else np.asarray(X)
        return [" ".join(map(str, row)) for row in rows]

    def fit(X, y=None):
        vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3), dtype=np.float32)
        matrix = vectorizer.fit_transform(join(X)).T.tocsr()
        return lambda X: sp_matmul_topn(vectorizer.transform(join(X)), matrix, 1)

    return {"fit": fit} | dict.fromkeys(["predict", "link"], fit(X))


def subjects():
    yield Subject(jaccard_similarity, two_sides, 5_000, SHAPES, peers={"product": by_product})
    peers = {"cdist": partial(cdist, metric="hamming")}
    yield Subject(minhash_similarity, signatures, 2_000, (WIDE,), peers=peers)
    peers = {"product": reference_product}
    yield Subject(JaccardVectorizer(), documents, 5_000, SHAPES, peers=peers)
    peers = {"sparse_dot_topn": top_n, "SetSimilaritySearch": prefix_index}
    arguments = dict.fromkeys(["kneighbors", "transform"], lambda model, X, y: (X[:N_OTHERS],))
    arguments["similar_pairs"] = lambda model, X, y: (X[:N_OTHERS], 0.7)
    yield Subject(
        JaccardNeighbors(), documents, 3_000, SHAPES, fewest=10, arguments=arguments, peers=peers
    )
    yield Subject(MinHashVectorizer(), documents, 15_000, SHAPES, peers={"rensa": rensa})
    yield Subject(Deduplicator(), records, 1_500, SHAPES, fewest=10)
    yield Subject(
        RecordLinker(),
        records,
        1_500,
        SHAPES,
        fewest=10,
        arguments={
            "score_pairs": lambda model, X, y: (X, np.arange(len(X)).repeat(2).reshape(-1, 2))
        },
        peers={"TF-IDF + sparse_dot_topn": nearest_text},
    )
