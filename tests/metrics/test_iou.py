from itertools import permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pycocotools import mask as coco
from sklearn import config_context
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import jaccard_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor

from skconcepts.metrics import IoUScorer, box_iou, mask_iou, match_boxes

A, HALF_A, B, POINT = [0, 0, 2, 2], [0, 0, 2, 1], [5, 5, 6, 6], [1, 1, 1, 1]


class Echo:
    def predict(self, X):
        return X


def score(true, predicted, sample_weight=None, **options):
    return IoUScorer(**options)(Echo(), predicted, true, sample_weight)


def sized_boxes(seed, n):
    return np.random.default_rng(seed).integers(1, 9, (n, 4))


def corners(sized):
    return np.c_[sized[:, :2], sized[:, :2] + sized[:, 2:]]


def paint(boxes):
    rows, columns = np.ogrid[:17, :19]
    return np.array(
        [(x <= columns) & (columns < r) & (y <= rows) & (rows < b) for x, y, r, b in boxes]
    )


@given(st.integers(0, 10**6))
def test_boxes_in_each_format_equal_pycocotools(seed):
    first, second = sized_boxes(seed, 20) / 3, sized_boxes(seed + 1, 37) / 3
    expected = coco.iou(first, second, [0] * 37)
    formats = {
        "xywh": np.asarray,
        "xyxy": corners,
        "cxcywh": lambda b: np.c_[b[:, :2] + b[:, 2:] / 2, b[:, 2:]],
    }
    for name, convert in formats.items():
        a, b = convert(first), convert(second)
        assert_allclose(box_iou(a, b, box_format=name), expected, atol=1e-12)
        assert_allclose(
            box_iou(a, b[:20], box_format=name, paired=True), expected.diagonal(), atol=1e-12
        )


@given(st.integers(0, 10**6))
def test_generalised_iou_equals_a_count_of_pixels(seed):
    a, b = boxes = corners(sized_boxes(seed, 2))
    first, second, hull = paint([a, b, [*boxes.min(axis=0)[:2], *boxes.max(axis=0)[2:]]])
    union = (first | second).sum()
    expected = (first & second).sum() / union - 1 + union / hull.sum()
    assert_allclose(box_iou(a, b, generalized=True), expected, atol=1e-12)


@given(st.integers(0, 10**6), st.sampled_from([True, np.uint8(1), np.uint8(255), 1.0]))
def test_masks_equal_pycocotools(seed, inside):
    first, second = paint(corners(sized_boxes(seed, 5))), paint(corners(sized_boxes(seed + 1, 7)))
    encoded = [
        coco.encode(np.asfortranarray(m.transpose(1, 2, 0), np.uint8)) for m in (first, second)
    ]
    expected = coco.iou(*encoded, [0] * 7)
    assert_allclose(mask_iou(first * inside, second), expected)
    assert_allclose(mask_iou(first, second[:5] * inside, paired=True), expected.diagonal())
    assert_allclose(mask_iou(first[0], second), expected[0])


def test_small_integer_types_do_not_overflow():
    assert box_iou(np.uint8([0, 0, 200, 200]), pd.DataFrame([[0, 0, 200, 100]])) == [0.5]


def test_empty_boxes_and_masks():
    blank, full = np.zeros((2, 2)), np.ones((2, 2))
    assert box_iou([], [A]).shape == mask_iou([], [full]).shape == (0, 1)
    assert box_iou(POINT, A) == mask_iou(blank, full) == 0
    assert box_iou(POINT, POINT, zero_division=0) == 0
    assert mask_iou(blank, blank, zero_division=1) == 1
    with pytest.warns(UndefinedMetricWarning, match="no area"):
        assert_allclose(box_iou([POINT, A], [POINT, A]), [[np.nan, 0], [0, 1]])
    with pytest.warns(UndefinedMetricWarning, match="empty"):
        assert np.isnan(mask_iou(blank, blank))


@pytest.mark.parametrize(
    ("metric", "first", "second", "options", "message"),
    [
        (box_iou, [A], [A, [2, 2, 0, 0]], {}, "Box 1 of boxes2.*flipped"),
        (box_iou, [[3, 3, -1, 1]], [A], {"box_format": "xywh"}, "flipped"),
        (box_iou, [[0, 0, np.nan, 1]], [A], {}, "NaN"),
        (box_iou, [[*A, 0.9]], [A], {}, "four numbers"),
        (box_iou, [A], [A, A], {"paired": True}, "inconsistent"),
        (box_iou, np.ones((50_000, 4)), np.ones((50_000, 4)), {}, "limit"),
        (mask_iou, [[0.2, 1]], [[0, 1]], {}, "Threshold"),
        (mask_iou, [[1, 2]], [[0, 1]], {}, "select one class"),
        (mask_iou, np.ones((2, 3)), np.ones((3, 2)), {}, "differ in size"),
    ],
)
def test_bad_input(metric, first, second, options, message):
    with pytest.raises(ValueError, match=message):
        metric(first, second, **options)


