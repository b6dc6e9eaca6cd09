"""The leading terms of each topic, as bars."""

import math
from typing import Any, Self

import numpy as np

from skconcepts._core.validation import check_number
from skconcepts.plotting._axes import get_axes, literal, shorten

_MAX_TOPICS, _LONGEST_LABEL = 100, 28


class TopicDisplay:
    """A bar chart of the leading terms of each topic of LSI, LDA or NMF.

    Parameters
    ----------
    table : DataFrame
        The result of :func:`skconcepts.text.topic_table`, or some of its rows.

    Attributes
    ----------
    axes_ : ndarray of matplotlib Axes
        One for each topic.
    ax_, figure_ : matplotlib Axes and Figure
        ``ax_`` is the hidden frame that holds them.

    Examples
    --------
    >>> from sklearn.decomposition import TruncatedSVD
    >>> from sklearn.pipeline import make_pipeline
    >>> from skconcepts.plotting import TopicDisplay
    >>> from skconcepts.text import NGramVectorizer
    >>> texts = ["cats purr", "cats nap", "rates rise", "rates"]
    >>> model = make_pipeline(NGramVectorizer(), TruncatedSVD(2)).fit(texts)
    >>> len(TopicDisplay.from_estimator(model, n_terms=3).axes_)
    2
    """

    def __init__(self, table: Any) -> None:
        self.table = table

    @classmethod
    def from_estimator(
        cls, estimator: Any, terms: Any = None, *, n_terms: int = 10, ax: Any = None
    ) -> Self:
        """Plot a fitted Pipeline, or a topic model with its ``terms``. See ``topic_table``."""
        from skconcepts.text import topic_table  # which imports numba

        return cls(topic_table(estimator, terms, n_terms=n_terms)).plot(ax)

    def plot(self, ax: Any = None, *, n_columns: int = 4) -> Self:
        """Draw the charts, on a new figure or in the place of ``ax``."""
        check_number("n_columns", n_columns, at_least=1, integer=True)
        if not 1 <= (n_topics := len(self.table)) <= _MAX_TOPICS:
            raise ValueError(
                f"From 1 to {_MAX_TOPICS} topics can be drawn; got {n_topics}. Select some, as in "
                "TopicDisplay(topic_table(model).head(12)).plot()."
            )
        n_columns = min(n_columns, n_topics)
        n_rows, n_bars = math.ceil(n_topics / n_columns), max(1, *map(len, self.table["terms"]))
        self.ax_ = get_axes(ax, figsize=(3 * n_columns, n_rows * (0.8 + 0.2 * n_bars)))
        self.figure_ = self.ax_.figure
        if self.ax_.get_subplotspec() is None:
            raise ValueError("ax must be a subplot, as pyplot.subplots makes, to be divided.")
        self.ax_.set_axis_off()
        grid = self.ax_.get_subplotspec().subgridspec(n_rows, n_columns)
        self.axes_ = np.array([self.figure_.add_subplot(grid[at]) for at in range(n_topics)])
        rows = self.table[["terms", "weights"]].itertuples()
        for panel, (topic, terms, weights) in zip(self.axes_, rows, strict=True):
            colours = ["C3" if weight < 0 else "C0" for weight in weights]
            panel.barh(range(len(terms)), weights, color=colours)
            labels = [literal(shorten(str(term), _LONGEST_LABEL)) for term in terms]
            panel.set_yticks(range(len(terms)), labels)
            panel.set(title=literal(f"Topic {topic}"), ylim=(n_bars - 0.4, -0.6))
            panel.spines[["top", "right"]].set_visible(False)
        return self
