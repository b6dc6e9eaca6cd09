import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge

from skconcepts.encoding import AutoCategoryEncoder, ContrastEncoder, HashingEncoder, TargetEncoder
from tests.contract.scenario import Scenario
from tests.data import categorical_table

X, amount = categorical_table()
TARGETS = {
    "continuous": (amount, Ridge(), "r2"),
    "binary": ((amount > 0).astype(int), LogisticRegression(max_iter=1000), "neg_log_loss"),
    "multiclass": (
        np.array(["low", "mid", "high"])[np.digitize(amount, [-1, 1])],
        LogisticRegression(max_iter=1000),
        "neg_log_loss",
    ),
}
BAD_SHARED = {"cv": 1, "target_type": "ordinal", "interactions": ["city"], "random_state": "seed"}
BAD_TARGET = {"smooth": -1, "joint": "yes", "add_counts": None, **BAD_SHARED}
BAD_AUTO = {"overrides": {"city": "guess"}, "max_one_hot": -1, "n_hash_features": 0, **BAD_SHARED}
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
SCENARIOS += [
    Scenario(
        TargetEncoder(interactions="auto", joint=True, add_counts=True, random_state=0),
        X,
        TARGETS[variant][0],
        {"joint": [False, True], "interactions": [None, [("city", "size")]]},
        BAD_TARGET,
        *TARGETS[variant][1:],
        min_checks=53,
        # One check wants fit_transform within 0.01 of transform, which no out-of-fold count is.
        checked=TargetEncoder(interactions="auto", joint=True),
        exact_weights={"interactions": [(0, 2), (0, 1, 2)]},
        variant=f"all options-{variant}",
    )
    for variant in ("continuous", "multiclass")
]
SCENARIOS += [
    Scenario(
        ContrastEncoder(coding=coding),
        X,
        amount,
        {"coding": ["sum", "binary"]},
        {"coding": "treatment"},
        Ridge(),
        min_checks=44,
        variant=coding,
    )
    for coding in ("helmert", "binary")
]
MIXED = X.assign(
    price=np.where(np.arange(400) % 9, amount / 3 + np.sin(np.arange(400)), np.nan),
    day=pd.date_range("2020-01-01", periods=400, freq="17h"),
)
SCENARIOS.append(
    Scenario(
        AutoCategoryEncoder(random_state=0),
        MIXED,
        amount,
        {"max_one_hot": [2, 12]},
        BAD_AUTO,
        Ridge(),
        min_checks=51,
        exact_weights={
            "interactions": None,
            "overrides": {"shop": "target", "day": "date", "price": "number"},
        },
    )
)