@given(st.integers(0, 10**6), st.booleans())
def test_matching_equals_the_best_of_all_assignments(seed, generalized):
    true, found = corners(sized_boxes(seed, 3)), corners(sized_boxes(seed + 1, 5))
    table = box_iou(true, found, generalized=generalized)
    best = max(table[[0, 1, 2], chosen].sum() for chosen in permutations(range(5), 3))
    matches = match_boxes(true, found, generalized=generalized)
    assert_allclose(matches.iou, table[matches.true, matches.predicted])
    assert_allclose(matches.iou.sum(), best, atol=1e-12)
    expected = (best - 2 * generalized) / 5
    assert_allclose(score([true], [found], generalized=generalized), expected, atol=1e-12)
    assert_allclose(score([found], [true], generalized=generalized), expected, atol=1e-12)


def test_scorer_takes_images_in_any_container():
    true, found, gap = [[A, B], [], [A], []], [[B, HALF_A], [B], [A], []], [np.nan] * 4
    for convert in (
        list,
        pd.Series,
        pl.Series,
        lambda images: pl.Series(images).to_pandas(),
        lambda images: np.array([[*boxes, gap, gap][:2] for boxes in images]),
        lambda images: [{"boxes": np.array(boxes)} for boxes in images],
    ):
        assert score(convert(true), convert(found)) == 2.5 / 4
        assert score(convert(true), found, [2, 0, 1, 5]) == 4 / 5


@pytest.mark.parametrize(("key", "convert"), [("boxes", list), ("masks", paint)])
def test_objects_match_only_within_a_label(key, convert):
    true = [
        {key: convert([A, B]), "labels": ["cat", "dog"]},
        {key: convert([A]), "labels": ["cat"]},
    ]
    found = [{key: convert([A, HALF_A]), "labels": ["dog", "cat"]}, {key: [], "labels": []}]
    assert score(true, found) == 0.5 / 3
    with pytest.raises(ValueError, match="Image 0 needs one label"):
        score([true[0] | {"labels": ["cat"]}], found[:1])


@pytest.mark.parametrize(("n_classes", "background"), [(2, 0), (4, 0), (4, None)])
def test_segmentation_equals_scikit_learn(n_classes, background):
    rng = np.random.default_rng(0)
    (true, found), weights = rng.integers(n_classes, size=(2, 5, 300, 300)), rng.random(5)
    labels = [label for label in range(n_classes) if label != background]
    expected = jaccard_score(
        true.ravel(),
        found.ravel(),
        labels=labels,
        average="macro",
        sample_weight=weights.repeat(300**2),
    )
    for images in (true, list(true), true > 0 if n_classes == 2 else true.astype(np.uint8)):
        assert_allclose(score(images, found, weights, background=background), expected)


@pytest.mark.parametrize("images", [[[], []], [POINT], np.zeros((2, 8, 8))])
def test_scorer_of_nothing_is_undefined(images):
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(score(images, images))


@pytest.mark.parametrize(
    ("true", "found", "message"),
    [
        ([[*A, 1]], [[*A, 1]], "four numbers"),
        ([A], [[0, 0, np.nan, 1]], "no valid size"),
        (np.ones((1, 8, 8)), np.full((1, 8, 8), 0.7), "continuous"),
        (np.full((1, 8, 8), 255), np.ones((1, 8, 8), bool), "255"),
        (np.ones((1, 8, 9)), np.ones((1, 9, 8)), "shape"),
    ],
)
def test_scorer_refuses_what_it_would_misread(true, found, message):
    with pytest.raises(ValueError, match=message):
        score(true, found)


def test_scorer_in_a_weighted_search_with_routing():
    X, weights = sized_boxes(0, 60), np.arange(60) % 3
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(
            KNeighborsRegressor(), {}, scoring={"iou": IoUScorer()}, refit=False, cv=2
        )
        results = search.fit(X, corners(X), sample_weight=weights).cv_results_
    found = KNeighborsRegressor().fit(X[30:], corners(X[30:])).predict(X[:30])
    expected = np.average(box_iou(corners(X[:30]), found, paired=True), weights=weights[:30])
    assert_allclose(results["split0_test_iou"], expected)
