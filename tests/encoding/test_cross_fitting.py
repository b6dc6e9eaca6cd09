import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.pipeline import make_pipeline

from skconcepts.encoding import TargetEncoder
from tests.data import categorical_table


@pytest.mark.parametrize("cv", [5, LeaveOneOut(), KFold(1000)], ids=str)
@pytest.mark.parametrize("smooth", ["auto", 1])
@pytest.mark.parametrize("order", [np.asarray, np.sort])
def test_unique_ids_do_not_leak(order, smooth, cv):
    y = order(np.random.default_rng(0).integers(2, size=1000))
    encoded = TargetEncoder(smooth=smooth, cv=cv, random_state=0).fit_transform(np.c_[:1000], y)
    assert roc_auc_score(y, encoded) == pytest.approx(0.5, abs=0.01)


def test_adjacent_rows_of_a_noise_id_do_not_leak():
    y = np.random.default_rng(0).integers(2, size=200_000)
    encoded = TargetEncoder(smooth=1, random_state=0).fit_transform(np.c_[:200_000] // 2, y)
    assert roc_auc_score(y, encoded) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("n_rows", [100, 600])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize(
    "cv",
    [
        KFold(4),
        GroupKFold(3),
        TimeSeriesSplit(3, gap=2),
        RepeatedKFold(n_repeats=2, random_state=0),
    ],
    ids=lambda cv: type(cv).__name__,
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_equals_fitting_on_each_training_set(cv, n_classes, n_rows):
    X, y = categorical_table(n_rows)
    y = y.argsort().argsort() * n_classes // n_rows if n_classes else y + 50
    weights, groups = np.random.default_rng(0).random(n_rows), np.arange(n_rows) % 7
    encoded = TargetEncoder(smooth=2, cv=cv).fit_transform(X, y, weights, groups)
    total, times = np.zeros_like(encoded), np.zeros(n_rows)
    for train, test in cv.split(X, y, groups):
        fitted = TargetEncoder(smooth=2).fit(X.iloc[train], y[train], weights[train])
        total[test] += fitted.transform(X.iloc[test])
        times[test] += 1
    assert_allclose(encoded[times > 0], total[times > 0] / times[times > 0, None], atol=1e-12)


def test_leave_one_out_equals_brute_force():
    X, y = categorical_table(120)
    same = (X[["shop"]].to_numpy() == X["shop"].to_numpy()) & ~np.eye(120, dtype=bool)
    encoded = TargetEncoder(smooth=2, cv=LeaveOneOut()).fit_transform(X[["shop"]], y)
    assert_allclose(encoded[:, 0], (same @ y + 2 * y.mean()) / (same.sum(axis=1) + 2))


@pytest.mark.parametrize("smooth", [0, "auto"])
def test_time_splits_never_see_a_later_target(smooth):
    X, y = categorical_table(600)
    encoder = TargetEncoder(smooth=smooth, cv=TimeSeriesSplit())
    changed = np.append(y[:300], -y[300:])
    assert_allclose(encoder.fit_transform(X, y)[:400], encoder.fit_transform(X, changed)[:400])


@pytest.mark.parametrize("cv", [5, TimeSeriesSplit(3)], ids=str)
@pytest.mark.parametrize("smooth", [0, "auto"])
@pytest.mark.parametrize("y", [[1, 1, 0, 0], [0] * 9 + [1]])
def test_tiny_tables_give_finite_output(y, smooth, cv):
    X = np.c_[: len(y)] // 2
    assert np.isfinite(TargetEncoder(smooth=smooth, cv=cv).fit_transform(X, y)).all()


def test_a_rows_own_target_does_not_move_its_encoding():
    X, y = categorical_table()
    encoder = TargetEncoder(smooth=0, random_state=0)
    before, after = encoder.fit_transform(X, y), encoder.fit_transform(X, np.append(99, y[1:]))
    assert_allclose(before[0], after[0])
    assert not np.allclose(before[1:], after[1:])


@pytest.mark.parametrize("cv", [5, LeaveOneOut(), GroupKFold(4)], ids=str)
def test_groups_are_kept_whole(cv):
    patient = np.arange(300).repeat(4)
    y = np.random.default_rng(0).integers(2, size=300)[patient]
    encoder = TargetEncoder(cv=cv, random_state=0)
    groups = [f"patient {number}" for number in patient]
    assert roc_auc_score(y, encoder.fit_transform(patient[:, None], y, groups=groups)) < 0.51


def test_routing_delivers_groups_and_weights():
    X, y = categorical_table()
    given = {"sample_weight": np.arange(400) % 3, "groups": X["shop"]}
    with config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=False)
        pipeline = make_pipeline(TargetEncoder(random_state=0), model).fit(X, y, **given)
    encoded = TargetEncoder(random_state=0).fit_transform(X, y, **given)
    assert_allclose(pipeline[-1].coef_, Ridge().fit(encoded, y).coef_)


def test_rows_of_no_weight_leave_the_others_as_if_deleted():
    X, y = categorical_table()
    kept, encoder = np.arange(400) % 3 > 0, TargetEncoder(random_state=0)
    assert_allclose(
        encoder.fit_transform(X, y, kept)[kept], encoder.fit_transform(X[kept], y[kept])
    )


def test_fit_transform_fits_as_fit_does():
    X, y = categorical_table()
    encoder = TargetEncoder()
    encoder.fit_transform(X, y)
    assert_allclose(encoder.transform(X), TargetEncoder().fit(X, y).transform(X))


def test_a_collapsed_column_is_exactly_constant():
    y = np.random.default_rng(0).normal(size=100)
    encoder = TargetEncoder()
    assert_array_equal(encoder.fit_transform(np.c_[:100], y), encoder.target_mean_)


def test_unusable_splits_are_reported():
    X, y = categorical_table(40)
    with pytest.raises(ValueError, match="both train and test"):
        TargetEncoder(cv=[(np.arange(30), np.arange(20, 40))]).fit_transform(X, y)
    with pytest.raises(ValueError, match="at least two folds"):
        TargetEncoder().fit_transform(X, y, groups=np.zeros(40))
    with pytest.warns(UserWarning, match="out of every test set"):
        TargetEncoder(cv=ShuffleSplit(2, test_size=0.1)).fit_transform(X, y)
