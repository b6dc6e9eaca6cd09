from dataclasses import replace

import numpy as np
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

from skconcepts.inspection import LocalSurrogateExplainer, ShapleyExplainer
from tests.contract.scenario import Scenario

RNG = np.random.default_rng(0)
X = RNG.normal(size=(45, 6))
Y = X[:, 0] * X[:, 1] + X[:, 2:].sum(axis=1)
TREE = DecisionTreeRegressor(random_state=0)
TEXTS = [" ".join(words) for words in RNG.choice([f"w{n}" for n in range(12)], (30, 5))]
LABELS = np.array(["w1" in text for text in TEXTS])
BAD = {
    "estimator": "tree",
    "response_method": "transform",
    "target": "none",
    "text_column": "none",
    "n_samples": 0,
    "n_background": 0,
    "random_state": -1,
    "n_jobs": 0,
    "verbose": -1,
}

SCENARIOS = [
    Scenario(
        explainer(clone(TREE).fit(X, Y), n_background=10, n_samples=200, random_state=0, **own),
        X,
        Y,
        {"n_background": [2, 10]},
        BAD | bad,
        model=Ridge(),
        checked=explainer(LinearRegression(), n_background=3, n_samples=100, **own),
        min_checks=45,
        variant="fitted",
    )
    for explainer, own, bad in [
        (ShapleyExplainer, {"method": "permutation"}, {"method": "kernel"}),
        (LocalSurrogateExplainer, {}, {"replace_rate": 1, "max_features": 0}),
    ]
]
SCENARIOS += [
    replace(
        scenario,
        estimator=clone(scenario.estimator).set_params(
            estimator=make_pipeline(CountVectorizer(), MultinomialNB()), n_samples=30
        ),
        X=TEXTS,
        y=LABELS,
        grid={"response_method": ["predict_proba", "log_odds"]},
        model=LogisticRegression(),
        scoring="neg_log_loss",
        checked=clone(scenario.checked).set_params(estimator=TREE),
        variant="text",
    )
    for scenario in SCENARIOS
]
