import numpy as np
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts.metrics import compare_auc, roc_auc_interval


def wins(y, scores):
    """DeLong's kernel, for every pair of a positive and a negative row."""
    return (np.sign(scores[y == 1, None] - scores[y == 0]) + 1) / 2


def standard_error(table):
    return np.sqrt(sum(table.mean(1 - a).var(ddof=1) / table.shape[a] for a in (0, 1)))


def tied_scores(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(60) % 3 == 0).astype(int)
    return y, *(y * gap + rng.integers(6, size=60) for gap in (2, 1))


@given(st.integers(0, 10**6))
def test_equals_the_definition(seed):
    y, first, second = tied_scores(seed)
    auc, error = sklearn.metrics.roc_auc_score(y, first), standard_error(wins(y, first))
    expected = np.clip([auc, *norm.interval(0.9, auc, error)], 0, 1)
    assert_allclose(roc_auc_interval(y, first, method="wald", confidence_level=0.9), expected)

    table = wins(y, first) - wins(y, second)
    gap, error = table.mean(), standard_error(table)
    expected = [gap, *norm.interval(0.95, gap, error), gap / error, 2 * norm.sf(abs(gap) / error)]
    assert_allclose(compare_auc(y, first, second), expected, atol=1e-12)


@pytest.mark.parametrize(("positives", "negatives", "auc"), [(200, 200, 0.75), (30, 570, 0.85)])
def test_95_percent_intervals_cover_94_to_96(positives, negatives, auc):
    rng, y = np.random.default_rng(0), np.repeat([1, 0], [positives, negatives])
    samples = rng.normal(y * norm.ppf(auc) * np.sqrt(2), size=(6000, len(y)))
    _, low, high = np.array([roc_auc_interval(y, scores) for scores in samples]).T
    assert 0.94 < np.mean((low <= auc) & (auc <= high)) < 0.96


def test_a_weight_is_a_number_of_repeats():
    arrays, weights = tied_scores(0), np.arange(60) % 4
    repeated = [array.repeat(weights) for array in arrays]
    assert_allclose(
        roc_auc_interval(*arrays[:2], sample_weight=weights), roc_auc_interval(*repeated[:2])
    )
    assert_allclose(compare_auc(*arrays, sample_weight=weights), compare_auc(*repeated))


def test_text_labels_and_a_column_for_each_class():
    y, scores, _ = tied_scores(1)
    labels, expected = np.array(["ok", "fraud"])[y], roc_auc_interval(y, scores)
    assert_allclose(roc_auc_interval(labels, scores, pos_label="fraud"), expected)
    assert_allclose(roc_auc_interval(labels, np.c_[scores, -scores]), expected)
    with pytest.raises(ValueError, match="pos_label"):
        roc_auc_interval(labels, scores)
    with pytest.raises(ValueError, match="two classes"):
        roc_auc_interval([0, 1, 2], np.eye(3))
    with pytest.raises(ValueError, match="y_score_b"):
        compare_auc(y, scores, scores[1:])


@pytest.mark.parametrize("method", ["probit", "wald"])
@pytest.mark.parametrize(
    ("y", "scores", "auc", "reason"),
    [
        ([0, 0, 0], [1, 2, 3], np.nan, "no positive"),
        ([0, 1, 0], [1, 2, 3], 0.5, "fewer than two"),
        ([0, 0, 1, 1], [1, 2, 3, 4], 1, "no variance"),
        ([0, 0, 1, 1], [1, 1, 1, 1], 0.5, "no variance"),
    ],
)
def test_undefined_interval(y, scores, auc, reason, method):
    with pytest.warns(UndefinedMetricWarning, match=reason):
        assert_allclose(roc_auc_interval(y, scores, method=method), [auc, np.nan, np.nan])


def test_models_that_rank_alike_have_no_p_value():
    y, scores, _ = tied_scores(2)
    with pytest.warns(UndefinedMetricWarning):
        assert_allclose(compare_auc(y, scores, 2 * scores), [0] + [np.nan] * 4)
