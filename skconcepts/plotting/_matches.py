"""The scores of record matching, beside the threshold."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import as_numbers
from skconcepts._core.validation import check_number
from skconcepts.plotting._axes import get_axes


class MatchScoreDisplay:
    """A histogram of each record's best match score, with the threshold.

    A good threshold lies in the valley between records that have a partner and those that do not.

    Parameters
    ----------
    scores : array-like of shape (n_records,)
        Scores from 0 to 1.
    threshold : float
        The least score of a match.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The threshold.
    ax_, figure_ : matplotlib Axes and Figure

    Examples
    --------
    >>> from skconcepts.plotting import MatchScoreDisplay
    >>> from skconcepts.similarity import Deduplicator
    >>> fitted = Deduplicator().fit(["Acme Corp", "ACME Corp.", "Globex"])
    >>> MatchScoreDisplay.from_estimator(fitted).scores
    array([1., 1., 0.])
    """

    def __init__(self, scores: Any, threshold: float) -> None:
        self.scores, self.threshold = scores, threshold

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any = None, *, ax: Any = None) -> Self:
        """Plot a fitted ``Deduplicator``, or a fitted ``RecordLinker`` on the table X."""
        check_is_fitted(estimator)
        if X is None and hasattr(estimator, "match_scores_"):
            return cls(estimator.match_scores_, estimator.threshold_).plot(ax)
        if X is not None and hasattr(estimator, "link_threshold"):
            return cls(estimator.score_samples(X), estimator.link_threshold(X)).plot(ax)
        raise ValueError(
            "Give a Deduplicator without X, or a RecordLinker with the table X to link; got a "
            f"{type(estimator).__name__} with{'out' * (X is None)} X."
        )

    @classmethod
    def from_predictions(cls, scores: Any, threshold: float, *, ax: Any = None) -> Self:
        """Plot any scores from 0 to 1, such as those of ``JaccardNeighbors``."""
        return cls(scores, threshold).plot(ax)

    def plot(self, ax: Any = None, *, bins: int = 50) -> Self:
        """Draw the histogram, on a new figure unless ``ax`` is given."""
        check_number("threshold", self.threshold, at_least=0, at_most=1)
        check_number("bins", bins, at_least=1, integer=True)
        scores = as_numbers(self.scores, "scores")
        if scores.ndim != 1 or (scores < 0).any() or (scores > 1).any():
            raise ValueError("scores must be a 1-D array of numbers from 0 to 1.")
        below, above = scores[scores < self.threshold], scores[scores >= self.threshold]
        self.ax_ = get_axes(ax)
        self.figure_ = self.ax_.figure
        self.ax_.hist(
            [below, above],
            np.linspace(0, 1, bins + 1),
            stacked=True,
            color=["0.65", "C0"],
            label=[f"Below ({len(below):,})", f"At or above ({len(above):,})"],
        )
        label = f"Threshold {self.threshold:.2f}"
        self.line_ = self.ax_.axvline(self.threshold, color="C3", linestyle="--", label=label)
        self.ax_.set(xlabel="Best match score", ylabel="Records", xlim=(0, 1))
        self.ax_.legend()
        return self
