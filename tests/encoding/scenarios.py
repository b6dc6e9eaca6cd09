import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from skconcepts.encoding import HashingEncoder, TargetEncoder
from tests.contract.scenario import Scenario
from tests.data import categorical_table

X, amount = categorical_table()
TARGETS = {
    "continuous": (amount, Ridge(), "r2"),
    "binary": ((amount > 0).astype(int), LogisticRegression(), "neg_log_loss"),
    "multiclass": (
        np.array(["low", "mid", "high"])[np.digitize(amount, [-1, 1])],
        LogisticRegression(),
        "neg_log_loss",
    ),
}
BAD_TARGET = {"smooth": -1, "cv": 1, "target_type": "ordinal", "random_state": "seed"}
BAD_HASHING = {"n_features": 0, "hierarchy": 3, "sparse_output": "no", "alternate_sign": 2}

SCENARIOS = [
    *(
        Scenario(
            TargetEncoder(random_state=0),
            X,
            y,
            {"smooth": ["auto", 50]},
            BAD_TARGET,
            model,
            scoring,
            min_checks=53,
            variant=variant,
        )
        for variant, (y, model, scoring) in TARGETS.items()
    ),
    *(
        Scenario(
            encoder,
            X,
            amount,
            {"n_features": [4, 256]},
            BAD_HASHING,
            Ridge(),
            None,
            44,
            variant=variant,
        )
        for variant, encoder in {
            "default": HashingEncoder(),
            "dense": HashingEncoder(
                n_features=64,
                sparse_output=False,
                alternate_sign=True,
                hierarchy={1: "low", 2: "low"},
            ),
        }.items()
    ),
]
