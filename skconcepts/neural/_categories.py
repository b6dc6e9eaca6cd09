"""Which columns of a table are categories, and which are measurements."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skconcepts._core.columns import Column
from skconcepts._core.levels import Levels, factorize, kinds_of, sort_levels
from skconcepts._core.mixed_tables import Measurements, read_measurements
from skconcepts._core.targets import MAX_INTEGER_CLASSES
from skconcepts.preprocessing import InformationGainSelector


def find_categories(columns: list[tuple[Column, str]], target: NDArray[Any]) -> list[Any]:
    """Return the sorted levels of each named column, or None for a measurement."""
    all_levels = [factorize(*named)[1] for named in columns]
    # A table of numbers alone has no other way to hold its categories.
    expects_codes = all(kinds_of(levels) == ["numbers"] for levels in all_levels)
    return [
        None if _is_measurement(*named, levels, target, expects_codes) else sort_levels(levels)
        for named, levels in zip(columns, all_levels, strict=True)
    ]


def _is_measurement(
    column: Column, name: str, levels: Levels, target: NDArray[Any], expects_codes: bool
) -> bool:
    has_fractions = float in map(type, levels.tolist())  # a whole number's level is an int
    if not has_fractions and len(levels) <= MAX_INTEGER_CLASSES:
        return False
    found = read_measurements(column, name)
    if found is None or found.values.dtype.kind not in "iuf":
        return False
    if has_fractions or len(levels) > 0.9 * len(found.values):  # most new ones would be unseen
        return True
    if (verdict := _ask_target(found, target)) is not None:
        return verdict
    span = float(found.values.max()) - float(found.values.min())
    return not expects_codes and span > 3 * len(levels)


def _ask_target(found: Measurements, target: NDArray[Any]) -> bool | None:
    """Tell whether ranges of numbers say most of what they do about y; None if they say nothing."""
    kind = "continuous" if target.dtype.kind == "f" else "classes"
    gains = InformationGainSelector(n_bins=8, categorical_features=[1], target_type=kind)
    gains.fit(np.column_stack([found.values] * 2), target[found.present])
    (of_ranges, of_values), (ranges_tell, values_tell) = gains.scores_, gains.pvalues_ < 0.005
    if ranges_tell and of_ranges > 2 / 3 * of_values:
        return True
    return False if values_tell else None
