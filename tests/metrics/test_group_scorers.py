"""Scorers that read groups, and all the scorers together in weighted searches."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from skconcepts import metrics
from skconcepts.metrics import FairnessScorer, RankingScorer
from tests.data import rare_events

X, Y = rare_events(600, intercept=0)
USERS, SEX = np.arange(600) % 20, (X[:, 1] + X[:, 2] > 0).astype(int)
TABLE = np.c_[X, USERS, SEX]
NAMES = ["a", "b", "c", "user", "sex"]
WEIGHTS = np.random.default_rng(0).integers(1, 4, 600) / 2


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize(
    ("table", "user", "sex"),
    [
        (TABLE, 3, -1),
        (TABLE.tolist(), 3, 4),
        (sparse.coo_array(TABLE), 3, 4),
        (pd.DataFrame(TABLE, np.arange(600)[::-1], NAMES), "user", 4),
        (pl.DataFrame(TABLE, NAMES, orient="row"), 3, "sex"),
    ],
)
def test_groups_come_from_a_column_of_any_container(table, user, sex):
    model = LogisticRegression().fit(TABLE, Y)
    ndcg = metrics.ndcg_score(Y, model.decision_function(TABLE), k=10, groups=USERS)
    assert_allclose(RankingScorer(group_column=user)(model, table, Y), ndcg)
    for column, groups in ((sex, SEX), ([sex, user], np.c_[SEX, USERS])):
        gap = metrics.demographic_parity_difference(
            Y, model.predict(TABLE), sensitive_features=groups
        )
        assert_allclose(FairnessScorer(group_column=column)(model, table, Y), -gap)


def test_routed_groups_equal_a_column_that_the_model_drops():
    frame = pd.DataFrame(TABLE, columns=NAMES).assign(sex=np.array(["f", "m"])[SEX])
    model = make_pipeline(make_column_transformer(("passthrough", [*"abc"])), GaussianNB())
    scoring = {
        "rank": RankingScorer(group_column="user"),
        "gap": FairnessScorer(group_column="sex"),
    }
    expected = cross_validate(model, frame, Y, groups=USERS, scoring=scoring, cv=GroupKFold(3))
    with config_context(enable_metadata_routing=True):
        renamed = FairnessScorer().set_score_request(sensitive_features="sex")
        routed = {"rank": RankingScorer(), "gap": pickle.loads(pickle.dumps(clone(renamed)))}
        options = {"cv": GroupKFold(3), "n_jobs": 2, "error_score": "raise"}
        for results in (
            cross_validate(
                GaussianNB(), X, Y, scoring=routed, params={"groups": USERS, "sex": SEX}, **options
            ),
            # Here the routed groups are the splitter's alone.
            cross_validate(model, frame, Y, scoring=scoring, params={"groups": USERS}, **options),
        ):
            assert_allclose(results["test_rank"], expected["test_rank"])
            assert_allclose(results["test_gap"], expected["test_gap"])


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_every_scorer_of_a_multimetric_search(routing):
    scoring = {
        "accuracy": metrics.AccuracyScorer(),
        "precision": metrics.AveragePrecisionScorer(),
        "perplexity": metrics.PerplexityScorer(),
        "distance": metrics.WassersteinScorer(),
        "rank": RankingScorer(group_column=3),
        "gap": FairnessScorer(metric="equal_opportunity", group_column=4),
    }
    with config_context(enable_metadata_routing=routing):
        model = GaussianNB().set_fit_request(sample_weight=True) if routing else GaussianNB()
        search = GridSearchCV(model, {}, scoring=scoring, refit="rank", cv=KFold(2), n_jobs=2)
        results = search.fit(TABLE, Y, sample_weight=WEIGHTS).cv_results_
    model = GaussianNB().fit(TABLE[300:], Y[300:], WEIGHTS[300:])
    for name, scorer in scoring.items():
        weighted = scorer(model, TABLE[:300], Y[:300], sample_weight=WEIGHTS[:300])
        assert_allclose(results[f"split0_test_{name}"], weighted)
        assert weighted != scorer(model, TABLE[:300], Y[:300])


def test_regressors_and_graded_classifiers_rank():
    grades = np.digitize(X[:, 0], [-1, 0, 1])
    for model in (Ridge(), GaussianNB()):
        assert RankingScorer()(model.fit(X, grades), X, grades, groups=USERS) > 0.99


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (None, "enable_metadata_routing"),
        ("sex", "no names"),
        (9, "shape"),
        (SEX, "name or position"),
    ],
)
def test_groups_that_cannot_be_found(column, message):
    with pytest.raises(ValueError, match=message):
        FairnessScorer(group_column=column)(GaussianNB().fit(X, Y), X, Y)
