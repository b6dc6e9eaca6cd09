import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import mutual_info_score

from skconcepts.metrics import entropy, information_gain, label_entropy


@pytest.mark.parametrize("axis", [0, 1])
def test_entropy_equals_scipy(axis):
    counts = [[1, 0, 3], [2, 2, 0.5]]
    assert_allclose(entropy(counts, base=2, axis=axis), scipy.stats.entropy(counts, None, 2, axis))
    assert_allclose(label_entropy([*"abb"], sample_weight=[1, 2, 3]), scipy.stats.entropy([1, 5]))


def test_entropy_of_nothing_is_undefined():
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(entropy([0, 0]))
    with pytest.raises(ValueError, match="negative"):
        entropy([2, -1])


def test_quinlans_weather():
    outlook = ["sunny"] * 5 + ["overcast"] * 4 + ["rain"] * 5
    play = [1, 1, 0, 0, 0] + [1] * 4 + [1, 1, 1, 0, 0]
    assert label_entropy(play, base=2) == pytest.approx(0.940, abs=1e-3)
    assert information_gain(play, outlook, base=2) == pytest.approx(0.246, abs=1e-3)


@given(st.integers(0, 10**6), st.sampled_from([2, 60]))
def test_gain_equals_mutual_information_with_weights_as_repeats(seed, n_levels):
    rng = np.random.default_rng(seed)
    (y, x, z), weights = rng.integers(n_levels, size=(3, 60)), np.arange(60) % 3
    expected = mutual_info_score(y.repeat(weights), x.repeat(weights))
    assert_allclose(information_gain(y, x, sample_weight=weights), expected, atol=1e-12)
    assert_allclose(information_gain(y, np.c_[x, z]), mutual_info_score(y, 60 * x + z), atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_best_threshold_equals_a_search_in_any_container(seed):
    rng = np.random.default_rng(seed)
    y, x = rng.integers(3, size=60), rng.normal(size=60).round(1)
    x[:5] = np.nan
    gains = {t: mutual_info_score(y, np.where(np.isnan(x), 2, x <= t)) for t in x[5:]}
    cells = [None] * 5 + x[5:].tolist()
    for column in (x, cells, pd.Series(cells, dtype="Float64"), pl.Series(cells)):
        assert_allclose(information_gain(y, column), max(gains.values()))
    assert_allclose(information_gain(y, x, threshold=x[9]), gains[x[9]], atol=1e-12)


def test_bad_input():
    with pytest.raises(ValueError, match="numbers"):
        information_gain([0, 1], ["a", "b"], threshold=1)
    with pytest.raises(ValueError, match="continuous"):
        information_gain([0.5, 1], ["a", "b"])
    with pytest.raises(ValueError, match="base"):
        label_entropy([0, 1], base=1)
