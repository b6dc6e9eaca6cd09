import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from skconcepts.encoding import TargetEncoder
from skconcepts.sampling import UpweightingDownsampler
from tests.data import rare_events


def sampler(classifier, seed=0, **options):
    return UpweightingDownsampler(
        classifier, random_state=seed, **{"factor": 20, "sampling": "importance", **options}
    )


def sharp_events(n_rows=40_000, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, rng.random(n_rows) < expit(X @ [3, -1, 0] - 7)


def test_keeps_the_quota_favours_hard_rows_and_weights_restore_the_count():
    X, y = sharp_events()
    model = sampler(LogisticRegression()).fit(X, y)
    negative = ~y[model.sample_indices_]
    assert (~negative).sum() == y.sum()
    assert negative.sum() == pytest.approx((~y).sum() / 20, rel=0.08)
    assert X[model.sample_indices_[negative], 0].mean() > 0.8
    assert model.sample_weight_[negative].sum() == pytest.approx((~y).sum(), rel=0.1)
    assert model.sample_weight_.max() <= 80.1


def test_is_closer_to_the_full_fit_than_uniform_sampling():
    X, y = sharp_events()
    full = LogisticRegression().fit(X, y).coef_
    errors = {
        sampling: np.mean(
            [
                (
                    sampler(LogisticRegression(), seed, sampling=sampling)
                    .fit(X, y)
                    .estimator_.coef_
                    - full
                )
                ** 2
                for seed in range(8)
            ]
        )
        for sampling in ("uniform", "importance")
    }
    assert errors["importance"] < errors["uniform"] / 2


@pytest.mark.parametrize(
    ("classifier", "correction"),
    [
        (LogisticRegression(), "weights"),
        (HistGradientBoostingClassifier(random_state=0), "log_odds"),
    ],
)
def test_auto_is_calibrated(classifier, correction):
    (X, y), (new_X, new_y) = sharp_events(150_000), sharp_events(150_000, seed=1)
    model = sampler(classifier).fit(X, y)
    assert model.correction_ == correction
    assert model.predict_proba(new_X)[:, 1].mean() == pytest.approx(new_y.mean(), rel=0.05)


@pytest.mark.parametrize("correction", ["weights", "log_odds"])
def test_multiclass_recovers_the_true_probabilities(correction):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 3))
    truth = softmax(X + np.array([0, -4, -1]), axis=1)
    y = np.array([*"abc"])[rng.multinomial(1, truth).argmax(axis=1)]
    model = sampler(LogisticRegression(), factor={"a": 8, "c": 3}, correction=correction).fit(X, y)
    assert abs(model.predict_proba(X) - truth).mean() < 0.015


@pytest.mark.parametrize(
    "container", [sparse.csr_matrix, pd.DataFrame, pl.DataFrame, np.ndarray.tolist]
)
def test_numeric_containers_agree(container):
    X, y = rare_events(10_000)
    model = sampler(LogisticRegression(), factor=5, correction="log_odds")
    expected = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(container(X), y).predict_proba(container(X)), expected, atol=0.03)


def test_missing_values_reach_a_classifier_that_takes_them():
    X, y = sharp_events()
    X[::7, 0] = np.nan
    model = sampler(HistGradientBoostingClassifier(max_iter=40)).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.1)


@pytest.mark.parametrize("final", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize(
    ("reader", "container"),
    [(CountVectorizer(), list), (TargetEncoder(random_state=0), pd.DataFrame)],
)
def test_text_and_tables_use_the_classifier_as_pilot(reader, container, final):
    rng = np.random.default_rng(0)
    words = rng.choice(["calm", "storm"], 20_000, p=[0.95, 0.05])
    y = rng.random(20_000) < np.where(words == "storm", 0.7, 0.002)
    model = sampler(make_pipeline(reader, final)).fit(container(words), y)
    kept_negatives = model.sample_indices_[~y[model.sample_indices_]]
    assert np.mean(words[kept_negatives] == "storm") > 0.05  # 1.5% of all negatives
    assert model.predict(container(["calm", "storm"])).tolist() == [False, True]
