import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes, load_digits, load_wine
from sklearn.linear_model import Ridge

from skconcepts.metrics import IoUScorer, WassersteinScorer
from skconcepts.neural import (
    AttentionClassifier,
    ConvClassifier,
    ConvSegmenter,
    EntityEmbeddingEncoder,
    GANSynthesizer,
    GatedEnsembleClassifier,
    NeuralClassifier,
    NeuralRegressor,
    SemiSupervisedGAN,
)
from tests.contract.scenario import Scenario
from tests.data import categorical_table
from tests.neural import pretrained_scenarios
from tests.neural.samples import motif_signals, ordered_texts, squares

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
BAD_CONV = BAD_TRAINING | {
    "n_dims": 3,
    "input_shape": (0, 8),
    "channels_first": "yes",
    "channels": (),
    "kernel_size": 2,
    "batch_norm": "yes",
    "dropout": 1,
    "l2": -1,
}
BAD_GAN = BAD_RUN | {"n_latent": 0, "hidden_layer_sizes": (), "n_steps": 0}
# Few and large steps, which stop by themselves.
QUICK = {
    "learning_rate": 0.03,
    "batch_size": 48,
    "n_iter_no_change": 2,
    "tol": 0.1,
    "random_state": 0,
}
BRIEF = {"hidden_layer_sizes": 8, "learning_rate": 0.03, "batch_size": 32, "random_state": 0}
WINE, DIGITS = load_wine(return_X_y=True), load_digits(n_class=3)

CLASSIFYING_CONV = {
    "grid": {"pooling": ["max", "average"]},
    "bad_parameters": BAD_CONV | {"pooling": "min", "global_pooling": 2, "hidden_layer_sizes": 0},
    "scoring": "neg_log_loss",
    "min_checks": 54,
}
SCENARIOS = [
    *pretrained_scenarios.SCENARIOS,
    Scenario(
        NeuralClassifier(hidden_layer_sizes=16, batch_norm=True, **QUICK),
        *WINE,
        {"activation": ["relu", "sigmoid"]},
        BAD_PERCEPTRON,
        scoring="neg_log_loss",
        min_checks=60,
    ),
    Scenario(
        NeuralRegressor(hidden_layer_sizes=16, **QUICK),
        *(part[:150] for part in load_diabetes(return_X_y=True)),
        {"solver": ["adam", "sgd"]},
        BAD_PERCEPTRON,
        min_checks=55,
    ),
    Scenario(
        GatedEnsembleClassifier(hidden_layer_sizes=8, **QUICK),
        *WINE,
        {"n_members": [1, 3]},
        BAD_TRAINING | {"n_members": 0, "hidden_layer_sizes": 0, "dropout": 1, "l2": -1},
        scoring="neg_log_loss",
        min_checks=54,
    ),
    Scenario(
        EntityEmbeddingEncoder(hidden_layer_sizes=8, n_folds=3, **QUICK),
        *categorical_table(150),
        {"n_components": [1, 3]},
        BAD_RUN
        | {"max_iter": 0, "n_iter_no_change": 0, "tol": -1, "dropout": 1, "shrinkage": -1}
        | {"n_components": 0, "n_folds": 1, "target_type": "dates", "hidden_layer_sizes": 0},
        model=Ridge(),
        min_checks=45,
    ),
    Scenario(
        ConvClassifier(channels=(4, 4), hidden_layer_sizes=8, **QUICK),
        DIGITS.images[:90],
        DIGITS.target[:90],
        variant="images",
        **CLASSIFYING_CONV,
    ),
    Scenario(
        ConvClassifier(n_dims=1, channels=(4, 4), hidden_layer_sizes=8, **QUICK),
        *motif_signals(60),
        variant="ragged",
        **CLASSIFYING_CONV,
    ),
    Scenario(
        ConvSegmenter(channels=(4, 4), **QUICK),
        *squares(60, side=9),
        {"channels": [2, (4, 4)]},
        BAD_CONV,
        scoring=IoUScorer(),
    ),
    Scenario(
        AttentionClassifier(head_size=4, **QUICK),
        *ordered_texts(90),
        {"positional_encoding": [False, True]},
        BAD_TRAINING
        | {"analyzer": "line", "min_frequency": 0, "max_length": 2, "positional_encoding": "yes"}
        | {"head_size": 0, "n_heads": 0, "n_layers": 0, "dropout": 1, "l2": -1},
        scoring="neg_log_loss",
        min_checks=53,
    ),
    Scenario(
        GANSynthesizer(n_steps=3, **BRIEF),
        pd.DataFrame({"alcohol": WINE[0][:, 0], "proline": WINE[0][:, -1], "kind": WINE[1] > 0}),
        None,
        {"loss": ["wasserstein", "classic"]},
        BAD_GAN
        | {"loss": "hinge", "gradient_penalty": 0, "n_critic": 0, "categorical_features": ["age"]},
        scoring=WassersteinScorer(n_samples=200),
    ),
    Scenario(
        SemiSupervisedGAN(n_steps=20, **BRIEF),
        WINE[0],
        np.where(np.arange(len(WINE[1])) % 3, -1, WINE[1]),
        {"n_steps": [1, 20]},
        BAD_GAN | {"unlabeled_weight": -1, "noise": -1},
        min_checks=54,
    ),
]
