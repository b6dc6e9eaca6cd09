from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from skconcepts.metrics import AUCScorer, FScorer, PerplexityScorer, PrecisionScorer, RecallScorer
from tests.contract.scenario import Scenario
from tests.data import rare_events

BAD_LABEL_OPTIONS = {"average": "mean", "pos_label": 7, "labels": [1, 1], "zero_division": 2}
CLASSIFIER_SCORERS = {
    AUCScorer(): {"average": None, "multi_class": "all", "max_fpr": 2, "pos_label": 7},
    FScorer(): {"beta": -1, **BAD_LABEL_OPTIONS},
    PrecisionScorer(): BAD_LABEL_OPTIONS,
    RecallScorer(): BAD_LABEL_OPTIONS,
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
SCENARIOS += [
    Scenario(PerplexityScorer(), *rare_events(400), {"C": [0.01, 1]}, {}, LogisticRegression()),
]
