"""Tours, packed bins and the progress of a search."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.columns import as_column, as_numbers
from skconcepts._core.tables import column_names, column_position
from skconcepts._core.validation import check_length
from skconcepts.plotting._axes import get_axes, legend_entry, literal

_MOST_ITEMS_DRAWN = 3000


class TourDisplay:
    """A round trip through points.

    Parameters
    ----------
    points : array-like of shape (n_stops, 2)
        Where to draw each stop.
    tour : array-like of shape (n_stops,)
        Their positions, in the order of the visits.
    labels : array-like of shape (n_stops,), optional
        Their names.

    Attributes
    ----------
    line_ : matplotlib Line2D
    ax_, figure_ : matplotlib Axes and Figure

    Examples
    --------
    >>> from skconcepts.optimize import TourOptimizer
    >>> from skconcepts.plotting import TourDisplay
    >>> X = [[0, 0], [4, 3], [4, 0], [0, 3]]
    >>> TourDisplay.from_estimator(TourOptimizer().fit(X), X).ax_.get_title()
    '4 stops, length 14'
    """

    def __init__(self, points: Any, tour: Any, *, labels: Any = None) -> None:
        self.points, self.tour, self.labels = points, tour, labels

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, *, labels: Any = None, ax: Any = None) -> Self:
        """Plot a fitted ``TourOptimizer``. X has two coordinates a stop, whatever was fitted."""
        check_is_fitted(estimator)
        points, on_globe = as_numbers(X, "X"), estimator.metric == "great_circle"
        way = -1 if on_globe else 1  # latitude comes first, and runs up the page
        display = cls(points[..., ::way], estimator.tour_, labels=labels).plot(ax)
        names = column_names(X) or (["Latitude", "Longitude"] if on_globe else ["", ""])
        across, up = map(literal, names[::way])
        title = f"{len(points):,} stops, length {estimator.length_:,.6g}{' km' * on_globe}"
        display.ax_.set(xlabel=across, ylabel=up, title=title)
        if on_globe:
            display.ax_.set_aspect(1 / max(np.cos(np.radians(points[:, 0].mean())), 0.1))
        return display

    def plot(self, ax: Any = None) -> Self:
        """Draw the tour, with its start marked, on a new figure unless ``ax`` is given."""
        points, tour = as_numbers(self.points, "points"), as_numbers(self.tour, "tour")
        if points.shape != (len(tour), 2):
            raise ValueError(
                f"A tour of {len(tour)} stops is drawn from two coordinates for each; "
                f"got shape {points.shape}."
            )
        labels = () if self.labels is None else as_column(self.labels, "labels")
        check_length("labels", len(labels) or len(tour), len(tour))
        self.ax_ = get_axes(ax)
        self.figure_ = self.ax_.figure
        size = min(30 / np.sqrt(len(tour)), 4)
        path = points[np.append(tour, tour[0])].T
        (self.line_,) = self.ax_.plot(*path, "o-", markersize=size, linewidth=max(size / 3, 0.3))
        self.ax_.plot(*path[:, 0], "s", color="C3")
        for label, point in zip(labels, points, strict=False):
            self.ax_.annotate(literal(label), point, (3, 3), textcoords="offset points", size=7)
        self.ax_.set_aspect("equal")
        return self


class BinLoadDisplay:
    """Each bin as a stack of its items, fullest first, under the capacity.

    Parameters
    ----------
    sizes, labels : array-like of shape (n_items,)
        Each item's size and bin.
    capacity : float
        What a bin holds.

    Attributes
    ----------
    ax_, figure_ : matplotlib Axes and Figure

    Examples
    --------
    >>> from skconcepts.optimize import BinPacker
    >>> from skconcepts.plotting import BinLoadDisplay
    >>> X = [[4], [7], [5], [3]]
    >>> BinLoadDisplay.from_estimator(BinPacker(10).fit(X), X).ax_.get_title()
    '2 bins, of at least 2'
    """

    def __init__(self, sizes: Any, labels: Any, capacity: float) -> None:
        self.sizes, self.labels, self.capacity = sizes, labels, capacity

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, *, column: Any = 0, ax: Any = None) -> Self:
        """Plot one column, by name or position, of the X that a ``BinPacker`` packed."""
        check_is_fitted(estimator)
        at, sizes = column_position(estimator, column, "column"), as_numbers(X, "X")
        sizes = sizes if sizes.ndim == 1 else sizes[:, at]
        display = cls(sizes, estimator.labels_, estimator.capacity_[at]).plot(ax)
        display.ax_.set_title(f"{estimator.n_bins_:,} bins, of at least {estimator.lower_bound_:,}")
        if hasattr(estimator, "feature_names_in_"):
            display.ax_.set_ylabel(literal(estimator.feature_names_in_[at]))
        return display

    def plot(self, ax: Any = None) -> Self:
        """Draw the bins, on a new figure unless ``ax`` is given. Of many items, only the loads."""
        sizes, labels = as_numbers(self.sizes, "sizes"), as_numbers(self.labels, "labels")
        check_length("sizes", len(sizes), len(labels))
        self.ax_ = get_axes(ax)
        self.figure_ = self.ax_.figure
        loads = np.bincount(labels, sizes)
        if len(sizes) > _MOST_ITEMS_DRAWN:
            self.ax_.fill_between(np.arange(len(loads)), np.sort(loads)[::-1], step="mid")
        else:
            slots = np.argsort(-loads, kind="stable").argsort()[labels]
            order = np.lexsort((-sizes.astype(np.float64), slots))
            slots, sizes = slots[order], sizes[order].astype(np.float64)
            below = sizes.cumsum() - sizes
            bottoms = below - below[slots.searchsorted(slots)]
            self.ax_.bar(slots, sizes, 0.9, bottoms, edgecolor="white", linewidth=0.5)
        self.ax_.axhline(self.capacity, color="C3", linestyle="--")
        self.ax_.set(xlabel="Bins, fullest first", ylabel="Load", ylim=(0, 1.05 * self.capacity))
        self.ax_.locator_params("x", integer=True)
        return self


class SearchProgressDisplay:
    """Each candidate's result in turn, and the best so far.

    Parameters
    ----------
    values : array-like of shape (n_candidates,)
        The results, with NaN for failures.
    greater_is_better : bool, default=False
        True for scores, and False for the ``func_vals`` of ``evolve``.
    name : str, optional
        The label in the legend.

    Attributes
    ----------
    line_ : matplotlib Line2D
        The best so far.
    ax_, figure_ : matplotlib Axes and Figure

    Examples
    --------
    >>> from skconcepts.plotting import SearchProgressDisplay
    >>> SearchProgressDisplay([3, 4, 1]).plot().line_.get_ydata()
    array([3., 3., 1.])
    """

    def __init__(self, values: Any, *, greater_is_better: bool = False, name: Any = None) -> None:
        self.values, self.greater_is_better, self.name = values, greater_is_better, name

    @classmethod
    def from_estimator(
        cls, search: Any, *, metric: str | None = None, name: Any = None, ax: Any = None
    ) -> Self:
        """Plot any fitted search. Of several metrics, the default is ``refit``'s or the first."""
        check_is_fitted(search)
        results = search.cv_results_
        known = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
        metric = metric or (search.refit if search.refit in known else known[0])
        if metric not in known:
            raise ValueError(f"metric must be one of {known}; got {metric!r}.")
        scores = results[f"mean_test_{metric}"]
        if "generation" in results:
            scores = scores[np.argsort(results["generation"], kind="stable")]
        display = cls(scores, greater_is_better=True, name=name or type(search).__name__).plot(ax)
        display.ax_.set_ylabel(literal(f"Mean test {metric}"))
        return display

    def plot(self, ax: Any = None) -> Self:
        """Draw the results, on a new figure unless ``ax`` is given."""
        values = np.asarray(self.values, np.float64)
        best = (np.fmax if self.greater_is_better else np.fmin).accumulate(values)
        self.ax_ = get_axes(ax)
        self.figure_ = self.ax_.figure
        turns, label = np.arange(1, len(values) + 1), legend_entry(self.name)
        (self.line_,) = self.ax_.step(turns, best, where="post", label=label)
        self.ax_.scatter(turns, values, 10, color=self.line_.get_color(), alpha=0.4)
        self.ax_.set(xlabel="Candidates evaluated", ylabel="Value")
        if label:
            self.ax_.legend()
        return self
