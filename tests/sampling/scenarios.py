from dataclasses import replace

from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier

from skconcepts.sampling import UpweightingDownsampler
from tests.contract.scenario import Scenario
from tests.data import rare_events

BAD = {
    "estimator": LinearRegression(),
    "factor": 0.5,
    "sampling": "all",
    "correction": "none",
    "random_state": -1,
}

SCENARIOS = [
    Scenario(
        UpweightingDownsampler(classifier, factor=3, random_state=0),
        *rare_events(),
        {"factor": [2, "auto"]},
        BAD,
        scoring="roc_auc",
        min_checks=54,
        exact_weights={"factor": 1},
        variant=variant,
    )
    for variant, classifier in {
        "log_odds": LogisticRegression(solver="newton-cholesky", tol=1e-12),
        "weights": RidgeClassifier(tol=1e-12),
    }.items()
]
SCENARIOS += [
    replace(
        SCENARIOS[0],
        estimator=clone(SCENARIOS[0].estimator).set_params(
            sampling="importance", correction=correction
        ),
        variant=f"importance-{correction}",
    )
    for correction in ("weights", "log_odds")
]
