"""True and detected boxes on an image, with their IoU."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import count_rows, take_rows
from skconcepts._core.extras import import_extra
from skconcepts._core.validation import check_number
from skconcepts.metrics import convert_boxes, match_boxes
from skconcepts.plotting._axes import get_axes

_TRUE = {"edgecolor": "C2", "linestyle": "-", "linewidth": 2, "fill": False}
_PREDICTED = {"edgecolor": "C1", "linestyle": "--", "linewidth": 2, "fill": False}


class BoxIoUDisplay:
    """One image's true and predicted boxes, each detection marked with its IoU.

    Boxes are paired by ``metrics.match_boxes``, and those left over are marked "missed" or
    "spurious". The y axis points down, as in an image.

    Attributes
    ----------
    true_boxes, predicted_boxes : ndarray of shape (n_boxes, 4)
        The corners.
    matches : tuple of (true, predicted, iou)
        The pairs.
    image : array-like or None
        What is shown behind the boxes, whose coordinates are its pixels.
    ax_, figure_, texts_ : matplotlib objects
        Set by ``plot``.

    Examples
    --------
    >>> from skconcepts.plotting import BoxIoUDisplay
    >>> display = BoxIoUDisplay.from_predictions([[0, 0, 4, 4], [6, 6, 8, 8]], [[0, 0, 4, 3]])
    >>> [text.get_text() for text in display.texts_]
    ['IoU 0.75', 'missed']
    """

    def __init__(
        self,
        *,
        true_boxes: NDArray[Any],
        predicted_boxes: NDArray[Any],
        matches: Any,
        image: Any = None,
    ) -> None:
        self.true_boxes = true_boxes
        self.predicted_boxes = predicted_boxes
        self.matches = matches
        self.image = image

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any, *, row: int = 0, **options: Any
    ) -> Self:
        """Plot a fitted detector on one row of X. The options are ``from_predictions``'s."""
        check_number("row", row, at_least=0, below=count_rows(X), integer=True)
        predicted = estimator.predict(take_rows(X, np.array([row])))
        return cls.from_predictions(_of_row(y, row), _of_row(predicted, 0), **options)

    @classmethod
    def from_predictions(
        cls,
        true_boxes: Any,
        predicted_boxes: Any,
        *,
        box_format: str = "xyxy",
        image: Any = None,
        ax: Any = None,
    ) -> Self:
        """Plot the boxes of one image, given as to ``metrics.box_iou``. Rows of NaN are padding."""
        true, predicted = (_corners(boxes, box_format) for boxes in (true_boxes, predicted_boxes))
        matches = match_boxes(true, predicted)
        display = cls(true_boxes=true, predicted_boxes=predicted, matches=matches, image=image)
        return display.plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on the given axes, or on a new figure."""
        ax, patches = get_axes(ax), import_extra("matplotlib.patches", "plot")
        if self.image is not None:
            height, width = np.shape(self.image)[:2]
            ax.imshow(self.image, cmap="gray", extent=(0, width, height, 0))
        for boxes, style in ((self.true_boxes, _TRUE), (self.predicted_boxes, _PREDICTED)):
            for left, top, right, bottom in boxes:
                ax.add_patch(patches.Rectangle((left, top), right - left, bottom - top, **style))
        if self.image is None:
            ax.margins(0.1)
            ax.set_aspect("equal")
            ax.yaxis.set_inverted(True)

        true, predicted, ious = self.matches
        found = {at: f"IoU {iou:.2f}" for at, iou in zip(predicted, ious, strict=True)}
        notes = [(box, found.get(at, "spurious")) for at, box in enumerate(self.predicted_boxes)]
        notes += [(box, "missed") for box in np.delete(self.true_boxes, true, axis=0)]
        backing = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
        self.texts_ = [
            ax.annotate(text, box[:2], (3, -3), textcoords="offset points", va="top", bbox=backing)
            for box, text in notes
        ]
        keys = [
            patches.Patch(label="true", **_TRUE),
            patches.Patch(label="predicted", **_PREDICTED),
        ]
        ax.legend(handles=keys, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _of_row(images: Any, row: int) -> Any:
    return (images.to_numpy() if hasattr(images, "to_numpy") else images)[row]


def _corners(boxes: Any, box_format: str) -> NDArray[Any]:
    boxes = boxes["boxes"] if isinstance(boxes, Mapping) else () if boxes is None else boxes
    boxes = np.array(boxes.tolist() if isinstance(boxes, np.ndarray) else boxes, float, ndmin=2)
    boxes = boxes[~np.isnan(boxes).all(axis=-1)]
    return convert_boxes(boxes if boxes.size else [], box_format)
