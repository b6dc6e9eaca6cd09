"""An agent's learning curve, and its policy and values on a grid."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import as_numbers
from skconcepts._core.validation import check_number
from skconcepts.plotting._axes import get_axes, legend_entry, literal

_MAX_POINTS = 2_000
_MAX_LABELS = 2_500


class ReturnCurveDisplay:
    """The learning curve of an agent: its return in each episode, as a moving mean.

    Parameters
    ----------
    returns : array-like of shape (n_episodes,)
        The total reward of each episode.
    window : int, optional
        How many episodes a point averages, up to its own. By default a fiftieth of them.
    name : str, optional
        The legend's entry.

    Attributes
    ----------
    line_, ax_, figure_
        What matplotlib drew.

    Examples
    --------
    >>> from skconcepts.plotting import ReturnCurveDisplay
    >>> ReturnCurveDisplay([0, 2, 4], window=2).plot().line_.get_ydata()
    array([0., 1., 3.])
    """

    def __init__(self, returns: Any, *, window: int | None = None, name: Any = None) -> None:
        self.returns = returns
        self.window = window
        self.name = name

    @classmethod
    def from_estimator(
        cls,
        agent: Any,
        *,
        window: int | None = None,
        name: Any = None,
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Draw the curve of a fitted ``OnlineQLearningAgent``."""
        check_is_fitted(agent)
        return cls(agent.episode_returns_, window=window, name=name).plot(ax, **style)

    def plot(self, ax: Any = None, **style: Any) -> Self:
        """Draw on ``ax``, or on a new figure. Other keywords go to ``Axes.plot``."""
        check_number("window", self.window, at_least=1, integer=True, also=[None])
        returns = as_numbers(self.returns, "returns")
        window = self.window or max(len(returns) // 50, 1)
        means = pd.Series(returns).rolling(window, min_periods=1).mean().to_numpy()
        shown = np.linspace(0, len(means) - 1, min(len(means), _MAX_POINTS)).astype(np.intp)
        self.ax_ = get_axes(ax)
        self.figure_ = self.ax_.figure
        label = legend_entry(self.name)
        (self.line_,) = self.ax_.plot(shown + 1, means[shown], **{"label": label} | style)
        self.ax_.set(xlabel="Episode", ylabel=f"Return (mean of {window:,} episodes)")
        if label:
            self.ax_.legend()
        return self


class PolicyDisplay:
    """A grid of states, coloured by value and labelled with the greedy action.

    Parameters
    ----------
    values : array-like of shape (n_rows, n_columns)
        The value of each state. A cell that is NaN is left blank.
    actions : array-like of shape (n_rows, n_columns)
        The action in each state.
    action_labels : str, sequence or dict, optional
        What to write for each action: "←↓→↑" for FrozenLake, "↑→↓←" for CliffWalking.

    Attributes
    ----------
    im_, text_, ax_, figure_
        What matplotlib drew. ``text_`` is a grid, with None for a blank cell.

    Examples
    --------
    >>> from skconcepts.plotting import PolicyDisplay
    >>> display = PolicyDisplay([[0.5, 1.0]], [[1, 0]], action_labels="←→").plot()
    >>> [text.get_text() for text in display.text_[0]]
    ['→', '←']
    """

    def __init__(
        self,
        values: Any,
        actions: Any,
        *,
        action_labels: Sequence[Any] | Mapping[Any, Any] | None = None,
    ) -> None:
        self.values = values
        self.actions = actions
        self.action_labels = action_labels

    @classmethod
    def from_estimator(
        cls,
        agent: Any,
        shape: tuple[int, int],
        *,
        states: Any = None,
        action_labels: Sequence[Any] | Mapping[Any, Any] | None = None,
        ax: Any = None,
        **style: Any,
    ) -> Self:
        """Draw a fitted Q-learning agent, or a Pipeline that ends in one, on a grid of ``shape``.

        ``states`` lists the cells' states row by row, as the agent takes them; by default they are
        0, 1, 2 and so on. A sequence of ``action_labels`` follows the agent's ``actions_``.
        """
        if states is None:
            states = np.arange(shape[0] * shape[1]).reshape(-1, 1)
            if hasattr(agent, "feature_names_in_") and not hasattr(agent, "act"):
                states = pd.DataFrame(states, columns=agent.feature_names_in_[:1])
        if isinstance(agent, Pipeline):
            states, agent = agent[:-1].transform(states) if len(agent) > 1 else states, agent[-1]
        values = np.fmax.reduce(agent.action_values(states), axis=1)
        if len(values) != shape[0] * shape[1]:
            raise ValueError(f"states has {len(values)} rows, which do not fill the shape {shape}.")
        actions = agent.act(states) if hasattr(agent, "act") else agent.predict(states)
        if not (action_labels is None or isinstance(action_labels, Mapping)):
            if len(action_labels) != len(agent.actions_):
                raise ValueError(f"action_labels needs one label for each of {agent.actions_}.")
            action_labels = dict(zip(agent.actions_.tolist(), action_labels, strict=True))
        display = cls(values.reshape(shape), actions.reshape(shape), action_labels=action_labels)
        return display.plot(ax, **style)

    def plot(self, ax: Any = None, *, colorbar: bool = True, **style: Any) -> Self:
        """Draw on ``ax``, or on a new figure. Other keywords go to ``Axes.imshow``."""
        values = np.ma.masked_invalid(np.asarray(self.values, np.float64))
        actions = np.asarray(self.actions)
        if values.ndim != 2 or actions.shape != values.shape or values.size > _MAX_LABELS:
            raise ValueError(
                f"values and actions must be grids of one shape and at most {_MAX_LABELS:,} cells; "
                f"got {values.shape} and {actions.shape}."
            )
        self.ax_ = get_axes(ax)
        self.figure_ = self.ax_.figure
        self.im_ = self.ax_.imshow(values, **style)
        self.text_ = np.full(values.shape, None)
        lightness = self.im_.to_rgba(values)[..., :3] @ [0.3, 0.59, 0.11]
        for row, column in np.argwhere(~np.ma.getmaskarray(values)):
            action = actions[row, column]
            self.text_[row, column] = self.ax_.text(
                column,
                row,
                literal(action if self.action_labels is None else self.action_labels[action]),
                color="black" if lightness[row, column] > 0.5 else "white",
                fontsize=min(16, 240 / max(values.shape)),
                ha="center",
                va="center",
            )
        self.ax_.locator_params(integer=True, min_n_ticks=1)
        if colorbar:
            # An inset keeps the bar as tall as the grid, whatever its proportions.
            self.figure_.colorbar(self.im_, self.ax_.inset_axes((1.03, 0, 0.04, 1)), label="Value")
        return self
