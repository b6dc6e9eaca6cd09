import numpy as np
import pandas as pd

from skconcepts.metrics import RankingScorer
from skconcepts.recommendation import (
    ImplicitMatrixFactorization,
    MatrixFactorization,
    add_unseen_pairs,
)
from tests.contract.scenario import Scenario


def ratings(n_users=40, n_items=30, share=0.6, noise=0.3, seed=0):
    """Shuffled rows of a matrix of biases plus rank 2, their ratings, and the true matrix."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(n_users, 2)) @ rng.normal(size=(2, n_items))
    truth += 3 + rng.normal(size=(n_users, 1)) + rng.normal(size=n_items)
    pairs = rng.permutation(np.argwhere(rng.random(truth.shape) < share))
    return pairs, truth[tuple(pairs.T)] + rng.normal(0, noise, len(pairs)), truth


def clicks(n_users=60, n_items=45, seed=0):
    """Each user mostly clicks the items whose number leaves the same remainder by 3."""
    rng = np.random.default_rng(seed)
    alike = np.arange(n_users)[:, None] % 3 == np.arange(n_items) % 3
    pairs = rng.permutation(np.argwhere(rng.random(alike.shape) < np.where(alike, 0.7, 0.03)))
    return pairs, rng.integers(1, 4, len(pairs))


def named(pairs):
    return pd.DataFrame({"user": [f"user {user}" for user in pairs[:, 0]], "item": pairs[:, 1]})


PAIRS, RATINGS, _ = ratings()
CLICKS, COUNTS = clicks()
BAD = {
    "n_components": -1,
    "alpha": -1,
    "user_column": "who",
    "item_column": 2,
    "random_state": "seed",
    "n_jobs": 0,
    "verbose": "yes",
}
BAD_EXPLICIT = {**BAD, "fit_biases": "no", "max_iter": 0, "tol": -1}
BAD_IMPLICIT = {**BAD, "confidence": -1, "n_iter": 0}
IMPLICIT = ImplicitMatrixFactorization(n_components=3, random_state=0)
GRID = {"n_components": [1, 3]}

SCENARIOS = [
    Scenario(MatrixFactorization(random_state=0), named(PAIRS), RATINGS, GRID, BAD_EXPLICIT),
    Scenario(
        MatrixFactorization(alpha=0.5, random_state=0),
        PAIRS,
        RATINGS,
        GRID,
        BAD_EXPLICIT,
        scoring=RankingScorer(group_column=0, threshold=3),
        variant="ridge",
    ),
    Scenario(IMPLICIT, CLICKS, None, GRID, BAD_IMPLICIT),
    Scenario(
        IMPLICIT,
        *add_unseen_pairs(named(CLICKS), COUNTS, random_state=0),
        GRID,
        BAD_IMPLICIT,
        scoring=RankingScorer(group_column="user"),
        variant="ranked",
    ),
]
