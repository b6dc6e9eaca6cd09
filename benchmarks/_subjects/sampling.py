"""Downsampling, beside imbalanced-learn."""

from collections import Counter
from functools import partial

import pandas as pd
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.linear_model import LogisticRegression

from benchmarks._subjects import MANY_CLASSES, NON_ASCII, WIDE, Subject, like, numbers
from skconcepts.sampling import UpweightingDownsampler, downsample

METHODS = "fit", "predict", "predict_proba", "predict_log_proba", "decision_function", "score"


def imbalanced(rng, n_rows, shape):
    """One class holds about 95% of the rows."""
    X, y = numbers(rng, n_rows, shape)
    y = pd.Series((y + (shape == MANY_CLASSES)) * (rng.random(n_rows) < 0.1))
    return X, y.map(["нет", "да"].__getitem__) if shape == NON_ASCII else y


def our_quotas(y):
    return Counter(downsample(y, y, factor="auto")[1].tolist())


def subjects():
    shapes = NON_ASCII, MANY_CLASSES, WIDE
    peers = {"imbalanced-learn": RandomUnderSampler().fit_resample}
    yield Subject(
        partial(downsample, factor="auto"), imbalanced, 50_000, shapes, fewest=500, peers=peers
    )
    # The peer keeps as many rows, but does not correct for it.
    sampler = RandomUnderSampler(sampling_strategy=our_quotas)
    peers = {"imbalanced-learn": like(make_pipeline(sampler, LogisticRegression()), *METHODS)}
    ours = UpweightingDownsampler(LogisticRegression())
    yield Subject(ours, imbalanced, 50_000, shapes, fewest=500, peers=peers)
