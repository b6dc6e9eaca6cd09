from sklearn.svm import LinearSVC

from skconcepts.model_selection import EvolutionarySearchCV
from tests.contract.scenario import Scenario
from tests.data import rare_events

X, Y = rare_events(120, intercept=0)
SPACE = {"C": [0.03, 0.1, 0.3, 1.0, 3.0]}

SCENARIOS = [
    Scenario(
        EvolutionarySearchCV(
            LinearSVC(random_state=0),
            SPACE,
            n_iter=3,
            population_size=2,
            cv=2,
            random_state=0,
            error_score="raise",
        ),
        X,
        Y,
        {"param_distributions": [SPACE, {"C": [1e-6]}]},
        {
            "estimator": "model",
            "param_distributions": 3,
            "n_iter": 0,
            "population_size": 1,
            "generation_size": 0,
            "scoring": "luck",
            "n_jobs": "all",
            "refit": 3.5,
            "cv": "folds",
            "verbose": "yes",
            "pre_dispatch": 0.5,
            "random_state": -1,
            "error_score": "skip",
            "return_train_score": "yes",
        },
        scoring="roc_auc",
    )
]
