import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from sklearn.utils import estimator_checks

from skconcepts.neural import GatedEnsembleClassifier, NeuralClassifier, NeuralRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, y = load_wine(return_X_y=True)
DIGITS, LABELS = load_digits(return_X_y=True)
SMALL = NeuralClassifier(hidden_layer_sizes=(8, 6), max_iter=4, random_state=0)


@pytest.mark.parametrize(
    ("name", "activation"), [("relu", lambda z: z.clip(0)), ("tanh", np.tanh), ("sigmoid", expit)]
)
def test_outputs_follow_from_the_documented_attributes(name, activation):
    model = clone(SMALL).set_params(activation=name).fit(X, y)
    hidden, w = 4 * np.arcsinh((X - model.center_) / model.scale_ / 4), model.weights_
    for layer in ("hidden_1", "hidden_2"):
        hidden = activation(hidden @ w[f"{layer}.weight"].T + w[f"{layer}.bias"])
    np.testing.assert_allclose(model.transform(X), hidden, atol=1e-12)
    chances = softmax(hidden @ w["output.weight"].T + w["output.bias"], axis=1)
    np.testing.assert_allclose(model.predict_proba(X), chances)


def test_units_of_features_and_targets_do_not_matter():
    model = NeuralRegressor(hidden_layer_sizes=16, max_iter=3, random_state=0)
    X, y = DIGITS[:600], LABELS[:600]
    moved = X * np.logspace(-6, 6, 64) + np.logspace(-3, 9, 64)
    expected = model.fit(X, y).predict(X) * 1e7 - 1e12
    np.testing.assert_allclose(model.fit(moved, y * 1e7 - 1e12).predict(moved), expected, atol=1e4)


def test_an_outlier_does_not_flatten_its_column():
    X = np.random.default_rng(0).normal(size=(400, 1))
    y, X[0] = X[:, 0] > 0, 1e12
    assert NeuralClassifier(max_iter=10, random_state=0).fit(X, y).score(X, y) > 0.97


def test_a_column_that_was_constant_counts_for_nothing():
    model = clone(SMALL).fit(np.column_stack([X, np.ones(len(X))]), y)
    first, second = (model.predict_proba([[*X[0], last]]) for last in (1, 1e6))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pl.DataFrame,
        sparse.csc_matrix,
        lambda X: pd.DataFrame(X, index=np.arange(len(X))[::-1]).convert_dtypes(),
    ],
)
def test_containers_agree(convert):
    X, y = DIGITS[:150], LABELS[:150]
    model = clone(SMALL).fit(convert(X), pd.Series(y, index=y))
    expected = clone(SMALL).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(convert(X)), expected, atol=1e-5)


@pytest.mark.parametrize("model", [SMALL, GatedEnsembleClassifier(max_iter=4, random_state=0)])
def test_a_wide_sparse_matrix_equals_its_dense_form(model):
    X = sparse.random(80, 1500, density=0.02, random_state=0, format="csr")
    first, second = (clone(model).fit(each, y[:80]) for each in (X, X.toarray()))
    np.testing.assert_allclose(first.predict_proba(X), second.predict_proba(X.toarray()), atol=1e-4)


def test_gradients_vanish_in_deep_sigmoids_and_recover_with_batch_norm():
    def first_over_last(batch_norm):
        deep = {"hidden_layer_sizes": [16] * 8, "activation": "sigmoid", "max_iter": 1}
        model = NeuralClassifier(batch_norm=batch_norm, random_state=0, **deep).fit(X, y)
        norms = model.history_["gradient_norm"]
        return norms["hidden_1"][0] / norms["hidden_8"][0]

    assert first_over_last(False) < 1e-3 < 0.03 < first_over_last(True)


def test_l1_silences_useless_columns():
    X = np.random.default_rng(0).normal(size=(600, 6))

    def share_on_noise(l1):
        model = NeuralRegressor(hidden_layer_sizes=16, l1=l1, learning_rate=0.01, max_iter=15)
        sizes = abs(model.set_params(random_state=0).fit(X, X[:, 0]).weights_["hidden_1.weight"])
        return sizes[:, 1:].sum() / sizes.sum()

    assert share_on_noise(0.01) < 0.02 < share_on_noise(0)


def test_tasks_have_their_own_classes_and_may_lack_labels():
    rng = np.random.default_rng(0)
    truth = pd.DataFrame({"digit": LABELS, "parity": np.where(LABELS % 2, "odd", "even")})
    gappy = truth.astype({"digit": "Int64"}).mask(rng.random(truth.shape) < 0.5)
    model = NeuralClassifier(max_iter=12, random_state=0).fit(DIGITS[::2], gappy[::2])
    assert [list(own) for own in model.classes_] == [list(range(10)), ["even", "odd"]]
    assert [table.shape for table in model.predict_proba(DIGITS[:3])] == [(3, 10), (3, 2)]
    right = model.predict(DIGITS[1::2]) == truth[1::2].to_numpy()
    assert right.mean(axis=0).min() > 0.88
    present = gappy[1::2].notna().to_numpy()
    expected = np.mean([right[present[:, task], task].mean() for task in (0, 1)])
    assert model.score(DIGITS[1::2], gappy[1::2]) == pytest.approx(expected)
    assert model.score(DIGITS[1::2], pl.from_pandas(gappy[1::2])) == pytest.approx(expected)


