"""Q-learning from a log."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import Column, Floats
from skconcepts._core.counting import CountingEstimator
from skconcepts._core.levels import Codes
from skconcepts._core.progress import check_verbose
from skconcepts._core.tables import column_label
from skconcepts._core.validation import check_number, check_option, check_weights
from skconcepts.reinforcement._evaluation import fitted_return
from skconcepts.reinforcement._experience import (
    Experience,
    add_experience,
    bin_experience,
    gather_experience,
    renumber,
)
from skconcepts.reinforcement._labels import find_labels, merge_labels
from skconcepts.reinforcement._log import read_log
from skconcepts.reinforcement._solver import (
    Transitions,
    one_pass,
    solve,
)
from skconcepts.reinforcement._states import (
    StateFinder,
    apply_edges,
    choose_edges,
    index_states,
    merge_states,
    read_states,
    requested_bins,
)
from skconcepts.reinforcement._updates import (
    CELL,
    check_table_size,
    read_discount,
    read_learning_rate,
)

_TOO_MANY = "Lower n_bins, name measurements in it, or drop columns that identify rows."
# Values this close, relatively, are tied.
_ROUNDING = 1e-12


class QLearningAgent(CountingEstimator):
    """Learn the best policy that a log of episodes supports.

    X holds states. y is a table with the columns ``episode``, ``step``, ``action``, ``reward`` and
    ``terminated``, and a row leads to the next step of its episode, wherever that row stands. A
    row without a next step only ends its episode, as truncated; its action may be missing. A 1-D y
    is rewards alone: one action, in episodes of one step.

    The values solve ``Q(s, a) = mean(reward + gamma * max Q(s', .))`` over the logged transitions,
    with the maximum over the actions tried in ``s'``. A state that the log reaches but never leaves
    is worth the lesser of 0 and the worst state's value (0 under "td", or if ``gamma`` is 1).

    Parameters
    ----------
    gamma : float, default=0.99
        The discount, from 0 to 1.
    solver : {"value_iteration", "td"}, default="value_iteration"
        "value_iteration" reaches the values to which endless replay of the log would converge.
        "td" makes one temporal-difference update for each transition, episode by episode.
    learning_rate : "auto" or float, default="auto"
        For "td", the share of an error that an update removes. "auto" starts at 1 for each value,
        and falls as that value's errors change sign.
    n_bins : "auto", int, dict or None, default="auto"
        Columns that hold fractions are cut into this many bins of equal weight; other values are
        levels. "auto" chooses the count from the size of the log. It leaves alone columns of at
        most 16 values, and logs whose rows recur; and it bins whole numbers too if most rows of a
        large log with several columns are unique. A dict from column to a count, "auto" or None
        settles those columns, whole numbers included. None bins nothing.
    score_gamma : float, default=0.99
        The discount of ``score``. It is apart from ``gamma``, so that ``gamma`` can be tuned.
    tol : float, default=1e-9
        Iteration stops when no value moves by more than this share of the largest.
    max_iter : int, default=100_000
        The most sweeps over the states.
    verbose : bool, default=False
        Shows a progress bar.

    Attributes
    ----------
    states_ : ndarray of shape (n_states, n_features_in_)
        The distinct states, sorted. A binned column holds the bin's number, or -1 for missing.
    actions_ : ndarray of shape (n_actions,)
        The distinct actions, sorted.
    q_values_ : ndarray of shape (n_states, n_actions)
        NaN where the log did not try the action.
    counts_ : ndarray of shape (n_states, n_actions)
        The weight of transitions behind each value.
    state_values_, policy_ : ndarray of shape (n_states,)
        Each state's best value (NaN if never left) and greedy action. The most tried wins a tie.
    default_action_ : object
        The action for an unknown state: the one that the policy takes in most logged steps.
    bin_edges_ : list of ndarray or None
        Each column's inner edges, or None if it is not binned.
    n_iter_ : int
        The sweeps made.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    References
    ----------
    Ernst, Geurts and Wehenkel (2005), "Tree-based batch mode reinforcement learning", JMLR 6.

    Le, Voloshin and Yue (2019), "Batch policy learning under constraints", ICML.

    Examples
    --------
    >>> from skconcepts.reinforcement import QLearningAgent
    >>> X = [["trial"], ["trial"], ["member"]]
    >>> y = {
    ...     "episode": [0, 1, 1],
    ...     "step": [0, 0, 1],
    ...     "action": ["charge", "wait", "charge"],
    ...     "reward": [1, 0, 10],
    ...     "terminated": [True, False, True],
    ... }
    >>> agent = QLearningAgent(gamma=0.9).fit(X, y)
    >>> agent.to_frame()
    action  charge  wait
    state
    member    10.0   NaN
    trial      1.0   9.0
    >>> agent.predict([["trial"]])
    array(['wait'], dtype=object)
    """

    states_: NDArray[Any]
    actions_: NDArray[Any]
    bin_edges_: list[Floats | None]
    # What ``partial_fit`` builds on: the merged transitions, or the memory of "td".
    _experience: Any
    _solver: str
    _unit_column = "episode"

    __metadata_request__fit: ClassVar = {"sample_weight": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        *,
        gamma: float = 0.99,
        solver: str = "value_iteration",
        learning_rate: float | str = "auto",
        n_bins: Any = "auto",
        score_gamma: float = 0.99,
        tol: float = 1e-9,
        max_iter: int = 100_000,
        verbose: bool | int = False,
    ) -> None:
        self.gamma = gamma
        self.solver = solver
        self.learning_rate = learning_rate
        self.n_bins = n_bins
        self.score_gamma = score_gamma
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a log.

        Parameters
        ----------
        X : table of shape (n_rows, n_features)
            The state in each row. Missing values are a level.
        y : DataFrame or dict with n_rows rows
            ``episode`` (any ids), ``step`` (consecutive integers), ``action`` (any labels),
            ``reward`` and ``terminated``. A table without names has them in that order.
        sample_weight : array-like of shape (n_rows,), optional
            A weight of k counts as k copies of the row.
        """
        return self._fit(X, y, sample_weight, reset=True)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from more episodes, which may bring new states and actions.

        The first call fixes the bins. Apart from that, the result is that of one ``fit`` on all the
        episodes. An episode cut between calls loses the transition at the cut.
        """
        return self._fit(X, y, sample_weight, reset=not self.__sklearn_is_fitted__())

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the best action that the log tried in each state.

        An unknown state is replaced by the nearest known one that differs only in its bins. If
        there is none, it gets ``default_action_``.
        """
        columns = self._read(X)
        return self.actions_.take(self._choices().take(self._find(columns)))

    def action_values(self, X: Any) -> Floats:
        """Return a row of Q-values for each state; NaN for untried actions and unknown states."""
        states = self._find(self._read(X))
        return np.where(states[:, None] < 0, np.nan, self.q_values_[states])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Estimate the policy's return from the start of an episode, by fitted Q evaluation.

        The estimate uses only these episodes, and is discounted by ``score_gamma``. Continuous
        columns get bins of their own, so that ``n_bins`` can be tuned. In a state where these
        episodes never took the policy's action, the logged actions stand in.
        """
        columns, gamma = self._read(X), read_discount("score_gamma", self.score_gamma)
        weights = check_weights(sample_weight, len(columns[0]))
        binned = [j for j, inner in enumerate(self.bin_edges_) if inner is not None]
        edges = choose_edges(columns, weights, None, dict.fromkeys(binned, "auto"), self._label)
        states, _ = index_states(apply_edges(columns, edges, self._label), self._label)
        log = read_log(y, states, weights)
        chosen = self._choices().take(self._find(columns))
        agrees = chosen == np.append(find_labels(self.actions_, log.action_labels), -1)[log.actions]
        return fitted_return(log, states, weights, agrees, gamma, self.tol, self.max_iter)

    def to_frame(self) -> pd.DataFrame:
        """Return the Q-values, indexed by state, with a column for each action."""
        check_is_fitted(self)
        parts = [
            pd.Index(column.tolist(), tupleize_cols=False)
            if inner is None
            else _bins(column, inner)
            for column, inner in zip(self.states_.T, self.bin_edges_, strict=True)
        ]
        names = getattr(self, "feature_names_in_", [None] * len(parts) if parts[1:] else ["state"])
        index = (
            pd.MultiIndex.from_arrays(parts, names=names)
            if parts[1:]
            else pd.Index(parts[0], name=names[0])
        )
        return pd.DataFrame(
            self.q_values_, index, pd.Index(self.actions_, name="action"), copy=True
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "q_values_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags

    def _fit(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Self:
        columns, weights = self._read_log(X, sample_weight, reset=reset)
        if reset:
            edges = choose_edges(columns, weights, self.n_bins, self._requested(), self._label)
        else:
            edges = self.bin_edges_
        new = gather_experience(columns, y, weights, edges, self._label)
        if self.solver == "td":
            return self._learn_in_order(new, reset=reset)
        return self._learn(self._add_tallies([new] if reset else [self._held_tally(), new]))

    def _read_log(
        self, X: Any, sample_weight: Any, *, reset: bool
    ) -> tuple[list[Column], Floats | None]:
        read_discount("gamma", self.gamma)
        read_learning_rate(self.learning_rate)
        read_discount("score_gamma", self.score_gamma)
        check_option("solver", self.solver, ["value_iteration", "td"])
        check_number("tol", self.tol, at_least=0)
        check_number("max_iter", self.max_iter, at_least=1, integer=True)
        check_verbose(self.verbose)
        if not reset:
            self._check_solver()
        columns = read_states(self, X, reset=reset)
        return columns, check_weights(sample_weight, len(columns[0]))

    def _check_solver(self) -> None:
        if self.solver != self._solver:
            raise ValueError(f"solver was {self._solver!r} until now. Call fit to change it.")

    def _obstacle(self) -> str | None:
        if self.solver == "td":
            return "solver='td' depends on the order of the episodes. Use 'value_iteration'."
        return None

    def _tally(self, X: Any, y: Any, sample_weight: Any, *, reset: bool) -> Experience:
        """Count states as they are: only the whole log can choose the bins."""
        columns, weights = self._read_log(X, sample_weight, reset=reset)
        return self._add_tallies([gather_experience(columns, y, weights, None, self._label)])

    def _add_tallies(self, tallies: Sequence[Experience]) -> Experience:
        return add_experience(tallies, self._label)

    def _held_tally(self) -> Experience:
        self._check_solver()
        transitions = Transitions(*self._experience)
        return Experience(self.states_, self.actions_, transitions, self.bin_edges_, None)

    def _learn(self, tally: Experience) -> Self:
        if tally.edges is None:
            tally = bin_experience(tally, self.n_bins, self._requested(), self._label)
        check_table_size(*tally.shape, _TOO_MANY)
        merged, gamma = tally.transitions, read_discount("gamma", self.gamma)
        q_values, n_iter = solve(merged, tally.shape, gamma, self.tol, self.max_iter, self.verbose)
        pairs = merged.states * tally.shape[1] + merged.actions
        counts = np.bincount(pairs, merged.weights, q_values.size).reshape(tally.shape)
        return self._keep(tally, q_values, counts, n_iter, tuple(merged))

    def _learn_in_order(self, new: Experience, *, reset: bool) -> Self:
        if not reset:
            tables, labels = [self.states_, new.states], [self.actions_, new.actions]
            table, (old_states, new_states) = merge_states(tables, self._label)
            actions, (old_actions, new_actions) = merge_labels(labels, "y['action']")
            transitions = renumber(new.transitions, new_states, new_actions)
            new = new._replace(states=table, actions=actions, transitions=transitions)
        check_table_size(*new.shape, _TOO_MANY)
        memory: Any = np.zeros(new.shape, CELL)
        if not reset:
            memory[np.ix_(old_states, old_actions)] = self._experience
        gamma, rate = read_discount("gamma", self.gamma), read_learning_rate(self.learning_rate)
        one_pass(memory, *new.transitions, gamma, rate)
        counts = memory["visits"].copy()
        return self._keep(new, np.where(counts > 0, memory["value"], np.nan), counts, 1, memory)

    def _keep(
        self, seen: Experience, q_values: Floats, counts: NDArray[Any], n_iter: int, memory: Any
    ) -> Self:
        self.states_, self.actions_, self.bin_edges_ = seen.states, seen.actions, seen.edges or []
        self.q_values_, self.counts_, self.n_iter_ = q_values, counts, n_iter
        self._solver, self._experience = self.solver, memory
        self._forget_derived()
        self.state_values_ = np.fmax.reduce(q_values, axis=1)
        self.policy_ = seen.actions[self._choices()[:-1]]
        self.default_action_ = seen.actions[self._choices()[-1]]
        return self

    def _label(self, position: int) -> str:
        return column_label(self, position)

    def _requested(self) -> dict[int, Any]:
        names = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return requested_bins(self.n_bins, names)

    def _read(self, X: Any) -> list[Column]:
        check_is_fitted(self)
        return read_states(self, X, reset=False)

    def _find(self, columns: list[Column]) -> Codes:
        """Each row's position among the states that the log left, or -1."""
        left = self._derive("left", lambda: np.append(np.flatnonzero(self.counts_.any(axis=1)), -1))
        finder = self._derive(
            "finder", lambda: StateFinder(self.states_[left[:-1]], self.bin_edges_, self._label)
        )
        return left.take(finder.find(columns))

    def _choices(self) -> Codes:
        return self._derive("choices", partial(_greedy, self.q_values_, self.counts_))


def _greedy(q_values: Floats, counts: Floats) -> Codes:
    """Return each state's action, and last the action for unknown states."""
    best = np.fmax.reduce(q_values, axis=1, keepdims=True)
    choices = np.where(q_values >= best - _ROUNDING * abs(best), counts, -1).argmax(axis=1)
    default = np.bincount(choices, counts.sum(axis=1)).argmax()
    return np.append(np.where(counts.any(axis=1), choices, default), default)


def _bins(numbers: NDArray[Any], inner: Floats) -> pd.Categorical:
    intervals = pd.IntervalIndex.from_breaks([-np.inf, *inner, np.inf], closed="left")
    return pd.Categorical.from_codes(numbers.astype(np.intp), intervals)
