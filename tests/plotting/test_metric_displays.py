import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.naive_bayes import GaussianNB

from skconcepts.encoding import TargetEncoder
from skconcepts.metrics import roc_auc_interval
from skconcepts.plotting import BoxIoUDisplay, LevelEffectDisplay, RocIntervalDisplay
from tests.data import rare_events

FORMULA = r"$\nosuch$"


def test_matplotlib_is_imported_on_use(monkeypatch):
    code = "import sys, skconcepts.plotting; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        RocIntervalDisplay.from_predictions([0, 1, 0, 1], [1, 2, 3, 4])


def test_roc_of_two_models_on_one_axes_with_text_labels():
    X, y = rare_events(400, intercept=-1)
    labels, ax = np.array(["ok", FORMULA])[y], None
    for model in (LogisticRegression().fit(X, labels), GaussianNB().fit(X, labels)):
        display = RocIntervalDisplay.from_estimator(model, X, labels, pos_label=FORMULA, ax=ax)
        ax, risk = display.ax_, model.predict_proba(X)[:, 0]
        assert_allclose(display.line_.get_data(), roc_curve(y, risk)[:2])
        assert_allclose(display.interval, roc_auc_interval(y, risk))
    ax.figure.canvas.draw()
    names = [text.get_text().split()[0] for text in ax.get_legend().get_texts()]
    assert names == ["LogisticRegression", "GaussianNB"]


@pytest.mark.parametrize("n_each", [1000, 20_000])
def test_the_band_is_as_wide_as_theory_says(n_each):
    y = np.repeat([0, 1], n_each)
    fpr, low, high = RocIntervalDisplay.from_predictions(y, np.random.default_rng(0).normal(y)).band
    middle = (fpr > 0.1) & (fpr < 0.7)
    fpr, cut = fpr[middle], norm.isf(fpr[middle])
    tpr, slope = norm.sf(cut - 1), norm.pdf(cut - 1) / norm.pdf(cut)
    error = np.sqrt((tpr * (1 - tpr) + slope**2 * fpr * (1 - fpr)) / n_each)
    assert np.mean((high - low)[middle] / error) == pytest.approx(2 * 1.96, rel=0.1)
    assert abs(((high + low)[middle] / 2 - tpr) / error).max() < 3.5


def test_roc_without_an_interval_says_so():
    with pytest.warns(UndefinedMetricWarning):
        display = RocIntervalDisplay.from_predictions([0, 0, 1, 1], [1, 2, 3, 4])
    assert (display.band_, display.line_.get_label()) == (None, "AUC 1.000 (no interval)")
    with pytest.warns(UndefinedMetricWarning), pytest.raises(ValueError, match="one class"):
        RocIntervalDisplay.from_predictions([0, 0], [1, 2])


def bar_ends(display):
    return [bar.get_x() + bar.get_width() for bar in display.bars_]


def test_levels_are_bars_from_the_prior():
    X = pd.DataFrame({"n": 0, FORMULA: [FORMULA] * 3 + [None] * 2 + ["rare"]})
    encoder = TargetEncoder(smooth=0).fit(X, [4.0, 4, 4, 1, 1, 10])
    display = LevelEffectDisplay.from_estimator(encoder, FORMULA, max_levels=2)
    display.figure_.canvas.draw()
    assert_allclose(bar_ends(display), [1, 4])
    assert {bar.get_x() for bar in display.bars_} == {4}
    assert display.ax_.get_yticklabels()[0].get_text() == "(missing)  (n = 2)"
    assert "2 most frequent of 3" in display.ax_.get_title()
    extreme = LevelEffectDisplay.from_estimator(encoder, 1, max_levels=1, select="extreme")
    assert extreme.levels.tolist() == ["rare"]
    with pytest.raises(ValueError, match="column"):
        LevelEffectDisplay.from_estimator(encoder, "other")


@pytest.mark.parametrize("last", ["dog", "fox"])
def test_levels_of_one_class(last):
    encoder = TargetEncoder(smooth=0).fit([["a"], ["a"], ["b"], ["b"]], ["cat", "dog", "dog", last])
    assert_allclose(
        bar_ends(LevelEffectDisplay.from_estimator(encoder, target_class="cat")), [0, 0.5]
    )
    with pytest.raises(ValueError, match="target_class"):
        LevelEffectDisplay.from_estimator(encoder, target_class="owl")


def test_boxes_are_drawn_where_they_are_and_marked():
    true, found = [[0, 0, 4, 4], [6, 6, 2, 2], [np.nan] * 4], [[9, 0, 1, 1], [0, 0, 4, 2]]
    display = BoxIoUDisplay.from_predictions(true, found, box_format="xywh", image=np.eye(10))
    display.figure_.canvas.draw()
    assert [list(box.get_bbox().bounds) for box in display.ax_.patches] == true[:2] + found
    assert [text.get_text() for text in display.texts_] == ["spurious", "IoU 0.50", "missed"]
    assert display.ax_.yaxis_inverted()


def test_boxes_of_a_detector():
    detector = DummyRegressor().fit([[0]], [[0, 0, 2, 2]])
    y = pd.Series([[], [[0, 0, 2, 1]]], index=[1, 0])
    for row, note in enumerate(["spurious", "IoU 0.50"]):
        display = BoxIoUDisplay.from_estimator(detector, [[0], [1]], y, row=row)
        assert [text.get_text() for text in display.texts_] == [note]
        assert display.ax_.get_ylim()[0] > 2 > 0 > display.ax_.get_ylim()[1]
