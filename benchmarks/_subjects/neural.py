"""Networks, for a few epochs or steps, beside scikit-learn's and Hugging Face's own."""

from functools import cache, partial

import numpy as np
import pandas as pd
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks._subjects import MANY_CLASSES, NON_ASCII, WIDE, Subject, like, numbers, texts, words
from benchmarks._subjects.encoding import table
from benchmarks._subjects.preprocessing import SAMPLE
from skconcepts import neural

BRIEF = {"max_iter": 2, "random_state": 0}
STEPS = {"n_steps": 5, "random_state": 0}


def perceptron(network, *methods):
    """The same layers, epochs and batches. It has no dropout, which is part of our time."""
    network = network(hidden_layer_sizes=(256,), batch_size=256, early_stopping=True, **BRIEF)
    return {"scaled MLP": like(make_pipeline(StandardScaler(), network), "fit", "score", *methods)}


def measured(rng, n_rows, shape):
    X, _ = numbers(rng, n_rows, shape)
    return X, np.sin(X["x0"]) + X["x1"]


def few_labels(rng, n_rows, shape):
    X, y = numbers(rng, n_rows, shape)
    return X, y.where(np.arange(n_rows) % 5 == 0, -1)


def images(rng, n_rows, shape):
    X = pd.DataFrame(rng.random((n_rows, 64))).add_prefix("x")
    return X, (X["x0"] * (100 if shape == MANY_CLASSES else 2)).astype(int)


def masked_images(rng, n_rows, shape):
    X, _ = images(rng, n_rows, shape)
    return X, (X > 0.5).astype(int)


def labelled_texts(rng, n_rows, shape):
    return texts(rng, n_rows, shape), pd.Series(np.arange(n_rows) % 2)


def phrases(rng, n_rows, shape):
    X = pd.Series(map(" ".join, words(rng, (n_rows, 3), shape).tolist()))
    return X, pd.Series(np.array(["NEGATIVE", "POSITIVE"])[np.arange(n_rows) % 2])


@cache
def sentence_transformer():
    from sentence_transformers import SentenceTransformer

    encode = SentenceTransformer(neural.PretrainedEncoder().model, device="cpu").encode
    return {"transform": lambda X: encode(list(X))}


@cache
def text_pipeline():
    from transformers import pipeline

    model = neural.PretrainedPredictor().fit().source_["model"]
    classify = pipeline("text-classification", model, batch_size=32, device="cpu")
    return {"predict": lambda X: classify(list(X))}


def subjects():
    dense = partial(Subject, usual=5_000, shapes=(MANY_CLASSES, WIDE), fewest=300)
    peers = perceptron(MLPClassifier, "predict", "predict_proba")
    yield dense(neural.NeuralClassifier(batch_size=256, **BRIEF), numbers, peers=peers)
    peers = perceptron(MLPRegressor, "predict")
    yield dense(
        neural.NeuralRegressor(batch_size=256, **BRIEF), measured, shapes=(WIDE,), peers=peers
    )
    # No other package here trains the networks below.
    yield dense(neural.GatedEnsembleClassifier(**BRIEF), numbers)
    yield dense(neural.SemiSupervisedGAN(**STEPS), few_labels)
    yield dense(neural.GANSynthesizer(**STEPS), numbers, shapes=(WIDE,), arguments=SAMPLE)
    every_shape = NON_ASCII, MANY_CLASSES, WIDE
    yield dense(neural.EntityEmbeddingEncoder(**BRIEF), table, usual=2_000, shapes=every_shape)
    conv = {"input_shape": (8, 8)} | BRIEF
    yield Subject(neural.ConvClassifier(**conv), images, 300, (MANY_CLASSES,), fewest=30)
    yield Subject(neural.ConvSegmenter(**conv), masked_images, 100, fewest=10)
    reader = neural.AttentionClassifier(**BRIEF)
    yield Subject(reader, labelled_texts, 500, (NON_ASCII, WIDE), fewest=50)

    pretrained = partial(Subject, data=phrases, shapes=(NON_ASCII,), fewest=2)
    peers = {"sentence-transformers": lambda X, y: sentence_transformer()}
    yield pretrained(neural.PretrainedEncoder(), usual=20, peers=peers)
    peers = {"pipeline": lambda X, y: text_pipeline()}
    yield pretrained(neural.PretrainedPredictor(), usual=6, peers=peers)
    yield pretrained(neural.FineTunedClassifier(max_iter=1, random_state=0), usual=10)
