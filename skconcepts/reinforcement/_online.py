"""Q-learning by acting."""

import math
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, validate_data

from skconcepts._core.base import Estimator
from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.progress import check_verbose
from skconcepts._core.tables import forget_columns
from skconcepts._core.validation import (
    check_flag,
    check_number,
    check_option,
    check_weights,
    make_rng,
)
from skconcepts.reinforcement._collect import NO_ACTION_MESSAGE, sample_observations
from skconcepts.reinforcement._environment import flatten
from skconcepts.reinforcement._play import ALGORITHMS, Rules
from skconcepts.reinforcement._runs import Seeds, World, open_world, run, seeds_of_rows
from skconcepts.reinforcement._tiles import (
    cell_corners,
    check_bins,
    count_cells,
    locate_all,
    make_grid,
    read_bounds,
)
from skconcepts.reinforcement._updates import (
    CELL,
    Integers,
    Memory,
    check_table_size,
    read_discount,
    read_learning_rate,
)

# What n_episodes="auto" may spend: (episodes, steps).
_COMPILED_BUDGET = (500_000, 5_000_000)
_STEPPED_BUDGET = (100_000, 300_000)
_STEPS_FOR_EACH_PAIR, _MOST_STEPS = 2_000, 200_000_000
# Until a reward is met, any positive start draws the agent to what it has tried least.
_FAINT_HOPE = 1e-30
_UNTRIED, _FORBIDDEN = -1e300, -2e300


