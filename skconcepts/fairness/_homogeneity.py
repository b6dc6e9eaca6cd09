"""Out-group homogeneity: whether others are seen as more alike than one's own group."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts._core.columns import Floats, as_numbers
from skconcepts._core.groups import read_groups
from skconcepts._core.levels import Codes, Levels, as_level, level_order
from skconcepts._core.targets import as_target, encode_labels
from skconcepts._core.validation import check_number, check_option, make_rng

_BLOCK_CELLS = 2**20
_COLUMNS = ["in_count", "out_count", "in_spread", "out_spread", "ratio", "p_value"]


def homogeneity_report(
    responses: Any,
    *,
    sensitive_features: Any,
    in_group: Any = None,
    rater_groups: Any = None,
    kind: str = "auto",
    n_permutations: int = 9999,
    random_state: Any = None,
) -> pd.DataFrame:
    """Test whether responses about each out-group vary less than those about the in-group.

    The spread of numbers is their standard deviation (of several columns, the root of the total
    variance). That of categories is the chance that two responses differ. The test is one-sided.
    It permutes each response's squared distance from its own group's centre, so a difference in
    means is not mistaken for one in spread. Rows must be independent.

    Parameters
    ----------
    responses : array-like of shape (n_samples,) or (n_samples, n_columns)
        Ratings, labels or a model's predictions, each about one subject.
    sensitive_features : array-like of shape (n_samples,) or (n_samples, n_columns)
        The group of each subject.
    in_group : label, optional
        The group with which every other is compared; a tuple, for several columns.
    rater_groups : array-like of shape (n_samples,) or (n_samples, n_columns), optional
        In place of ``in_group``, the group of whoever gave each response. Each group of raters is
        then the in-group for its own responses.
    kind : {"auto", "numeric", "categorical"}, default="auto"
        "auto" takes numbers as numeric, and text and bools as categories.
    n_permutations : int, default=9999
    random_state : int, RandomState, Generator or None, default=None

    Returns
    -------
    DataFrame
        A row for each in-group and out-group, with their ``in_count``, ``out_count``,
        ``in_spread`` and ``out_spread``; the ``ratio`` of out to in, which the bias puts below 1;
        the ``p_value``; and ``p_adjusted``, which allows for the number of rows by Holm's method.
        Where a side has under two responses, or none varies, figures are NaN with a warning.

    References
    ----------
    Park and Rothbart (1982), "Perception of out-group homogeneity and levels of social
    categorization", Journal of Personality and Social Psychology 42(6).

    Chung and Romano (2013), "Exact and asymptotically robust permutation tests", Annals of
    Statistics 41(2).

    Examples
    --------
    >>> from skconcepts.fairness import homogeneity_report
    >>> ratings = [1, 3, 4, 5, 7] * 4 + [3, 4, 4, 4, 5] * 4
    >>> about = ["us"] * 20 + ["them"] * 20
    >>> report = homogeneity_report(ratings, sensitive_features=about, in_group="us")
    >>> report.loc[("us", "them"), ["ratio", "p_value"]].round(2).tolist()
    [0.32, 0.0]
    """
    check_option("kind", kind, ["auto", "numeric", "categorical"])
    check_number("n_permutations", n_permutations, at_least=1, integer=True)
    rng = make_rng(random_state)
    values = _read_responses(responses, kind)
    subjects, groups = read_groups(sensitive_features, "sensitive_features", len(values))
    pairs, figures = [], []
    for own, rows in _views(groups, in_group, rater_groups, len(values)):
        inside = _distances(values[rows[subjects[rows] == own]])
        for other in level_order(groups):
            if other != own:
                outside = _distances(values[rows[subjects[rows] == other]])
                pairs.append((groups[own], groups[other]))
                figures.append(_compare(inside, outside, values.ndim == 2, n_permutations, rng))
    if not pairs:
        raise ValueError(f"There is no out-group: every subject is in the group {groups[0]!r}.")
    index = pd.MultiIndex.from_tuples(pairs, names=["in_group", "out_group"])
    report = pd.DataFrame(figures, index, _COLUMNS)
    report["p_adjusted"] = _holm(report["p_value"].to_numpy())
    if (undefined := report.isna().any(axis=1)).any():
        warnings.warn(
            f"The comparison of {index[undefined].tolist()!r:.200} is undefined, so NaN: a side "
            "has under two responses, or those about the in-group do not vary.",
            UndefinedMetricWarning,
            stacklevel=2,
        )
    return report


def _read_responses(responses: Any, kind: str) -> NDArray[Any]:
    """Return numbers as a 2-D array, or categories as 1-D codes."""
    shape = responses.shape if hasattr(responses, "shape") else np.shape(responses)
    if len(shape) == 2 and shape[1] > 1:
        if kind == "categorical":
            raise ValueError("responses must be one column where kind='categorical'.")
        return as_numbers(responses, "responses").astype(np.float64)
    column = as_target(responses, "responses")
    if kind == "categorical" or (kind == "auto" and column.dtype.kind not in "iuf"):
        return encode_labels(column, "responses")[1]
    return as_numbers(column, "responses").astype(np.float64)[:, None]


def _views(
    groups: Levels, in_group: Any, rater_groups: Any, n_rows: int
) -> Iterator[tuple[int, Codes]]:
    """Yield each in-group's position among the groups, and the rows that speak for it."""
    if (in_group is None) == (rater_groups is None):
        raise ValueError("Give either in_group, or each response's rater_groups, but not both.")
    positions = {group: position for position, group in enumerate(groups.tolist())}
    if rater_groups is None:
        views = [(as_level(in_group), np.arange(n_rows))]
    else:
        raters, own = read_groups(rater_groups, "rater_groups", n_rows)
        views = [(own[at], (raters == at).nonzero()[0]) for at in level_order(own)]
    for group, rows in views:
        if group not in positions:
            raise ValueError(
                f"No response is about {group!r}, which "
                f"{'in_group' if rater_groups is None else 'rater_groups'} names. The subjects' "
                f"groups are {groups.tolist()!r:.200}."
            )
        yield positions[group], rows


