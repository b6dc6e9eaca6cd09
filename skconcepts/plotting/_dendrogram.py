"""The tree of a hierarchical clustering."""

from typing import Any, Self

import numpy as np
from scipy.cluster.hierarchy import dendrogram
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import as_column
from skconcepts._core.validation import check_length, check_number
from skconcepts.plotting._axes import get_axes, literal


class DendrogramDisplay:
    """The top of a tree of clusters, with a colour for each cluster of a cut.

    Parameters
    ----------
    linkage : ndarray of shape (n_samples - 1, 4)
        A SciPy linkage matrix.
    n_clusters : int, default=1
        Where to cut it.
    labels : array-like of shape (n_samples,), optional
        The names of the rows.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure

    Examples
    --------
    >>> from skconcepts.cluster import DivisiveClustering
    >>> from skconcepts.plotting import DendrogramDisplay
    >>> model = DivisiveClustering().fit([[0], [7], [1]])
    >>> display = DendrogramDisplay.from_estimator(model, labels=["a", "b", "c"])
    >>> [tick.get_text() for tick in display.ax_.get_xticklabels()]
    ['b', 'a', 'c']
    """

    def __init__(self, linkage: Any, *, n_clusters: int = 1, labels: Any = None) -> None:
        self.linkage, self.n_clusters, self.labels = linkage, n_clusters, labels

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, labels: Any = None, max_leaves: int = 50, ax: Any = None
    ) -> Self:
        """Plot a fitted ``DivisiveClustering``."""
        check_is_fitted(estimator)
        display = cls(estimator.linkage_, n_clusters=estimator.n_clusters_, labels=labels)
        display.plot(ax, max_leaves=max_leaves).ax_.set_ylabel("Diameter")
        return display

    def plot(self, ax: Any = None, *, max_leaves: int = 50) -> Self:
        """Draw the tree. A leaf that stands for several rows shows their number in brackets."""
        linkage, labels = np.asarray(self.linkage, np.float64), None
        if not len(linkage):
            raise ValueError("A dendrogram needs a tree of at least two rows.")
        check_number("max_leaves", max_leaves, at_least=2, integer=True)
        check_number("n_clusters", self.n_clusters, at_least=1, at_most=len(linkage) + 1)
        if self.labels is not None:
            labels = list(map(literal, as_column(self.labels, "labels")))
            check_length("labels", len(labels), len(linkage) + 1)
        self.ax_ = get_axes(ax)
        self.figure_ = self.ax_.figure
        dendrogram(
            linkage,
            max_leaves,
            "lastp",
            color_threshold=linkage[1 - self.n_clusters, 2] if self.n_clusters > 1 else np.inf,
            labels=labels,
            above_threshold_color="0.5",
            leaf_rotation=90,
            leaf_font_size=7,
            ax=self.ax_,
        )
        self.ax_.set_ylabel("Distance")
        return self
