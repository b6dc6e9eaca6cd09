import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from skconcepts.metrics import AUCScorer, PerplexityScorer, WassersteinScorer
from skconcepts.preprocessing import (
    ActivationTransformer,
    CopulaSynthesizer,
    InformationGainSelector,
    LogOddsTransformer,
    ZScoreOutlierDetector,
)
from tests.contract.scenario import Scenario
from tests.data import categorical_table, rare_events

X, Y = rare_events(400, intercept=0)
WITH_ID = pd.DataFrame(X, columns=[*"abc"]).assign(id=np.arange(400))
IS_INLIER = np.where(abs(X).max(axis=1) > 2.3, -1, 1)
MIXED = categorical_table()[0].assign(x=X[:, 0], day=pd.date_range("2020-01-01", periods=400))

SCENARIOS = [
    *(
        Scenario(
            ActivationTransformer(activation=activation),
            X,
            Y,
            {"activation": ["relu", "softmax"]},
            {"activation": "step"},
            LogisticRegression(),
            PerplexityScorer(),
            variant=activation,
        )
        for activation in ("sigmoid", "tanh", "relu", "softmax")
    ),
    Scenario(
        LogOddsTransformer(),
        expit(X),
        Y,
        {"eps": [1e-15, 0.4]},
        {"eps": 0.5, "out_of_range": "wrap"},
        LogisticRegression(),
        PerplexityScorer(),
    ),
    *(
        Scenario(
            ZScoreOutlierDetector(method=method, threshold=threshold),
            X,
            IS_INLIER,
            {"threshold": [1.5, 2.3]},
            {"method": "mode", "threshold": 0, "distribution": "cauchy"},
            scoring="accuracy",
            variant=method,
        )
        for method, threshold in (("classic", 2.5), ("median", 2.0))
    ),
    Scenario(
        InformationGainSelector(),
        WITH_ID,
        Y,
        {"k": [1, 2]},
        {"k": 0, "alpha": 2, "n_bins": 1, "categorical_features": ["z"], "target_type": "ranks"},
        LogisticRegression(),
        AUCScorer(),
    ),
    Scenario(
        CopulaSynthesizer(random_state=0),
        MIXED,
        None,
        {"n_quantiles": [2, 100]},
        {"n_quantiles": 1, "categorical_features": ["z"], "random_state": -1, "verbose": "yes"},
        scoring=WassersteinScorer(n_samples=200, n_projections=10),
    ),
]
