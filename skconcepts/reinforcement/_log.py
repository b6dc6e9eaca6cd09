"""Reading a log: the table y says which row follows which."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skconcepts._core.columns import (
    Column,
    Floats,
    as_column,
    as_numbers,
    split_columns,
    take_rows,
    writable,
)
from skconcepts._core.jit import kernel
from skconcepts._core.levels import Codes, factorize
from skconcepts._core.targets import as_target
from skconcepts._core.validation import check_length
from skconcepts.reinforcement._labels import sorted_codes

LOG_COLUMNS = ("episode", "step", "action", "reward", "terminated")
# Where a row leads, if not to another row.
TERMINAL, UNKNOWN = -1, -2

_WHOLE_EPISODES = (
    "Keep episodes whole: pass cv=GroupKFold() and groups=y['episode'], and number the steps of an "
    "episode one by one."
)
_TOLERATED_GAPS = 0.05


class Log(NamedTuple):
    """A log's rows. One whose successor is UNKNOWN is no transition, but may end another's."""

    actions: Codes
    action_labels: NDArray[Any]
    rewards: Floats
    successors: Codes
    # The rows of positive weight in the order of time, and those that begin an episode.
    order: Codes
    starts: Codes


def named_columns(
    table: Any, names: Sequence[str], what: str, optional: Sequence[str] = ()
) -> dict[str, Column]:
    """Return columns by name, or by position from a table without names."""
    every = [*names, *optional]
    if isinstance(table, pd.DataFrame | Mapping):
        present = list(table)
    elif isinstance(table, np.ndarray) and table.dtype.names:
        present = list(table.dtype.names)
    elif nw.dependencies.is_into_dataframe(table):
        present = nw.from_native(table, eager_only=True).columns
    else:
        columns = split_columns(table, what)
        table = dict(zip(every, columns, strict=False))
        present = list(table if len(columns) <= len(every) else range(len(columns)))
    if missing := [name for name in names if name not in present]:
        raise ValueError(
            f"{what} needs the columns {', '.join(names)}; it lacks {missing}, and has {present}."
        )
    found = {name: as_column(table[name], f"{what}[{name!r}]") for name in every if name in present}
    for name, column in found.items():
        check_length(f"{what}[{name!r}]", len(column), len(found[names[0]]))
    if len(column) == 0:
        raise ValueError(f"{what} has 0 rows while a minimum of 1 is required.")
    return found


def rewards_alone(y: Any) -> Floats | None:
    """Return a y that is one column as rewards, and None for a table."""
    if y is None:
        raise ValueError("This agent requires y to be passed, but the target y is None.")
    if isinstance(y, Mapping) or getattr(getattr(y, "dtype", None), "names", None):
        return None
    shape = y.shape if hasattr(y, "shape") else np.asarray(y, object).shape
    if shape[1:] not in ((), (1,)):
        return None
    return as_numbers(as_target(y), "y").astype(np.float64)


def read_flags(column: Column, name: str) -> NDArray[np.bool_]:
    """Return a column of bools, or of 0 and 1, with missing as False."""
    if isinstance(column, np.ndarray) and column.dtype == bool:
        return column
    codes, levels = factorize(column, name)
    if wrong := [level for level in levels if level not in (0, 1, None)]:
        raise ValueError(f"{name} must hold True and False, or 1 and 0; got {wrong[0]!r}.")
    return levels.astype(bool)[codes]


def read_log(y: Any, states: Codes, weights: Floats | None) -> Log:
    """Link each row to the next step of its episode. A row of weight 0 is not there."""
    n_rows = len(states)
    rows = np.arange(n_rows) if weights is None else weights.nonzero()[0]
    if (rewards := rewards_alone(y)) is not None:
        check_length("y", len(rewards), n_rows)
        actions = np.zeros(n_rows, np.intp)
        return Log(actions, actions[:1], rewards, np.full(n_rows, TERMINAL), rows, rows)

    table = named_columns(y, LOG_COLUMNS, "y")
    check_length("y", len(table["step"]), n_rows)
    actions, labels = sorted_codes(table["action"], "y['action']", keep_missing=False)
    rewards = _read_rewards(table["reward"], actions)
    terminated = writable(read_flags(table["terminated"], "y['terminated']"), bool)
    episodes, steps = _read_episodes(table["episode"]), _read_steps(table["step"])
    if not _is_sorted(episodes, steps, rows):
        rows = rows[_order_of_time(episodes[rows], steps[rows])]
    successors, firsts = np.full(n_rows, UNKNOWN), np.zeros(n_rows, bool)
    clash, n_links, n_gaps, n_ends = _link(
        rows, episodes, steps, states, actions, rewards, terminated, successors, firsts
    )
    if clash >= 0:
        episode = take_rows(table["episode"], np.array([clash]))[0]
        raise ValueError(
            f"y has different rows for step {steps[clash]} of episode {episode}. If logs were "
            "joined, give their episodes distinct ids."
        )
    if n_links == 0 and (n_gaps or n_ends == 0):
        raise ValueError(
            "The log has no usable transitions: no row with an action is followed by its next "
            f"step. {_WHOLE_EPISODES}"
        )
    if n_gaps > 1 + _TOLERATED_GAPS * (n_links + n_ends):
        warnings.warn(
            f"{n_gaps:,} rows lack their next step in mid-episode, as after a shuffled split. They "
            f"count as truncated, so endings look more common than they are. {_WHOLE_EPISODES}",
            stacklevel=2,
        )
    return Log(actions, labels, rewards, successors, rows, _starts(firsts.nonzero()[0], steps))


def _order_of_time(episodes: NDArray[np.int64], steps: NDArray[np.int64]) -> Codes:
    # One key sorts several times faster than two. Ranks keep it from overflowing.
    episode_ranks, _ = sorted_codes(episodes, "", keep_missing=True)
    step_ranks, distinct_steps = sorted_codes(steps, "", keep_missing=True)
    return (episode_ranks * len(distinct_steps) + step_ranks).argsort()


def _starts(firsts: Codes, steps: NDArray[np.int64]) -> Codes:
    """Leave out episodes whose beginning a split cut off, if most begin at one step."""
    whole = steps[firsts] == steps[firsts].min()
    return firsts[whole] if 2 * whole.sum() >= len(whole) else firsts


def _read_rewards(column: Column, actions: Codes) -> Floats:
    """A row without an action needs no reward."""
    rewards = np.where(actions < 0, 0, np.asarray(column))
    return writable(as_numbers(rewards, "y['reward']"), np.float64)


def _read_episodes(column: Column) -> NDArray[np.int64]:
    if isinstance(column, np.ndarray) and column.dtype.kind == "i":
        return writable(column, np.int64)
    codes, _ = sorted_codes(column, "y['episode']", keep_missing=False)
    if codes.min() < 0:
        raise ValueError(f"y['episode'] is missing in row {codes.argmin()}. Drop those rows.")
    return codes


def _read_steps(column: Column) -> NDArray[np.int64]:
    way_out = "Number them with y.groupby('episode').cumcount(), in the order of time."
    if column.dtype.kind in "mM":
        raise ValueError(f"y['step'] must hold whole numbers; got times. {way_out}")
    steps = as_numbers(column, "y['step']")
    if steps.dtype.kind == "f" and (steps % 1).any():
        raise ValueError(f"y['step'] must hold whole numbers; got fractions. {way_out}")
    return writable(steps, np.int64)


@kernel
def _is_sorted(episodes: NDArray[np.int64], steps: NDArray[np.int64], rows: Codes) -> bool:
    for position in range(1, len(rows)):
        row, last = rows[position], rows[position - 1]
        if episodes[row] < episodes[last] or (
            episodes[row] == episodes[last] and steps[row] < steps[last]
        ):
            return False
    return True


@kernel
def _link(
    rows: Codes,
    episodes: NDArray[np.int64],
    steps: NDArray[np.int64],
    states: Codes,
    actions: Codes,
    rewards: Floats,
    terminated: NDArray[np.bool_],
    successors: Codes,
    firsts: NDArray[np.bool_],
) -> tuple[int, int, int, int]:
    """Fill in successors and first rows. Equal rows for one step are repeats.

    Returns a row that clashes with another, or -1, and the counts of links, gaps and ends.
    """
    n_links, n_gaps, n_ends = 0, 0, 0
    later, same_step = -1, -1
    for position in range(len(rows) - 1, -1, -1):
        row = rows[position]
        if position < len(rows) - 1:
            other = rows[position + 1]
            if episodes[other] != episodes[row]:
                later, same_step = -1, position
            elif steps[other] != steps[row]:
                later, same_step = other, position
            elif (
                states[other] != states[row]
                or actions[other] != actions[row]
                or rewards[other] != rewards[row]
                or terminated[other] != terminated[row]
            ):
                return row, 0, 0, 0
        else:
            same_step = position
        if position == 0 or episodes[rows[position - 1]] != episodes[row]:
            for repeat in range(position, same_step + 1):
                firsts[rows[repeat]] = True
        if actions[row] < 0:
            continue
        follows = later >= 0 and steps[later] == steps[row] + 1
        # Some logs put the flag on a last row that holds only the final state.
        if terminated[row] or (follows and actions[later] < 0 and terminated[later]):
            successors[row] = TERMINAL
            n_ends += 1
        elif follows:
            successors[row] = later
            n_links += 1
        else:
            n_gaps += later >= 0
    return -1, n_links, n_gaps, n_ends
