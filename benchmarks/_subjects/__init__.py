"""What the sweep measures: one module a subpackage, whose ``subjects()`` yields ``Subject``s."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator, clone

NON_ASCII, MANY_CLASSES, WIDE = "non-ASCII", "many classes", "wide"


@dataclass
class Subject:
    """An estimator, all of whose public methods are timed, or a function (or a partial of one)."""

    ours: Any
    # ``data(rng, n_rows, shape)`` gives X and y in pandas, or a function's arguments. A dict at
    # the end holds keyword arguments. ``shape`` is "" or one of ``shapes``.
    data: Callable[[np.random.Generator, int, str], tuple]
    usual: int
    shapes: tuple[str, ...] = ()
    containers: tuple[str, ...] = ("NumPy", "list", "polars")
    # The fewest rows that a fit, a score or a function can work on.
    fewest: int = 1
    # For each method that takes more than X and y: ``arguments(model, X, y)``, which is untimed.
    arguments: dict[str, Callable[..., tuple]] = field(default_factory=dict)
    # A function's peer takes the same arguments. An estimator's is ``peer(X, y)``, which may fit,
    # untimed, and gives by the name of our method a function of that method's arguments.
    peers: dict[str, Callable[..., Any]] = field(default_factory=dict)
    # Tells apart several subjects of one name.
    setting: str = ""

    @property
    def is_estimator(self):
        return isinstance(self.ours, BaseEstimator)

    @property
    def public_name(self):
        if self.is_estimator:
            return type(self.ours).__name__
        return (self.ours.func if isinstance(self.ours, partial) else self.ours).__name__

    @property
    def name(self):
        return f"{self.public_name}({self.setting})" if self.setting else self.public_name

    def with_threads(self, n_jobs):
        """Return ours on more threads, or None if it has no ``n_jobs``."""
        if self.is_estimator:
            has_threads = "n_jobs" in self.ours.get_params()
            return clone(self.ours).set_params(n_jobs=n_jobs) if has_threads else None
        has_threads = "n_jobs" in inspect.signature(self.ours).parameters
        return partial(self.ours, n_jobs=n_jobs) if has_threads else None


def like(estimator, *methods):
    """A peer with scikit-learn's interface, for the methods named."""

    def peer(X, y):
        fitted = clone(estimator).fit(X, y)
        return {
            method: getattr(clone(estimator) if "fit" in method else fitted, method)
            for method in methods
        }

    return peer


def contain(value, container):
    """Hold a pandas argument in another container, and leave any other argument alone."""
    if isinstance(value, dict):
        return {key: contain(each, container) for key, each in value.items()}
    if container == "pandas" or not isinstance(value, pd.DataFrame | pd.Series):
        return value
    if container == "polars":
        return pl.from_pandas(value)
    return value.to_numpy() if container == "NumPy" else value.to_numpy().tolist()


def numbers(rng, n_rows, shape=""):
    """Ten correlated columns (wide: 200), and two classes (many: 100) that depend on them."""
    width, n_classes = 200 if shape == WIDE else 10, 100 if shape == MANY_CLASSES else 2
    fixed = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, width)) + rng.normal(size=(n_rows, 1))
    logits = X @ fixed.normal(size=(width, n_classes)) / width**0.5
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return pd.DataFrame(X).add_prefix("x"), pd.Series(y)


def words(rng, size, shape="", n_words=20_000):
    """Made-up words of Zipf's frequencies, in Latin letters or (non-ASCII) in Cyrillic."""
    fixed = np.random.default_rng(0)
    letters = np.array([chr(ord("а" if shape == NON_ASCII else "a") + k) for k in range(26)])
    spelled = letters[fixed.integers(26, size=(n_words, 9))].view("U9")[:, 0].tolist()
    lengths = fixed.integers(3, 10, n_words).tolist()
    vocabulary = np.array([w[:k] for w, k in zip(spelled, lengths, strict=True)], dtype=object)
    return vocabulary[(n_words ** rng.random(size)).astype(int) - 1]


def texts(rng, n_rows, shape="", n_words=20_000):
    """Texts of 12 such words (wide: 120)."""
    rows = words(rng, (n_rows, 120 if shape == WIDE else 12), shape, n_words)
    return pd.Series(map(" ".join, rows.tolist()), name="text")