class OnlineQLearningAgent(Estimator):
    """Learn a policy by acting in a Gymnasium environment, or in a finite MDP given as arrays.

    After each step, the value of the action taken moves toward ``reward + gamma * future``, where
    the future is 0 if the episode terminated. A truncated episode still has a future.

    Each row of X seeds one episode, so cross-validation trains on some seeds and scores the greedy
    policy on others.

    Parameters
    ----------
    env : str, Env, callable, dict or tuple
        A Gymnasium id, an instance (which is copied) or a function that makes one. Actions must be
        Discrete. Or an MDP, which needs no Gymnasium: a dict, or a tuple in this order, of

        - ``transitions``, of shape (n_states, n_actions, n_states), or sparse with a row for each
          state and action;
        - ``rewards``, of shape (n_states, n_actions) or (n_states, n_actions, n_states);
        - ``start`` (optional), a state or a distribution; by default any state not terminal;
        - ``terminal`` (optional), the states that end an episode, as numbers or a mask;
        - ``action_mask`` (optional), of shape (n_states, n_actions).
    gamma : float, default=0.99
        The discount, from 0 to 1.
    n_episodes : "auto" or int, default="auto"
        How long to learn when ``fit`` gets no X. "auto" stops after 300,000 steps or 100,000
        episodes. When compiled, it stops after 5 million steps or 500,000 episodes, and later for
        a table of more than 2,500 values.
    algorithm : {"q_learning", "double_q_learning", "sarsa", "expected_sarsa"}, \
default="q_learning"
        The future is the best value, the best of one table as valued by a second, the value of
        the next action, or that value's expectation. The last two learn the value of the policy
        as it explores.
    exploration : {"epsilon_greedy", "softmax", "greedy"}, default="epsilon_greedy"
        How to act while learning. Ties are broken at random.
    learning_rate : "auto" or float, default="auto"
        The share of an error that an update removes. "auto" starts at 1 for each value, and falls
        as that value's errors change sign.
    epsilon : float, default=1.0
        The chance of a random action in the first episode.
    min_epsilon : float, default=0.1
        Decay stops here.
    epsilon_decay : "auto" or float, default="auto"
        Multiplies epsilon after each episode, so 1 keeps it constant. "auto" reaches
        ``min_epsilon`` halfway through.
    temperature : "auto" or float, default="auto"
        For softmax, in units of value. Under "auto", a state's worst action is epsilon times as
        likely as its best, whatever the scale of the rewards.
    initial_value : float, default=0.0
        The value of an untried action. A high one makes the agent try everything.
    n_bins : "auto", int or list of int, default="auto"
        Cells for each continuous number of an observation. "auto" is 10, or fewer past four.
    n_tilings : int, default=8
        Shifted copies of the grid over continuous numbers (tile coding). 1 gives plain bins.
    bounds : list of (low, high), optional
        The grid's range for each continuous number; values outside fall in the outer cells. By
        default the space's bounds or, where it has none, a range met by acting at random.
    max_steps : int, optional
        Truncates episodes. By default the environment's time limit, or else 10,000 steps; for
        arrays, 1,000.
    use_action_mask : bool, default=True
        Obey a Gymnasium environment's ``info["action_mask"]`` or ``action_masks()``.
    compiled : "auto" or bool, default="auto"
        Whether whole episodes run in the kernel, from the environment's table. "auto" does so for
        FrozenLake, CliffWalking and Taxi, unless a wrapper or an option changes their steps. True
        trusts the ``P`` and ``initial_state_distrib`` of any environment. Arrays always do.
    random_state : int, RandomState, Generator or None, default=None
        Seeds exploration and, without X, the environment.
    verbose : bool, default=False
        Shows a progress bar.

    Attributes
    ----------
    q_values_ : ndarray of shape (n_states, n_actions)
        NaN for an untried action, and -inf for a forbidden one. Under tile coding the rows are
        tiles and all are numbers: use ``action_values``.
    counts_ : ndarray of shape (n_states, n_actions)
        How often each value was updated.
    state_values_, policy_ : ndarray of shape (n_states,)
        Each state's best value (NaN if never left) and greedy action. Absent under tile coding.
    actions_ : ndarray of shape (n_actions,)
        The actions, in the order of the columns.
    episode_returns_, episode_lengths_ : ndarray of shape (n_episodes,)
        The learning curve: each episode's total reward, exploration included, and its steps.
    compiled_ : bool
        Whether whole episodes ran in the kernel.
    n_features_in_ : int
        The number of columns, if there was an X.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    References
    ----------
    Sutton and Barto (2018), "Reinforcement Learning: An Introduction", chapters 6 and 9.

    Examples
    --------
    >>> from skconcepts.reinforcement import OnlineQLearningAgent
    >>> agent = OnlineQLearningAgent("CliffWalking-v1", n_episodes=1000, random_state=0).fit()
    >>> agent.score()
    -13.0
    >>> agent.act([36, 24])
    array([0, 1])
    """

    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(
        self,
        env: Any,
        *,
        gamma: float = 0.99,
        n_episodes: int | str = "auto",
        algorithm: str = "q_learning",
        exploration: str = "epsilon_greedy",
        learning_rate: float | str = "auto",
        epsilon: float = 1.0,
        min_epsilon: float = 0.1,
        epsilon_decay: float | str = "auto",
        temperature: float | str = "auto",
        initial_value: float = 0.0,
        n_bins: Any = "auto",
        n_tilings: int = 8,
        bounds: Any = None,
        max_steps: int | None = None,
        use_action_mask: bool = True,
        compiled: bool | str = "auto",
        random_state: Any = None,
        verbose: bool | int = False,
    ) -> None:
        self.env = env
        self.gamma = gamma
        self.n_episodes = n_episodes
        self.algorithm = algorithm
        self.exploration = exploration
        self.learning_rate = learning_rate
        self.epsilon = epsilon
        self.min_epsilon = min_epsilon
        self.epsilon_decay = epsilon_decay
        self.temperature = temperature
        self.initial_value = initial_value
        self.n_bins = n_bins
        self.n_tilings = n_tilings
        self.bounds = bounds
        self.max_steps = max_steps
        self.use_action_mask = use_action_mask
        self.compiled = compiled
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Learn from one episode for each row of X, or without X from ``n_episodes``.

        Parameters
        ----------
        X : array-like of shape (n_episodes, 1), optional
            Seeds, such as ``np.arange(5000).reshape(-1, 1)``. Any row of numbers will do.
        y : ignored
        """
        self._check_parameters()
        rules, bounds, rng = self._rules(), read_bounds(self.bounds), make_rng(self.random_state)
        seeds = self._read_seeds(X, reset=True)
        with open_world(self.env, self.compiled, self.use_action_mask) as world:
            n_tilings = int(self.n_tilings) if world.ranges[:, 2].any() else 1
            n_tables, n_actions = 1 + (self.algorithm == "double_q_learning"), len(world.actions)
            sample = partial(sample_observations, world.env, rng)
            grid = make_grid(world.ranges, self.n_bins, n_tilings, bounds, sample)
            n_rows = n_tilings * count_cells(grid)
            way_out = "Lower n_bins or n_tilings, or wrap env to observe less."
            check_table_size(n_tables * n_rows, n_actions, way_out)
            memory = np.zeros((n_tables * n_rows, n_actions), CELL)
            memory["value"] = self.initial_value or _FAINT_HOPE
            episodes, step_budget = self._budget(world) if seeds is None else (seeds, np.inf)
            rules = rules._replace(
                max_steps=self._max_steps(world), n_tilings=n_tilings, step_budget=step_budget
            )
            returns, lengths, allowed = run(world, rules, memory, grid, episodes, rng, self.verbose)

        tables = memory.reshape(n_tables, n_rows, n_actions)
        values, counts = tables["value"].mean(axis=0), tables["visits"].sum(axis=0)
        values[abs(values) <= _FAINT_HOPE] = 0
        if n_tilings == 1:
            values = np.where(counts > 0, values, np.where(allowed[:n_rows], np.nan, -np.inf))
        self.q_values_, self.counts_, self.actions_ = values, counts.astype(np.int64), world.actions
        self.episode_returns_, self.episode_lengths_ = returns, lengths
        self.compiled_ = world.mdp is not None
        self._grid, self._n_tilings, self._observation_shape = grid, n_tilings, world.shape
        self._forget_derived()
        return self

    def act(self, observations: Any, action_mask: Any = None) -> Any:
        """Return the greedy action for one observation, or an array of them for several.

        A tried action beats an untried one. In a state never met, the first allowed is taken.

        Parameters
        ----------
        observations : an observation, or a list or array of them
        action_mask : array-like of shape (n_actions,) or (n_observations, n_actions), optional
            True where an action is allowed.
        """
        rows, single = self._locate(observations)
        values = self._preferences()[rows].sum(axis=1)
        if action_mask is not None:
            mask = np.asarray(action_mask, bool)
            if mask.shape not in (values.shape, values.shape[1:]):
                raise ValueError(f"action_mask must have shape {values.shape}; got {mask.shape}.")
            if not mask.any(axis=-1).all():
                raise ValueError(NO_ACTION_MESSAGE.format("one of the observations"))
            values = np.where(mask, values, -np.inf)
        actions = self.actions_[values.argmax(axis=1)]
        return int(actions[0]) if single else actions

    def action_values(self, observations: Any) -> Floats:
        """Return the value of each action, for one observation or in a row for each of several."""
        rows, single = self._locate(observations)
        values = self.q_values_[rows].mean(axis=1)
        return values[0] if single else values

    def score_samples(self, X: Any) -> Floats:
        """Return the greedy policy's total reward in the episode that each row of X seeds."""
        return self._evaluate(X)

    def score(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> float:
        """Return the greedy policy's mean total reward, undiscounted, over the seeds in X.

        Without X, the same 100 episodes are played each time, or 10,000 when compiled.
        """
        returns = self._evaluate(X)
        return float(np.average(returns, weights=check_weights(sample_weight, len(returns))))

    def to_frame(self) -> pd.DataFrame:
        """Return the Q-values with a row for each state met; a bin goes by its lower corner."""
        self._require_table("to_frame")
        rows = self.counts_.any(axis=1).nonzero()[0]
        corners = cell_corners(self._grid, rows)
        index = (
            pd.MultiIndex.from_arrays(corners)
            if corners[1:]
            else pd.Index(corners[0], name="state")
        )
        return pd.DataFrame(self.q_values_[rows], index, pd.Index(self.actions_, name="action"))

    @property
    def policy_(self) -> Integers:
        self._require_table("policy_")
        return self.actions_[self._preferences().argmax(axis=1)]

    @property
    def state_values_(self) -> Floats:
        self._require_table("state_values_")
        return np.where(self.counts_.any(axis=1), self._preferences().max(axis=1), np.nan)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "q_values_")

    def _check_parameters(self) -> None:
        check_number("n_episodes", self.n_episodes, at_least=1, integer=True, also=["auto"])
        check_option("algorithm", self.algorithm, ALGORITHMS)
        check_option("exploration", self.exploration, ["epsilon_greedy", "softmax", "greedy"])
        check_number("epsilon", self.epsilon, at_least=0, at_most=1)
        check_number("min_epsilon", self.min_epsilon, at_least=0, at_most=1)
        check_number("epsilon_decay", self.epsilon_decay, above=0, at_most=1, also=["auto"])
        check_number("temperature", self.temperature, above=0, also=["auto"])
        check_number("initial_value", self.initial_value)
        check_bins(self.n_bins)
        check_number("n_tilings", self.n_tilings, at_least=1, integer=True)
        check_number("max_steps", self.max_steps, at_least=1, integer=True, also=[None])
        check_flag("use_action_mask", self.use_action_mask)
        if self.compiled != "auto":
            check_flag('compiled, if not "auto",', self.compiled)
        check_verbose(self.verbose)

    def _rules(self) -> Rules:
        epsilon = 0.0 if self.exploration == "greedy" else float(self.epsilon)
        floor, halfway = min(epsilon, float(self.min_epsilon)), self.epsilon_decay == "auto"
        return Rules(
            algorithm=ALGORITHMS.index(self.algorithm),
            gamma=read_discount("gamma", self.gamma),
            rate=read_learning_rate(self.learning_rate),
            softmax=self.exploration == "softmax",
            temperature=0.0 if self.temperature == "auto" else float(self.temperature),
            epsilon=epsilon,
            min_epsilon=floor,
            decay=0.0 if halfway else -math.log(float(self.epsilon_decay)),
            fall=2 * math.log(epsilon / (floor or epsilon / 100)) if halfway and epsilon else 0.0,
        )

    def _budget(self, world: World) -> tuple[int, float]:
        if self.n_episodes != "auto":
            return int(self.n_episodes), np.inf
        if world.mdp is None:
            return _STEPPED_BUDGET[0], float(_STEPPED_BUDGET[1])
        episodes, steps = _COMPILED_BUDGET
        scale = max(min(_STEPS_FOR_EACH_PAIR * world.mdp.allowed.size, _MOST_STEPS) / steps, 1.0)
        return int(episodes * scale), steps * scale

    def _max_steps(self, world: World) -> int:
        if self.max_steps is None:
            return int(world.time_limit or world.default_steps)
        return int(min(self.max_steps, world.time_limit or self.max_steps))

    def _read_seeds(self, X: Any, *, reset: bool) -> Seeds | None:
        if X is not None:
            return seeds_of_rows(validate_data(self, X, reset=reset, order="C"))
        if reset:
            forget_columns(self)
        return None

    def _evaluate(self, X: Any) -> Floats:
        check_is_fitted(self)
        seeds = self._read_seeds(X, reset=False)
        memory: Memory = np.zeros(self.q_values_.shape, CELL)
        memory["value"] = self._preferences()
        with open_world(self.env, self.compiled, self.use_action_mask) as world:
            self._check_same_spaces(world)
            rules = Rules(self._max_steps(world), self._n_tilings)
            episodes = (100 if world.mdp is None else 10_000) if seeds is None else seeds
            return run(world, rules, memory, self._grid, episodes, make_rng(0))[0]

    def _check_same_spaces(self, world: World) -> None:
        # ``set_params(env=...)`` scores the policy in another environment.
        if not (
            np.array_equal(world.actions, self.actions_)
            and world.shape == self._observation_shape
            and len(world.ranges) == len(self._grid)
            and (world.mdp is None or world.mdp.allowed.shape == self.q_values_.shape)
        ):
            raise ValueError("env has other observations or actions than at fit. Fit again.")

    def _preferences(self) -> Floats:
        """The Q-values, with tried actions above untried ones, and those above forbidden ones."""
        ranked = partial(np.nan_to_num, self.q_values_, nan=_UNTRIED, neginf=_FORBIDDEN)
        return self._derive("preferences", ranked)

    def _locate(self, observations: Any) -> tuple[Integers, bool]:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        shape, width = self._observation_shape, len(self._grid)
        if shape is None:
            single = isinstance(observations, dict | tuple)
            observations = flatten(observations) if single else list(map(flatten, observations))
        numbers = as_numbers(observations, "observations")
        single = numbers.shape == ((width,) if shape is None else shape)
        if not (single or (numbers.ndim and math.prod(numbers.shape[1:]) == width)):
            raise ValueError(
                f"observations has shape {numbers.shape}. Give one observation of {width} "
                "number(s), or a list of them."
            )
        numbers = np.array(numbers, np.float64, order="C").reshape(-1, width)
        rows = np.empty((len(numbers), self._n_tilings), np.intp)
        if (invalid := locate_all(self._grid, numbers, rows)) >= 0:
            raise ValueError(f"observations holds {numbers[invalid]}, which is not in env's space.")
        return rows, single

    def _require_table(self, name: str) -> None:
        check_is_fitted(self)
        if self._n_tilings > 1:
            raise AttributeError(
                f"{name} needs a table of states, and tiles overlap. Use act and action_values, or "
                "set n_tilings=1."
            )
