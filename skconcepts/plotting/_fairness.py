"""What fairness costs: accuracy against the gap between groups."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from skconcepts._core.columns import as_numbers
from skconcepts._core.groups import select_groups
from skconcepts._core.validation import check_option
from skconcepts.metrics import (
    accuracy_score,
    demographic_parity_difference,
    equal_opportunity_difference,
    equalized_odds_difference,
)
from skconcepts.plotting._axes import get_axes, legend_entry, literal

_GAPS: dict[str, Any] = {
    "demographic_parity": ("Demographic parity gap", demographic_parity_difference),
    "equal_opportunity": ("Equal opportunity gap", equal_opportunity_difference),
    "equalized_odds": ("Equalised odds gap", equalized_odds_difference),
}


class FairnessTradeoffDisplay:
    """A point for each model, with a line through those that no other beats on both counts.

    Parameters
    ----------
    gaps, scores : array-like of shape (n_models,)
        Each model's gap between groups, and its accuracy or other score.
    labels : list, optional
        What to write beside each point.
    gap_name, score_name : str
        The titles of the axes.
    name : str, optional
        The entry in the legend.

    Attributes
    ----------
    frontier_ : ndarray
        The positions of the models on the line, by gap.
    ax_, figure_, line_, points_ : matplotlib objects

    Examples
    --------
    >>> from skconcepts.plotting import FairnessTradeoffDisplay
    >>> models = {"plain": [1, 1, 0, 0], "fair": [1, 0, 1, 0], "always": [1, 1, 1, 1]}
    >>> FairnessTradeoffDisplay.from_predictions(
    ...     [1, 1, 0, 0], models, sensitive_features=[*"aabb"]
    ... ).gaps
    array([1., 0., 0.])
    """

    def __init__(
        self,
        gaps: Any,
        scores: Any,
        *,
        labels: Any = None,
        gap_name: str = "Gap between groups",
        score_name: str = "Accuracy",
        name: Any = None,
    ) -> None:
        self.gaps, self.scores, self.labels = gaps, scores, labels
        self.gap_name, self.score_name, self.name = gap_name, score_name, name

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        predictions: Mapping[Any, Any],
        *,
        sensitive_features: Any,
        constraint: str = "demographic_parity",
        sample_weight: Any = None,
        pos_label: Any = None,
        name: Any = None,
        ax: Any = None,
    ) -> Self:
        """Plot a dict that maps each model's label to its predicted classes."""
        check_option("constraint", constraint, _GAPS)
        if not isinstance(predictions, Mapping) or not predictions:
            raise ValueError("predictions must be a dict from each model's label to its classes.")
        title, metric = _GAPS[constraint]
        options = {"sample_weight": sample_weight, "pos_label": pos_label}
        gap = partial(metric, y_true, sensitive_features=sensitive_features, **options)
        accuracy = partial(accuracy_score, y_true, sample_weight=sample_weight)
        gaps, scores = np.array([(gap(p), accuracy(p)) for p in predictions.values()]).T
        return cls(gaps, scores, labels=list(predictions), gap_name=title, name=name).plot(ax)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        X_test: Any,
        y_test: Any,
        *,
        max_gaps: Any = (0.01, 0.03, 0.06, 0.1, 1.0),
        name: Any = None,
        ax: Any = None,
    ) -> Self:
        """Fit a fair classifier on X at each of ``max_gaps``, and plot it on the test rows.

        It may end a Pipeline, and must have a ``group_column`` that is a column of X. For groups
        that are held elsewhere, use ``from_search`` or ``from_predictions``.
        """
        params = estimator.get_params()
        keys = [key for key in params if key.rpartition("__")[2] == "max_gap"]
        prefix = keys[0].removesuffix("max_gap") if keys else ""
        if params.get(f"{prefix}group_column") is None or params.get(f"{prefix}gap_penalty"):
            raise ValueError(
                "estimator must be a fair classifier with a group_column and no gap_penalty. "
                "Otherwise use from_search or from_predictions."
            )
        groups = select_groups(X_test, params[f"{prefix}group_column"])
        predictions = {
            "no bound" if gap == 1 else f"{gap:g}": (
                clone(estimator).set_params(**{keys[0]: gap}).fit(X, y).predict(X_test)
            )
            for gap in as_numbers(max_gaps, "max_gaps").tolist()
        }
        return cls.from_predictions(
            y_test,
            predictions,
            sensitive_features=groups,
            constraint=params[f"{prefix}constraint"],
            pos_label=params[f"{prefix}pos_label"],
            name=name,
            ax=ax,
        )

    @classmethod
    def from_search(
        cls,
        search: Any,
        *,
        score: str = "accuracy",
        gap: str = "gap",
        name: Any = None,
        ax: Any = None,
    ) -> Self:
        """Plot a fitted search's candidates. ``score`` and ``gap`` are keys of its ``scoring``."""
        results = search.cv_results_
        scorers = [key.removeprefix("mean_test_") for key in results if "mean_test_" in key]
        check_option("score", score, scorers)
        check_option("gap", gap, scorers)
        labels = [", ".join(map(str, params.values())) for params in results["params"]]
        return cls(
            np.abs(results[f"mean_test_{gap}"]),
            results[f"mean_test_{score}"],
            labels=labels,
            score_name=score.replace("_", " ").capitalize(),
            name=name,
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the models whose figures are defined, on a new figure unless ``ax`` is given."""
        gaps, scores = np.asarray(self.gaps, float), np.asarray(self.scores, float)
        if gaps.ndim != 1 or gaps.shape != scores.shape:
            raise ValueError(f"gaps {gaps.shape} and scores {scores.shape} must be 1-D and alike.")
        order = np.lexsort((-scores, gaps))
        order = order[np.isfinite(gaps + scores)[order]]
        best_before = np.maximum.accumulate(np.append(-np.inf, scores[order]))[:-1]
        self.frontier_ = order[scores[order] > best_before]
        self.ax_ = get_axes(ax)
        self.figure_ = self.ax_.figure
        (self.line_,) = self.ax_.plot(gaps[self.frontier_], scores[self.frontier_], alpha=0.6)
        colour = self.line_.get_color()
        label = legend_entry(self.name)
        self.points_ = self.ax_.scatter(gaps[order], scores[order], color=colour, label=label)
        # Labels of a second series go above its points, clear of the first's.
        lift = -10 if len(self.ax_.collections) % 2 else 5
        for at in order if self.labels is not None else []:
            place, text = (gaps[at], scores[at]), literal(self.labels[at])
            self.ax_.annotate(text, place, (4, lift), textcoords="offset points", c=colour, size=8)
        self.ax_.set(xlabel=literal(self.gap_name), ylabel=literal(self.score_name))
        self.ax_.update_datalim([(0, 0)], updatey=False)
        self.ax_.margins(0.15, 0.1)
        if label is not None:
            self.ax_.legend(loc="lower right")
        return self
