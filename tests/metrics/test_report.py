import numpy as np
import pandas as pd
import pytest
import sklearn.metrics
from numpy.testing import assert_allclose
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts.metrics import accuracy_score, classification_report, f1_score


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("multilabel", [False, True])
def test_equals_scikit_learn(multilabel, weighted):
    rng = np.random.default_rng(0)
    y, predicted = rng.integers(2, size=(2, 80, 3)) if multilabel else rng.integers(3, size=(2, 80))
    weights = rng.random(80) if weighted else None
    options = {"target_names": [*"abc"], "sample_weight": weights, "zero_division": 0}
    theirs = sklearn.metrics.classification_report(y, predicted, output_dict=True, **options)
    ours = classification_report(y, predicted, **options)
    accuracy = sklearn.metrics.accuracy_score(y, predicted, sample_weight=weights)
    assert_allclose(accuracy_score(y, predicted, sample_weight=weights), accuracy)
    if not multilabel:
        assert_allclose(ours.loc["micro avg"].iloc[:3], theirs.pop("accuracy"))
        ours = ours.drop("micro avg")
    pd.testing.assert_frame_equal(
        ours, pd.DataFrame(theirs).T, check_dtype=False, check_index_type=False
    )


def test_worked_values():
    y, predicted = np.repeat([[1, 0, 1, 0], [1, 1, 0, 0]], [5, 1, 2, 2], axis=1)
    assert_allclose(classification_report(y, predicted).loc[1], [5 / 6, 5 / 7, 10 / 13, 7])
    y, predicted = [1] + [0] * 9, [0] * 10
    assert (accuracy_score(y, predicted), f1_score(y, predicted)) == (0.9, 0)


def test_a_class_never_predicted_has_no_precision():
    with pytest.warns(UndefinedMetricWarning, match="'b'"):
        report = classification_report(["a", "b"], ["a", "a"])
    assert report["precision"].isna().tolist() == [False, True, False, True, True]


def test_names_must_match_the_classes():
    with pytest.raises(ValueError, match="target_names"):
        classification_report([0, 2], [0, 2], target_names=[*"abc"])
