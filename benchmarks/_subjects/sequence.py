"""Sequence models, beside hmmlearn, deeptime, QuantEcon and NLTK."""

import copy
import logging
from functools import partial

import numpy as np
import pandas as pd
import quantecon
from deeptime.markov import TransitionCountEstimator
from hmmlearn import hmm
from nltk.lm import KneserNeyInterpolated
from nltk.lm.preprocessing import padded_everygram_pipeline

from benchmarks._subjects import MANY_CLASSES, NON_ASCII, WIDE, Subject, texts, words
from skconcepts.sequence import (
    HiddenMarkovModel,
    MarkovChain,
    MarkovChainClassifier,
    NGramLanguageModel,
    to_sequences,
)

logging.getLogger("hmmlearn").setLevel(logging.ERROR)
N_STATES, N_ITER = 4, 10


def walks(rng, n_rows, shape):
    """Walks of 40 steps (wide: 400) among 20 states (many: 500, in 100 classes)."""
    n_states, n_classes = (500, 100) if shape == MANY_CLASSES else (20, 2)
    y = rng.integers(n_classes, size=n_rows)
    moves = rng.geometric(0.3 + y[:, None] / n_classes / 3, (n_rows, 400 if shape == WIDE else 40))
    codes = (moves.cumsum(axis=1) + rng.integers(n_states, size=(n_rows, 1))) % n_states
    names = np.array([f"шаг{code}" for code in range(n_states)], dtype=object)
    return pd.DataFrame(names[codes] if shape == NON_ASCII else codes), pd.Series(y)


def signals(rng, n_rows, shape):
    X = walks(rng, n_rows, shape)[0]
    return X // 5 + rng.normal(size=X.shape), None


def as_codes(X):
    """The peers take only integers."""
    table = np.asarray(X)
    return (
        pd.factorize(table.ravel(), sort=True)[0].reshape(table.shape)
        if table.dtype == object
        else table
    )


def deeptime(X, y):
    counter = TransitionCountEstimator(1, "sliding")
    return {"fit": lambda X, y: counter.fit(list(np.ascontiguousarray(as_codes(X)))).fetch_model()}


def quant_econ(X, y):
    matrix = MarkovChain().fit(X).transition_matrix()
    chain = quantecon.MarkovChain(matrix)
    # It keeps its results, so each analysis starts from a new chain, which only holds the matrix.
    return {
        "sample": lambda n_steps, n_sequences: chain.simulate(n_steps, num_reps=n_sequences),
        "stationary_distributions": lambda: quantecon.MarkovChain(matrix).stationary_distributions,
        "communicating_classes": lambda: quantecon.MarkovChain(matrix).communication_classes,
        "recurrent_classes": lambda: quantecon.MarkovChain(matrix).recurrent_classes,
        "period": lambda: quantecon.MarkovChain(matrix).period,
    }


def hmmlearn(kind, X, y):
    def stacked(X):
        table = as_codes(X)
        return table.reshape(-1, 1), [table.shape[1]] * len(table)

    blank = kind(N_STATES, n_iter=N_ITER, tol=-np.inf, implementation="scaling", random_state=0)
    fitted = copy.copy(blank).fit(*stacked(X))
    names = {"decode": "predict", "state_probabilities": "predict_proba", "score_samples": "score"}
    names |= {name: name for name in ("score", "aic", "bic")}
    return {
        ours: lambda X, y=None, theirs=theirs: getattr(fitted, theirs)(*stacked(X))
        for ours, theirs in names.items()
    } | {
        "fit": lambda X, y: copy.copy(blank).fit(*stacked(X)),
        "sample": lambda n_steps, n_sequences: fitted.sample(n_steps * n_sequences),
    }


def nltk(X, y):
    """It takes a tenth of a second to score a word, so only its fit is timed."""

    def fit(X, y):
        KneserNeyInterpolated(3).fit(*padded_everygram_pipeline(3, [text.split() for text in X]))

    return {"fit": fit}


def corpus(rng, n_rows, shape):
    """A prediction has a column for each word, so the vocabulary must not grow with the rows."""
    return texts(rng, n_rows, shape, 20_000 if shape == MANY_CLASSES else 500), None


def events(rng, n_rows, shape):
    columns = {
        "user": rng.integers(n_rows // 20 + 1, size=n_rows),
        "page": words(rng, n_rows, shape, 5_000 if shape == MANY_CLASSES else 50),
        "at": pd.to_datetime(rng.integers(10**9, size=n_rows), unit="s"),
    }
    return pd.DataFrame(columns), {"id": "user", "event": "page", "time": "at"}


def group_by(table, id, event, time):
    return table.sort_values(time, kind="stable").groupby(id)[event].agg(list)


def parameters_of(model, X, y):
    emitted = {"means": "means_", "covariances": "covariances_", "emissions": "emissions_"}
    given = {name: getattr(model, own) for name, own in emitted.items() if hasattr(model, own)}
    return model.start_, model.transitions_, given


def subjects():
    shapes, sample = (NON_ASCII, MANY_CLASSES, WIDE), {"sample": lambda _, X, y: (40, len(X))}
    arguments = sample | {
        "from_matrix": lambda model, X, y: (model.transition_matrix(),),
        "hitting_times": lambda model, X, y: (model.states_[0],),
    }
    peers = {"deeptime": deeptime, "QuantEcon": quant_econ}
    yield Subject(MarkovChain(), walks, 2_000, shapes, arguments=arguments, peers=peers)
    yield Subject(MarkovChainClassifier(), walks, 2_000, shapes, fewest=2)
    for emission, data, kind, own_shapes in (
        ("categorical", walks, hmm.CategoricalHMM, shapes),
        ("gaussian", signals, hmm.GaussianHMM, (WIDE,)),
    ):
        yield Subject(
            HiddenMarkovModel(N_STATES, emission=emission, n_init=1, max_iter=N_ITER, tol=0),
            lambda *at, data=data: (data(*at)[0], None),
            500,
            own_shapes,
            arguments=sample | {"from_parameters": parameters_of},
            peers={"hmmlearn": partial(hmmlearn, kind)},
            setting=emission,
        )
    yield Subject(
        NGramLanguageModel(),
        corpus,
        500,
        shapes,
        arguments={"generate": lambda _, X, y: ({"n_texts": len(X)},)},
        peers={"NLTK": nltk},
    )
    peers = {"pandas": group_by}
    yield Subject(to_sequences, events, 50_000, shapes[:2], ("polars",), peers=peers)
