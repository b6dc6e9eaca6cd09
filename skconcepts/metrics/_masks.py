"""Intersection over union of masks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.validation import check_dense_size, check_flag, check_length
from skconcepts.metrics._boxes import drop_axes, fill_undefined, kernels
from skconcepts.metrics._classification import check_zero_division


def mask_iou(
    masks1: Any, masks2: Any, *, paired: bool = False, zero_division: float | str = "warn"
) -> Any:
    """Return the pixels that two masks share, over the pixels that they cover together.

    Parameters
    ----------
    masks1, masks2 : array-like of shape (n_masks, height, width) or (height, width)
        Bools, 0 and 1, or 0 and 255. A single mask adds no axis to the result. Masks in a stack
        may have more axes, as volumes do.
    paired : bool, default=False
        Compare each mask with the one at the same position, not with every other.
    zero_division : "warn", 0, 1 or NaN, default="warn"
        The result for two empty masks: by default NaN, with an ``UndefinedMetricWarning``.

    Returns
    -------
    ndarray of shape (n_masks1, n_masks2), or (n_masks,) if paired

    Examples
    --------
    >>> from skconcepts.metrics import mask_iou
    >>> mask_iou([[1, 1], [0, 0]], [[1, 1], [1, 1]])
    0.5
    """
    check_flag("paired", paired)
    check_zero_division(zero_division)
    given = _read_masks(masks1, "masks1"), _read_masks(masks2, "masks2")
    singles = [masks.ndim <= 2 and masks.shape != (0,) for masks in given]
    first, second = (m[None] if single else m for m, single in zip(given, singles, strict=True))
    if len(first) and len(second) and first.shape[1:] != second.shape[1:]:
        raise ValueError(
            f"The masks differ in size: {first.shape[1:]} and {second.shape[1:]}. Resize them, "
            "and stack several along the first axis."
        )
    if paired:
        check_length("masks2", len(second), len(first))
    else:
        check_dense_size(len(first), len(second), "Compare fewer masks, or pass paired=True.")
    shared = np.empty(len(first) if paired else (len(first), len(second)))
    if not shared.size:
        return drop_axes(shared, *singles)
    first, second = _pack(first), _pack(second)
    fill = kernels().fill_shared_paired if paired else kernels().fill_shared_pairwise
    fill(first, second, shared)
    union = (_areas(first) if paired else _areas(first)[:, None]) + _areas(second) - shared
    with np.errstate(invalid="ignore"):
        shared /= union
    fill_undefined(shared, zero_division, "both masks of a pair are empty")
    return drop_axes(shared, *singles)


def _read_masks(masks: Any, name: str) -> NDArray[Any]:
    masks = np.atleast_1d(as_numbers(masks, name))
    if masks.dtype.kind == "b" or not masks.size:
        return masks
    top = masks.max()
    if masks.dtype.kind == "u" and top <= 1:
        return masks
    inside = masks != 0
    if top not in (0, 1, 255) or (inside != (masks == (top or 1))).any():
        raise ValueError(
            f"{name} must hold bools, 0 and 1, or 0 and 255; got values from {masks.min()} to "
            f"{top}. Threshold probabilities, or select one class with ==."
        )
    return inside


def _pack(masks: NDArray[Any]) -> NDArray[np.uint64]:
    """Return each mask as a row of words that hold 64 pixels each."""
    bits = np.packbits(masks.reshape(len(masks), -1), axis=1)
    words = np.zeros((len(bits), -(-bits.shape[1] // 8)), np.uint64)
    words.view(np.uint8)[:, : bits.shape[1]] = bits
    return words


def _areas(words: NDArray[np.uint64]) -> Floats:
    areas = np.empty(len(words))
    kernels().fill_shared_paired(words, words, areas)
    return areas
