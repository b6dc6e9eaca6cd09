"""How an estimator joins the contract suite.

``tests/<subpackage>/scenarios.py`` lists ``SCENARIOS``. The suite fails for a public estimator
that has none.
"""

import importlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline

from skconcepts import all_estimators

METHODS = ("transform", "predict", "predict_proba", "decision_function", "score_samples")


@dataclass
class Scenario:
    # Set up so that it really acts on X, which is data of its own kind. Seeds are fixed.
    estimator: Any
    X: Any
    y: Any
    # Values to search over. For a scorer, they are parameters of ``model``.
    grid: dict[str, list]
    # An invalid value for each parameter.
    bad_parameters: dict[str, Any]
    # The step that follows a transformer, or the estimator that a scorer scores.
    model: Any = None
    scoring: Any = None
    # How many of scikit-learn's checks must run, in its oldest supported release.
    min_checks: int = 38
    # What scikit-learn's checks are given, where ``estimator`` is tied to this X.
    checked: Any = None
    # Parameters under which the weight identities are exact, for an estimator that draws rows.
    exact_weights: dict[str, Any] = field(default_factory=dict)
    variant: str = ""
    # The attribute that holds the answer, for an estimator with no method that takes new rows.
    result: str = "labels_"

    @property
    def name(self):
        return "-".join(filter(None, [type(self.estimator).__name__, self.variant]))

    @property
    def is_scorer(self):
        return callable(self.estimator)

    def search(self, n_jobs, n_candidates=None):
        """The mean score of each candidate of the grid, in a plain Pipeline."""
        if self.is_scorer:
            steps, scoring = [("ours", self.model)], self.estimator
        else:
            steps, scoring = [("ours", self.estimator)], self.scoring
            steps += [] if self.model is None else [("model", self.model)]
        candidates = list(ParameterGrid(self.grid))[:n_candidates]
        grid = [{f"ours__{name}": [value] for name, value in c.items()} for c in candidates]
        search = GridSearchCV(
            Pipeline(steps), grid, scoring=scoring, cv=3, n_jobs=n_jobs, error_score="raise"
        )
        return search.fit(self.X, self.y).cv_results_["mean_test_score"]


def answers(fitted, X, attribute):
    """Everything that a fitted estimator, other than a scorer, says about some rows."""
    results = {name: getattr(fitted, name)(X) for name in METHODS if hasattr(fitted, name)}
    if not results and hasattr(fitted, "sample"):  # as text, so that missing values are equal
        return {"sample": np.asarray(fitted.sample(50, random_state=0)).astype(str)}
    return results or {attribute: getattr(fitted, attribute)}


def all_scenarios():
    files = sorted(Path(__file__).parents[1].glob("*/scenarios.py"))
    modules = [importlib.import_module(f"tests.{file.parent.name}.scenarios") for file in files]
    installed = {cls for _, cls in all_estimators()}
    return [s for module in modules for s in module.SCENARIOS if type(s.estimator) in installed]
