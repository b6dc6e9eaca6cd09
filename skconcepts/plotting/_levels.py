"""What an encoder learnt about each level of a column."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from skconcepts._core.tables import column_position
from skconcepts._core.targets import find_classes
from skconcepts._core.validation import check_number, check_option
from skconcepts.plotting._axes import get_axes, literal, shorten

_LONGEST_LABEL = 40


class LevelEffectDisplay:
    """The encoding of each level of a column, as a bar from the prior, with the level's size.

    Attributes
    ----------
    levels, encodings, counts : ndarray of shape (n_shown,)
        The levels from the lowest encoding up, their encodings, and their total weights.
    prior : float
        The mean of the target, which an unseen level gets.
    ax_, figure_, bars_ : matplotlib objects
        Set by ``plot``.

    Examples
    --------
    >>> from skconcepts.encoding import TargetEncoder
    >>> from skconcepts.plotting import LevelEffectDisplay
    >>> encoder = TargetEncoder(smooth=1).fit([["Oslo"], ["Oslo"], ["Lima"]], [1, 1, 0])
    >>> LevelEffectDisplay.from_estimator(encoder).levels
    array(['Lima', 'Oslo'], dtype=object)
    """

    def __init__(
        self,
        *,
        levels: NDArray[Any],
        encodings: NDArray[Any],
        counts: NDArray[Any],
        prior: float,
        title: str = "",
        target_name: str = "Mean of the target",
    ) -> None:
        self.levels = levels
        self.encodings = encodings
        self.counts = counts
        self.prior = prior
        self.title = title
        self.target_name = target_name

    @classmethod
    def from_estimator(
        cls,
        encoder: Any,
        column: str | int = 0,
        *,
        max_levels: int | None = 20,
        select: str = "frequent",
        target_class: Any = None,
        ax: Any = None,
    ) -> Self:
        """Plot one column of a fitted ``TargetEncoder``.

        Parameters
        ----------
        encoder : TargetEncoder
            The fitted encoder itself, as from ``pipeline[0]``.
        column : str or int, default=0
            The name or position of the column.
        max_levels : int or None, default=20
            How many levels to show; None shows all.
        select : {"frequent", "extreme"}, default="frequent"
            Show the levels with most rows, or those farthest from the prior.
        target_class : label, optional
            The class whose rate is shown. More than two classes must name it.
        ax : matplotlib axes, optional
            Where to draw.
        """
        check_number("max_levels", max_levels, at_least=1, integer=True, also=[None])
        check_option("select", select, ["frequent", "extreme"])
        check_is_fitted(encoder)
        if not (hasattr(encoder, "encodings_") and hasattr(encoder, "counts_")):
            raise TypeError(
                f"encoder must be a skconcepts TargetEncoder; got {type(encoder).__name__}. Take "
                "it out of its Pipeline or ColumnTransformer."
            )
        position = column_position(encoder, column, "column")
        names = getattr(encoder, "feature_names_in_", None)
        title = f"Column {position}" if names is None else names[position]
        encodings, prior, target_name = _of_class(encoder, position, target_class)
        counts = encoder.counts_[position]
        interest = counts if select == "frequent" else abs(encodings - prior)
        shown = np.argsort(-interest, kind="stable")[:max_levels]
        shown = shown[encodings[shown].argsort(kind="stable")]
        if len(shown) < len(counts):
            title += f": the {len(shown)} most {select} of {len(counts):,} levels"
        return cls(
            levels=encoder.categories_[position][shown],
            encodings=encodings[shown],
            counts=counts[shown],
            prior=float(prior),
            title=title,
            target_name=target_name,
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on the given axes, or on a new figure."""
        ax = get_axes(ax, figsize=(7.5, min(1.6 + 0.25 * len(self.levels), 60)))
        rows, effects = np.arange(len(self.levels)), self.encodings - self.prior
        colors = np.where(effects < 0, "C0", "C1").tolist()
        ax.use_sticky_edges = False
        self.bars_ = ax.barh(rows, effects, left=self.prior, color=colors, height=0.7)
        ax.axvline(self.prior, color="0.3", linewidth=1)
        ax.set_yticks(rows, [*map(_label, self.levels, self.counts)])
        ax.set(
            ylim=(-0.7, len(rows) - 0.3),
            xlabel=literal(f"{self.target_name} (all rows: {self.prior:,.{_places(self.prior)}f})"),
        )
        ax.locator_params(axis="x", nbins=5)
        ax.set_title(literal(self.title), wrap=True)
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _of_class(encoder: Any, position: int, target_class: Any) -> tuple[NDArray[Any], float, str]:
    """Return the encodings, the prior and their name, for a number or for one class."""
    encodings, prior, classes = encoder.encodings_[position], encoder.target_mean_, encoder.classes_
    if target_class is None and (classes is None or len(classes) == 1):
        return encodings, prior, "Mean of the target"
    if classes is None:
        raise ValueError(f"target_class is {target_class!r}, but the target has no classes.")
    binary = encodings.ndim == 1
    at = 1 if binary and target_class is None else int(find_classes(classes, [target_class])[0])
    if at < 0:
        raise ValueError(f"target_class must be one of {classes.tolist()}; got {target_class!r}.")
    name = f"Rate of class {classes[at]}"
    if not binary:
        return encodings[:, at], prior[at], name
    return (encodings, prior, name) if at else (1 - encodings, 1 - prior, name)


def _label(level: Any, count: float) -> str:
    text = "(missing)" if level is None else shorten(str(level), _LONGEST_LABEL)
    return literal(f"{text}  (n = {count:,.{_places(count) if count % 1 else 0}f})")


def _places(number: float) -> int:
    """The decimal places that show three digits."""
    return max(2 - int(np.floor(np.log10(abs(number)))), 0) if number else 0
