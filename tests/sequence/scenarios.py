import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from skconcepts.metrics import KeystrokeScorer, PerplexityScorer
from skconcepts.sequence import (
    HiddenMarkovModel,
    MarkovChain,
    MarkovChainClassifier,
    NGramLanguageModel,
)
from tests.contract.scenario import Scenario

RNG = np.random.default_rng(0)
PAGES = np.array(["home", "search", "item", "basket"], dtype=object)
LABELS = np.arange(90) % 2


def walk(stay):
    """A round of the pages that lingers on each, of 3 to 24 steps."""
    return (RNG.random(RNG.integers(3, 25)) > stay).cumsum() % 4


WALKS = [walk(0.75 if label else 0.55) for label in LABELS]
VISITS = [PAGES[steps].tolist() for steps in WALKS]
VISITS[3][1] = None
READINGS = [np.c_[steps, steps % 2] + RNG.normal(0, 0.3, (len(steps), 2)) for steps in WALKS]
TEXTS = pd.Series([" ".join(PAGES[steps]).replace("item", "home page", 1) for steps in WALKS])

BAD_CHAIN = {"order": -1, "smoothing": "laplace"}
BAD_HMM = {
    "n_states": 0,
    "emission": "poisson",
    "covariance_type": "tied",
    "n_init": 0,
    "max_iter": 0,
    "tol": -1,
    "smoothing": -1,
    "min_variance": 0,
    "init": {"prior": 1},
    "random_state": "seed",
    "n_jobs": 0,
    "verbose": "yes",
}
BAD_LANGUAGE_MODEL = {
    "order": 0,
    "analyzer": "char_wb",
    "lowercase": "yes",
    "punctuation": None,
    "min_count": 0,
}


def hmm(variant, X, **parameters):
    model = HiddenMarkovModel(3, n_init=3, tol=1e-3, random_state=0, **parameters)
    return Scenario(model, X, None, {"n_states": [1, 3]}, BAD_HMM, variant=variant)


SCENARIOS = [
    Scenario(
        MarkovChain(order=2),
        VISITS,
        None,
        {"order": [0, 1]},
        {**BAD_CHAIN, "sparse_output": "no"},
        scoring=PerplexityScorer(),
    ),
    Scenario(
        MarkovChain(sparse_output=False),
        pd.DataFrame([visit + [None] * (24 - len(visit)) for visit in VISITS]).add_prefix("step "),
        LABELS,
        {"order": [0, 1]},
        {**BAD_CHAIN, "sparse_output": "no"},
        LogisticRegression(),
        "neg_log_loss",
        variant="features",
    ),
    *(
        Scenario(
            MarkovChainClassifier(positional=positional),
            VISITS,
            LABELS,
            {"order": [0, 1]},
            {**BAD_CHAIN, "positional": "yes"},
            scoring="neg_log_loss",
            min_checks=55,
            variant="positional" if positional else "",
        )
        for positional in (False, True)
    ),
    hmm("categorical", VISITS),
    hmm("diag", READINGS, emission="gaussian"),
    hmm("full", READINGS, emission="gaussian", covariance_type="full"),
    Scenario(NGramLanguageModel(), TEXTS, None, {"order": [1, 2]}, BAD_LANGUAGE_MODEL),
    Scenario(
        KeystrokeScorer(), TEXTS, None, {"order": [1, 2]}, {"confidence": 1}, NGramLanguageModel()
    ),
]
