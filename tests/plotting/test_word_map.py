from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from skconcepts.embedding import PretrainedVectors
from skconcepts.plotting import WordMapDisplay
from tests.embedding.scenarios import VECTORS

MODEL = PretrainedVectors(VECTORS).fit()


def test_the_map_is_the_pca_of_unit_vectors():
    display = WordMapDisplay.from_estimator(MODEL, 12)
    expected = PCA(2).fit_transform(normalize(MODEL.vectors_[:12]))
    np.testing.assert_allclose(pdist(display.coordinates), pdist(expected), atol=1e-5)
    assert [label.get_text() for label in display.labels_] == MODEL.vocabulary_[:12].tolist()


def test_tsne_keeps_groups_together(tmp_path):
    words = {name: [f"{name}{number}" for number in range(6)] for name in "abc"}
    vectors = np.eye(3).repeat(6, axis=0) + np.random.default_rng(0).normal(0, 0.05, (18, 3))
    names = [word for some in words.values() for word in some]
    np.savetxt(path := tmp_path / "vectors.txt", np.column_stack([names, vectors]), "%s")
    display = WordMapDisplay.from_estimator(PretrainedVectors(path).fit(), words, method="tsne")
    nearest = squareform(pdist(display.coordinates)).argsort(axis=1)[:, 1]
    np.testing.assert_array_equal(nearest // 6, np.arange(18) // 6)
    assert [text.get_text() for text in display.ax_.get_legend().get_texts()] == [*"abc"]


def test_labels_of_close_points_do_not_overlap_and_stay_text():
    points = [[0, 0], [0, 0.001], [0.001, 0], [1, 1]]
    display = WordMapDisplay([r"$\oops$", "second", "third", "far"], points, ["_$x^$"] * 4).plot()
    display.figure_.canvas.draw()
    boxes = [label.get_window_extent() for label in display.labels_]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert len(display.ax_.get_legend().get_texts()) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"words": ["a1", "owl"]}, "'owl'"),
        ({"words": ["a1"]}, "2 to 1,000 words"),
        ({"words": "a1"}, "words must be"),
        ({"method": "umap"}, "method"),
    ],
)
def test_bad_requests_are_named(options, message):
    with pytest.raises((ValueError, KeyError), match=message):
        WordMapDisplay.from_estimator(MODEL, **options)
