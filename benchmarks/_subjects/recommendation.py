"""The factorisations, beside Surprise and implicit."""

import copy

import numpy as np
import pandas as pd

from benchmarks._subjects import NON_ASCII, Subject
from benchmarks.recommendation import ALS, HAS_SURPRISE, Implicit, Surprise
from skconcepts.recommendation import (
    ImplicitMatrixFactorization,
    MatrixFactorization,
    add_unseen_pairs,
)


def ratings(rng, n_rows, shape):
    """Users with 50 ratings each, of a catalogue that stays the same. Non-ASCII ids are text."""
    fixed = np.random.default_rng(0)
    tastes, traits = fixed.normal(0, 0.7, (2, 20_000, 3))
    users = rng.integers(n_rows // 50 + 1, size=n_rows)
    items = (2_000 ** rng.random(n_rows)).astype(int)
    y = 3 + (tastes[users % len(tastes)] * traits[items]).sum(axis=1) + rng.normal(0, 0.8, n_rows)
    X = pd.DataFrame({"user": users, "item": items})
    return "№" + X.astype(str) if shape == NON_ASCII else X, pd.Series(y)


def clicks(rng, n_rows, shape):
    return ratings(rng, n_rows, shape)[0], None


def as_frame(X):
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X))


def known_rows(model, X, y):
    """The rows whose user and item were fitted, since implicit takes no others."""
    users, items = (column for _, column in as_frame(X).items())
    known = np.flatnonzero(users.isin(model.users_) & items.isin(model.items_))
    rows = [X[row] for row in known] if isinstance(X, list) else getattr(X, "iloc", X)[known]
    return (rows,) if y is None else (rows, np.asarray(y)[known])


def with_gaps(model, X, y):
    rng, n_rows = np.random.default_rng(0), max(len(X) // 20, 2)
    matrix = rng.normal(size=(n_rows, 2)) @ rng.normal(size=(2, 25)) + rng.normal(size=(n_rows, 25))
    return (np.where(rng.random(matrix.shape) < 0.2, np.nan, matrix),)


ARGUMENTS = {
    "recommend": lambda model, X, y: (model.users_[: len(X) // 50 + 1],),
    "similar_items": lambda model, X, y: (model.items_[: len(X) // 50 + 1],),
    "fold_in": known_rows,
    "complete": with_gaps,
}


def surprise(X, y):
    fitted = Surprise().fit(as_frame(X), np.asarray(y))
    return {
        "fit": lambda X, y: Surprise().fit(as_frame(X), np.asarray(y)),
        "predict": lambda X: fitted.predict(X if isinstance(X, list) else np.asarray(X).tolist()),
    }


def implicit(X, y):
    fitted = Implicit(1).fit(as_frame(X))
    changed = copy.deepcopy(fitted)
    return {
        "fit": lambda X, y: Implicit(1).fit(as_frame(X)),
        "recommend": fitted.recommend,
        "similar_items": fitted.similar_items,
        "fold_in": lambda X: changed.fold_in(as_frame(X)),
    }


def subjects():
    options = {"shapes": (NON_ASCII,), "fewest": 200, "arguments": ARGUMENTS}
    peers = {"Surprise": surprise} if HAS_SURPRISE else {}
    yield Subject(MatrixFactorization(random_state=0), ratings, 20_000, peers=peers, **options)
    ours, peers = ImplicitMatrixFactorization(**ALS), {"implicit": implicit}
    yield Subject(ours, clicks, 20_000, peers=peers, **options)
    yield Subject(add_unseen_pairs, clicks, 20_000, (NON_ASCII,))
