import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.signal import correlate2d
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import jaccard_score

from skconcepts.metrics import IoUScorer
from skconcepts.neural import ConvClassifier, ConvSegmenter
from tests.neural.samples import motif_signals, squares

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

DIGITS = load_digits()
IMAGES, LABELS = DIGITS.images[:60], DIGITS.target[:60]
SMALL = ConvClassifier(channels=(3, 4), hidden_layer_sizes=(), max_iter=2, random_state=0)


@pytest.mark.parametrize(("pooling", "pool"), [("max", np.max), ("average", np.mean)])
def test_one_block_equals_scipys_correlation_and_pooling(pooling, pool):
    model = clone(SMALL).set_params(channels=2, batch_norm=False, pooling=pooling)
    w = model.fit(IMAGES, LABELS).weights_
    image = (IMAGES[0] - IMAGES.mean()) / IMAGES.std()
    maps = [correlate2d(image, kernel[0], "same") for kernel in w["blocks.0.conv.weight"]]
    maps = (maps + w["blocks.0.conv.bias"][:, None, None]).clip(0)
    features = pool(maps.reshape(2, 4, 2, 4, 2), axis=(2, 4)).ravel()
    expected = softmax(w["output.weight"] @ features + w["output.bias"])
    np.testing.assert_allclose(model.predict_proba(IMAGES[:1])[0], expected, 1e-5)


def test_digits_are_learned():
    model = ConvClassifier(channels=16, max_iter=6, random_state=0)
    model.fit(DIGITS.images[::2], DIGITS.target[::2])
    assert model.score(DIGITS.images[1::2], DIGITS.target[1::2]) > 0.95


@pytest.mark.parametrize(
    ("convert", "settings"),
    [
        (list, {}),
        (np.ndarray.tolist, {}),
        (lambda X: X.astype(np.uint8)[..., None], {}),
        (lambda X: X[:, None], {"channels_first": True}),
        (lambda X: pd.DataFrame(X.reshape(-1, 64)), {"input_shape": (8, 8)}),
        (lambda X: pd.DataFrame({"image": list(X)}), {}),
        (lambda X: pl.Series(X), {}),
    ],
)
def test_layouts_agree(convert, settings):
    model = clone(SMALL).set_params(**settings).fit(convert(IMAGES), LABELS)
    expected = clone(SMALL).fit(IMAGES, LABELS).predict_proba(IMAGES)
    np.testing.assert_allclose(model.predict_proba(convert(IMAGES)), expected, atol=1e-4)


@pytest.mark.parametrize("pooling", ["max", "average"])
def test_a_motif_is_found_anywhere_and_padding_changes_nothing(pooling):
    model = ConvClassifier(n_dims=1, channels=(8, 8), pooling=pooling, max_iter=10, random_state=0)
    X, y = motif_signals(60, seed=1)
    assert model.fit(*motif_signals(300)).score(X, y) > 0.9
    X = [*X, np.tile(X[0], (20, 1)), np.empty((0, 2))]
    alone = np.vstack([model.predict_proba([row]) for row in X[:-1]])
    padded = [np.pad(row, [(0, 500 - len(row)), (0, 0)], constant_values=np.nan) for row in X]
    for together in (model.predict_proba(X), model.predict_proba(np.array(padded))):
        np.testing.assert_allclose(together[:-1], alone, atol=1e-12)
        assert together[-1].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        (np.zeros((2, 3, 9, 9)), {}, "channels_first=True"),
        (np.zeros((2, 10)), {"input_shape": (3, 3)}, "has 9 cells"),
        (np.zeros((2, 64)), {"n_dims": 2}, "give input_shape"),
        ([np.zeros((4, 4)), np.zeros((5, 4))], {}, "set n_dims=1"),
        ([np.zeros((4, 2)), np.zeros((5, 3))], {"n_dims": 1}, "same channels"),
        ([np.zeros(4), np.zeros(5)], {"global_pooling": False}, "needs global_pooling"),
        (np.full((2, 4, 4), np.nan), {}, "NaN"),
        (["a.png", "b.png"], {}, "numbers|2D"),
    ],
)
def test_bad_input_is_explained(X, settings, message):
    with pytest.raises(ValueError, match=message):
        ConvClassifier(**settings).fit(X, [0, 1])


