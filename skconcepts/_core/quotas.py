"""How many rows of each class downsampling keeps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.targets import find_classes
from skconcepts._core.validation import check_number

# "auto" stops short of balance here, since one tiny class must not starve the others.
_AUTO_MAX_FACTOR = 20
_AUTO_MIN_ROWS = 100
_NEAR_BALANCE = 1.2


def class_quotas(classes: NDArray[Any], counts: NDArray[np.intp], factor: Any) -> NDArray[np.intp]:
    """Return how many rows of each class to keep."""
    if isinstance(factor, Mapping):
        factors = np.ones(len(classes))
        for label, position in zip(factor, find_classes(classes, factor), strict=True):
            check_number(f"factor[{label!r}]", factor[label], at_least=1)
            if position < 0:
                raise ValueError(
                    f"factor names {label!r}, but y has the classes {classes.tolist()}."
                )
            factors[position] = factor[label]
        wanted = counts / factors
    else:
        check_number("factor (unless a dict by class)", factor, at_least=1, also=["auto"])
        present = counts[counts > 0]
        if factor == "auto":
            wanted = np.maximum(counts / _AUTO_MAX_FACTOR, max(present.min(), _AUTO_MIN_ROWS))
            wanted = wanted if len(present) > 1 else counts.astype(float)
        else:
            rarest = present.min()
            is_majority = counts > max(
                np.sqrt(rarest) * np.sqrt(present.max()), _NEAR_BALANCE * rarest
            )
            wanted = np.where(is_majority, counts / factor, counts)
    return np.minimum(np.maximum(np.rint(wanted), 1), counts).astype(np.intp)
