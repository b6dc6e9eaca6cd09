from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from skconcepts.optimize import TourOptimizer
from skconcepts.optimize._tour_search import shortest_tour


def solve(X, **parameters):
    model = TourOptimizer(random_state=0, **parameters).fit(X)
    assert model.tour_[0] == 0
    assert sorted(model.tour_) == list(range(np.shape(X)[0]))
    return model


def length(matrix, tour):
    return matrix[tour, np.roll(tour, -1)].sum()


def one_way(n, seed):
    matrix = np.random.default_rng(seed).integers(1, 100, (n, n))
    np.fill_diagonal(matrix, 0)
    return matrix


@pytest.mark.parametrize("n", range(1, 9))
def test_few_stops_match_brute_force(n):
    matrix = one_way(n, n)
    model = solve(matrix, metric="precomputed")
    best = min(length(matrix, [0, *rest]) for rest in permutations(range(1, n)))
    assert model.length_ == length(matrix, model.tour_) == best
    assert model.is_optimal_


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_exact_optimum_of_15_stops(seed):
    points = np.random.default_rng(seed).random((15, 2 + seed % 2))
    matrix = cdist(points, points)
    assert solve(points).length_ == pytest.approx(length(matrix, shortest_tour(matrix)))
    matrix = one_way(15, seed)
    model = solve(matrix, metric="precomputed")
    assert model.length_ == length(matrix, model.tour_) == length(matrix, shortest_tour(matrix))
    assert not model.is_optimal_


def test_shapes_with_known_optima():
    rng = np.random.default_rng(0)
    grid = rng.permutation(np.indices((16, 16)).reshape(2, -1).T)
    assert solve(grid).length_ == pytest.approx(256)
    assert solve(grid + 1e9).length_ == pytest.approx(256)
    assert solve(grid, metric="manhattan").length_ == 256
    assert solve(rng.permutation(grid.repeat(15, axis=0))).length_ == pytest.approx(256)
    line = rng.permutation(100)[:, None]
    assert solve(line).length_ == 198
    assert solve(line * [3, 4]).length_ == pytest.approx(990)
    assert solve(np.ones((50, 2))).length_ == 0


@pytest.mark.parametrize("blank", [np.nan, np.inf])
def test_the_diagonal_may_be_blank(blank):
    matrix = one_way(20, 0)
    model = solve(np.where(np.eye(20), blank, matrix), metric="precomputed")
    assert model.length_ == solve(matrix, metric="precomputed").length_


def test_a_one_way_ring_is_followed_in_its_direction():
    ring = np.random.default_rng(0).permutation(60)
    matrix = one_way(60, 0) + 5.0
    matrix[ring, np.roll(ring, -1)] = 1
    assert solve(matrix, metric="precomputed").length_ == 60


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=60))
def test_more_iterations_never_lengthen_the_tour(points):
    matrix = cdist(points, points)
    for X, metric in ((points, "euclidean"), (matrix, "precomputed")):
        first, later = (solve(X, metric=metric, n_iter=n_iter) for n_iter in (0, 100))
        assert later.length_ == pytest.approx(length(matrix, later.tour_))
        assert later.length_ <= first.length_ + 1e-9


def test_great_circles_cross_the_date_line():
    equator = np.column_stack([np.zeros(36), np.random.default_rng(0).permutation(36) * 10 - 180])
    assert solve(equator, metric="great_circle").length_ == pytest.approx(40_030, abs=1)
    places = np.random.default_rng(0).uniform([-80, -180], [80, 180], (40, 2))
    model = solve(places, metric="great_circle")
    expected = 6371.0088 * length(haversine_distances(np.radians(places)), model.tour_)
    assert model.length_ == pytest.approx(expected)


def test_containers_agree():
    points = np.random.default_rng(0).integers(1000, size=(40, 2))
    expected = solve(points)
    frame = pd.DataFrame(points, np.arange(40)[::-1], ["x", "y"])
    for X in (points.tolist(), frame, frame.astype("Int64"), pl.from_pandas(frame)):
        np.testing.assert_array_equal(solve(X).tour_, expected.tour_)
    assert solve(sparse.csr_array(points)).length_ == pytest.approx(expected.length_)


def test_the_budget(capsys):
    points = np.random.default_rng(0).random((300, 2))
    assert solve(points, n_iter=1500, verbose=True).n_iter_ == 1500
    assert "Shortening" in capsys.readouterr().err
    assert solve(points, n_iter=10**12, time_limit=1e-9).n_iter_ == 0


@pytest.mark.parametrize(
    ("X", "metric", "message"),
    [
        ([[0, np.nan]], "euclidean", "NaN"),
        ([[0, 1e200]], "euclidean", "overflows"),
        ([[0, 1, 2], [1, 0, 2]], "precomputed", "square"),
        ([[0, -1], [1, 0]], "precomputed", "rows 0 and 1 are -1"),
        ([[0, 1], [np.nan, 0]], "precomputed", "rows 1 and 0 are nan"),
        ([[1, 0.2], [0.2, 1]], "precomputed", "similarities"),
        ([[0, 0], [139.7, 35.7]], "great_circle", "latitude, then longitude"),
        ([[0, 0, 0]], "great_circle", "two dense columns"),
        (np.zeros((50_000, 2)), "manhattan", "need no matrix"),
    ],
)
def test_bad_input_is_explained(X, metric, message):
    with pytest.raises(ValueError, match=message):
        TourOptimizer(metric=metric).fit(X)


@pytest.mark.parametrize("name", ["lon", "Longitude", "pickup_lng"])
def test_a_first_column_named_as_longitude_is_refused(name):
    cities = pd.DataFrame({name: [2.3, 13.4, -3.7], "london_lat": [48.8, 52.5, 40.4]})
    with pytest.raises(ValueError, match="Swap the columns"):
        solve(cities, metric="great_circle")
    length = solve(cities.iloc[:, ::-1], metric="great_circle").length_
    assert length == pytest.approx(880 + 1870 + 1050, rel=0.01)
