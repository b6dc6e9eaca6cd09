"""Plots of Markov chains and hidden Markov models."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.extras import import_extra
from skconcepts._core.validation import check_number
from skconcepts.plotting._axes import get_axes, literal

MAX_DIAGRAM_STATES = 50
MAX_MATRIX_STATES = 2000
# Beyond these numbers of states, cells are too small for figures, and then rows for names.
_MAX_ANNOTATED, _MAX_NAMED = 15, 60


def _read_transitions(estimator: Any, limit: int) -> tuple[NDArray[np.float64], NDArray[Any]]:
    check_is_fitted(estimator)
    if not hasattr(estimator, "transitions_") and not hasattr(estimator, "transition_matrix"):
        raise TypeError(f"estimator must be a MarkovChain or HiddenMarkovModel; got {estimator!r}.")
    if len(estimator.states_) > limit:
        raise ValueError(
            f"The model has {len(estimator.states_):,} states, past the limit of {limit:,}. "
            "Merge rare states, or pass a part of the matrix to the display."
        )
    if hasattr(estimator, "transitions_"):
        return estimator.transitions_, estimator.states_
    return estimator.transition_matrix(), estimator.states_


def _colours(n_states: int) -> Any:
    colormaps = import_extra("matplotlib", "plot").colormaps
    if n_states <= 10:
        return colormaps["tab10"](np.arange(n_states))
    return colormaps["turbo"](np.linspace(0.05, 0.95, n_states))


class TransitionMatrixDisplay:
    """A heat map of the probabilities of moving from each row's state to each column's.

    Attributes
    ----------
    ax_, figure_, image_ : matplotlib objects
        Set by ``plot``.

    Examples
    --------
    >>> from skconcepts.plotting import TransitionMatrixDisplay
    >>> from skconcepts.sequence import MarkovChain
    >>> display = TransitionMatrixDisplay.from_estimator(MarkovChain().fit(["GATTACA"]))
    >>> display.matrix.shape
    (4, 4)
    """

    def __init__(self, matrix: Any, states: Any) -> None:
        self.matrix = np.asarray(matrix)
        self.states = states

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Plot a fitted first-order ``MarkovChain``, or a ``HiddenMarkovModel``'s hidden chain."""
        return cls(*_read_transitions(estimator, MAX_MATRIX_STATES)).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        self.ax_ = ax = get_axes(ax, figsize=(7, 6))
        self.figure_, n_states = ax.figure, len(self.matrix)
        self.image_ = ax.imshow(self.matrix, cmap="Blues", vmin=0)
        ax.figure.colorbar(self.image_, ax=ax, label="Probability", shrink=0.8)
        ticks = np.arange(0, n_states, -(-n_states // _MAX_NAMED))
        names = [literal(self.states[tick]) for tick in ticks]
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        size = "medium" if n_states <= _MAX_ANNOTATED else "xx-small"
        ax.set_xticks(ticks, names, size=size, **(slant if max(map(len, names)) > 3 else {}))
        ax.set_yticks(ticks, names, size=size)
        ax.set(xlabel="To", ylabel="From")
        if n_states <= _MAX_ANNOTATED:
            for row, column in np.argwhere(self.matrix >= 0.005):
                share = self.matrix[row, column]
                colour = "white" if share > 0.6 * self.matrix.max() else "black"
                label = f"{share:.2f}"
                ax.text(column, row, label, ha="center", va="center", color=colour, size="small")
        return self


class StateDiagramDisplay:
    """States on a circle, with an arrow for each move of at least ``min_probability``.

    Attributes
    ----------
    ax_, figure_ : matplotlib objects
        Set by ``plot``.
    arrows_ : dict
        The arrow of each move that is drawn, by the positions of its two states.

    Examples
    --------
    >>> from skconcepts.plotting import StateDiagramDisplay
    >>> from skconcepts.sequence import MarkovChain
    >>> chain = MarkovChain.from_matrix([[0.9, 0.1], [1, 0]], states=["up", "down"])
    >>> list(StateDiagramDisplay.from_estimator(chain).arrows_)
    [(0, 0), (0, 1), (1, 0)]
    """

    def __init__(self, matrix: Any, states: Any, *, min_probability: float = 0.02) -> None:
        self.matrix = np.asarray(matrix)
        self.states = states
        self.min_probability = min_probability

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, min_probability: float = 0.02, ax: Any = None
    ) -> Self:
        """Plot a fitted first-order ``MarkovChain``, or a ``HiddenMarkovModel``'s hidden chain."""
        transitions = _read_transitions(estimator, MAX_DIAGRAM_STATES)
        return cls(*transitions, min_probability=min_probability).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        check_number("min_probability", self.min_probability, at_least=0, at_most=1)
        patches = import_extra("matplotlib.patches", "plot")
        self.ax_ = ax = get_axes(ax, figsize=(7, 7))
        self.figure_, n_states = ax.figure, len(self.matrix)
        # Points are complex numbers, so that a turn is a product.
        places = 1j * np.exp(-2j * np.pi * np.arange(n_states) / n_states)
        radius, self.arrows_ = min(0.27, 1.9 / n_states), {}
        for place, state, colour in zip(places, self.states, _colours(n_states), strict=True):
            ax.add_patch(
                patches.Circle(_xy(place), radius, facecolor=(*colour[:3], 0.25), ec=colour)
            )
            name = literal(state).replace(" ", "\n")
            ax.text(*_xy(place), name, ha="center", va="center", size=min(12, 4 + 22 * radius))
        drawn = (self.matrix >= self.min_probability) & (self.matrix > 0)
        for source, target in np.argwhere(drawn).tolist():
            share = self.matrix[source, target]
            curve, middle = _curve(places[source], places[target], radius)
            arrow = patches.FancyArrowPatch(
                path=curve, arrowstyle="-|>", mutation_scale=14, lw=0.7 + 2.5 * share, color="0.35"
            )
            self.arrows_[source, target] = ax.add_patch(arrow)
            box = {"boxstyle": "round,pad=0.1", "fc": "white", "ec": "none"}
            ax.text(*_xy(middle), f"{share:.2f}", ha="center", va="center", size="small", bbox=box)
        reach = 1.1 + 2.2 * radius
        ax.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
        ax.set_axis_off()
        return self


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag


def _curve(source: complex, target: complex, radius: float) -> tuple[Any, complex]:
    """Return a Bezier path between two circles' edges, and a place on it for its label."""
    if source == target:
        turn, along = np.exp(0.45j), 0.5
        points = source * (1 + radius * np.array([turn, 2.8 * turn, 2.8 / turn, 1 / turn]))
    else:
        # Each arrow bends to its left, clear of the one that comes back.
        heading, along = (target - source) / abs(target - source), 0.4
        begin, end = (
            source + radius * heading * np.exp(0.3j),
            target - radius * heading / np.exp(0.3j),
        )
        bend = 0.1j * (end - begin)
        points = np.array([begin, (2 * begin + end) / 3 + bend, (begin + 2 * end) / 3 + bend, end])
    path = import_extra("matplotlib.path", "plot").Path
    blend = np.array([1, 3, 3, 1]) * along ** np.arange(4) * (1 - along) ** np.arange(4)[::-1]
    return path(list(map(_xy, points)), [path.MOVETO, *[path.CURVE4] * 3]), blend @ points


class DecodedStatesDisplay:
    """One sequence over time, on a background that shows its likeliest hidden states.

    Attributes
    ----------
    ax_, figure_, lines_ : matplotlib objects
        Set by ``plot``.

    Examples
    --------
    >>> from skconcepts.plotting import DecodedStatesDisplay
    >>> from skconcepts.sequence import HiddenMarkovModel
    >>> model = HiddenMarkovModel(random_state=0).fit(["aaaaaaabbbbbbaaaa"])
    >>> DecodedStatesDisplay.from_estimator(model, "aabbb").path
    array([0, 0, 1, 1, 1])
    """

    def __init__(self, observations: Any, path: Any, states: Any, *, numeric: bool = True) -> None:
        self.observations = observations
        self.path = path
        self.states = states
        self.numeric = numeric

    @classmethod
    def from_estimator(
        cls, estimator: Any, sequence: Any, *, feature: int | None = None, ax: Any = None
    ) -> Self:
        """Decode and plot one sequence. ``feature`` picks one column of Gaussian observations."""
        path, numeric = estimator.decode([sequence])[0], hasattr(estimator, "means_")
        if not len(path):
            raise ValueError("sequence is empty, so there is nothing to plot.")
        if numeric:
            observations = pd.DataFrame(np.array(sequence)).to_numpy(np.float64, na_value=np.nan)
            if feature is not None:
                check_number(
                    "feature", feature, at_least=0, below=observations.shape[1], integer=True
                )
                observations = observations[:, [feature]]
        else:
            observations = np.fromiter(sequence, object)
        return cls(observations[: len(path)], path, estimator.states_, numeric=numeric).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``, or on a new figure."""
        patches = import_extra("matplotlib.patches", "plot")
        self.ax_ = ax = get_axes(ax, figsize=(9, 3.5))
        self.figure_ = ax.figure
        if self.numeric:
            self.lines_ = ax.plot(self.observations, lw=1.2)
            if len(self.lines_) == 1:
                self.lines_[0].set_color("black")
        else:
            codes, symbols = pd.factorize(np.asarray(self.observations))
            self.lines_ = ax.plot(np.where(codes < 0, np.nan, codes), "k.")
            if len(symbols) <= _MAX_NAMED:
                ax.set_yticks(range(len(symbols)), [literal(symbol) for symbol in symbols])
        codes = pd.Index(self.states, tupleize_cols=False).get_indexer(self.path)
        colours = _colours(len(self.states))
        colours[:, 3] = 0.3
        box = (-0.5, len(codes) - 0.5, *ax.get_ylim())
        ax.imshow(colours[codes][None], aspect="auto", extent=box, interpolation="nearest")
        keys = [
            patches.Patch(fc=colours[c], label=literal(self.states[c])) for c in np.unique(codes)
        ]
        ax.legend(handles=keys, title="State", loc="upper left", bbox_to_anchor=(1, 1))
        ax.set(xlabel="Step", ylabel="Observation")
        return self
