"""Word vectors, beside gensim. A fit takes two epochs."""

from functools import partial
from pathlib import Path

import numpy as np
from gensim import models

from benchmarks._subjects import NON_ASCII, WIDE, Subject, texts, words
from benchmarks.embedding import FOLDER, keyed, split, write
from skconcepts.embedding import FastText, GloVe, PretrainedVectors, Word2Vec

SIZES = {"min_count": 1, "n_epochs": 2, "random_state": 0}
SAVED, VECTORS = Path(FOLDER.name, "saved.bin"), Path(FOLDER.name, "vectors.bin")


def documents(rng, n_rows, shape):
    return texts(rng, n_rows, shape), None


def token_lists(rng, n_rows, shape):
    return texts(rng, n_rows, shape).str.split(), None


def asked(model, X, width):
    """A row of common words for each row of X, or for a search of all words each 100."""
    n_rows = len(X) // (100 if width == 4 else 1) + (width > 1)
    return np.random.default_rng(0).choice(model.vocabulary_[:50], (n_rows, width))


ARGUMENTS = {
    "word_vectors": lambda model, X, y: (asked(model, X, 1)[:, 0].tolist(),),
    "has_vector": lambda model, X, y: (asked(model, X, 1)[:, 0].tolist(),),
    "similarity": lambda model, X, y: tuple(asked(model, X, 2)[: len(X)].T.tolist()),
    "most_similar": lambda model, X, y: (model.vocabulary_[0],),
    "nearest_words": lambda model, X, y: (model.vectors_[0],),
    "analogy": lambda model, X, y: tuple(model.vocabulary_[:3]),
    "score_analogies": lambda model, X, y: (asked(model, X, 4),),
    "score_similarities": lambda model, X, y: (asked(model, X, 2), np.arange(len(X) + 1)),
    "save_vectors": lambda model, X, y: (SAVED,),
}


def tokenise(X):
    return [split(row) if isinstance(row, str) else list(row) for row in X]


def queries(vectors):
    """gensim's scorers read files and search a part of the vocabulary, so they are left out."""

    def transform(X):
        return np.array([vectors.get_mean_vector(row, pre_normalize=False) for row in tokenise(X)])

    return {
        "transform": transform,
        "word_vectors": vectors.__getitem__,
        "has_vector": lambda words: np.array([word in vectors for word in words]),
        "similarity": lambda first, second: np.array(list(map(vectors.similarity, first, second))),
        "most_similar": vectors.most_similar,
        "nearest_words": vectors.similar_by_vector,
        "analogy": lambda a, b, c: vectors.most_similar([b, c], [a]),
        "save_vectors": lambda path: write(vectors, path, "word2vec_binary"),
    }


def trained(kind, X, y, **options):
    def fit(X, y=None):
        return kind(tokenise(X), sg=1, min_count=1, epochs=2, workers=1, **options).wv

    def fit_transform(X, y):
        return queries(fit(rows := tokenise(X)))["transform"](rows)

    return queries(fit(X)) | {"fit": fit, "fit_transform": fit_transform}


def loaded(X, y):
    def fit(X=None, y=None):
        return models.KeyedVectors.load_word2vec_format(str(VECTORS), binary=True)

    return queries(fit()) | {
        "fit": fit,
        "fit_transform": lambda X, y: queries(fit())["transform"](X),
    }


def subjects():
    subject = partial(Subject, shapes=(NON_ASCII, WIDE), fewest=30, arguments=ARGUMENTS)
    peers = {"gensim": partial(trained, models.Word2Vec)}
    yield subject(Word2Vec(**SIZES), documents, 3_000, peers=peers)
    lists = {"shapes": (), "containers": ("list",), "setting": "token lists"}
    yield subject(Word2Vec(**SIZES), token_lists, 3_000, peers=peers, **lists)
    # Its default of two million buckets takes gensim seconds to fill, whatever the corpus.
    peers = {"gensim": partial(trained, models.FastText, bucket=50_000)}
    yield subject(FastText(**SIZES), documents, 600, peers=peers)
    # gensim has no GloVe, and the queries are those above.
    yield subject(GloVe(**SIZES), documents, 1_000)
    rng = np.random.default_rng(0)
    vocabulary = dict.fromkeys(
        words(rng, 200_000).tolist() + words(rng, 200_000, NON_ASCII).tolist()
    )
    vectors = rng.standard_normal((len(vocabulary), 100), np.float32)
    write(keyed(vocabulary, vectors), VECTORS, "word2vec_binary")
    yield subject(PretrainedVectors(VECTORS), documents, 3_000, peers={"gensim": loaded})
