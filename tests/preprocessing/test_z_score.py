import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.exceptions import UndefinedMetricWarning

from skconcepts.preprocessing import ZScoreOutlierDetector

METHODS = ["classic", "median"]


def test_worked_value():
    assert ZScoreOutlierDetector().fit([[140], [160]]).transform([[160]]) == 1


@given(st.integers(0, 10**6), st.integers(6, 30))
def test_scores_equal_scipy_with_missing_values(seed, n_rows):
    X = np.random.default_rng(seed).normal(1e4, 3, (n_rows, 3))
    X[0, 0] = np.nan
    classic, robust = (ZScoreOutlierDetector(method=m).fit_transform(X) for m in METHODS)
    assert_allclose(classic, stats.zscore(X, nan_policy="omit"), atol=1e-9)
    scale = stats.median_abs_deviation(X, scale="normal", nan_policy="omit")
    assert_allclose(robust, (X - np.nanmedian(X, axis=0)) / scale, atol=1e-9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_rows", [5, 10, 40])
def test_small_samples_flag_new_values_at_the_normal_rate(method, n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 4000))

    def rate(distribution):
        fitted = ZScoreOutlierDetector(method=method, distribution=distribution).fit(X)
        reach = fitted.scale_ * fitted.thresholds_
        return np.mean(
            stats.norm.cdf(fitted.center_ - reach) + stats.norm.sf(fitted.center_ + reach)
        )

    assert rate("t") == pytest.approx(2 * stats.norm.sf(2.5), rel=0.3)
    assert rate("normal") > 1.4 * rate("t")


def test_predict_flags_any_column_past_its_own_threshold():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(50, 2)), rng.normal(0, 3, (500, 2))
    X[6:, 1] = new[:40, 0] = new[20:60, 1] = np.nan
    fitted = ZScoreOutlierDetector().fit(X)
    assert fitted.thresholds_[1] > fitted.thresholds_[0] > 2.5
    expected = (abs(fitted.transform(new)) > fitted.thresholds_).any(axis=1)
    assert (fitted.predict(new) == -1).tolist() == expected.tolist()


def test_the_median_finds_what_hides_from_the_mean():
    X = [[9], [10], [11], [12], [1000]]
    assert ZScoreOutlierDetector(method="median").fit_predict(X).tolist() == [1, 1, 1, 1, -1]
    with pytest.warns(UserWarning, match="method='median'"):
        ZScoreOutlierDetector().fit_predict(X)


@pytest.mark.parametrize("method", METHODS)
def test_a_constant_column(method):
    fitted = ZScoreOutlierDetector(method=method).fit(np.full((7, 1), 0.1))
    assert fitted.transform([[0.1], [0.2]]).tolist() == [[0], [np.inf]]
    assert fitted.predict([[0.1], [0.2]]).tolist() == [1, -1]


def test_mostly_equal_values_keep_a_scale():
    fitted = ZScoreOutlierDetector(method="median").fit([[0], [0], [0], [4]])
    assert_allclose(fitted.scale_, np.sqrt(np.pi / 2))


def test_a_column_without_two_values_is_undefined_and_flags_nothing():
    X = pd.DataFrame({"full": [1, 2, 3], "bare": [np.nan, np.nan, 5]})
    with pytest.warns(UndefinedMetricWarning, match="'bare'"):
        fitted = ZScoreOutlierDetector().fit(X)
    assert np.isnan(fitted.transform(X)[:, 1]).all()
    assert fitted.predict(X).tolist() == [1, 1, 1]


def test_bad_input():
    with pytest.raises(ValueError, match="infinity in row 1"):
        ZScoreOutlierDetector().fit([[1], [np.inf]])
    with pytest.raises(ValueError, match="repeats"):
        ZScoreOutlierDetector().fit([[1], [2]], sample_weight=[0.5, 0.5])


@pytest.mark.parametrize("weighted", [False, True])
def test_blocks_of_rows_add_up(weighted):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(1e6, size=(3000, 70)), rng.integers(3, size=3000)
    X[:1500, 0], X[::7, 1], X[:, 2] = np.nan, np.nan, 0.1
    model = ZScoreOutlierDetector().fit(X, sample_weight=weights if weighted else None)
    repeated = X.repeat(weights, axis=0) if weighted else X
    np.testing.assert_allclose(model.center_, np.nanmean(repeated, axis=0), 1e-12)
    np.testing.assert_allclose(model.scale_, np.nanstd(repeated, axis=0), atol=1e-9)
    assert (model.center_[2], model.scale_[2]) == (0.1, 0)
    X[2500, 3] = np.inf
    with pytest.raises(ValueError, match="Column 3 holds infinity in row 2500"):
        model.fit(X)
