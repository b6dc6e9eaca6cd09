from sklearn.datasets import load_diabetes, load_wine

from skconcepts.neural import NeuralClassifier, NeuralRegressor
from tests.contract.scenario import Scenario

BAD_RUN = {
    "learning_rate": 0,
    "batch_size": 0,
    "device": "abacus",
    "random_state": -1,
    "verbose": -1,
}
# For each estimator that stops early.
BAD_TRAINING = BAD_RUN | {
    "max_iter": 0,
    "early_stopping": "yes",
    "validation_fraction": 1,
    "n_iter_no_change": 0,
    "tol": -1,
}
BAD_PERCEPTRON = BAD_TRAINING | {
    "hidden_layer_sizes": (8, 0),
    "activation": "step",
    "batch_norm": "yes",
    "dropout": 1,
    "l1": -1,
    "l2": -1,
    "solver": "lbfgs",
    "momentum": 1,
    "trunk": NeuralClassifier(),
    "n_frozen": 1,
}
# Few and large steps, which stop by themselves.
QUICK = {"learning_rate": 0.03, "n_iter_no_change": 2, "tol": 0.05, "random_state": 0}

SCENARIOS = [
    Scenario(
        NeuralClassifier(hidden_layer_sizes=(16,), batch_norm=True, **QUICK),
        *load_wine(return_X_y=True),
        {"activation": ["relu", "sigmoid"]},
        BAD_PERCEPTRON,
        scoring="neg_log_loss",
        min_checks=60,
    ),
    Scenario(
        NeuralRegressor(hidden_layer_sizes=(16,), **QUICK),
        *(part[:150] for part in load_diabetes(return_X_y=True)),
        {"solver": ["adam", "sgd"]},
        BAD_PERCEPTRON,
        min_checks=55,
    ),
]
