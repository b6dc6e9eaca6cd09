import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KernelDensity, KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier

from skconcepts.metrics import (
    AccuracyScorer,
    AUCScorer,
    AveragePrecisionScorer,
    FairnessScorer,
    FScorer,
    IoUScorer,
    PerplexityScorer,
    PrecisionScorer,
    RankingScorer,
    RecallScorer,
    WassersteinScorer,
)
from tests.contract.scenario import Scenario
from tests.data import rare_events

BAD_LABEL_OPTIONS = {"average": "mean", "pos_label": 7, "labels": [1, 1], "zero_division": 2}
CLASSIFIER_SCORERS = {
    AUCScorer(): {"average": None, "multi_class": "all", "max_fpr": 2, "pos_label": 7},
    FScorer(): {"beta": -1, **BAD_LABEL_OPTIONS},
    PrecisionScorer(): BAD_LABEL_OPTIONS,
    RecallScorer(): BAD_LABEL_OPTIONS,
    AccuracyScorer(): {},
    AveragePrecisionScorer(): {"average": None, "pos_label": 7},
}

SCENARIOS = [
    Scenario(
        scorer,
        *rare_events(400, intercept=0),
        {"max_depth": [1, 4]},
        bad,
        DecisionTreeClassifier(max_depth=3, random_state=0),
    )
    for scorer, bad in CLASSIFIER_SCORERS.items()
]

X, Y = rare_events(400, intercept=0)
GROUPED = pd.DataFrame(X, columns=[*"abc"]).assign(user=np.arange(400) % 15, sex=X[:, 1] > 0)
BOXES = np.c_[X[:, :2], X[:, :2] + 1 + abs(X[:, 2:])]
BAD_DISTANCE = {"p": 0.5, "method": "near", "n_projections": 0, "n_samples": 0, "random_state": "x"}

SCENARIOS += [
    Scenario(PerplexityScorer(), *rare_events(400), {"C": [0.01, 1]}, {}, LogisticRegression()),
    Scenario(
        IoUScorer(),
        X,
        BOXES,
        {"n_neighbors": [2, 50]},
        {"kind": "dots", "box_format": "yxyx", "generalized": 2, "background": "sky"},
        KNeighborsRegressor(),
    ),
    Scenario(WassersteinScorer(), X, BOXES[:, 2:], {"alpha": [1, 1000]}, BAD_DISTANCE, Ridge()),
    Scenario(
        WassersteinScorer(n_samples=200, n_projections=10),
        X,
        Y,
        {"bandwidth": [0.1, 3]},
        BAD_DISTANCE,
        KernelDensity(),
        variant="generator",
    ),
    *(
        Scenario(
            RankingScorer(metric=metric, k=3, group_column="user"),
            GROUPED,
            Y,
            {"max_depth": [1, 4]},
            {
                "metric": "map",
                "k": 0,
                "group_column": "nobody",
                "threshold": "high",
                "weighting": "rows",
                "zero_division": 2,
            },
            DecisionTreeClassifier(max_depth=3, random_state=0),
            variant=metric,
        )
        for metric in ("ndcg", "recall")
    ),
    Scenario(
        FairnessScorer(metric="equalized_odds", group_column="sex"),
        GROUPED,
        Y,
        {"max_depth": [1, 4]},
        {"metric": "luck", "group_column": 1.5, "method": "ratio", "pos_label": 7},
        DecisionTreeClassifier(max_depth=3, random_state=0),
    ),
]