def _distances(values: NDArray[Any]) -> Floats:
    """Return squared distances from the centre, whose mean is the unbiased variance."""
    n_rows = len(values)
    if n_rows < 2:
        return np.full(n_rows, np.nan)
    if values.ndim == 2:
        values = values - values[0]  # so that equal responses come to exactly 0
        squares = ((values - values.mean(axis=0)) ** 2).sum(axis=1)
    else:  # as for one-hot vectors
        shares = np.bincount(values) / n_rows
        squares = 1 - 2 * shares[values] + shares @ shares
    return squares * (n_rows / (n_rows - 1))


def _compare(
    inside: Floats, outside: Floats, is_numeric: bool, n_permutations: int, rng: np.random.Generator
) -> tuple[Any, ...]:
    variances = [side.mean() if len(side) else np.nan for side in (inside, outside)]
    own, other = np.sqrt(variances) if is_numeric else variances
    ratio = p_value = np.nan
    if own > 0 and not np.isnan(other):
        ratio, p_value = other / own, _permutation_test(inside, outside, n_permutations, rng)
    return len(inside), len(outside), own, other, ratio, p_value


def _permutation_test(
    inside: Floats, outside: Floats, n_permutations: int, rng: np.random.Generator
) -> float:
    """Return how often a relabelling puts the inside as far above the outside, by Welch's t."""
    pooled = np.append(inside, outside)
    pooled = pooled / pooled.mean() - 1
    sizes = np.array([[len(inside)], [len(outside)]])
    totals = np.array([[pooled.sum()], [pooled @ pooled]])

    def welch(moments: Floats) -> Floats:
        sums, squares = np.stack([moments, totals - moments], axis=1)
        variances = np.maximum(squares - sums**2 / sizes, 0) / (sizes * (sizes - 1))
        return (sums[0] / sizes[0] - sums[1] / sizes[1]) / np.sqrt(variances.sum(axis=0) + 1e-12)

    first = pooled[: len(inside)]
    observed = welch(np.array([[first.sum()], [first @ first]]))[0]
    draws = _draw_moments(pooled, len(inside), n_permutations, rng)
    bar = observed - 1e-7 * max(1, abs(observed))
    return (1 + sum(np.count_nonzero(welch(block) >= bar) for block in draws)) / (
        n_permutations + 1
    )


def _draw_moments(
    pooled: Floats, size: int, n_draws: int, rng: np.random.Generator
) -> Iterator[Floats]:
    """Yield blocks of the sums, and the sums of squares, of random subsets of one size."""
    values, counts = np.unique(pooled, return_counts=True)
    # Ratings and labels take few values, and only how many of each are drawn matters.
    is_coarse = 20 * len(values) < len(pooled)
    # What one side does not get, the other does, so the smaller is drawn.
    n_drawn, shuffled = min(size, len(pooled) - size), pooled.copy()
    step = max(1, _BLOCK_CELLS // (len(values) if is_coarse else n_drawn))
    for start in range(0, n_draws, step):
        n_block = min(step, n_draws - start)
        if is_coarse:
            drawn = rng.multivariate_hypergeometric(counts, size, n_block)
            yield np.array([values, values**2]) @ drawn.T
        else:
            from skconcepts.fairness._subsets import add_up_subsets

            moments = np.empty((2, n_block))
            add_up_subsets(shuffled, rng.random((n_block, n_drawn)), moments)
            yield moments if n_drawn == size else [[pooled.sum()], [pooled @ pooled]] - moments


def _holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