def test_another_size_needs_global_pooling():
    larger = np.zeros((1, 11, 20))
    with pytest.raises(ValueError, match=r"had \(8, 8, 1\) at fit"):
        clone(SMALL).fit(IMAGES, LABELS).predict(larger)
    model = clone(SMALL).set_params(global_pooling=True).fit(IMAGES, LABELS)
    assert model.predict_proba(larger).shape == (1, 10)


def test_a_segmenter_uses_the_neighbourhood_and_takes_any_size():
    model = ConvSegmenter(channels=(8, 8), max_iter=8, random_state=0).fit(*squares(150))
    X, masks = squares(30, side=15, seed=1)
    predicted = model.predict(X)
    expected = jaccard_score(masks.ravel(), predicted.ravel())
    assert model.score(X, masks) == IoUScorer()(model, X, masks) == pytest.approx(expected)
    assert expected > 0.75 > 0.35 > jaccard_score(masks.ravel(), X.ravel() > 1)
    np.testing.assert_array_equal(model.predict_proba(X).argmax(axis=-1), predicted)


def test_masks_come_back_in_their_own_labels_and_shape():
    X, masks = squares(20)
    model = ConvSegmenter(channels=(2, 2), max_iter=2, random_state=0)
    expected = model.fit(X, masks).predict(X)
    assert model.fit(X, masks > 0).predict(X).dtype == bool
    np.testing.assert_array_equal(model.fit(X, masks * 255).predict(X), expected * 255)
    flat = model.set_params(input_shape=(12, 12)).fit(X.reshape(20, -1), masks.reshape(20, -1))
    np.testing.assert_array_equal(flat.predict(X.reshape(20, -1)), expected.reshape(20, -1))
    with pytest.raises(ValueError, match="a class for each pixel"):
        model.fit(X, masks[:, :6])
    with pytest.raises(ValueError, match="continuous"):
        model.fit(X, X)


def test_a_segmenter_labels_the_steps_of_a_signal():
    rng = np.random.default_rng(0)
    states = rng.integers(3, size=(120, 4)).repeat(10, axis=1)
    X = states + rng.normal(0, 0.5, states.shape)
    model = ConvSegmenter(channels=(8, 8), max_iter=10, random_state=0).fit(X[:100], states[:100])
    assert np.mean(model.predict(X[100:]) == states[100:]) > 0.88


def test_an_empty_signal_is_classified_alone_as_in_a_batch():
    rng = np.random.default_rng(0)
    rows = [rng.normal(size=(length % 6, 3)) for length in range(20)]
    model = clone(SMALL).set_params(n_dims=1).fit(rows, np.arange(20) % 2)
    for alone in (rows[:1], np.full((1, 4, 3), np.nan)):
        np.testing.assert_allclose(model.predict_proba(alone), model.predict_proba(rows)[:1])
    with pytest.raises(ValueError, match="every row is empty"):
        model.fit(rows[:1] * 2, [0, 1])


def test_a_list_of_signals_need_not_have_the_fitted_length():
    signals = np.random.default_rng(0).normal(size=(20, 8))
    model = clone(SMALL).set_params(global_pooling=True).fit(signals, np.arange(20) % 2)
    rows = [signals[0, :5], signals[1], []]
    alone = [model.predict_proba([row])[0] for row in rows]
    np.testing.assert_allclose(alone, model.predict_proba(rows))
    segmenter = ConvSegmenter(channels=(2, 2), max_iter=1).fit(signals, signals > 0)
    assert segmenter.predict(list(signals[:2, :5])).shape == (2, 5)


@pytest.mark.parametrize("row", [0, 2])
@pytest.mark.parametrize("contain", [list, pd.Series, pl.Series, lambda X: pd.DataFrame({"x": X})])
def test_a_missing_signal_is_named(row, contain):
    signals = [[1.0, 2.0], [3.0, 1.0, 2.0], [2.0, 2.0], [0.0, 1.0]]
    signals[row] = None
    with pytest.raises(ValueError, match=f"Row {row} of X is None"):
        ConvClassifier().fit(contain(signals), [0, 1, 0, 1])
