"""Making a log: from an environment, or from a table of transitions."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import Column, as_numbers, split_columns, take_rows
from skconcepts._core.levels import factorize
from skconcepts._core.progress import track
from skconcepts._core.validation import check_number, make_rng
from skconcepts.reinforcement._environment import (
    DEFAULT_MAX_STEPS,
    flatten,
    mask_reader,
    open_environment,
    read_ranges,
    time_limit,
)
from skconcepts.reinforcement._log import LOG_COLUMNS, named_columns, read_flags

NO_ACTION_MESSAGE = (
    "The action_mask allows no action in {}. A state with no way out must end the episode."
)


def collect_episodes(
    env: Any,
    n_episodes: int,
    *,
    policy: Any = None,
    epsilon: float = 0.0,
    max_steps: int | None = None,
    random_state: Any = None,
    verbose: bool | int = False,
) -> tuple[NDArray[Any], pd.DataFrame]:
    """Play episodes in a Gymnasium environment, and return them as a log for ``QLearningAgent``.

    Parameters
    ----------
    env : str, Env or callable
        An id, an instance (which is copied) or a function that makes one.
    n_episodes : int
        How many to play.
    policy : callable, fitted agent or Pipeline, optional
        A function from one observation to an action, or something with ``act`` or ``predict``.
        By default actions are random, among those that the environment's mask allows.
    epsilon : float, default=0
        The chance of a random action in place of the policy's.
    max_steps : int, optional
        Truncates episodes. By default the environment's time limit, or else 10,000.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the environment and the random actions.
    verbose : bool, default=False
        Shows a progress bar.

    Returns
    -------
    X : ndarray of shape (n_rows, n_features)
        The flattened observations.
    y : DataFrame
        ``episode``, ``step``, ``action``, ``reward`` and ``terminated``. A truncated episode ends
        with a row that holds only its last state: the action and the reward are missing.

    Examples
    --------
    >>> from skconcepts.reinforcement import collect_episodes
    >>> X, y = collect_episodes("CliffWalking-v1", 1, policy=lambda state: 0, max_steps=2)
    >>> y.assign(state=X)
       episode  step  action  reward  terminated  state
    0        0     0       0    -1.0       False     36
    1        0     1       0    -1.0       False     24
    2        0     2    <NA>     NaN       False     12
    """
    check_number("n_episodes", n_episodes, at_least=1, integer=True)
    check_number("epsilon", epsilon, at_least=0, at_most=1)
    check_number("max_steps", max_steps, at_least=1, integer=True, also=[None])
    rng, choose = make_rng(random_state), _as_function(policy)
    with open_environment(env) as made:
        dtype = np.float64 if read_ranges(made.observation_space)[:, 2].any() else np.int64
        max_steps = max_steps or time_limit(made) or DEFAULT_MAX_STEPS
        episodes = _episodes(made, max_steps, rng, choose, epsilon)
        played = track(islice(episodes, n_episodes), verbose, "Episodes", n_episodes)
        rows = [row for episode in played for row in episode]
    states, *columns = zip(*rows, strict=True)
    kinds = ("int64", "int64", "Int64", "float64", "bool")
    y = {n: pd.Series(c, dtype=k) for n, c, k in zip(LOG_COLUMNS, columns, kinds, strict=True)}
    return np.array(states, dtype), pd.DataFrame(y)


def sample_observations(env: Any, rng: np.random.Generator) -> NDArray[np.float64]:
    """Return about 2,000 observations met by acting at random."""
    episodes = _episodes(env, 500, rng, None, 1.0)
    return np.array([row[0] for row in islice((r for e in episodes for r in e), 2_000)], float)


def _as_function(policy: Any) -> Callable[[Any, Any], Any] | None:
    if policy is None:
        return None
    if hasattr(policy, "act"):
        return lambda observation, mask: policy.act(observation, *([] if mask is None else [mask]))
    if hasattr(policy, "predict"):
        return lambda observation, mask: policy.predict(np.array([flatten(observation)]))[0]
    if callable(policy):
        return lambda observation, mask: policy(observation)
    raise TypeError(f"policy must be a function or a fitted agent; got {policy!r:.60}.")


def _episodes(
    env: Any, max_steps: int, rng: np.random.Generator, choose: Any, epsilon: float
) -> Iterator[list[tuple[Any, ...]]]:
    first, n_actions = int(env.action_space.start), int(env.action_space.n)
    for episode in count():
        observation, info = env.reset(seed=None if episode else int(rng.integers(2**63)))
        if episode == 0:
            read_mask = mask_reader(env, info)
        rows: list[tuple[Any, ...]] = []
        for step in range(max_steps):
            state, mask = flatten(observation), read_mask(info) if read_mask else None
            if choose is None or rng.random() < epsilon:
                options: Any = range(n_actions) if mask is None else np.flatnonzero(mask)
                if len(options) == 0:
                    raise ValueError(NO_ACTION_MESSAGE.format(f"state {state}"))
                action = first + int(options[int(rng.random() * len(options))])
            else:
                action = choose(observation, mask)
            observation, reward, terminated, truncated, info = env.step(action)
            rows.append((state, episode, step, int(action), float(reward), bool(terminated)))
            if terminated or truncated:
                break
        if not terminated:
            rows.append((flatten(observation), episode, len(rows), None, np.nan, False))
        yield rows


def episodes_from_transitions(
    transitions: Any,
    *,
    state: str | Sequence[str] = "state",
    action: str = "action",
    reward: str = "reward",
    next_state: str | Sequence[str] = "next_state",
    terminated: str = "terminated",
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Turn a table of transitions into a log for ``QLearningAgent``.

    A row continues the episode of the row above if it starts where that one ended, without
    terminating. Any order gives the same values; keep the order of time for ``score``, which
    starts from each episode's first state.

    Parameters
    ----------
    transitions : DataFrame, dict of columns, or rows of five cells
        Rows without names are (state, action, reward, next state, terminated). A state in one
        cell may be a tuple or an array of features.
    state, next_state : str or list of str
        The columns of the state, and the matching columns of the next one. The next state of a
        row that terminated may be missing.
    action, reward, terminated : str
        The other columns.

    Returns
    -------
    X, y : DataFrame
        The states, and the table that ``collect_episodes`` describes.

    Examples
    --------
    >>> from skconcepts.reinforcement import episodes_from_transitions
    >>> X, y = episodes_from_transitions([("a", "go", 0, "b", False), ("b", "go", 1, "c", False)])
    >>> X.join(y)
      state  episode  step action  reward  terminated
    0     a        0     0     go     0.0       False
    1     b        0     1     go     1.0       False
    2     c        0     2   None     NaN       False
    """
    names, next_names = ([n] if isinstance(n, str) else list(n) for n in (state, next_state))
    if len(names) != len(next_names):
        raise ValueError(
            f"state and next_state must name as many columns; got {names}, {next_names}."
        )
    wanted = [*names, action, reward, *next_names, terminated]
    table = named_columns(transitions, wanted, "transitions")
    ended = read_flags(table[terminated], terminated)
    n_rows = len(ended)
    features: dict[str, Column] = {}
    for name, next_name in zip(names, next_names, strict=True):
        features |= _both_states(
            name, table[name], take_rows(table[next_name], np.flatnonzero(~ended))
        )

    # Each feature holds the states, then the next states of the rows that go on.
    arrival = n_rows + np.cumsum(~ended) - 1
    continued = np.append(~ended[:-1], False)
    for name, column in features.items():
        codes, _ = factorize(column, name)
        continued[:-1] &= codes[arrival[:-1]] == codes[1:n_rows]
    sources = np.arange(n_rows).repeat(1 + (~ended & ~continued))
    is_last = np.append(False, sources[1:] == sources[:-1])
    is_first = np.append(True, (is_last | ended[sources])[:-1])
    episodes = is_first.cumsum() - 1
    action_codes, actions = factorize(table[action], action)
    y = {
        "episode": episodes,
        "step": np.arange(len(sources)) - is_first.nonzero()[0][episodes],
        "action": pd.Series(
            np.where(is_last, np.array(None), actions[action_codes[sources]]), dtype=object
        ),
        "reward": np.where(is_last, np.nan, as_numbers(table[reward], reward)[sources]),
        "terminated": ended[sources],
    }
    rows = np.where(is_last, arrival[sources], sources)
    X = pd.DataFrame({name: take_rows(column, rows) for name, column in features.items()})
    return X.infer_objects(), pd.DataFrame(y)


def _both_states(name: str, states: Column, next_states: Column) -> dict[str, Column]:
    same_type = isinstance(states, np.ndarray) and states.dtype == next_states.dtype
    both = np.concatenate([c if same_type else c.astype(object) for c in (states, next_states)])
    if not isinstance(both[0], tuple | list | np.ndarray):
        return {name: both}
    return {f"{name}_{j}": column for j, column in enumerate(split_columns(both.tolist(), name))}
