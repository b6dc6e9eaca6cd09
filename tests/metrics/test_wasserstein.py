import sys

import numpy as np
import ot
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

from skconcepts.metrics import WassersteinScorer, wasserstein_distance


def samples(seed, n_second, weighted, shape=()):
    rng = np.random.default_rng(seed)
    u, v = rng.normal(size=(12, *shape)).round(1), rng.gamma(1, size=(n_second, *shape)).round(1)
    weights = [np.append(rng.integers(3, size=len(each) - 1), 1.0) for each in (u, v)]
    return u, v, *(weights if weighted else (None, None))


def masses(u, v, *weights):
    weights = [
        np.ones(len(each)) if w is None else w for each, w in zip((u, v), weights, strict=True)
    ]
    return [w / w.sum() for w in weights]


CASES = st.integers(0, 10**6), st.sampled_from([1, 7, 12, 30]), st.booleans()


@given(*CASES)
def test_a_line_equals_scipy_and_pot(seed, n_second, weighted):
    data = samples(seed, n_second, weighted)
    assert_allclose(wasserstein_distance(*data), scipy.stats.wasserstein_distance(*data))
    expected = ot.wasserstein_1d(*data[:2], *masses(*data), p=3) ** (1 / 3)
    assert_allclose(wasserstein_distance(*data, p=3), expected)


def test_many_weighted_points_equal_scipy():
    data = samples(0, 30_000, True)
    assert_allclose(wasserstein_distance(*data), scipy.stats.wasserstein_distance(*data))


@given(*CASES)
def test_exact_equals_scipys_linear_programme(seed, n_second, weighted):
    data = samples(seed, n_second, weighted, (3,))
    assert_allclose(wasserstein_distance(*data), scipy.stats.wasserstein_distance_nd(*data))


@pytest.mark.parametrize("n_second", [12, 30])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e9])
def test_second_order_equals_pot_at_any_scale(n_second, scale):
    u, v, *_ = samples(0, n_second, False, (3,))
    expected = scale * np.sqrt(ot.emd2([], [], ot.dist(u, v)))
    assert_allclose(wasserstein_distance(scale * u, scale * v, p=2), expected)


@pytest.mark.parametrize("p", [1, 2])
def test_sliced_equals_pot_on_the_same_lines(p):
    data, lines = samples(0, 30, True, (3,)), np.random.default_rng(5).normal(size=(20, 3)).T
    lines /= np.linalg.norm(lines, axis=0)
    expected = ot.sliced_wasserstein_distance(*data[:2], *masses(*data), p=p, projections=lines)
    options = {"p": p, "method": "sliced", "n_projections": 20, "random_state": 5}
    assert_allclose(wasserstein_distance(*data, **options), expected)


def test_frames_are_matched_by_column_name():
    frame = pd.DataFrame({"a": [0, 1], "b": [10, 30]})
    assert wasserstein_distance(frame, frame[["b", "a"]]) == 0


def test_only_unequal_exact_samples_need_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "ot", None)
    assert wasserstein_distance([[0, 0]], [[3, 4]]) == 5
    with pytest.raises(ImportError, match="transport"):
        wasserstein_distance([[0, 0]], [[3, 4], [4, 3]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], [1]), "at least one"),
        (([np.nan], [1]), "NaN"),
        (([1], [1], [-1]), "u_weights"),
        (([1], [1], None, [0]), "v_weights"),
        (([[1, 2]], [1, 2]), "columns"),
        ((np.zeros((20_000, 2)),) * 2, "sliced"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        wasserstein_distance(*arguments)


def test_scorer_compares_predictions_with_y():
    X, y = np.random.default_rng(0).normal(size=(2, 50, 1))
    model = Ridge().fit(X, y[:, 0])
    expected = scipy.stats.wasserstein_distance(y[:, 0], model.predict(X))
    assert_allclose(WassersteinScorer()(model, X, y[:, 0]), -expected)
    with pytest.raises(ValueError, match="y is needed"):
        WassersteinScorer()(model, X)


def test_scorer_compares_a_generators_samples_with_x_on_its_own_scale():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 2)) + 100 + 20 * rng.integers(2, size=(600, 1))
    model = make_pipeline(StandardScaler(), GaussianMixture(random_state=0))
    grid = {"gaussianmixture__n_components": [1, 2]}
    search = GridSearchCV(model, grid, scoring=WassersteinScorer(), cv=2).fit(X)
    one, two = search.cv_results_["mean_test_score"]
    assert one < -3 < -1.5 < two
    with pytest.raises(ValueError, match="inverse_transform"):
        WassersteinScorer()(make_pipeline(Normalizer(), KernelDensity()).fit(X), X)
