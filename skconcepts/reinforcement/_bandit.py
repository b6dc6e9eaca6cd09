"""Multi-armed and linear contextual bandits."""

import math
import warnings
from collections.abc import Hashable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skconcepts._core.base import Estimator
from skconcepts._core.columns import (
    Floats,
    as_column,
    as_numbers,
    count_rows,
    uniform_numbers,
    writable,
)
from skconcepts._core.levels import Codes, as_level
from skconcepts._core.tables import check_columns, forget_columns
from skconcepts._core.validation import (
    check_dense_size,
    check_flag,
    check_length,
    check_number,
    check_option,
    check_weights,
)
from skconcepts.reinforcement import _arms
from skconcepts.reinforcement._labels import find_labels, merge_labels, sorted_codes
from skconcepts.reinforcement._log import named_columns, rewards_alone
from skconcepts.reinforcement._random import new_stream

_NO_CONTEXT, _NO_CHANCES, _NO_CHOICES = np.empty((1, 0)), np.empty((0, 0)), np.empty(0, np.intp)
# Thompson draws for one ``score``, and the fewest for a row.
_DRAWS, _LEAST_DRAWS = 200_000, 16
_LOGGED_DRAWS = 10_000


class BanditAgent(Estimator):
    """Choose among actions whose rewards are learned as they come.

    Use it live, with ``act`` and ``update``, or on a log, with ``fit``, ``predict`` and ``score``.
    In a log, X holds contexts and y is a table with the columns ``action`` and ``reward``, and for
    ``score`` also ``propensity``. A 1-D y is rewards alone, of one action.

    Parameters
    ----------
    strategy : {"thompson", "ucb", "epsilon_greedy", "greedy"}, default="thompson"
        How ``act`` explores. "thompson" draws each action's mean from its posterior: a beta law
        while all rewards are 0 or 1, else a normal one. "ucb" adds ``scale * sqrt(2 * log(t) / n)``
        to the mean of an action with ``n`` of ``t`` rewards. Ties are broken at random.
    contextual : bool, default=False
        Whether each action's reward is a linear function of X, fitted by ridge regression. Doubt
        then grows with a context's distance from those seen, as in LinUCB. Otherwise X is ignored,
        and may be None.
    actions : list, optional
        The actions, needed to ``act`` before any reward. Others join when they are first rewarded.
    epsilon : float, default=0.1
        The chance of a random action, for "epsilon_greedy".
    scale : "auto" or float, default="auto"
        The standard deviation of a reward, for "ucb" and normal "thompson": more means more
        exploration. "auto" estimates it for each action. With 1, "ucb" is UCB1.
    alpha : float, default=1.0
        The ridge penalty. The intercept has none. Standardise X, so that it suits all columns.
    initial_value : float, optional
        What an untried action is taken to be worth. By default it is tried before all others.
        A beta posterior starts uniform, and ignores this.
    random_state : int, RandomState, Generator or None, default=None
        Seeds ``act``.

    Attributes
    ----------
    actions_ : ndarray of shape (n_actions,)
        The sorted actions.
    counts_, means_ : ndarray of shape (n_actions,)
        The weight and the mean of each action's rewards. The mean of none is NaN.
    coef_ : ndarray of shape (n_actions, n_features_in_)
        The regressions' coefficients; no columns unless ``contextual``.
    intercept_ : ndarray of shape (n_actions,)
        Their intercepts.
    n_features_in_ : int
        The number of columns, if there was an X.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    References
    ----------
    Auer, Cesa-Bianchi and Fischer (2002), "Finite-time analysis of the multiarmed bandit problem".

    Li, Chu, Langford and Schapire (2010), "A contextual-bandit approach to personalized news
    article recommendation".

    Examples
    --------
    >>> from skconcepts.reinforcement import BanditAgent
    >>> agent = BanditAgent(actions=["blue", "red"], random_state=0)
    >>> for visit in range(200):
    ...     colour = agent.act()
    ...     agent = agent.update(colour, reward=colour == "red" and visit % 2)
    >>> agent.predict()
    'red'
    """

    __metadata_request__fit: ClassVar = {"sample_weight": True}
    __metadata_request__partial_fit: ClassVar = {"sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        *,
        strategy: str = "thompson",
        contextual: bool = False,
        actions: Any = None,
        epsilon: float = 0.1,
        scale: float | str = "auto",
        alpha: float = 1.0,
        initial_value: float | None = None,
        random_state: Any = None,
    ) -> None:
        self.strategy = strategy
        self.contextual = contextual
        self.actions = actions
        self.epsilon = epsilon
        self.scale = scale
        self.alpha = alpha
        self.initial_value = initial_value
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a log.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features), or None
            The contexts.
        y : DataFrame or dict with n_rows rows
            ``action`` (any labels) and ``reward``. A table without names has them in that order.
        sample_weight : array-like of shape (n_rows,), optional
            A weight of k counts as k copies of the row.
        """
        return self._learn(X, y, sample_weight, reset=True)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from more rows, with the same result as one ``fit`` on all."""
        return self._learn(X, y, sample_weight, reset=not self.__sklearn_is_fitted__())

    def update(self, action: Hashable, reward: float, context: Any = None) -> Self:
        """Learn from one reward: ``partial_fit`` for one row, at a fraction of its cost."""
        arm = self._positions().get(action) if self.__sklearn_is_fitted__() else None
        if (
            arm is None
            or not isinstance(reward, float | int | np.number)
            or not math.isfinite(reward)
        ):
            X = _as_row(context) if self.contextual else None
            return self.partial_fit(X, {"action": [action], "reward": [reward]})
        row = self._contexts(_as_row(context), reset=False) if self.contextual else _NO_CONTEXT
        check_length("context", len(row), 1)
        models, alpha = self._models(), self._alpha
        self._binary &= _arms.add_reward(self._moments, models, arm, row, float(reward), alpha)
        return self

    def act(self, X: Any = None) -> Any:
        """Choose, exploring, for each row of X. No X, or one flat context, gives one action."""
        rows = _as_row(X)
        if not self.__sklearn_is_fitted__() and self.actions is not None:
            self._check_parameters()
            self._start(self._contexts(rows, reset=True).shape[1])
        contexts = self._fitted_contexts(rows)
        if X is None or rows is not X:
            return self.actions_.item(self._draw(contexts, 1).item())
        n_draws = 1 if self.contextual else count_rows(X)
        return self.actions_.take(self._draw(contexts, n_draws))

    def predict(self, X: Any = None) -> Any:
        """Return the tried action of the highest expected reward, for each row of X or just one."""
        values = np.nan_to_num(self._expected(X), nan=-np.inf)
        chosen = self.actions_.take(values.argmax(axis=1))
        return chosen.item() if X is None else self._each_row(chosen, X)

    def action_values(self, X: Any = None) -> Floats:
        """Return expected rewards of shape (n_rows, n_actions), with NaN for an untried action."""
        return self._each_row(self._expected(X), X)

    def action_probabilities(self, X: Any = None) -> Floats:
        """Return the chance that ``act`` takes each action, of shape (n_rows, n_actions).

        Log the chosen action's as its ``propensity``. For "thompson" it is a share of 10,000 draws.
        """
        rows = _as_row(X)
        chances = self._chances(self._fitted_contexts(rows), _LOGGED_DRAWS)
        if self.strategy == "thompson":  # an action that no draw chose may yet be taken
            chances += (1 / chances.shape[1] - chances) / _LOGGED_DRAWS
        return self._each_row(chances, rows)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Estimate the mean reward of ``act``, with learning stopped, from another policy's log.

        Rewards are averaged with weights of ``act``'s chance of the logged action over its logged
        ``propensity`` (self-normalised inverse propensity scoring).
        """
        contexts = self._fitted_contexts(X)
        codes, labels, rewards, propensities = _read_rounds(X, y)
        if propensities is None and len(labels) > 1:
            raise ValueError(
                "score needs y['propensity'], the chance with which each logged action was chosen. "
                "If n actions were equally likely, that is 1 / n."
            )
        weights = check_weights(sample_weight, len(rewards))
        chances = self._chances(contexts, max(_DRAWS // len(contexts), _LEAST_DRAWS))
        arms = find_labels(self.actions_, labels)[codes]
        ratios = chances[np.arange(len(arms)) if self.contextual else 0, arms] * (arms >= 0)
        for factor in (weights, None if propensities is None else 1 / propensities):
            ratios = ratios if factor is None else ratios * factor
        if not ratios.any():
            message = "The score is undefined: the log holds no action that this agent would take."
            warnings.warn(message, UndefinedMetricWarning, stacklevel=2)
            return np.nan
        return float(np.average(rewards, weights=ratios))

    @property
    def counts_(self) -> Floats:
        return self._moments[:, 0, 0].copy()

    @property
    def means_(self) -> Floats:
        return np.where(self._moments[:, 0, 0] > 0, self._moments[:, 0, -1], np.nan)

    @property
    def coef_(self) -> Floats:
        check_is_fitted(self)
        return self._models()[:, -1, 1:-1].copy()

    @property
    def intercept_(self) -> Floats:
        return self.means_ - (self.coef_ * self._moments[:, 0, 1:-1]).sum(axis=1)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "actions_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Without ``contextual``, the values in X are not read.
        tags.input_tags.allow_nan = tags.input_tags.string = not self.contextual
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _check_parameters(self) -> None:
        check_flag("contextual", self.contextual)
        check_number("alpha", self.alpha, above=0)
        self._strategy()

    def _strategy(self) -> tuple[int, float, float, float]:
        check_option("strategy", self.strategy, _arms.STRATEGIES)
        check_number("epsilon", self.epsilon, at_least=0, at_most=1)
        check_number("scale", self.scale, at_least=0, also=["auto"])
        check_number("initial_value", self.initial_value, also=[None])
        return (
            _arms.STRATEGIES.index(self.strategy),
            float(self.epsilon) if self.strategy == "epsilon_greedy" else 0.0,
            -1.0 if self.scale == "auto" else float(self.scale),
            np.inf if self.initial_value is None else float(self.initial_value),
        )

    def _start(self, n_features: int) -> None:
        actions = np.empty(0, object)
        if self.actions is not None:
            column = as_column(self.actions, "actions")
            if len(column):
                actions = sorted_codes(column, "actions", keep_missing=False)[1]
            if len(actions) != len(column) or len(column) == 0:
                raise ValueError(f"actions must be distinct labels; got {self.actions!r}.")
        self._stream = new_stream(self.random_state)
        self._alpha, self._binary = float(self.alpha), True
        self.actions_, self._moments = actions, _blank_moments(len(actions), n_features)
        self._forget_derived()

    def _learn(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Self:
        self._check_parameters()
        contexts = self._contexts(X, reset=reset)
        codes, labels, rewards, _ = _read_rounds(X, y)
        weights = check_weights(sample_weight, len(rewards))
        if reset:
            self._start(contexts.shape[1])
        arms = np.array([self._positions().get(label, -1) for label in labels.tolist()])
        if arms.min() < 0:
            actions, (old, arms) = merge_labels([self.actions_, labels], "y['action']")
            moments = _blank_moments(len(actions), contexts.shape[1])
            moments[old] = self._moments
            self.actions_, self._moments = actions, moments
        codes = (
            codes if len(arms) == len(self.actions_) and (np.diff(arms) > 0).all() else arms[codes]
        )
        weights = np.empty(0) if weights is None else writable(weights, np.float64)
        self._binary &= _arms.add_rewards(self._moments, codes, contexts, rewards, weights)
        self._alpha = float(self.alpha)
        self._forget_derived()
        return self

    def _contexts(self, X: Any, *, reset: bool) -> Floats:
        """Validate X, and return what the regressions read of it."""
        if X is None:
            if self.contextual:
                raise ValueError("With contextual=True, every call needs a context; got None.")
            if reset:
                forget_columns(self)
            return _NO_CONTEXT
        if reset or not self._is_plain(X):
            if not self.contextual and hasattr(X, "columns") and all(X.shape):
                check_columns(self, X, reset=reset)
                return _NO_CONTEXT
            if (numbers := uniform_numbers(X)) is not None and np.isfinite(numbers).all():
                check_columns(self, X, reset=reset)
                X = numbers
            else:
                finite = bool(self.contextual)
                dtype = np.float64 if finite else None
                X = validate_data(
                    self, X, reset=reset, accept_sparse="csr", dtype=dtype, ensure_all_finite=finite
                )
        if not self.contextual:
            return _NO_CONTEXT
        if not reset and X.shape[1] != self._moments.shape[1] - 2:
            raise ValueError("contextual was False until now. Call fit to change it.")
        check_dense_size(X.shape[0], X.shape[1], "Pass fewer rows at a time.")
        return writable(X if isinstance(X, np.ndarray) else X.toarray(), np.float64)

    def _is_plain(self, X: Any) -> bool:
        # The live case, settled in a fiftieth of the time of scikit-learn's check.
        return (
            type(X) is np.ndarray
            and X.shape == (1, getattr(self, "n_features_in_", -1))
            and X.dtype.kind in "biuf"
            and not hasattr(self, "feature_names_in_")
            and math.isfinite(sum(X.tolist()[0]))
        )

    def _fitted_contexts(self, X: Any) -> Floats:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self, msg="Call fit or update first, or list the actions and call act.")
        if not self.contextual and self._moments.shape[1] > 2:
            raise ValueError("contextual was True until now. Call fit to change it.")
        return self._contexts(X, reset=False)

    def _each_row(self, results: NDArray[Any], X: Any) -> NDArray[Any]:
        return results if self.contextual or X is None else results.repeat(count_rows(X), axis=0)

    def _expected(self, X: Any) -> Floats:
        return self._fitted_contexts(X) @ self.coef_.T + self.intercept_

    def _positions(self) -> dict[Hashable, int]:
        return self._derive(
            "positions", lambda: {as_level(label): arm for arm, label in enumerate(self.actions_)}
        )

    def _models(self) -> Floats:
        return self._derive("models", self._refit)

    def _refit(self) -> Floats:
        models = np.zeros(self._moments.shape)
        for arm in range(len(models)):
            _arms.refit(self._moments, models, arm, self._alpha)
        return models

    def _draw(self, contexts: Floats, n_draws: int) -> Codes:
        choices = np.empty(len(contexts) * n_draws, np.intp)
        arms = (self._moments, self._models(), contexts)
        _arms.choose(*arms, *self._settings(), self._stream, n_draws, choices, _NO_CHANCES)
        return choices

    def _settings(self) -> tuple[int, float, float, float]:
        # These may change between rounds, as in a schedule for epsilon. Check them when they do.
        given = (self.strategy, self.epsilon, self.scale, self.initial_value)
        if self._derived.get("given") != given:
            self._derived.update(settings=self._strategy(), given=given)
        settings = self._derived["settings"]
        if (
            settings[0] == _arms.THOMPSON
            and self._binary
            and settings[2] < 0
            and not self.contextual
        ):
            settings = (_arms.BETA_THOMPSON, *settings[1:])
        return settings

    def _chances(self, contexts: Floats, n_draws: int) -> Floats:
        chances = np.zeros((len(contexts), len(self.actions_)))
        arms, stream = (self._moments, self._models(), contexts), np.zeros(1, np.uint64)
        n_draws = n_draws if self.strategy == "thompson" else 1
        _arms.choose(*arms, *self._settings(), stream, n_draws, _NO_CHOICES, chances)
        return chances


def _blank_moments(n_actions: int, n_features: int) -> Floats:
    check_dense_size(n_actions, (n_features + 2) ** 2, "Reduce the columns of X, as with PCA.")
    return np.zeros((n_actions, n_features + 2, n_features + 2))


def _as_row(context: Any) -> Any:
    """Return one flat context as a table of one row, and anything else as it is."""
    if isinstance(context, np.ndarray):
        return context[None] if context.ndim == 1 else context
    if isinstance(context, pd.Series):
        return context.to_frame().T
    if isinstance(context, list | tuple) and context and np.isscalar(context[0]):
        return np.array([context])
    return context


def _read_rounds(X: Any, y: Any) -> tuple[Codes, NDArray[Any], Floats, Floats | None]:
    """Return a log's action codes, their labels, its rewards and its propensities."""
    rewards, propensities = rewards_alone(y), None
    if rewards is not None:
        codes, labels = np.zeros(len(rewards), np.intp), np.zeros(1, np.intp)
    else:
        table = named_columns(y, ["action", "reward"], "y", optional=["propensity"])
        codes, labels = sorted_codes(table["action"], "y['action']", keep_missing=False)
        if codes.min() < 0:
            raise ValueError(f"y['action'] is missing in row {codes.argmin()}. Drop those rows.")
        rewards = writable(as_numbers(table["reward"], "y['reward']"), np.float64)
        if "propensity" in table:
            propensities = as_numbers(table["propensity"], "y['propensity']")
            if propensities.min() <= 0 or propensities.max() > 1:
                raise ValueError("y['propensity'] must be above 0 and at most 1 in every row.")
    if X is not None:
        check_length("y", len(rewards), count_rows(X))
    return codes, labels, rewards, propensities
