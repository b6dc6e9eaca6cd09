"""Downsampling beside imbalanced-learn, and beside training on all rows."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from imblearn.under_sampling import RandomUnderSampler
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks._data import flights, size_name
from benchmarks._runner import Case, figure
from skconcepts.encoding import TargetEncoder
from skconcepts.sampling import UpweightingDownsampler, downsample

CONTAINERS = {
    "NumPy": np.asarray,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "sparse": lambda X: sparse.csr_matrix(X * (X > 1)),
}
MODELS = {
    "logistic regression": LogisticRegression(),
    "boosting": HistGradientBoostingClassifier(random_state=0),
}


def cases(options):
    for container in CONTAINERS:
        for n_rows in (int(1_000_000 * options.scale), 2_000):
            name = f"downsample, {size_name(n_rows)} x 20, {container}"
            yield name, partial(resample, n_rows, container)
    for model in MODELS:
        for table, extra in (("flights", []), ("flights with dep_delay", ["dep_delay"])):
            for correction in ("auto", "log_odds", "weights"):
                name = f"UpweightingDownsampler.fit, {table}, {model}, {correction}"
                yield name, partial(fit_flights, model, extra, correction=correction)
            name = f"UpweightingDownsampler.fit, {table}, {model}, importance"
            yield name, partial(fit_flights, model, extra, sampling="importance")
    for n_rows in (1, 1_000, 80_000):
        yield f"UpweightingDownsampler.predict_proba, {size_name(n_rows)}", partial(predict, n_rows)


def resample(n_rows, container):
    rng = np.random.default_rng(0)
    X, y = CONTAINERS[container](rng.normal(size=(n_rows, 20))), rng.permutation(n_rows) % 20 == 0
    y = y.astype(int)
    peer_X = X.to_numpy() if container == "polars" else X  # the peer fails on a polars frame
    return Case(
        partial(downsample, X, y, factor=19, random_state=0),
        {"RandomUnderSampler": partial(RandomUnderSampler(random_state=0).fit_resample, peer_X, y)},
        figure("rows kept", lambda kept: kept[0].shape[0], ",d"),
    )


def encoded_flights(numeric_columns=()):
    levels = ["tailnum", "flight", "dest", "carrier", "origin", "hour"]
    X = flights()[[*levels, *numeric_columns]]
    y = (flights()["arr_delay"] > 180).to_numpy()
    X, new_X, y, new_y = train_test_split(X, y, stratify=y, random_state=0)
    encoder = make_pipeline(
        make_column_transformer((TargetEncoder(random_state=0), levels), remainder="passthrough"),
        StandardScaler(),
    )
    return encoder.fit_transform(X, y), encoder.transform(new_X), y, new_y


def fit_flights(model, numeric_columns, **options):
    """Keeps 5% of the negatives."""
    X, new_X, y, new_y = encoded_flights(numeric_columns)
    ours = UpweightingDownsampler(MODELS[model], factor=20, random_state=0, **options)

    def quality(fitted, peers):
        chance = fitted.predict_proba(new_X)[:, 1]
        loss = log_loss(new_y, chance) / log_loss(new_y, peers["all rows"].predict_proba(new_X))
        rate = chance.mean() / new_y.mean()
        return f"log loss {loss:.3f}x all rows', mean {rate:.3f}x the true rate"

    return Case(
        partial(ours.fit, X, y), {"all rows": partial(clone(MODELS[model]).fit, X, y)}, quality
    )


def predict(n_rows):
    """The peer is the wrapped model alone, so the ratio shows what the correction costs."""
    X, new_X, y, _ = encoded_flights()
    ours = UpweightingDownsampler(LogisticRegression(), random_state=0).fit(X, y)
    return Case(
        partial(ours.predict_proba, new_X[:n_rows]),
        {"uncorrected": partial(ours.estimator_.predict_proba, new_X[:n_rows])},
        figure("mean", lambda probabilities: probabilities[:, 1].mean()),
    )
