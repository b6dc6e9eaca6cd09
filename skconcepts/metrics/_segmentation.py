"""Mean IoU of maps that have a class for each pixel."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Floats, as_numbers
from skconcepts.metrics._classification import count_outcomes
from skconcepts.metrics._labels import undefined

_BATCH_PIXELS = 2**18


def mean_over_classes(true: Any, predicted: Any, weights: Floats, background: Any) -> float:
    """Return the IoU of each class but the background over all pixels, averaged."""
    hits: Counter[Any] = Counter()
    unions: Counter[Any] = Counter()
    for weight, first, second in _batches(true, predicted, weights):
        counts = count_outcomes(first, second, None, None, None, weight)
        covered = counts.actual + counts.predicted - counts.hits
        hits.update(dict(zip(counts.labels, counts.hits.tolist(), strict=True)))
        unions.update(dict(zip(counts.labels, covered.tolist(), strict=True)))
    if unions.keys() - {0} == {1, 255} and not hits[255] and not hits[1]:
        raise ValueError("The masks mark objects with 1 on one side and 255 on the other. Use one.")
    unions.pop(background, None)
    if not unions:
        return undefined("IoU", "every true and predicted pixel is background")
    return sum(hits[label] / union for label, union in unions.items()) / len(unions)


def _batches(true: Any, predicted: Any, weights: Floats) -> Iterator[tuple[Any, Any, Any]]:
    """Yield the weights, true classes and predicted classes of the pixels of a few images."""
    stacked = all(getattr(images, "ndim", 1) > 1 for images in (true, predicted))
    step = max(_BATCH_PIXELS // max(np.size(true[0]), 1), 1) if stacked else 1
    for start in range(0, len(true), step):
        rows = slice(start, start + step)
        if not weights[rows].any():
            continue
        first, second = _as_classes(true[rows], "y"), _as_classes(predicted[rows], "predict(X)")
        if first.squeeze().shape != second.squeeze().shape:
            raise ValueError(
                f"The masks of y have shape {first.shape[1:]}, and those predicted "
                f"{second.shape[1:]}. Predict one class for each pixel."
            )
        repeated = None if (weights[rows] == 1).all() else weights[rows].repeat(first[0].size)
        yield repeated, first.ravel(), second.ravel()


def _as_classes(masks: Any, name: str) -> NDArray[Any]:
    masks = as_numbers(masks, name)
    return masks.view(np.uint8) if masks.dtype == bool else masks
