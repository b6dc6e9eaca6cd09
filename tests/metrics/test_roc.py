import numpy as np
import pytest
import sklearn.metrics as peer
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts.metrics import roc_auc_score

rows = st.tuples(st.booleans(), st.integers(-4, 4), st.integers(0, 3))


@given(st.lists(rows, max_size=40))
def test_equals_counting_pairs(drawn):
    y, scores, weights = map(np.array, zip((True, 0, 1), (False, 1, 1), *drawn, strict=True))
    wins = (np.sign(scores[y][:, None] - scores[~y]) + 1) / 2
    assert roc_auc_score(y, scores) == pytest.approx(wins.mean(), abs=1e-12)
    weighted = np.average(wins, weights=np.outer(weights[y], weights[~y]))
    assert roc_auc_score(y, scores, sample_weight=weights) == pytest.approx(weighted, abs=1e-12)


@given(
    st.integers(0, 1000), st.sampled_from([None, 0.05, 0.5, 1]), st.booleans(), st.integers(0, 5)
)
def test_binary_equals_scikit_learn(seed, max_fpr, weighted, digits):
    rng = np.random.default_rng(seed)
    y = rng.integers(1, 3, size=200)
    scores = (y + rng.normal(size=200)).round(digits)
    options = {"max_fpr": max_fpr, "sample_weight": rng.random(200) if weighted else None}
    expected = peer.roc_auc_score(y, scores, **options)
    assert roc_auc_score(y, scores, **options) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("multi_class", "average"),
    [("ovr", a) for a in ("macro", "weighted", "micro", None)]
    + [("ovo", "macro"), ("ovo", "weighted")],
)
def test_multiclass_equals_scikit_learn(multi_class, average):
    rng = np.random.default_rng(0)
    y, scores = rng.choice([*"abbcd"], 300), rng.multinomial(10, [0.25] * 4, 300) / 10
    weights = rng.integers(3, size=300)
    options = {"multi_class": multi_class, "average": average}
    assert_allclose(
        roc_auc_score(y, scores, **options), peer.roc_auc_score(y, scores, **options), 1e-12
    )
    repeated = peer.roc_auc_score(y.repeat(weights), scores.repeat(weights, axis=0), **options)
    assert_allclose(roc_auc_score(y, scores, sample_weight=weights, **options), repeated, 1e-12)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro", "samples", None])
def test_multilabel_equals_scikit_learn(average):
    rng = np.random.default_rng(0)
    y, scores = rng.permuted(np.tile([1, 1, 0, 0, 0], (80, 1)), axis=1), rng.random((80, 5))
    options = {"average": average, "sample_weight": rng.random(80)}
    assert_allclose(
        roc_auc_score(y, scores, **options), peer.roc_auc_score(y, scores, **options), 1e-12
    )


def test_text_labels_need_pos_label_unless_each_has_a_column():
    y, risk = ["fraud", "ok", "ok"], np.array([0.9, 0.2, 0.1])
    with pytest.raises(ValueError, match="pos_label"):
        roc_auc_score(y, risk)
    assert roc_auc_score(y, risk, pos_label="fraud") == 1
    assert roc_auc_score(y, np.c_[risk, 1 - risk]) == 1
    assert roc_auc_score(y, np.c_[1 - risk, risk], labels=["ok", "fraud"]) == 1


def test_large_integer_scores_are_not_rounded():
    assert roc_auc_score([0, 1], [2**53, 2**53 + 1]) == 1


@pytest.mark.parametrize(
    ("y", "weights", "lacking"),
    [([0, 0], None, "positive"), ([1, 1], None, "negative"), ([0, 1], [1, 0], "positive")],
)
def test_one_class_is_undefined(y, weights, lacking):
    with pytest.warns(UndefinedMetricWarning, match=f"no {lacking} row"):
        assert np.isnan(roc_auc_score(y, [0.1, 0.2], sample_weight=weights))


@pytest.mark.parametrize(
    ("y", "scores", "weights", "message"),
    [
        ([0, 1], [0.1, np.nan], None, "y_score contains NaN"),
        ([0, 1], [0.1, None], None, "y_score contains NaN"),
        ([0, 1], ["0.1", "0.2"], None, "real numbers"),
        ([0, 1], [0.1, 0.2], [1, -1], "negative"),
        ([0, 1, 2], [0.1, 0.2, 0.3], None, "column of scores for each class"),
        ([0, 1], np.eye(2, 3), None, "3 columns of scores for 2 classes"),
    ],
)
def test_bad_input_is_named(y, scores, weights, message):
    with pytest.raises(ValueError, match=message):
        roc_auc_score(y, scores, sample_weight=weights)
