import numpy as np
from sklearn.base import clone

from skconcepts.optimize import BinPacker, TourOptimizer
from tests.contract.scenario import Scenario

RNG = np.random.default_rng(0)
BAD_BUDGET = {"n_iter": -1, "time_limit": 0, "random_state": -1, "verbose": "yes"}


def minus(attribute):
    return lambda pipeline, X, y=None: -getattr(clone(pipeline).fit(X)[-1], attribute)


SCENARIOS = [
    Scenario(
        TourOptimizer(random_state=0),
        RNG.random((240, 2)),
        None,
        {"n_iter": [0, 500]},
        {"metric": "crow", **BAD_BUDGET},
        scoring=minus("length_"),
        result="tour_",
    ),
    Scenario(
        BinPacker(150, random_state=0),
        RNG.integers(20, 100, (600, 1)),
        None,
        {"n_iter": [0, 20_000]},
        {"capacity": 0, **BAD_BUDGET},
        scoring=minus("n_bins_"),
        checked=BinPacker(random_state=0),
    ),
]
