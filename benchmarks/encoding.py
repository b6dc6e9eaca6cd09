"""The encoders beside scikit-learn's and category_encoders'."""

from functools import partial

import category_encoders
import numpy as np
import pandas as pd
from sklearn import preprocessing
from sklearn.feature_extraction import FeatureHasher
from sklearn.metrics import roc_auc_score

from benchmarks._data import CONTAINERS, size_name, string_table
from benchmarks._encoding_accuracy import accuracy_cases
from benchmarks._runner import Case, equal, figure
from skconcepts.encoding import AutoCategoryEncoder, ContrastEncoder, HashingEncoder, TargetEncoder

CONTRASTS = {
    "binary": category_encoders.BinaryEncoder,
    "helmert": category_encoders.HelmertEncoder,
    "sum": category_encoders.SumEncoder,
    "backward_difference": category_encoders.BackwardDifferenceEncoder,
    "polynomial": category_encoders.PolynomialEncoder,
}


def cases(options):
    large = int(1_000_000 * options.scale)
    for container in CONTAINERS:
        for n_rows in (large, 1_000):
            name = f"TargetEncoder.fit_transform, {size_name(n_rows)} x 4, {container}"
            yield name, partial(target_fit_transform, n_rows, container)
        for n_rows in (large, 1_000, 1):
            size = f"{size_name(n_rows)} x 4, {container}"
            yield (
                f"TargetEncoder.transform, {size}",
                partial(transform, large, n_rows, container, not options.no_peers),
            )
            yield f"HashingEncoder.transform, {size}", partial(hashing, n_rows, container)
    size, arrow = f"{size_name(large)} x 4", "pandas Arrow"
    yield (
        f"TargetEncoder.fit_transform, {size}, Cyrillic",
        partial(target_fit_transform, large, arrow, prefix="уровень"),
    )
    yield (
        f"HashingEncoder.transform, {size}, beside category_encoders",
        partial(hashing_dense, large),
    )
    for n_rows in (large, 1_000):
        for coding in CONTRASTS:
            yield (
                f"ContrastEncoder.fit_transform, {size_name(n_rows)} x 1, {coding}",
                partial(contrast, n_rows, coding),
            )
        yield f"AutoCategoryEncoder.fit_transform, {size_name(n_rows)} x 4", partial(auto, n_rows)
    for n_rows in (large, 1):
        yield (
            f"AutoCategoryEncoder.transform, {size_name(n_rows)} x 4",
            partial(auto_transform, large, n_rows),
        )
    yield from accuracy_cases(options)


def target_encoders(container="pandas", target_type="auto"):
    encoders = {
        "ours": TargetEncoder(random_state=0),
        "scikit-learn": preprocessing.TargetEncoder(target_type=target_type),
    }
    if container != "polars":  # which category_encoders refuses
        encoders["category_encoders"] = category_encoders.TargetEncoder()
    return encoders


def as_case(work, encoders, quality):
    peers = {name: partial(work, encoder) for name, encoder in encoders.items()}
    return Case(peers.pop("ours"), peers, quality)


def auc_of_sum(y):
    return figure(
        "AUC of the sum", lambda encoded: roc_auc_score(y, np.asarray(encoded).sum(1)), ".3f"
    )


def target_fit_transform(n_rows, container, prefix="level"):
    table, y = string_table(n_rows, prefix=prefix)
    X = CONTAINERS[container](table)
    return as_case(lambda e: e.fit_transform(X, y), target_encoders(container), auc_of_sum(y))


def transform(n_fitted, n_rows, container, with_peers):
    (table, y), (new_table, new_y) = string_table(n_fitted), string_table(n_rows, seed=1)
    X, new_X = CONTAINERS[container](table), CONTAINERS[container](new_table)
    encoders = target_encoders(container) if with_peers else {"ours": TargetEncoder()}
    encoders = {name: encoder.fit(X, y) for name, encoder in encoders.items()}
    mean = figure("mean", lambda encoded: np.asarray(encoded).mean(), ".3f")
    return as_case(
        lambda e: e.transform(new_X), encoders, auc_of_sum(new_y) if n_rows > 1 else mean
    )


def hashing(n_rows, container):
    table, _ = string_table(n_rows)
    X = CONTAINERS[container](table)
    ready_made = (table.columns.to_numpy(dtype=object) + "=" + table.to_numpy()).tolist()
    peer = FeatureHasher(input_type="string", alternate_sign=False)
    return Case(
        partial(HashingEncoder().fit(X).transform, X),
        {"FeatureHasher": partial(peer.transform, ready_made)},
        figure("buckets used", lambda counts: len(np.unique(counts.indices)), ",d"),
    )


def hashing_dense(n_rows):
    """At category_encoders' default width, 8, since its output is dense."""
    X = CONTAINERS["pandas Arrow"](string_table(n_rows)[0])
    encoders = {
        "ours": HashingEncoder(n_features=8, sparse_output=False).fit(X),
        "category_encoders": category_encoders.HashingEncoder(max_process=1).fit(X[:100]),
    }
    total = figure("total", lambda counts: np.asarray(counts).sum(), ",.0f")
    return as_case(lambda encoder: encoder.transform(X), encoders, total)


def contrast(n_rows, coding):
    """Twenty levels, which first appear in sorted order, as the peer needs to number them alike."""
    codes = np.append(np.arange(20), np.random.default_rng(0).integers(20, size=n_rows - 20))
    X = pd.DataFrame(
        {"c": np.array([f"level_{code:02}" for code in range(20)])[codes]}, dtype="string[pyarrow]"
    )
    encoders = {"ours": ContrastEncoder(coding=coding), "category_encoders": CONTRASTS[coding]()}
    return as_case(lambda encoder: encoder.fit_transform(X), encoders, equal())


def auto(n_rows):
    table, y = string_table(n_rows)
    X = CONTAINERS["pandas Arrow"](table)
    encoders = {
        "ours": AutoCategoryEncoder(random_state=0),
        "scikit-learn": preprocessing.TargetEncoder(),
    }
    return as_case(
        lambda e: e.fit_transform(X, y), encoders, figure("outputs", lambda r: r.shape[1], "d")
    )


def auto_transform(n_fitted, n_rows):
    (table, y), (new_table, _) = string_table(n_fitted), string_table(n_rows, seed=1)
    X, new_X = (CONTAINERS["pandas Arrow"](part) for part in (table, new_table))
    encoders = {
        "ours": AutoCategoryEncoder(random_state=0),
        "scikit-learn": preprocessing.TargetEncoder(),
    }
    encoders = {name: encoder.fit(X, y) for name, encoder in encoders.items()}
    return as_case(
        lambda e: e.transform(new_X), encoders, figure("outputs", lambda r: r.shape[1], "d")
    )
