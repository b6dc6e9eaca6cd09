"""What a log says, without its rows: states, actions and the transitions between them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Column, Floats
from skconcepts._core.levels import Codes, narrow
from skconcepts.reinforcement._labels import merge_labels
from skconcepts.reinforcement._log import read_log
from skconcepts.reinforcement._solver import Transitions, merge_equal, transitions_of
from skconcepts.reinforcement._states import (
    Edges,
    Namer,
    apply_edges,
    choose_edges,
    index_states,
    merge_states,
    stack_states,
)


class Experience(NamedTuple):
    """Transitions between positions in ``states``, by positions in ``actions``."""

    states: NDArray[Any]
    actions: NDArray[Any]
    transitions: Transitions
    # Either the bins that the states are in, or what is needed to choose them: for each state,
    # the weight of its rows, and their number.
    edges: Edges | None
    visits: Any

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.states), len(self.actions)


def gather_experience(
    columns: list[Column], y: Any, weights: Floats | None, edges: Edges | None, namer: Namer
) -> Experience:
    """Read a log. Its transitions are in the order of time."""
    binned = columns if edges is None else apply_edges(columns, edges, namer)
    states, found = index_states(binned, namer)
    log, visits = read_log(y, states, weights), None
    if edges is None:
        given = np.ones(len(states)) if weights is None else weights
        rows = np.maximum(given, given > 0)
        visits = np.array([np.bincount(states, given), np.bincount(states, rows)])
    transitions = transitions_of(log, states, weights)[1]
    return Experience(stack_states(found), log.action_labels, transitions, edges, visits)


def add_experience(parts: Sequence[Experience], namer: Namer) -> Experience:
    """Return the experience of all parts, with equal transitions added up."""
    whole = parts[0]
    if len(parts) > 1:
        for part in parts[1:]:
            _check_edges(whole.edges or [], part.edges or [], namer)
        table, state_places = merge_states([part.states for part in parts], namer)
        actions, action_places = merge_labels([part.actions for part in parts], "y['action']")
        each = map(renumber, [part.transitions for part in parts], state_places, action_places)
        transitions = Transitions._make(map(np.concatenate, zip(*each, strict=True)))
        visits = None if whole.visits is None else np.zeros((2, len(table)))
        if visits is not None:
            for part, places in zip(parts, state_places, strict=True):
                visits[:, places] += part.visits
        whole = Experience(table, actions, transitions, whole.edges, visits)
    return whole._replace(transitions=merge_equal(whole.transitions, *whole.shape))


def bin_experience(
    raw: Experience, n_bins: Any, requested: Mapping[int, Any], namer: Namer
) -> Experience:
    """Choose the bins that all the rows would give, and put the states in them."""
    columns = [narrow(column) if column.dtype == object else column for column in raw.states.T]
    edges = choose_edges(columns, raw.visits[0], n_bins, requested, namer, raw.visits[1].sum())
    states, found = index_states(apply_edges(columns, edges, namer), namer)
    transitions = renumber(raw.transitions, states, np.arange(len(raw.actions)))
    binned = Experience(stack_states(found), raw.actions, transitions, edges, None)
    return add_experience([binned], namer)


def renumber(transitions: Transitions, states: Codes, actions: Codes) -> Transitions:
    """Give states and actions their new positions."""
    return transitions._replace(
        states=states[transitions.states],
        actions=actions[transitions.actions],
        successors=np.append(states, -1)[transitions.successors],
    )


def _check_edges(first: Edges, second: Edges, namer: Namer) -> None:
    for position, (ours, theirs) in enumerate(zip(first, second, strict=True)):
        if not np.array_equal(np.asarray(ours), np.asarray(theirs)):
            raise ValueError(
                f"{namer(position)} is binned differently in the agents to merge. Bin it before "
                "they see it and pass n_bins=None, or give one agent the logs by partial_fit."
            )
