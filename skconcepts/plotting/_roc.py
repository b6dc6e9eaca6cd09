"""A ROC curve, with how sure it is."""

from typing import Any, Self

import numpy as np
from sklearn.metrics import RocCurveDisplay, make_scorer, roc_curve

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.targets import as_target, encode_classes, find_classes
from skconcepts._core.validation import check_number, check_weights, make_rng
from skconcepts._core.wrapping import final_step
from skconcepts.metrics import roc_auc_interval
from skconcepts.plotting._axes import get_axes, literal

# The band is resampled from a curve of at most this many steps, finer than a plot can show.
_MAX_STEPS = 2000


class RocIntervalDisplay:
    """scikit-learn's ROC curve, with a confidence band, and the AUC's interval in the legend.

    The band is pointwise: at each false positive rate it bounds the true positive rate, by
    resampling each class. The AUC's interval is that of ``metrics.roc_auc_interval``.

    Attributes
    ----------
    fpr, tpr : ndarray
        The curve.
    interval : tuple of (auc, low, high)
        The AUC and its interval.
    band : ndarray of shape (3, n_points) or None
        False positive rates, and the least and greatest true positive rate at each. There is none
        where the interval is undefined.
    ax_, figure_, line_, band_ : matplotlib objects
        Set by ``plot``.

    Examples
    --------
    >>> from skconcepts.plotting import RocIntervalDisplay
    >>> display = RocIntervalDisplay.from_predictions([0, 0, 1, 1] * 25, [1, 3, 2, 4] * 25)
    >>> display.line_.get_label()
    'AUC 0.750 (95% CI 0.642 to 0.838)'
    """

    def __init__(
        self,
        *,
        fpr: Floats,
        tpr: Floats,
        interval: tuple[float, float, float],
        band: Floats | None = None,
        confidence_level: float = 0.95,
        name: Any = None,
        pos_label: Any = None,
    ) -> None:
        self.fpr = fpr
        self.tpr = tpr
        self.interval = interval
        self.band = band
        self.confidence_level = confidence_level
        self.name = name
        self.pos_label = pos_label

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any, *, pos_label: Any = None, **options: Any
    ) -> Self:
        """Plot a fitted classifier of two classes. The options are ``from_predictions``'s.

        The positive class is by default the last of ``classes_``.
        """
        classes = np.asarray(estimator.classes_).tolist()
        if len(classes) != 2:
            raise ValueError(
                f"The classes are {classes}, and a ROC curve is for two. Pass y == label and that "
                "label's scores to from_predictions."
            )
        pos_label = classes[1] if pos_label is None else pos_label
        # scikit-learn's scorers know how to get one class's scores from any classifier.
        read_scores = make_scorer(
            lambda y, scores, pos_label: scores,
            response_method=("decision_function", "predict_proba"),
            pos_label=pos_label,
        )
        model = final_step(estimator)[1]
        options = {"name": type(model).__name__, "pos_label": pos_label} | options
        return cls.from_predictions(y, read_scores(estimator, X, y), **options)

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_score: Any,
        *,
        confidence_level: float = 0.95,
        sample_weight: Any = None,
        pos_label: Any = None,
        n_resamples: int = 1000,
        random_state: Any = 0,
        name: Any = None,
        ax: Any = None,
        color: Any = None,
    ) -> Self:
        """Plot two classes and 1-D scores, given as to ``metrics.roc_auc_interval``.

        ``n_resamples`` and ``random_state`` are for the band. Pass one ``ax`` to compare models.
        """
        check_number("n_resamples", n_resamples, at_least=1, at_most=100_000, integer=True)
        scores, rng = as_numbers(y_score, "y_score"), make_rng(random_state)
        if scores.ndim != 1:
            raise ValueError("y_score must be 1-D. Pass the column of the positive class.")
        weights = check_weights(sample_weight, len(scores))
        interval = roc_auc_interval(
            y_true,
            scores,
            confidence_level=confidence_level,
            sample_weight=weights,
            pos_label=pos_label,
        )
        if np.isnan(interval.auc):
            raise ValueError("y_true has rows of only one class, so there is no ROC curve.")
        classes, codes = encode_classes(as_target(y_true))
        pos_label = classes.tolist()[1] if pos_label is None else pos_label
        positive = codes == find_classes(classes, [pos_label])[0]
        fpr, tpr, _ = roc_curve(positive, scores, sample_weight=weights)
        band = None
        if not np.isnan(interval.low):
            sizes = np.bincount(positive, weights)
            band = _resample_band(fpr, tpr, sizes, confidence_level, n_resamples, rng)
        return cls(
            fpr=fpr,
            tpr=tpr,
            interval=interval,
            band=band,
            confidence_level=confidence_level,
            name=name,
            pos_label=pos_label,
        ).plot(ax, color=color)

    def plot(self, ax: Any = None, *, color: Any = None) -> Self:
        """Draw on the given axes, or on a new figure."""
        ax = get_axes(ax, figsize=(5.5, 5.5))
        is_first = not ax.lines
        pos_label = None if self.pos_label is None else literal(self.pos_label)
        self.line_ = RocCurveDisplay(fpr=self.fpr, tpr=self.tpr, pos_label=pos_label).plot(ax).line_
        auc, low, high = self.interval
        bounds = f"{100 * self.confidence_level:g}% CI {low:.3f} to {high:.3f}"
        label = f"AUC {auc:.3f} ({'no interval' if np.isnan(low) else bounds})"
        self.line_.set_label(label if self.name is None else f"{literal(self.name)}\n{label}")
        if color is not None:
            self.line_.set_color(color)
        self.band_ = None
        if self.band is not None:
            self.band_ = ax.fill_between(*self.band, color=self.line_.get_color(), alpha=0.2, lw=0)
        if is_first:
            ax.plot([0, 1], [0, 1], color="0.6", linestyle=":", zorder=1)
        ax.legend(loc="lower right")
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _resample_band(
    fpr: Floats, tpr: Floats, sizes: Any, level: float, n_resamples: int, rng: np.random.Generator
) -> Floats:
    """Resample how many rows of each class fall on each step of the curve."""
    if len(fpr) > _MAX_STEPS:
        along = np.linspace(0, 2, _MAX_STEPS)
        fpr, tpr = np.interp(along, fpr + tpr, fpr), np.interp(along, fpr + tpr, tpr)
    grid = np.linspace(0, 1, 201) ** 2  # dense where the curve is steep
    # Rounding could leave a step just below zero.
    steps = [np.diff(rates, prepend=0).clip(0) for rates in (fpr, tpr)]
    classes = [(round(size), own / own.sum()) for size, own in zip(sizes, steps, strict=True)]
    curves = [
        np.interp(grid, *(rng.multinomial(size, own).cumsum() / size for size, own in classes))
        for _ in range(n_resamples)
    ]
    return np.vstack([grid, np.quantile(curves, [(1 - level) / 2, (1 + level) / 2], axis=0)])
