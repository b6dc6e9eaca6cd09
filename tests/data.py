"""Small seeded data sets that several test modules use."""

import numpy as np
import pandas as pd


def categorical_table(n_rows=400, seed=0):
    """Text, integer and gappy columns, and a continuous target that depends on them."""
    rng = np.random.default_rng(seed)
    city, shop = rng.integers(8, size=n_rows), rng.integers(60, size=n_rows)
    X = pd.DataFrame(
        {
            "city": [f"city {code}" for code in city],
            "shop": shop,
            "size": rng.choice(np.array(["S", "M", "L", None]), n_rows),
        }
    )
    return X, rng.normal(size=8)[city] + rng.normal(size=60)[shop] + rng.normal(size=n_rows)


def rare_events(n_rows=3000, intercept=-3.0, seed=0):
    """Three numeric columns, and a logistic outcome."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, (rng.logistic(size=n_rows) < intercept + X @ [1.0, -0.5, 0.0]).astype(int)
