"""A parameter search that breeds its candidates."""

import re
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import RandomizedSearchCV
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.base import Estimator
from skconcepts._core.columns import object_array
from skconcepts._core.wrapping import routing_enabled
from skconcepts.optimize import evolve

Candidate = dict[str, Any]


class EvolutionarySearchCV(RandomizedSearchCV, Estimator):
    """``RandomizedSearchCV``, with candidates bred from the best so far.

    The search is :func:`skconcepts.optimize.evolve`. It evaluates no candidate twice, and scores
    all on the same folds, even if ``cv`` shuffles without a seed.

    Parameters
    ----------
    estimator : estimator
        What to tune.
    param_distributions : dict or list of dicts
        For each parameter, a list of choices or a SciPy distribution.
    n_iter : int, default=50
        How many candidates to evaluate, unless there are fewer.
    population_size : int, default=10
        How many are spread over the space at first, and how many of the best are parents later.
    generation_size : int or "auto", default="auto"
        How many are evaluated together after that. "auto" is ``n_iter // 40``, from 3 to 50. At
        most this many times the number of folds run in parallel.
    scoring, refit : as in ``RandomizedSearchCV``
        Of several metrics, the search follows the one that ``refit`` names, or else the first.
    n_jobs, cv, pre_dispatch, error_score, return_train_score : as in ``RandomizedSearchCV``
        A candidate whose fits fail ranks last, and the search goes on.
    verbose : int, default=0
        Show a progress bar over the generations, and scikit-learn's messages.
    random_state : int, RandomState or None, default=None
        Seeds the search. The result does not depend on ``n_jobs``.

    Attributes
    ----------
    cv_results_ : dict of arrays
        As in ``RandomizedSearchCV``, with each candidate's ``"generation"``.
    best_estimator_, best_params_, best_score_, best_index_ : as in ``RandomizedSearchCV``
        So are ``scorer_``, ``n_splits_``, ``refit_time_``, ``multimetric_``, ``classes_``,
        ``n_features_in_`` and ``feature_names_in_``.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> from skconcepts.model_selection import EvolutionarySearchCV
    >>> space = {"C": loguniform(1e-3, 1e3), "kernel": ["rbf", "sigmoid"]}
    >>> search = EvolutionarySearchCV(SVC(), space, n_iter=16, random_state=0)
    >>> search.fit(*load_iris(return_X_y=True)).best_params_["kernel"]
    'rbf'
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 50,
        population_size: int = 10,
        generation_size: int | str = "auto",
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            param_distributions,
            n_iter=n_iter,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            random_state=random_state,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.population_size = population_size
        self.generation_size = generation_size

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> float:
        """Score the best estimator, by the metric that chose it."""
        if sample_weight is None:
            return super().score(X, y, **params)
        if routing_enabled() or params or not self.refit:
            return super().score(X, y, sample_weight=sample_weight, **params)
        check_is_fitted(self)
        scorer = self.scorer_[self.refit] if isinstance(self.scorer_, dict) else self.scorer_
        score = scorer(self.best_estimator_, X, y, sample_weight=sample_weight)
        return score[self.refit] if isinstance(score, dict) else score

    def _run_search(self, evaluate_candidates: Any) -> None:
        trials = _Trials(self, evaluate_candidates)
        given = self.param_distributions
        with warnings.catch_warnings():
            # It would be repeated, with every score so far, for each generation.
            warnings.filterwarnings("ignore", "One or more of the (test|train) scores")
            evolve(
                trials.evaluate,
                list(map(_tuples_as_choices, [given] if isinstance(given, Mapping) else given)),
                n_iter=self.n_iter,
                population_size=self.population_size,
                generation_size=self.generation_size,
                batched=True,
                random_state=self.random_state,
                verbose=self.verbose,
            )
        trials.finish()


def _tuples_as_choices(variables: Any) -> Any:
    if not isinstance(variables, Mapping):
        raise TypeError(f"param_distributions must hold dicts; got {variables!r:.80}.")
    return {name: list(v) if isinstance(v, tuple) else v for name, v in variables.items()}


class _SameFolds:
    """Gives every generation the folds that a splitter gave the first."""

    def __init__(self, splitter: Any) -> None:
        self.splitter = splitter
        self.folds: list[Any] = []

    def split(self, *data: Any, **params: Any) -> Iterator[Any]:
        self.folds = self.folds or list(self.splitter.split(*data, **params))
        return iter(self.folds)


class _Trials:
    """Evaluates generations, and keeps those that scikit-learn drops because every fit failed."""

    def __init__(self, search: EvolutionarySearchCV, evaluate_candidates: Any) -> None:
        self.search, self.evaluate_candidates = search, evaluate_candidates
        self.folds = _SameFolds(search.cv) if hasattr(search.cv, "split") else None
        self.results: dict[str, Any] = {}
        self.generation = -1
        self.dropped: list[tuple[int, Candidate]] = []
        self.failure = ValueError()

    def evaluate(self, candidates: list[Candidate]) -> Any:
        self.generation += 1
        labels = {"generation": [self.generation] * len(candidates)}
        try:
            self.results = self.evaluate_candidates(candidates, self.folds, labels)
        except ValueError as error:
            if self.search.error_score == "raise" or not re.match(
                r"\s*All the \d+ fits", str(error)
            ):
                raise
            self.failure = error
            self.dropped += [(self.generation, candidate) for candidate in candidates]
            return np.full(len(candidates), -self.search.error_score)
        return -self.results[self._guide()][-len(candidates) :]

    def finish(self) -> None:
        if not self.results:
            raise self.failure
        if self.dropped:
            self._add_dropped()
            details = str(self.failure).partition("\n\n")[2]
            message = f"Every fit of {len(self.dropped)} candidates failed. {details}"
            warnings.warn(message, FitFailedWarning, stacklevel=5)
        means = [values for key, values in self.results.items() if key.startswith("mean_test_")]
        if count := (~np.isfinite(means)).any(axis=0).sum():
            warnings.warn(f"The test scores of {count} candidates are non-finite.", stacklevel=5)

    def _guide(self) -> str:
        keys = [key for key in self.results if key.startswith("mean_test_")]
        return named if (named := f"mean_test_{self.search.refit}") in keys else keys[0]

    def _add_dropped(self) -> None:
        """Append the dropped candidates in place, as this dict becomes ``cv_results_``."""
        results, (generations, dropped) = self.results, zip(*self.dropped, strict=True)
        count, score = len(dropped), float(self.search.error_score)
        for key, values in results.items():
            if re.match(r"(split\d+|mean|std)_", key):
                fill = 0 if key.endswith("_time") else score * (not key.startswith("std_"))
                results[key] = np.append(values, np.full(count, fill))
        for key in [key for key in results if key.startswith("rank_")]:
            means = results[key.replace("rank_", "mean_", 1)]
            losses = np.where(np.isnan(means), np.inf, -means)
            results[key] = rankdata(losses, "min").astype(np.int32)
        results["generation"] = np.append(results["generation"], generations)
        results["params"] = params = [*results["params"], *dropped]
        for name in {name for candidate in params for name in candidate}:
            values = object_array([candidate.get(name) for candidate in params])
            unused = [name not in candidate for candidate in params]
            results[f"param_{name}"] = np.ma.MaskedArray(values, unused)
