"""Encoders, beside scikit-learn, category_encoders and skrub."""

import category_encoders as ce
import numpy as np
import pandas as pd
from sklearn import preprocessing
from sklearn.feature_extraction import FeatureHasher
from skrub import TableVectorizer

from benchmarks._subjects import MANY_CLASSES, NON_ASCII, WIDE, Subject, like, words
from skconcepts.encoding import AutoCategoryEncoder, ContrastEncoder, HashingEncoder, TargetEncoder

METHODS = "fit", "fit_transform", "transform"


def table(rng, n_rows, shape, sizes=(8, 300, 5_000)):
    """Text columns with so many levels each (wide: 20 times as many), and classes."""
    columns = [words(rng, n_rows, shape, size) for size in sizes * (20 if shape == WIDE else 1)]
    X = pd.DataFrame(dict(enumerate(columns))).add_prefix("c")
    n_classes = 25 if shape == MANY_CLASSES else 2
    return X, pd.Series((X["c0"].str.len() + rng.binomial(n_classes, 0.3, n_rows)) % n_classes)


def feature_hasher(X, y):
    hasher = FeatureHasher(input_type="string")

    def transform(X, y=None):
        rows = X if isinstance(X, list) else np.asarray(X).tolist()
        return hasher.transform([f"{k}={cell}" for k, cell in enumerate(row)] for row in rows)

    return {"transform": transform, "fit_transform": transform}


def subjects():
    shapes = NON_ASCII, MANY_CLASSES, WIDE
    target = {
        "scikit-learn": like(preprocessing.TargetEncoder(), *METHODS),
        "category_encoders": like(ce.TargetEncoder(), *METHODS),
    }
    yield Subject(TargetEncoder(), table, 20_000, shapes, fewest=100, peers=target)
    yield Subject(HashingEncoder(), table, 20_000, shapes, peers={"FeatureHasher": feature_hasher})
    yield Subject(
        ContrastEncoder(),
        lambda rng, n_rows, shape: table(rng, n_rows, shape, sizes=(4, 8)),
        20_000,
        (NON_ASCII, WIDE),
        fewest=100,
        peers={"category_encoders": like(ce.SumEncoder(), *METHODS)},
    )
    skrub = TableVectorizer(high_cardinality=preprocessing.TargetEncoder())
    peers = {"skrub": like(skrub, *METHODS)}
    yield Subject(AutoCategoryEncoder(), table, 20_000, shapes, fewest=100, peers=peers)
