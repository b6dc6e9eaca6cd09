"""Scoring a detector or a segmenter over many images."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats, as_column, count_rows
from skconcepts._core.ragged import Ragged
from skconcepts._core.targets import read_classes
from skconcepts._core.validation import (
    check_flag,
    check_length,
    check_number,
    check_option,
    weights_or_ones,
)
from skconcepts.metrics._boxes import BOX_FORMATS, best_pairs, paired_iou, pairwise_iou, read_boxes
from skconcepts.metrics._labels import undefined
from skconcepts.metrics._masks import mask_iou
from skconcepts.metrics._scorer import Scorer
from skconcepts.metrics._segmentation import mean_over_classes

# Rows of a box with a score and a class are this wide, and no real mask is so narrow.
_WIDEST_BOX = 6


class IoUScorer(Scorer):
    """Score a detector or a segmenter by intersection over union, pooled over the images.

    **Boxes.** Each row of y and of ``predict(X)`` is one box, or an array of any number of boxes,
    which may be padded with rows of NaN. Detections are matched to the truth one to one, as by
    :func:`match_boxes`. The score is the total IoU over the total of each image's larger count, so
    a missed or spurious box counts as 0 (as -1 if ``generalized``).

    **Masks.** Each row is a mask, or a map with a class for each pixel. The score is the IoU of
    each class over all pixels, averaged over the classes that occur other than ``background``.

    A row may also be a dict with "boxes" or a stack of instance "masks", and optionally "labels".
    These are matched as boxes are, and only within a label.

    Parameters
    ----------
    kind : {"auto", "boxes", "masks"}, default="auto"
        "auto" takes bools, and arrays more than six wide, for masks; and of a dict, its boxes.
    box_format : {"xyxy", "xywh", "cxcywh"}, default="xyxy"
        See :func:`box_iou`.
    generalized : bool, default=False
        Use generalised IoU, which is for boxes only.
    background : int or None, default=0
        The class of pixels that is not averaged; None averages all.

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from skconcepts.metrics import IoUScorer
    >>> detector = DummyRegressor().fit([[0]], [[0, 0, 2, 2]])
    >>> IoUScorer()(detector, [[0]], [[[0, 0, 2, 1], [5, 5, 6, 6]]])
    0.25
    """

    def __init__(
        self,
        *,
        kind: str = "auto",
        box_format: str = "xyxy",
        generalized: bool = False,
        background: int | None = 0,
    ) -> None:
        self.kind = kind
        self.box_format = box_format
        self.generalized = generalized
        self.background = background

    def _check_parameters(self) -> None:
        check_option("kind", self.kind, ["auto", "boxes", "masks"])
        check_option("box_format", self.box_format, BOX_FORMATS)
        check_flag("generalized", self.generalized)
        check_number("background", self.background, integer=True, also=[None])

    def _evaluate(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
        true, predicted = _read_images(y, "y"), _read_images(estimator.predict(X), "predict(X)")
        check_length("predict(X)", len(predicted), len(true))
        weights = weights_or_ones(sample_weight, len(true))
        if self.kind == "boxes" or (self.kind == "auto" and not _are_masks(true)):
            matched, counts = self._match_boxes(true, predicted)
        elif self.generalized:
            raise ValueError("generalized=True is for boxes, and y holds masks.")
        elif isinstance(true[0], Mapping):
            matched, counts = _match_masks(true, predicted)
        else:
            return mean_over_classes(true, predicted, weights, self.background)
        if not (total := weights @ counts):
            return undefined("IoU", "no image has a true or a predicted object")
        if np.isnan(matched := matched[weights > 0] @ weights[weights > 0]):
            return undefined("IoU", "a true object and its detection both have no area")
        return float(matched / total) - self.generalized

    def _match_boxes(self, true: Any, predicted: Any) -> tuple[Floats, NDArray[Any]]:
        """Return each image's total IoU above the worst, and its number of objects."""
        first = _gather_boxes(true, self.box_format, "y")
        second = _gather_boxes(predicted, self.box_format, "predict(X)")
        labels = _read_labels(true, predicted, first.lengths, second.lengths)
        counts, floor = np.maximum(first.lengths, second.lengths), -float(self.generalized)
        matched = np.zeros(len(counts))
        both = (first.lengths > 0) & (second.lengths > 0)
        alone = both & (counts == 1) & (labels is None)
        pairs = [side.values.take(side.offsets[:-1][alone], axis=0) for side in (first, second)]
        matched[alone] = paired_iou(pairs[0], pairs[1], self.generalized) - floor
        for image in (both & ~alone).nonzero()[0].tolist():
            table = pairwise_iou(_row(first, image), _row(second, image), self.generalized)
            matched[image] = _matched_total(table - floor, labels, image)
        return matched, counts


