import numpy as np

from skconcepts.bayes import MCMCClassifier, MCMCRegressor
from tests.contract.scenario import Scenario
from tests.data import rare_events

X, Y = rare_events(150, intercept=0)
NOISY = X[:, 0] - X[:, 1] + np.random.default_rng(1).normal(size=len(X))
BAD = {
    "coef_prior": (0, -1),
    "intercept_prior": 3,
    "prior_scale": 0,
    "fit_intercept": "yes",
    "n_draws": 2,
    "n_chains": 0,
    "random_state": "seed",
}
GRID = {"prior_scale": [0.01, 2.5]}

SCENARIOS = [
    Scenario(MCMCRegressor(random_state=0), X, NOISY, GRID, BAD | {"noise": 0, "noise_prior": -1}),
    *(
        Scenario(
            MCMCClassifier(n_draws=50, n_warmup=50, random_state=0),
            X,
            y,
            GRID,
            BAD | {"n_warmup": -1, "verbose": "yes"},
            scoring="neg_log_loss",
            variant=variant,
        )
        for variant, y in (("binary", Y), ("multiclass", np.digitize(NOISY, [-1, 1])))
    ),
]
