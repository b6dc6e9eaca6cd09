"""Fair classifiers beside fairlearn, on Adult by sex, and the reports."""

from functools import cache, partial

import numpy as np
import pandas as pd
import polars as pl
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient
from scipy import sparse, stats
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks._data import reference_table, size_name
from benchmarks._runner import Case, equal, figure
from skconcepts.fairness import (
    FairLogisticRegression,
    FairReductionClassifier,
    FairThresholdClassifier,
    group_report,
    homogeneity_report,
)
from skconcepts.metrics import demographic_parity_difference, equalized_odds_difference

BASE = LogisticRegression(max_iter=1000)
MODELS = {
    "FairLogisticRegression": FairLogisticRegression,
    "FairReductionClassifier": partial(FairReductionClassifier, BASE, random_state=0),
    "FairThresholdClassifier": partial(FairThresholdClassifier, BASE, random_state=0),
}
CONSTRAINTS = {
    "demographic_parity": (DemographicParity, demographic_parity_difference),
    "equalized_odds": (EqualizedOdds, equalized_odds_difference),
}
CONTAINERS = {
    "NumPy": np.asarray,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "sparse": sparse.csr_matrix,
}


def cases(options):
    large = int(300_000 * options.scale)
    for model in MODELS:
        if options.data:
            # fairlearn's default bound, 0.01 from the overall rate, is 0.015 between the sexes.
            name = f"target: {model}.fit, Adult, parity, max_gap=0.015"
            yield name, partial(fit_adult, options, model, "demographic_parity", 0.015)
            for constraint in CONSTRAINTS:
                name = f"{model}.fit, Adult, {constraint}"
                yield name, partial(fit_adult, options, model, constraint, 0.01)
        for n_rows in (1_000, large):
            yield f"{model}.fit, {size_name(n_rows)} x 10", partial(fit_simulated, model, n_rows)
        for container in CONTAINERS:
            for n_rows in (1, large):
                name = f"{model}.predict, {size_name(n_rows)} x 10, {container}"
                yield name, partial(predict, model, n_rows, container)
    for n_rows in (1_000, large):
        yield f"group_report, {size_name(n_rows)}", partial(report, n_rows)
    for kind in ("ratings", "measurements"):
        yield f"homogeneity_report, 2k {kind}", partial(homogeneity, kind)


def peer_of(model, constraint):
    if model == "FairThresholdClassifier":
        return ThresholdOptimizer(estimator=BASE, constraints=constraint)
    return ExponentiatedGradient(BASE, CONSTRAINTS[constraint][0]())


def decisions(fitted, X, groups):
    options = {"random_state": 0} if type(fitted).__module__.startswith("fairlearn") else {}
    if isinstance(fitted, FairThresholdClassifier | ThresholdOptimizer):
        options["sensitive_features"] = groups
    return fitted.predict(X, **options)


def fitting(model, constraint, train, test, max_gap=0.01):
    def fit(make):
        return make().fit(train[0], train[1], sensitive_features=train[2])

    def outcome(fitted):
        X, y, groups = test
        predicted = decisions(fitted, X, groups)
        gap = CONSTRAINTS[constraint][1](y, predicted, sensitive_features=groups)
        return f"{np.mean(predicted == y):.4f} at {gap:.4f}"

    return Case(
        partial(fit, partial(MODELS[model], constraint=constraint, max_gap=max_gap)),
        {"fairlearn": partial(fit, partial(peer_of, model, constraint))},
        figure("test accuracy at gap", outcome, ""),
    )


def fit_adult(options, model, constraint, max_gap):
    """All 14 columns, scaled or one-hot, in the data's own split."""
    table = reference_table(options, "adult/adult")
    X, is_train = table.drop(columns=["income", "split"]), (table["split"] == "train").to_numpy()
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    y = table["income"].str.startswith(">").to_numpy(int)
    parts = (encoder.fit(X[is_train]).transform(X), y, table["sex"].to_numpy())
    train, test = ([part[rows] for part in parts] for rows in (is_train, ~is_train))
    return fitting(model, constraint, train, test, max_gap)


@cache
def simulated(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    groups, X = rng.integers(2, size=n_rows), rng.normal(size=(n_rows, 10))
    X[:, 0] += 2 * groups
    log_odds = X[:, 1:] @ np.linspace(0, 1, 9) + 1.5 * groups - 1.5
    return X, (rng.logistic(size=n_rows) < log_odds).astype(int), groups


def fit_simulated(model, n_rows):
    return fitting(model, "demographic_parity", simulated(n_rows), simulated(100_000, 1))


def predict(model, n_rows, container):
    X, y, groups = simulated(5_000)
    new_X, _, new_groups = simulated(n_rows, 1)
    X, new_X = CONTAINERS[container](X), CONTAINERS[container](new_X)

    def predictor(estimator):
        estimator.fit(X, y, sensitive_features=groups)
        return partial(decisions, estimator, new_X, new_groups)

    peers = {}
    if container in ("NumPy", "pandas"):
        peers["fairlearn"] = predictor(peer_of(model, "demographic_parity"))
    return Case(predictor(MODELS[model]()), peers, figure("selected", np.mean, ".3f"))


def report(n_rows):
    """The peer gives three of the six rates, and no interval."""
    X, y, groups = simulated(n_rows)
    predicted = (X[:, 9] > 0).astype(int)
    metrics = {m.__name__: m for m in (selection_rate, true_positive_rate, false_positive_rate)}
    frame = partial(MetricFrame, metrics=metrics, y_true=y, y_pred=predicted)
    return Case(
        lambda: group_report(y, predicted, sensitive_features=groups)[list(metrics)],
        {"fairlearn": lambda: frame(sensitive_features=groups).by_group},
        equal(),
    )


def homogeneity(kind):
    rng = np.random.default_rng(0)
    groups = np.arange(2_000) % 2
    responses = rng.normal(size=2_000) * np.where(groups, 0.95, 1)
    responses = responses.round() if kind == "ratings" else responses
    sides = [responses[groups == group] for group in (0, 1)]

    def ours():
        table = homogeneity_report(responses, sensitive_features=groups, in_group=0, random_state=0)
        return table["p_value"].item()

    def theirs():
        def difference(first, second, axis):
            return first.mean(axis) - second.mean(axis)

        squares = [(side - side.mean()) ** 2 for side in sides]
        return stats.permutation_test(squares, difference, alternative="greater").pvalue

    return Case(ours, {"SciPy": theirs}, figure("p", float, ".3f"))