@pytest.mark.parametrize(
    "check", ["representation_invariance", "output_format_predict", "output_format_predict_proba"]
)
def test_an_indicator_matrix_is_a_task_for_each_label(check):
    getattr(estimator_checks, f"check_classifiers_multilabel_{check}")("NeuralClassifier", SMALL)


def test_a_missing_target_does_not_count_as_a_value():
    X = np.random.default_rng(0).uniform(-1, 1, (800, 2))
    truth = np.column_stack([1e6 * X[:, 0], 1e-3 * X[:, 1] ** 2])
    gappy = np.where(np.column_stack([X[:, 1] > 0, X[:, 0] > 0.6]), np.nan, truth)
    model = NeuralRegressor(max_iter=15, random_state=0).fit(X, gappy)
    assert r2_score(truth, model.predict(X), multioutput="raw_values").min() > 0.9
    assert model.score(X, gappy) > 0.97


def test_rows_with_no_label_change_nothing():
    tasks = np.column_stack([y, y > 0]).astype(float)
    more = np.vstack([X, X[:9] * 100]), np.vstack([tasks, np.full((9, 2), np.nan)])
    np.testing.assert_array_equal(*(clone(SMALL).fit(*d).transform(X) for d in (more, (X, tasks))))


@pytest.fixture(scope="module")
def source():
    return clone(SMALL).set_params(batch_norm=True).fit(X, y)


@pytest.mark.parametrize("n_frozen", [0, 1, 2])
def test_transfer_moves_only_the_layers_that_are_not_frozen(source, n_frozen):
    before = pickle.dumps(source)
    model = clone(source.transfer(n_frozen=n_frozen)).fit(X[::2], np.where(y[::2], "b", "a"))
    assert model.weights_["output.weight"].shape == (2, 6)
    for name, weights in source.weights_.items():
        if "output" not in name:
            is_frozen = int(name.partition(".")[0][-1]) <= n_frozen
            assert np.array_equal(model.weights_[name], weights) == is_frozen, name
    assert pickle.dumps(source) == before
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_a_regressor_takes_a_classifiers_trunk(source):
    model = NeuralRegressor(trunk=source, n_frozen=2, max_iter=2).fit(X, X[:, 0])
    np.testing.assert_array_equal(model.transform(X), source.transform(X))
    assert np.isfinite(cross_val_score(source.transfer(), X, y > 0, cv=2)).all()
    with pytest.raises(ValueError, match="FrozenEstimator"):
        clone(model).fit(X, y)
    with pytest.raises(ValueError, match="trunk was fitted on 13 columns"):
        model.fit(X[:, :4], y)
    with pytest.raises(ValueError, match=r"n_frozen .* <= 2"):
        model.set_params(n_frozen=3).fit(X, y)


def test_parameters_set_after_fit_do_not_change_the_network():
    model = clone(SMALL).fit(X, y)
    changed = pickle.loads(pickle.dumps(model)).set_params(activation="tanh", hidden_layer_sizes=2)
    np.testing.assert_array_equal(changed.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("features", "labels", "message"),
    [
        (pd.DataFrame({"a": ["x", "y"]}), [0, 1], "Encode categories first"),
        ([[0], [np.nan]], [0, 1], "NaN"),
        ([[0], [1]], [0, None], "missing value, first in row 1"),
        ([[0], [1]], [[0, None], [1, None]], "Column 1 of y has no label"),
        ([[0], [1]], [1, 1], "got 1 class"),
        ([[0], [1]], [0.5, 1.5], "continuous"),
    ],
)
def test_bad_input_is_explained(features, labels, message):
    with pytest.raises(ValueError, match=message):
        NeuralClassifier().fit(features, labels)


def test_gated_members_take_the_regions_where_they_are_right():
    X = np.random.default_rng(0).normal(size=(800, 2))
    y = X[:, 0] * X[:, 1] > 0
    linear = {"hidden_layer_sizes": (), "learning_rate": 0.05, "max_iter": 25, "random_state": 0}
    model = GatedEnsembleClassifier(**linear).fit(X, y)
    say, votes = model.predict_say(X), model.predict_member_proba(X)
    np.testing.assert_allclose(say.sum(axis=1), 1)
    np.testing.assert_allclose(np.einsum("nm,nmc->nc", say, votes), model.predict_proba(X))
    right = votes.argmax(axis=2) == y[:, None]
    assert right.mean(axis=0).max() < 0.75 < 0.93 < right[np.arange(800), say.argmax(axis=1)].mean()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("others", [{}, {"size": [1, 2, 3, 4]}])
def test_a_column_of_dates_is_refused_by_name(frame, others):
    days = np.array(["2020-01-01", "2020-02-01", "NaT", "2021-01-01"], "datetime64[ms]")
    with pytest.raises(ValueError, match="'day' holds dates"):
        NeuralClassifier().fit(frame({"day": days} | others), [0, 1, 0, 1])
