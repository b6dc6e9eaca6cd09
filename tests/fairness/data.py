import numpy as np
import pandas as pd


def applicants(n_rows, seed=0):
    """An outcome that favours men and the north, and a postcode that gives sex away."""
    rng = np.random.default_rng(seed)
    male, north = rng.random(n_rows) < 0.6, rng.random(n_rows) < 0.4
    skill = rng.normal(size=n_rows) + 0.5 * north
    X = pd.DataFrame(
        {
            "skill": skill,
            "sex": np.where(male, "m", "f"),
            "postcode": 2.0 * male + rng.normal(0, 0.7, n_rows),
            "region": np.where(north, "north", "south"),
        }
    )
    return X, (rng.logistic(size=n_rows) < 2 * skill + 2 * male - 2).astype(int)
