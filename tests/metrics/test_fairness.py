import fairlearn.metrics
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts import metrics
from skconcepts.metrics import (
    demographic_parity_difference,
    equal_opportunity_difference,
    equalized_odds_difference,
)

GAPS = [demographic_parity_difference, equalized_odds_difference, equal_opportunity_difference]
RNG = np.random.default_rng(0)
Y, PREDICTED = RNG.integers(2, size=(2, 300))
PEOPLE = pd.DataFrame({"race": RNG.choice([*"abc"], 300), "sex": RNG.choice([*"fm"], 300)})


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("method", ["between_groups", "to_overall"])
@pytest.mark.parametrize(
    ("columns", "weights"), [("race", None), (["race", "sex"], RNG.random(300))]
)
def test_equals_fairlearn(gap, method, columns, weights):
    options = {"sensitive_features": PEOPLE[columns], "method": method, "sample_weight": weights}
    expected = getattr(fairlearn.metrics, gap.__name__)(Y, PREDICTED, **options)
    assert_allclose(gap(Y, PREDICTED, **options), expected)


def test_mean_of_the_two_gaps_equals_fairlearn():
    ours, theirs = (
        module.equalized_odds_difference(Y, PREDICTED, sensitive_features=PEOPLE, agg="mean")
        for module in (metrics, fairlearn.metrics)
    )
    assert_allclose(ours, theirs)


@pytest.mark.parametrize("gap", GAPS)
def test_containers_labels_and_missing_groups(gap):
    expected = gap(Y, PREDICTED, sensitive_features=PEOPLE)
    rows = [[None if race == "a" else race, sex] for race, sex in PEOPLE.to_numpy()]
    y, predicted = np.array(["yes", "no"])[1 - Y], np.array(["yes", "no"])[1 - PREDICTED]
    for groups in (rows, pl.DataFrame(rows, orient="row"), [*map(tuple, rows)]):
        assert_allclose(gap(y, predicted, sensitive_features=groups, pos_label="yes"), expected)


def test_text_labels_never_give_zero():
    labels, groups = ["y", "y", "n", "n"], [*"aabb"]
    assert demographic_parity_difference(labels, labels, sensitive_features=groups) == 1
    with pytest.raises(ValueError, match="pos_label"):
        equal_opportunity_difference(labels, labels, sensitive_features=groups)


def test_more_classes_must_name_the_positive_one():
    arguments = {"y_true": None, "y_pred": [0, 1, 2, 2], "sensitive_features": [*"aabb"]}
    assert demographic_parity_difference(**arguments, pos_label=0) == 0.5
    with pytest.raises(ValueError, match="pos_label"):
        demographic_parity_difference(**arguments)


def test_probabilities_are_refused():
    with pytest.raises(ValueError, match="continuous"):
        demographic_parity_difference([0, 1], [0.2, 0.9], sensitive_features=[*"ab"])


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize(("groups", "weights"), [("aaaa", None), ("aabb", [1, 1, 0, 0])])
def test_a_single_group_is_undefined(gap, groups, weights):
    y = [0, 1, 0, 1]
    with pytest.warns(UndefinedMetricWarning, match="every row is in the group 'a'"):
        assert np.isnan(gap(y, y, sensitive_features=[*groups], sample_weight=weights))


@pytest.mark.parametrize(
    ("gap", "y", "kind"),
    [
        (GAPS[1], [0, 1, 0, 0], "positive"),
        (GAPS[1], [0, 1, 1, 1], "negative"),
        (GAPS[2], [0, 1, 0, 0], "positive"),
    ],
)
def test_a_group_without_a_class_is_undefined(gap, y, kind):
    with pytest.warns(UndefinedMetricWarning, match=f"'b' has no {kind}"):
        assert np.isnan(gap(y, [0, 1, 0, 1], sensitive_features=[*"aabb"]))
