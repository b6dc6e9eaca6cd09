import numpy as np
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression

from skconcepts.metrics import AveragePrecisionScorer, average_precision_score
from skconcepts.metrics._ranked import sort_with_order
from tests.data import rare_events


@given(st.integers(0, 10**6), st.sampled_from([1, 4, 10**6]), st.booleans())
def test_binary_equals_scikit_learn(seed, n_scores, weighted):
    rng = np.random.default_rng(seed)
    y, scores = np.append(1, rng.integers(2, size=40)), rng.integers(n_scores, size=41)
    weights = np.append(1, rng.integers(3, size=40) / 2) if weighted else None
    expected = sklearn.metrics.average_precision_score(y, scores, sample_weight=weights)
    assert_allclose(average_precision_score(y, scores, sample_weight=weights), expected)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro", "samples", None])
@pytest.mark.parametrize("multilabel", [False, True])
def test_several_classes_equal_scikit_learn(average, multilabel):
    rng = np.random.default_rng(0)
    y, scores = rng.integers(3, size=60), rng.random((60, 3)).round(1)
    y = np.eye(3, dtype=int)[y] | (rng.random((60, 3)) < 0.3) if multilabel else y
    options = {"average": average, "sample_weight": rng.random(60)}
    expected = sklearn.metrics.average_precision_score(y, scores, **options)
    assert_allclose(average_precision_score(y, scores, **options), expected)


@pytest.mark.parametrize(
    "transform",
    [
        np.asarray,
        np.round,
        np.float32,
        lambda x: 1e9 + x / 1e3,
        lambda x: x * 1e-320,
        lambda x: 0 * x,
    ],
)
def test_many_scores_are_sorted_exactly(transform):
    values = transform(np.random.default_rng(0).normal(size=2**15))
    ranked, order = sort_with_order(values)
    assert_array_equal(ranked, np.sort(values))
    assert_array_equal(values[order], ranked)
    assert_array_equal(np.sort(order), np.arange(len(values)))


def test_scorer_needs_the_positive_one_of_text_labels():
    X, y = rare_events(300, intercept=-1)
    labels = np.array(["ok", "fraud"])[y]
    model = LogisticRegression().fit(X, labels)
    expected = sklearn.metrics.average_precision_score(y, model.predict_proba(X)[:, 0])
    assert_allclose(AveragePrecisionScorer(pos_label="fraud")(model, X, labels), expected)
    assert_allclose(
        average_precision_score(labels, model.predict_proba(X), pos_label="fraud"), expected
    )
    with pytest.raises(ValueError, match="pos_label"):
        AveragePrecisionScorer()(model, X, labels)


@pytest.mark.parametrize(("y", "weights"), [([0, 0], None), ([0, 1], [1, 0])])
def test_no_positive_is_undefined(y, weights):
    with pytest.warns(UndefinedMetricWarning, match="no positive"):
        assert np.isnan(average_precision_score(y, [0.2, 0.4], sample_weight=weights))


def test_bad_numbers_are_refused():
    with pytest.raises(ValueError, match="NaN"):
        average_precision_score([0, 1], [0.2, np.nan])
    with pytest.raises(ValueError, match="negative"):
        average_precision_score([0, 1], [0.2, 0.4], sample_weight=[1, -1])
