"""Intersection over union of boxes, and matching detections to the truth."""

import importlib
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from skconcepts._core.columns import Floats, as_numbers, writable
from skconcepts._core.levels import Codes
from skconcepts._core.validation import check_dense_size, check_flag, check_length, check_option
from skconcepts.metrics._classification import check_zero_division
from skconcepts.metrics._labels import undefined

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")


class Matches(NamedTuple):
    """For each matched pair: the position of the true box, that of the detection, their IoU."""

    true: Codes
    predicted: Codes
    iou: Floats


def box_iou(
    boxes1: Any,
    boxes2: Any,
    *,
    paired: bool = False,
    box_format: str = "xyxy",
    generalized: bool = False,
    zero_division: float | str = "warn",
) -> Any:
    """Return the area that two boxes share, over the area that they cover together.

    Coordinates are continuous: the box from 0 to 2 is 2 wide. A box of no area has IoU 0 with any
    other, and two such boxes have none. Flipped corners or a negative size are an error.

    Parameters
    ----------
    boxes1, boxes2 : array-like of shape (n_boxes, 4) or (4,)
        The boxes. A single box adds no axis to the result.
    paired : bool, default=False
        Compare each box with the one at the same position, not with every other.
    box_format : {"xyxy", "xywh", "cxcywh"}, default="xyxy"
        Two corners; the least corner and the size; or the centre and the size.
    generalized : bool, default=False
        Subtract the share of the smallest enclosing box that neither covers. The result falls
        toward -1 as boxes move apart (Rezatofighi and others, 2019).
    zero_division : "warn", 0, 1 or NaN, default="warn"
        The result for two boxes of no area: by default NaN, with an ``UndefinedMetricWarning``.

    Returns
    -------
    ndarray of shape (n_boxes1, n_boxes2), or (n_boxes,) if paired

    Examples
    --------
    >>> from skconcepts.metrics import box_iou
    >>> box_iou([[0, 0, 2, 2]], [[0, 0, 2, 1], [1, 1, 2, 2], [5, 5, 6, 6]])
    array([[0.5 , 0.25, 0.  ]])
    """
    check_flag("paired", paired)
    check_flag("generalized", generalized)
    check_zero_division(zero_division)
    boxes1, boxes2 = as_numbers(boxes1, "boxes1"), as_numbers(boxes2, "boxes2")
    first, first_empty = read_boxes(boxes1, box_format, "boxes1")
    second, second_empty = read_boxes(boxes2, box_format, "boxes2")
    if paired:
        check_length("boxes2", len(second), len(first))
    result = (paired_iou if paired else pairwise_iou)(first, second, generalized)
    if first_empty and second_empty:
        fill_undefined(result, zero_division, "both boxes of a pair have no area")
    return drop_axes(result, boxes1.shape == (4,), boxes2.shape == (4,))


def match_boxes(
    true_boxes: Any, predicted_boxes: Any, *, box_format: str = "xyxy", generalized: bool = False
) -> Matches:
    """Pair one image's detections with its true boxes, one to one, for the greatest total IoU.

    Boxes that do not overlap are never a pair, unless ``generalized``. The parameters are those of
    :func:`box_iou`.

    Returns
    -------
    true, predicted, iou : named tuple of ndarray of shape (n_pairs,)
        The positions of each pair's two boxes, and their IoU.

    Examples
    --------
    >>> from skconcepts.metrics import match_boxes
    >>> match_boxes([[0, 0, 2, 2], [5, 5, 7, 7]], [[9, 9, 10, 10], [0, 0, 2, 1]])
    Matches(true=array([0]), predicted=array([1]), iou=array([0.5]))
    """
    check_flag("generalized", generalized)
    first, second = (
        read_boxes(as_numbers(boxes, name), box_format, name)[0]
        for boxes, name in ((true_boxes, "true_boxes"), (predicted_boxes, "predicted_boxes"))
    )
    table, floor = pairwise_iou(first, second, generalized), -float(generalized)
    true, predicted = best_pairs(table - floor)
    kept = table[true, predicted] > floor
    return Matches(true[kept], predicted[kept], table[true, predicted][kept])


def convert_boxes(boxes: Any, box_format: str) -> Floats:
    """Return boxes in one of :func:`box_iou`'s formats as corners, of shape (n_boxes, 4).

    Examples
    --------
    >>> from skconcepts.metrics import convert_boxes
    >>> convert_boxes([[5, 5, 2, 4]], "cxcywh")
    array([[4., 3., 6., 7.]])
    """
    return read_boxes(as_numbers(boxes, "boxes"), box_format, "boxes")[0][:, :4]


@cache
def kernels() -> Any:
    """Load numba, which the other metrics do without."""
    return importlib.import_module("skconcepts.metrics._overlap_kernels")


def read_boxes(boxes: NDArray[Any], box_format: str, name: str) -> tuple[Floats, int]:
    """Return each box's corners and area, and how many have no area."""
    check_option("box_format", box_format, BOX_FORMATS)
    if boxes.shape != (0,) and (boxes.ndim not in (1, 2) or boxes.shape[-1] != 4):
        raise ValueError(f"{name} must have four numbers for each box; got shape {boxes.shape}.")
    boxes = writable(boxes, np.float64).reshape(-1, 4)
    corners = np.empty((len(boxes), 5))
    bad, n_empty = kernels().fill_corners(boxes, BOX_FORMATS.index(box_format), corners)
    if bad >= 0:
        raise ValueError(
            f"Box {bad} of {name}, {boxes[bad].tolist()}, has flipped corners or no valid size in "
            f"box_format={box_format!r}. Correct it, or name the format that the boxes are in."
        )
    return corners, n_empty


def paired_iou(first: Floats, second: Floats, generalized: bool) -> Floats:
    result = np.empty(len(first))
    kernels().fill_paired(first, second, bool(generalized), result)
    return result


def pairwise_iou(first: Floats, second: Floats, generalized: bool) -> Floats:
    check_dense_size(len(first), len(second), "Compare one image at a time, or pass paired=True.")
    result = np.empty((len(first), len(second)))
    kernels().fill_pairwise(first, second.T.copy(), bool(generalized), result)
    return result


def best_pairs(table: Floats) -> tuple[Codes, Codes]:
    """Return the one-to-one pairs of greatest total in a non-negative table, where NaN is 0."""
    return linear_sum_assignment(np.fmax(table, 0), maximize=True)


def fill_undefined(result: Floats, zero_division: float | str, reason: str) -> None:
    """Warn of the NaN in a result, or replace them."""
    if (blank := np.isnan(result)).any():
        if zero_division == "warn":
            undefined("IoU", f"{reason}. Set zero_division to choose another value")
        else:
            result[blank] = zero_division


def drop_axes(result: Floats, first_is_single: bool, second_is_single: bool) -> Any:
    """Remove the axis of each argument that was one item and not a stack of them."""
    if first_is_single and second_is_single:
        return result.item()
    return result.ravel() if first_is_single or second_is_single else result
