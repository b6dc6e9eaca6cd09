"""Bayesian models.

The only peer is scikit-learn's BayesianRidge, for predictions. Its fit draws nothing, and emcee's
draws are worth far less than ours: ``benchmarks/bayes.py`` compares effective draws a second.
"""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import BayesianRidge

from benchmarks._subjects import MANY_CLASSES, WIDE, Subject, like, numbers
from skconcepts.bayes import (
    MCMCClassifier,
    MCMCRegressor,
    effective_sample_size,
    r_hat,
    sample_posterior,
)


def outcomes(rng, n_rows, shape):
    X, _ = numbers(rng, n_rows, shape)
    return X, X.mean(axis=1) + rng.normal(size=n_rows)


def classes(rng, n_rows, shape):
    """Many classes are ten, since each has its own coefficients to draw."""
    X, y = numbers(rng, n_rows, shape)
    return X, y % 10


def draws(rng, n_rows, shape):
    """Four chains of so many draws, of 10 parameters (wide: 100)."""
    return (rng.normal(size=(4, n_rows, 100 if shape == WIDE else 10)),)


def normal(rng, n_rows, shape):
    """A run of so many draws, after a warm-up as long, of 3 parameters (wide: 20)."""
    start = pd.Series(np.zeros(20 if shape == WIDE else 3))
    return lambda points: -(points**2).sum(axis=1), start, {"n_draws": n_rows, "n_warmup": n_rows}


def subjects():
    ours, peers = MCMCRegressor(random_state=0), {"BayesianRidge": like(BayesianRidge(), "predict")}
    yield Subject(ours, outcomes, 600, (WIDE,), fewest=20, peers=peers)
    with_std = {"predict": lambda model, X, y: (X, True)}
    options = {"fewest": 20, "arguments": with_std, "peers": peers, "setting": "return_std"}
    yield Subject(ours, outcomes, 600, containers=(), **options)
    short = MCMCClassifier(n_draws=250, random_state=0)
    yield Subject(short, classes, 1_000, (MANY_CLASSES, WIDE), fewest=20)
    sample = partial(sample_posterior, vectorized=True, random_state=0)
    yield Subject(sample, normal, 300, (WIDE,), containers=("list",), fewest=8)
    for diagnostic in (r_hat, effective_sample_size):
        yield Subject(diagnostic, draws, 4_000, (WIDE,), containers=(), fewest=8)
