from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import accuracy_score, precision_score

from skconcepts.fairness import group_report, homogeneity_report
from tests.fairness.data import applicants

X, Y = applicants(500)
PREDICTED = (X["skill"] > 0.2).to_numpy(int)


def test_rates_equal_fairlearns_over_weighted_intersections():
    groups, weights = X[["sex", "region"]], np.random.default_rng(0).random(500)
    metrics = {
        "selection_rate": selection_rate,
        "true_positive_rate": true_positive_rate,
        "false_positive_rate": false_positive_rate,
        "precision": precision_score,
        "accuracy": accuracy_score,
    }
    expected = MetricFrame(
        metrics=metrics,
        y_true=Y,
        y_pred=PREDICTED,
        sensitive_features=groups,
        sample_params={name: {"sample_weight": weights} for name in metrics},
    ).by_group
    for table in (groups, pl.from_pandas(groups)):
        report = group_report(Y, PREDICTED, sensitive_features=table, sample_weight=weights)
        pd.testing.assert_frame_equal(report[list(metrics)], expected, check_index_type=False)
    assert report["selection_ratio"].min() == pytest.approx(
        expected["selection_rate"].min() / expected["selection_rate"].max()
    )


@given(st.integers(0, 30), st.integers(1, 30), st.sampled_from([0.5, 0.95]))
def test_intervals_are_wilsons_and_weights_are_repeats(yes, no, level):
    report = group_report(
        None,
        [1, 0, 1, 1],
        sensitive_features=[*"aabc"],
        sample_weight=[yes, no, 1, 0],
        confidence_level=level,
    )
    assert report.index.tolist() == ["a", "b"]
    expected = stats.binomtest(yes, yes + no).proportion_ci(level, "wilson")
    found = report.loc["a", ["selection_rate_low", "selection_rate_high"]]
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_text_labels_need_the_positive_one():
    with pytest.raises(ValueError, match="pos_label"):
        group_report(None, [*"yynn"], sensitive_features=[*"aabb"])
    report = group_report(None, [*"yynn"], sensitive_features=[*"aabb"], pos_label="y")
    assert report["selection_rate"].tolist() == [1, 0]


def test_a_rate_over_no_rows_is_undefined():
    with pytest.warns(UndefinedMetricWarning, match=r"true_positive_rate of \[None\]"):
        report = group_report([1, 0, 0, 0], [1, 0, 1, 0], sensitive_features=["a", "a", None, None])
    assert report.iloc[1].filter(like="true_positive_rate").isna().all()
    assert report.iloc[0].notna().all()


def compare(inside, outside, **options):
    about = ["us"] * len(inside) + ["them"] * len(outside)
    responses = np.concatenate([inside, outside])
    options |= {"in_group": "us", "random_state": 0}
    return homogeneity_report(responses, sensitive_features=about, **options).iloc[0]


@pytest.mark.parametrize("n_inside", [5, 8])
def test_the_p_value_equals_full_enumeration(n_inside):
    inside, outside = np.split(np.array([1.0, 4, 5, 9, 7, 13, 12, 15, 14, 17, 11]), [n_inside])
    squares = np.concatenate(
        [(s - s.mean()) ** 2 * len(s) / (len(s) - 1) for s in (inside, outside)]
    )
    chosen = np.array(list(combinations(range(11), n_inside)))
    rest = np.array([np.setdiff1d(range(11), one) for one in chosen])
    t = stats.ttest_ind(squares[chosen], squares[rest], axis=1, equal_var=False).statistic
    row = compare(inside, outside)
    assert row["p_value"] == pytest.approx(np.mean(t >= t[0] - 1e-9), abs=0.015)
    assert row["ratio"] == pytest.approx(outside.std(ddof=1) / inside.std(ddof=1))


@pytest.mark.parametrize("kind", ["measurements", "ratings"])
def test_a_shift_in_the_mean_is_no_bias_and_a_narrower_spread_is(kind):
    rng = np.random.default_rng(0)

    def sample(size):
        return rng.normal(size=size) if kind == "measurements" else rng.binomial(3, 0.4, size)

    null = [compare(sample(150), sample(50) + 3, n_permutations=99)["p_value"] for _ in range(200)]
    assert 0.05 < np.mean(np.array(null) <= 0.1) < 0.16
    assert compare(sample(150), 0.5 * sample(50))["p_value"] < 0.01
    assert compare(sample(150), 2 * sample(50))["p_value"] > 0.99


def test_categories_and_several_traits():
    row = compare([*"abcd"] * 10, [*"aaab"] * 10)
    pairs = list(combinations([*"aaab"] * 10, 2))
    assert row["out_spread"] == pytest.approx(np.mean([a != b for a, b in pairs]))
    assert row["p_value"] < 0.01
    traits = np.random.default_rng(0).normal(size=(30, 3))
    row = compare(traits, traits / 2 + 5)
    assert row["in_spread"] == pytest.approx(np.sqrt(traits.var(axis=0, ddof=1).sum()))
    assert row["ratio"] == pytest.approx(0.5)


def test_each_group_of_raters_is_its_own_in_group():
    rng = np.random.default_rng(0)
    raters, subjects = rng.choice(["a", "b"], (2, 400))
    ratings = rng.normal(size=400) * np.where((raters == "a") & (subjects == "b"), 0.5, 1)
    report = homogeneity_report(
        ratings, sensitive_features=subjects, rater_groups=raters, random_state=0
    )
    assert report.index.tolist() == [("a", "b"), ("b", "a")]
    assert report["in_count"].sum() == (raters == subjects).sum()
    assert report["p_adjusted"].tolist() == [2 * report["p_value"].min(), report["p_value"].max()]
    assert report["p_adjusted"].iloc[0] < 0.01 < report["p_adjusted"].iloc[1]


def test_undefined_and_bad_comparisons():
    for inside, outside in ([0.1] * 3, [1, 2]), ([1, 2], [3]):
        with pytest.warns(UndefinedMetricWarning):
            assert compare(inside, outside)[["ratio", "p_value", "p_adjusted"]].isna().all()
    with pytest.raises(ValueError, match="No response is about 'c'"):
        homogeneity_report([1, 2], sensitive_features=[*"ab"], in_group="c")
    with pytest.raises(ValueError, match="either in_group"):
        homogeneity_report([1, 2], sensitive_features=[*"ab"])
    with pytest.raises(ValueError, match="no out-group"):
        homogeneity_report([1, 2], sensitive_features=[*"aa"], in_group="a")
    with pytest.raises(ValueError, match="responses contains NaN"):
        compare([1, np.nan], [1, 2])
