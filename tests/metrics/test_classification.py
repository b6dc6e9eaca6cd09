import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.metrics as peer
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts import metrics
from skconcepts.metrics import confusion_matrix, f1_score, precision_score, recall_score

LABEL_SETS = [[0, 1], [-1, 1], [False, True], [0.0, 1.0, 2.0], [3, 10**12, 7], [*"abcdefghijkl"]]
SCORES = [
    ("precision_score", {}),
    ("recall_score", {}),
    ("f1_score", {}),
    ("fbeta_score", {"beta": 0.4}),
    ("fbeta_score", {"beta": np.inf}),
]


@st.composite
def predictions(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    labels, n_rows = draw(st.sampled_from(LABEL_SETS)), draw(st.sampled_from([3, 20, 300]))
    weights = rng.random(n_rows) if draw(st.booleans()) else None
    return rng.choice(labels, n_rows), rng.choice(labels, n_rows), weights, labels


@pytest.mark.parametrize(("name", "options"), SCORES)
@given(predictions(), st.sampled_from([0, 1, np.nan]), st.booleans())
def test_scores_equal_scikit_learn(name, options, drawn, zero_division, choose_labels):
    true, predicted, weights, labels = drawn
    options = options | {"sample_weight": weights, "zero_division": zero_division}
    averages = ["micro", "macro", None] + ["binary"] * (len(labels) == 2)
    if choose_labels:
        options["labels"] = labels[:0:-1]
    for average in averages + ["weighted"] * (len(true) == 300):
        expected = getattr(peer, name)(true, predicted, average=average, **options)
        actual = getattr(metrics, name)(true, predicted, average=average, **options)
        assert_allclose(actual, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("name", "options"), SCORES[:4])
@pytest.mark.parametrize("average", ["micro", "macro", "weighted", "samples", None])
@pytest.mark.parametrize(
    "container", [np.asarray, sparse.csr_matrix, pd.DataFrame, np.ndarray.tolist]
)
def test_multilabel_equals_scikit_learn(name, options, average, container):
    rng = np.random.default_rng(0)
    true, predicted = rng.integers(2, size=(2, 60, 4))
    options = options | {"average": average, "sample_weight": rng.random(60), "zero_division": 0}
    actual = getattr(metrics, name)(container(true), predicted, **options)
    assert_allclose(actual, getattr(peer, name)(true, predicted, **options), atol=1e-12)


@given(predictions(), st.sampled_from([None, "true", "pred", "all"]), st.booleans())
@pytest.mark.filterwarnings("ignore")
def test_confusion_matrix_equals_scikit_learn(drawn, normalize, choose_labels):
    true, predicted, weights, labels = drawn
    chosen = [true[0], *(label for label in labels[2:] if label != true[0])]
    options = {"labels": chosen if choose_labels else None, "normalize": normalize}
    actual = confusion_matrix(true, predicted, sample_weight=weights, **options)
    expected = peer.confusion_matrix(true, predicted, sample_weight=weights, **options)
    assert_allclose(np.nan_to_num(actual), expected, atol=1e-12)


@pytest.mark.parametrize("container", [list, pd.Series, pd.Categorical, pl.Series, pd.array])
@pytest.mark.parametrize(("no", "yes"), [(0, 1), ("ok", "fraud")])
@pytest.mark.parametrize("repeats", [1, 10])
def test_worked_values(container, no, yes, repeats):
    true = container(([yes] * 7 + [no] * 3) * repeats)
    predicted = container(([yes] * 5 + [no] * 2 + [yes] + [no] * 2) * repeats)
    scores = [f(true, predicted, pos_label=yes) for f in (precision_score, recall_score, f1_score)]
    assert scores == pytest.approx([5 / 6, 5 / 7, 10 / 13])
    matrix = confusion_matrix(true, predicted, labels=[yes, no])
    assert_array_equal(matrix, np.multiply([[5, 2], [1, 2]], repeats))


def test_predicting_no_positive_has_an_f1_of_zero_and_no_precision():
    true, predicted = [1] + [0] * 9, [0] * 10
    assert f1_score(true, predicted) == 0
    with pytest.warns(UndefinedMetricWarning, match="no row is predicted to have the positive"):
        assert np.isnan(precision_score(true, predicted))


def test_undefined_scores_are_nan():
    with pytest.warns(UndefinedMetricWarning, match="no row has the positive label 1"):
        assert np.isnan(recall_score([0, 0], [0, 1]))
    with pytest.warns(UndefinedMetricWarning, match="F-score"):
        assert np.isnan(f1_score([0, 0], [0, 0]))
    with pytest.warns(UndefinedMetricWarning, match="label 'c'"):
        assert np.isnan(precision_score([*"abc"], [*"abb"], average="macro"))
    with pytest.warns(UndefinedMetricWarning, match="confusion"):
        assert np.isnan(confusion_matrix([0, 0], [0, 1], normalize="true")[1]).all()


def test_labels_in_nfc_and_nfd_are_one_class():
    assert f1_score(["caf\u00e9", "tea"], ["cafe\u0301", "tea"], pos_label="cafe\u0301") == 1


def test_a_class_of_no_weight_is_deleted():
    assert f1_score([0, 1, 2], [0, 1, 2], average="macro", sample_weight=[1, 1, 0]) == 1


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [
        (["ok", "fraud"], ["ok", "ok"], "pos_label"),
        (["ok", "ok"], ["ok", "ok"], "pos_label"),
        ([0, 1, 2], [0, 1, 2], "multiclass"),
        ([0, 1], [0.2, 0.9], "y_pred is continuous"),
        ([0, 1], ["0", "1"], "mixes labels"),
        ([0, 1], [0, np.nan], "y_pred contains NaN"),
        ([0, 1], [0], "inconsistent numbers"),
        ([], [], "0 samples"),
    ],
)
def test_bad_input_is_named(true, predicted, message):
    with pytest.raises(ValueError, match=message):
        f1_score(true, predicted)
