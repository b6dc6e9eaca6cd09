import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV

from skconcepts.cluster import DivisiveClustering
from skconcepts.optimize import BinPacker, TourOptimizer
from skconcepts.plotting import (
    BinLoadDisplay,
    DendrogramDisplay,
    SearchProgressDisplay,
    TourDisplay,
)

PLACES = pd.DataFrame({"lat": [50, 52, 50, 52], "$lon^$": [0, 9, 9, 0]})
NAMES = ["$a^$", "b", "c", "d"]


def test_a_tour_on_the_globe_is_closed_and_has_north_up():
    model = TourOptimizer(metric="great_circle").fit(PLACES)
    display = TourDisplay.from_estimator(model, PLACES, labels=NAMES)
    visits = PLACES.to_numpy()[[*model.tour_, 0]]
    np.testing.assert_array_equal(display.line_.get_xydata(), visits[:, ::-1])
    assert display.ax_.get_ylabel() == "lat"
    display.figure_.canvas.draw()  # which fails if the names are read as formulas
    with pytest.raises(ValueError, match="two coordinates"):
        TourDisplay.from_estimator(model, PLACES[:3])


def test_items_are_stacked_in_their_bins():
    X = pd.DataFrame({"n": [1] * 4, "kg": [4, 7, 5, 3]})
    display = BinLoadDisplay.from_estimator(BinPacker([2, 10]).fit(X), X, column="kg")
    bars = [(round(b.get_center()[0]), b.get_y(), b.get_height()) for b in display.ax_.patches]
    assert bars == [(0, 0, 7), (0, 7, 3), (1, 0, 5), (1, 5, 4)]
    assert not BinLoadDisplay(np.ones(5000), np.arange(5000) // 2, 2).plot().ax_.patches


def test_a_search_shows_its_best_so_far():
    X = np.arange(12.0)[:, None]
    search = GridSearchCV(Ridge(), {"alpha": [9, 99, 1]}, cv=2, scoring=["r2"], refit=False)
    scores = search.fit(X, X[:, 0]).cv_results_["mean_test_r2"]
    line = SearchProgressDisplay.from_estimator(search).line_
    np.testing.assert_array_equal(line.get_ydata(), scores[[0, 0, 2]])
    with pytest.raises(ValueError, match="metric"):
        SearchProgressDisplay.from_estimator(search, metric="auc")


def test_a_dendrogram_is_cut_short_and_coloured():
    model = DivisiveClustering().fit([[0], [1], [7], [10]])
    display = DendrogramDisplay.from_estimator(model, labels=NAMES)
    display.figure_.canvas.draw()
    assert len(display.ax_.collections) == 3
    short = DendrogramDisplay.from_estimator(model, max_leaves=2)
    assert [tick.get_text() for tick in short.ax_.get_xticklabels()] == ["(2)", "(2)"]
