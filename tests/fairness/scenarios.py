import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression

from skconcepts.fairness import (
    FairLogisticRegression,
    FairReductionClassifier,
    FairThresholdClassifier,
)
from tests.contract.scenario import Scenario
from tests.fairness.data import applicants

X, Y = applicants(400)
X = np.column_stack([X[["skill", "postcode"]], X["sex"] == "m"])
BASE = LogisticRegression(solver="newton-cholesky", tol=1e-12)
GRID = {"max_gap": [0.02, 0.3]}
BAD = {
    "constraint": "parity",
    "max_gap": -0.1,
    "group_column": "sex",
    "drop_group": "yes",
    "objective": "f1",
    "pos_label": 7,
}
WRAPPER_BAD = BAD | {"estimator": LinearRegression(), "cv": 1, "random_state": -1}

SCENARIOS = [
    Scenario(
        FairLogisticRegression(group_column=2, gap_penalty=penalty),
        X,
        Y,
        GRID if penalty is None else {"gap_penalty": [0, 10]},
        BAD | {"gap_penalty": -1, "C": 0, "max_iter": 0, "tol": -1},
        checked=FairLogisticRegression(gap_penalty=penalty),
        min_checks=60,
        variant="bound" if penalty is None else "penalty",
    )
    for penalty in (None, 1)
] + [
    Scenario(
        FairThresholdClassifier(BASE, constraint="equalized_odds", group_column=2, random_state=0),
        X,
        Y,
        GRID,
        WRAPPER_BAD,
        checked=FairThresholdClassifier(BASE),
        min_checks=60,
        exact_weights={"estimator": FrozenEstimator(LogisticRegression().fit(X[:, :2], Y))},
    ),
    Scenario(
        FairReductionClassifier(BASE, group_column=2, random_state=0),
        X,
        Y,
        GRID,
        WRAPPER_BAD | {"max_iter": 0, "tol": -1, "verbose": -1},
        checked=FairReductionClassifier(BASE),
        min_checks=60,
        exact_weights={"cv": None},
    ),
]
