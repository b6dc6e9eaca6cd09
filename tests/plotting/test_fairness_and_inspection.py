import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skconcepts.fairness import FairLogisticRegression
from skconcepts.inspection import LocalSurrogateExplainer, ShapleyExplainer
from skconcepts.metrics import FairnessScorer
from skconcepts.plotting import (
    AttributionDisplay,
    AttributionSummaryDisplay,
    FairnessTradeoffDisplay,
)
from tests.fairness.data import applicants

X, Y = applicants(600)
X = X.drop(columns="region")


def ticks(display):
    display.figure_.canvas.draw()
    return [label.get_text() for label in display.ax_.get_yticklabels()]


def test_the_line_joins_the_models_that_nothing_beats():
    gaps, scores = [0.2, 0, 0.1, 0.15, np.nan], [0.9, 0.7, 0.8, 0.75, 1]
    display = FairnessTradeoffDisplay(gaps, scores, labels=[r"$\x$"] * 5, name="_a").plot()
    display.figure_.canvas.draw()
    assert display.line_.get_xydata().tolist() == [[0, 0.7], [0.1, 0.8], [0.2, 0.9]]
    assert len(display.points_.get_offsets()) == 4


def test_tradeoffs_of_an_estimator_and_of_a_search():
    model, scorer = FairLogisticRegression(group_column="sex"), FairnessScorer(group_column="sex")
    display = FairnessTradeoffDisplay.from_estimator(
        make_pipeline(model), X, Y, X[:300], Y[:300], max_gaps=[0.01, 1]
    )
    assert display.gaps[0] == -scorer(model.fit(X, Y), X[:300], Y[:300]) < display.gaps[1]
    assert display.scores[0] == model.score(X[:300], Y[:300])
    scoring = {"accuracy": "accuracy", "gap": scorer}
    search = GridSearchCV(model, {"max_gap": [0.01, 1]}, scoring=scoring, refit=False).fit(X, Y)
    found = FairnessTradeoffDisplay.from_search(search).gaps
    np.testing.assert_array_equal(found, -search.cv_results_["mean_test_gap"])
    with pytest.raises(ValueError, match="with a group_column"):
        FairnessTradeoffDisplay.from_estimator(FairLogisticRegression(), X, Y, X, Y)


@pytest.mark.parametrize("explainer", [ShapleyExplainer, LocalSurrogateExplainer])
def test_the_waterfall_runs_from_the_baseline_to_the_prediction(explainer):
    table = pd.DataFrame({r"$\a$": [5.0, 1, 0], "b": [None, "x", "y"], "c": [1, 2, 3]})

    def model(rows):
        return rows.iloc[:, 0] * rows["c"] + 20 * rows["b"].isna()

    fitted = explainer(model, random_state=0).fit(table)
    display = AttributionDisplay.from_estimator(fitted, table, max_features=2)
    assert display.bars_[0].get_x() == display.explanation.baselines[0]
    assert display.bars_[-1].get_x() + display.bars_[-1].get_width() == pytest.approx(25)
    assert ticks(display)[-3:] == ["1 more", r"\$\a\$ = 5", "b = missing"]
    summary = AttributionSummaryDisplay.from_estimator(fitted, table)
    np.testing.assert_allclose(summary.bars_.datavalues, fitted.summary(table)["importance"])
    assert ticks(summary)[0] == "b"


def test_words_are_drawn_where_they_occur():
    texts = ["a long word", "word", ""]
    fitted = ShapleyExplainer(lambda texts: [t.count("o") + t.count("w") for t in texts]).fit(texts)
    display = AttributionSummaryDisplay.from_estimator(fitted, texts, max_features=2)
    assert ticks(display) == ["word", "long"]
    assert len(display.ax_.collections[0].get_offsets()) == 3
    assert ticks(AttributionDisplay.from_estimator(fitted, texts, row=1)) == ["word"]
    assert ticks(AttributionDisplay.from_estimator(fitted, texts, row=2)) == []