def _read_images(images: Any, name: str) -> Any:
    """Return an array of numbers, or else something with an entry for each image."""
    if images is None or not count_rows(images):
        raise ValueError(f"{name} must have the boxes or the mask of at least one image.")
    if isinstance(images, list | tuple):
        return images
    if len(getattr(images, "shape", ())) == 1 and hasattr(images, "to_list"):
        return images.to_list()
    return images.to_numpy() if hasattr(images, "to_numpy") else np.asarray(images)


def _are_masks(images: Any) -> bool:
    if isinstance(images[0], Mapping):
        return "boxes" not in images[0]
    first = np.asarray(images[0])
    return first.dtype == bool or max(first.shape[1:], default=0) > _WIDEST_BOX


def _part(image: Any, key: str) -> Any:
    if isinstance(image, Mapping) and key not in image:
        raise ValueError(f"An image's dict has the keys {list(image)}, and needs {key!r}.")
    return image[key] if isinstance(image, Mapping) else image


def _gather_boxes(images: Any, box_format: str, name: str) -> Ragged:
    """Return the corners and area of each image's boxes."""
    if isinstance(images, np.ndarray) and images.dtype != object and images.ndim > 1:
        boxes = _as_box_rows(images, name, 3)
        lengths = np.full(len(images), len(boxes) // len(images))
    else:
        each = [_as_box_rows(_part(image, "boxes"), name, 2) for image in images]
        boxes, lengths = np.concatenate(each), np.array([len(rows) for rows in each])
    if (blank := np.isnan(boxes)).any():
        real = ~blank.all(axis=1)
        lengths = np.bincount(np.arange(len(lengths)).repeat(lengths)[real], None, len(lengths))
        boxes = boxes[real]
    return Ragged.from_lengths(read_boxes(boxes, box_format, name)[0], lengths)


def _as_box_rows(boxes: Any, name: str, max_axes: int) -> Floats:
    if isinstance(boxes, np.ndarray) and boxes.dtype == object:  # as read from Parquet
        boxes = boxes.tolist()
    boxes = np.asarray(() if boxes is None else boxes, np.float64)
    if boxes.size and (boxes.shape[-1:] != (4,) or boxes.ndim > max_axes):
        raise ValueError(
            f"{name} must have four numbers for each box; got shape {boxes.shape}. Leave out "
            "scores and classes, or pass kind='masks' if these are masks."
        )
    return boxes.reshape(-1, 4)


def _read_labels(true: Any, predicted: Any, *lengths: NDArray[Any]) -> list[Ragged] | None:
    """Return codes for the labels of the true and the predicted objects, if both have labels."""
    sides = (true, predicted)
    if not all(isinstance(images[0], Mapping) and "labels" in images[0] for images in sides):
        return None
    flat = []
    for images, expected in zip(sides, lengths, strict=True):
        labels = Ragged.from_rows([as_column(_part(each, "labels"), "labels") for each in images])
        if (wrong := labels.lengths != expected).any():
            raise ValueError(f"Image {wrong.argmax()} needs one label for each of its objects.")
        flat.append(labels.values)
    if not all(map(len, flat)):
        return None
    codes = np.split(read_classes(np.concatenate(flat), "labels")[1], [len(flat[0])])
    return [Ragged.from_lengths(*side) for side in zip(codes, lengths, strict=True)]


def _row(ragged: Ragged, row: int) -> NDArray[Any]:
    return ragged.values[ragged.offsets[row] : ragged.offsets[row + 1]]


def _matched_total(table: Floats, labels: list[Ragged] | None, image: int) -> float:
    """Return the total of the best matches: NaN if two objects of no area are left to match."""
    if labels is not None:
        table[_row(labels[0], image)[:, None] != _row(labels[1], image)] = 0
    return table[best_pairs(table)].sum()


def _match_masks(true: Any, predicted: Any) -> tuple[Floats, NDArray[Any]]:
    tables = [
        mask_iou(_instances(first), _instances(second), zero_division=np.nan)
        for first, second in zip(true, predicted, strict=True)
    ]
    shapes = np.array([table.shape for table in tables])
    labels = _read_labels(true, predicted, *shapes.T)
    totals = [_matched_total(table, labels, image) for image, table in enumerate(tables)]
    return np.array(totals), shapes.max(axis=1)


def _instances(image: Any) -> NDArray[Any]:
    masks = np.asarray(_part(image, "masks"))
    return masks[None] if masks.ndim == 2 else masks
