"""CopulaSynthesizer beside the copulas package."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy.stats import ks_2samp
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from benchmarks._data import flights, reference_table, size_name
from benchmarks._runner import Case, figure
from skconcepts.preprocessing import CopulaSynthesizer

CONTAINERS = {"pandas": lambda table: table, "polars": pl.from_pandas, "NumPy": np.asarray}


def cases(options):
    if options.data:
        yield "target: synthetic Adult, normal marginals", partial(adult, options, quick=True)
        yield (
            "target: synthetic Adult, 2k rows, default marginals",
            partial(adult, options, False, 2000),
        )
        yield "target (long): synthetic Adult, default marginals", partial(adult, options, False)
    for n_rows in (int(300_000 * options.scale), 1_000):
        for container in CONTAINERS:
            name = f"synthesise flights, {size_name(n_rows)} x 19, {container}"
            yield name, partial(synthesise, n_rows, container)
    yield "synthesise one flight", one_row


def with_copulas(table, **options):
    """The package takes only numbers. As in SDV, a level gets a share of [0, 1] to be drawn in."""
    from copulas.multivariate import GaussianMultivariate

    rng, numbers, edges = np.random.default_rng(0), table.copy(), {}
    for name in table.select_dtypes("category"):
        shares = table[name].value_counts(normalize=True)
        edges[name], at = shares.cumsum(), shares.index.get_indexer(table[name])
        numbers[name] = edges[name].to_numpy()[at] - rng.random(len(at)) * shares.to_numpy()[at]
    model = GaussianMultivariate(random_state=0, **options)
    with warnings.catch_warnings(action="ignore"):
        model.fit(numbers)
        drawn = model.sample(len(table))
    for name, ends in edges.items():
        drawn[name] = ends.index[ends.to_numpy()[:-1].searchsorted(drawn[name])]
    return drawn


def adult(options, quick, n_rows=None):
    table = reference_table(options, "adult/adult")
    is_train = table.pop("split") == "train"
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    train, test = table[is_train][:n_rows].reset_index(drop=True), table[~is_train]

    def quality(ours, peers):
        report = []
        for name, rows in {"ours": ours, **peers, "real rows": train}.items():
            model = HistGradientBoostingClassifier(random_state=0)
            model.fit(rows.drop(columns="income"), rows["income"])
            X, y = test.drop(columns="income"), test["income"]
            auc = roc_auc_score(y, model.predict_proba(X)[:, 1])
            report.append(f"{name} {auc:.3f} and {model.score(X, y):.3f}")
        return f"AUC and accuracy on real test rows: {', '.join(report)}"

    settings = {"distribution": "copulas.univariate.GaussianUnivariate"} if quick else {}
    return Case(
        lambda: CopulaSynthesizer(random_state=0).fit(train).sample(len(train)),
        {"copulas": partial(with_copulas, train, **settings)},
        quality,
    )


def flight_table(n_rows):
    table = flights().drop(columns="rownames").sample(n_rows, replace=True, random_state=0)
    return table.assign(time_hour=pd.to_datetime(table["time_hour"]))


def synthesise(n_rows, container):
    table = flight_table(n_rows)
    X = CONTAINERS[container](table)

    def gap(drawn):
        return ks_2samp(np.array(pd.DataFrame(drawn)[5], float), table["dep_delay"]).statistic

    return Case(
        lambda: CopulaSynthesizer(random_state=0).fit(X).sample(n_rows),
        {},
        figure("KS distance of the delays", lambda drawn: gap(np.asarray(drawn))),
    )


def one_row():
    model = CopulaSynthesizer().fit(flight_table(10_000))
    return Case(model.sample, {}, figure("rows", len, "d"))
