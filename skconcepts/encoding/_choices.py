"""Which encoding suits a column, and why."""

import re
from typing import Any

import numpy as np
import pandas as pd

from skconcepts._core.columns import Floats
from skconcepts._core.levels import Codes
from skconcepts.encoding._trial import Trial

_ID_WORDS = {"id", "ids", "code", "key", "zip", "zipcode", "postcode", "sku", "uid", "uuid"}
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_BINS = 16
# Integers are ids if their order carries less than this share of what their levels do.
_MAX_ORDER_SHARE = 0.25
_MANY_VALUES = 100
_MIN_REPEATS = 3
_MAX_ROW_NUMBER_GAP = 10


def is_named_as_id(name: str) -> bool:
    """Tell whether a name such as ``userId``, ``zip_code`` or ``ID_CLIENT`` says so."""
    words = [word.lower() for word in _WORDS.findall(name)]
    return bool(words) and (words[-1] in _ID_WORDS or words[0] == "id")


def judge_integers(
    values: Floats, counted: Any, named_as_id: bool, trial: Trial | None
) -> tuple[bool, bool, str]:
    """Return whether whole numbers are of use as numbers, whether as levels, and why.

    ``values`` has no NaN, and ``counted`` selects the rows of positive weight. To take a
    measurement for an id loses its order, which is the graver mistake.
    """
    distinct, counts = np.unique(values[counted], return_counts=True)
    if distinct[0] >= 2**53 and np.ptp(distinct) < 2**32:
        return False, True, "whole numbers too large for floats to tell apart"
    if len(distinct) <= 2:
        return True, False, "at most two values"
    may_be_id = not _looks_measured(distinct, counts)
    erratic = may_be_id and _has_erratic_counts(counts)
    if trial is not None:
        sample = values[trial.rows]
        ranks = pd.Series(sample).rank().to_numpy()
        line = [trial.line(sample), trial.line(ranks)]
        levels = trial.encode((2 * ranks).astype(np.intp))
        trends = list(line)
        # Where a few values hold most rows, bins are those values over again, and show no order.
        if not (erratic or named_as_id):
            trends.append(trial.encode(bin_codes(bin_edges(sample), sample)))
        order_gain, level_gain = trial.gains([], trends).max(), trial.gains([], [levels])[0]
        repeated = counts.mean() >= _MIN_REPEATS
        if order_gain <= _MAX_ORDER_SHARE * level_gain:
            if named_as_id:
                return False, True, "whole numbers named as an id"
            if may_be_id and repeated and level_gain:
                return False, True, "whole numbers whose values predict y, and whose order does not"
        if trial.gains(line, [levels]).any():
            return True, True, "whole numbers with an effect that is not a straight line"
        if order_gain:
            return True, False, "whole numbers with a trend in y"
    if named_as_id:
        return False, True, "whole numbers named as an id"
    if len(distinct) > _MANY_VALUES:
        if counts.max() == 1 and np.ptp(distinct) < _MAX_ROW_NUMBER_GAP * len(distinct):
            return False, True, "whole numbers that are dense yet never repeat, as row numbers do"
        if erratic:
            return False, True, "whole numbers whose neighbours differ wildly in count, as ids do"
    return True, False, "whole numbers with no sign of being ids"


def bin_edges(values: Floats) -> Floats:
    """Return the inner edges of bins that hold about as many values each."""
    return np.unique(np.quantile(values, np.arange(1, _BINS) / _BINS, method="inverted_cdf"))


def bin_codes(edges: Floats, values: Floats) -> Codes:
    """Return each value's bin; NaN has one of its own."""
    return np.where(np.isnan(values), -1, edges.searchsorted(values))


def _looks_measured(distinct: Floats, counts: Any) -> bool:
    """Amounts are often zero or round, as ids have no reason to be."""
    if len(distinct) > _BINS and counts[distinct == 0].sum() > 5 * np.sort(counts)[-2]:
        return True
    shares = np.minimum(counts, 10) / np.minimum(counts, 10).sum()
    return any(
        shares @ (distinct % step == 0)
        > 1 / step + 4 * np.sqrt((step - 1) * shares @ shares) / step
        for step in (2, 5)
    )


def _has_erratic_counts(counts: Any) -> bool:
    """A measurement's counts change smoothly from value to value, but for chance and rounding."""
    if len(counts) <= 2 * _BINS or counts.mean() < _MIN_REPEATS:
        return False
    logs = np.log(counts) - np.log(counts).mean()
    return counts.var() > 4 * counts.mean() and logs[1:] @ logs[:-1] < 0.25 * (logs @ logs)
