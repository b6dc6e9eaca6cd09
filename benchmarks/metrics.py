"""The metrics beside scikit-learn, SciPy, POT, pycocotools, powerboxes and fairlearn."""

from functools import partial

import fairlearn.metrics
import numpy as np
import ot
import pandas as pd
import polars as pl
import powerboxes
import pycocotools.mask
import scipy.stats
import sklearn.metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression

import skconcepts.metrics
from benchmarks._data import size_name
from benchmarks._runner import Case, equal, figure

CONTAINERS = {"NumPy": np.asarray, "pandas": pd.Series, "polars": pl.Series, "list": list}


GAPS = ("demographic_parity_difference", "equalized_odds_difference")
COVERAGE_DESIGNS = [
    (500, 500, 0.75),
    (100, 100, 0.9),
    (50, 950, 0.95),
    (20, 980, 0.8),
    (25, 25, 0.7),
    (25, 25, 0.85),
    (10, 200, 0.75),
]
SCORERS = {
    "AUCScorer": {},
    "AveragePrecisionScorer": {},
    "FScorer": {},
    "PerplexityScorer": {},
    "FairnessScorer": {"metric": "equalized_odds", "group_column": "group"},
    "RankingScorer": {"group_column": "user"},
    "WassersteinScorer": {},
    "IoUScorer": {},
}


def cases(options):
    yield from targets(options)
    yield from other_cases(options)


def targets(options):
    large = int(1_000_000 * options.scale)
    for n_rows in (large, 1_000):
        size = size_name(n_rows)
        yield (
            f"target: average precision, {size}",
            partial(of_labels, "average_precision_score", n_rows, "NumPy"),
        )
        yield f"target: Wasserstein 1-D, {size}", partial(on_line, n_rows, n_rows)
    yield (
        f"target: Wasserstein 1-D, {size_name(large)}, weighted",
        partial(on_line, large, large, True),
    )
    n_boxes = int(3_000 * options.scale**0.5)
    yield f"target: box IoU, {n_boxes:,} x {n_boxes:,}", partial(boxes, n_boxes)
    for n_rows in (large // 10, 1_000):
        size = size_name(n_rows)
        for metric in GAPS:
            yield f"target: {metric}, {size}", partial(gap, metric, n_rows, "pandas")
        yield f"target: NDCG by user, {size}", partial(ranking, n_rows)
    for name in SCORERS:
        yield f"target: {name}, 1k, added to the prediction", partial(overhead, name)


def other_cases(options):
    large = int(1_000_000 * options.scale)
    for n_rows in (large, 1_000):
        size = size_name(n_rows)
        yield f"Wasserstein 1-D, {size}, unequal sizes", partial(on_line, n_rows, n_rows * 7 // 10)
        yield f"information_gain, {size}", partial(gain, n_rows)
        yield f"perplexity, {size}", partial(perplexity, n_rows)
        yield f"roc_auc_interval, {size}", partial(interval, n_rows)
        yield f"classification_report, {size}", partial(report, n_rows)
    for design in COVERAGE_DESIGNS:
        name = "interval coverage, {} positive, {} negative, AUC {}".format(*design)
        yield name, partial(coverage, *design)
    yield "Wasserstein sliced, 20k x 10", partial(in_space, 20_000, 20_000, "sliced")
    yield "Wasserstein exact, 1k x 10", partial(in_space, 1_000, 1_000, "exact")
    yield "Wasserstein exact, 1k x 10, unequal sizes", partial(in_space, 1_000, 700, "exact")
    for n_boxes in (1, 30, 300):
        yield f"box IoU, {n_boxes} x {n_boxes}", partial(boxes, n_boxes)
    yield "mask IoU, 100 x 100 of 480 x 640", partial(masks, 100)
    for container in ("NumPy", "polars", "list"):
        yield f"{GAPS[1]}, 10k, {container}", partial(gap, GAPS[1], 10_000, container)
    for n_rows in (large, 1_000):
        size = size_name(n_rows)
        for metric in ("roc_auc_score", "average_precision_score", "f1_score"):
            for container in CONTAINERS:
                yield (
                    f"{metric}, {size}, {container}",
                    partial(of_labels, metric, n_rows, container),
                )
            for variant in ("weighted", "10 classes", "text labels"):
                build = partial(of_labels, metric, n_rows, "pandas", variant)
                yield f"{metric}, {size}, {variant}", build
        yield f"confusion_matrix, {size}", partial(of_labels, "confusion_matrix", n_rows, "NumPy")
    yield "f1_score, 1 row", partial(of_labels, "f1_score", 1, "NumPy")
    for name, peer in (("AUCScorer", "roc_auc"), ("FScorer", "f1")):
        yield f"{name}, 1k, with the model's prediction", partial(scorer, name, peer)


def of_labels(metric, n_rows, container, variant=None):
    rng, wrap = np.random.default_rng(0), CONTAINERS[container]
    y = (np.arange(n_rows) % 10 < 3).astype(int)[rng.permutation(n_rows)]
    scores, options = y + rng.normal(size=n_rows), {}
    predicted = (scores > 0.5).astype(int)
    if variant == "weighted":
        options = {"sample_weight": rng.random(n_rows)}
    elif variant == "10 classes":
        y = rng.integers(10, size=n_rows)
        scores = rng.dirichlet(np.ones(10), n_rows) * 0.9 + 0.1 * (y[:, None] == np.arange(10))
        predicted = scores.argmax(axis=1)
        options = {"multi_class": "ovr"} if metric == "roc_auc_score" else {"average": "macro"}
    elif variant == "text labels":
        y, predicted = np.array(["ham", "spam"])[y], np.array(["ham", "spam"])[predicted]
        options = {"pos_label": "spam"}
    output = scores if metric in ("roc_auc_score", "average_precision_score") else predicted
    y, output = wrap(y.tolist()), wrap(output.tolist()) if output.ndim == 1 else output
    # scikit-learn's AUC has no pos_label, and takes the greater label.
    theirs = {} if (metric, variant) == ("roc_auc_score", "text labels") else options
    return Case(
        partial(getattr(skconcepts.metrics, metric), y, output, **options),
        {"scikit-learn": partial(getattr(sklearn.metrics, metric), y, output, **theirs)},
        equal(),
    )


def scorer(name, peer):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1_000, 10))
    y = (X[:, 0] + rng.normal(size=1_000) > 0).astype(int)
    model = LogisticRegression().fit(X, y)
    return Case(
        partial(getattr(skconcepts.metrics, name)(), model, X, y),
        {"scikit-learn": partial(sklearn.metrics.get_scorer(peer), model, X, y)},
        equal(),
    )


def on_line(n_first, n_second, weighted=False):
    rng = np.random.default_rng(0)
    samples = [rng.normal(size=n_first), rng.gamma(2, size=n_second)]
    samples += [rng.random(n_first), rng.random(n_second)] if weighted else []
    return Case(
        partial(skconcepts.metrics.wasserstein_distance, *samples),
        {"SciPy": partial(scipy.stats.wasserstein_distance, *samples)},
        equal(1e-9),
    )


def in_space(n_first, n_second, method):
    rng = np.random.default_rng(0)
    u, v = rng.normal(size=(n_first, 10)), rng.gamma(2, size=(n_second, 10))
    peers = {
        "exact": lambda: ot.emd2([], [], ot.dist(u, v, "euclidean"), numItermax=10**9),
        "sliced": lambda: ot.sliced_wasserstein_distance(u, v, n_projections=100, p=1, seed=0),
    }
    return Case(
        partial(skconcepts.metrics.wasserstein_distance, u, v, method=method),
        {"POT": peers[method]},
        equal(1e-9) if method == "exact" else figure("distance, on other lines", float, ".2f"),
    )


def random_boxes(rng, n_boxes):
    corners = rng.uniform(0, 500, (n_boxes, 2))
    return np.hstack([corners, corners + rng.uniform(5, 200, (n_boxes, 2))])


def boxes(n_boxes):
    rng = np.random.default_rng(0)
    first, second = random_boxes(rng, n_boxes), random_boxes(rng, n_boxes)
    # Each peer gets its own format for free, and powerboxes returns 1 - IoU.
    sized = [np.hstack([each[:, :2], each[:, 2:] - each[:, :2]]) for each in (first, second)]
    return Case(
        partial(skconcepts.metrics.box_iou, first, second),
        {
            "pycocotools": partial(pycocotools.mask.iou, *sized, np.zeros(n_boxes, np.uint8)),
            "powerboxes": partial(powerboxes.iou_distance, first, second),
        },
        lambda ours, peers: equal(1e-9)(ours, peers | {"powerboxes": 1 - peers["powerboxes"]}),
    )


def masks(n_masks):
    rng = np.random.default_rng(0)
    rows, columns = np.ogrid[:480, :640]
    discs = rng.uniform([0, 0, 20], [480, 640, 120], (2 * n_masks, 3))
    stacks = np.split(
        np.array([(rows - y) ** 2 + (columns - x) ** 2 < r**2 for y, x, r in discs]), 2
    )
    in_coco_layout = [np.asfortranarray(stack.transpose(1, 2, 0), np.uint8) for stack in stacks]

    def coco():
        return pycocotools.mask.iou(*map(pycocotools.mask.encode, in_coco_layout), [0] * n_masks)

    return Case(partial(skconcepts.metrics.mask_iou, *stacks), {"pycocotools": coco}, equal())


def gap(metric, n_rows, container):
    rng, wrap = np.random.default_rng(0), CONTAINERS[container]
    y, predicted = (wrap(labels.tolist()) for labels in rng.integers(2, size=(2, n_rows)))
    groups = wrap(rng.choice(["north", "south", "east", "west", "abroad"], n_rows).tolist())
    ours, theirs = (
        partial(getattr(module, metric), y, predicted, sensitive_features=groups)
        for module in (skconcepts.metrics, fairlearn.metrics)
    )
    return Case(ours, {"fairlearn": theirs}, equal())


def ranking(n_rows):
    rng = np.random.default_rng(0)
    users, grades = rng.integers(n_rows // 50, size=n_rows), rng.integers(5, size=n_rows)
    scores = grades + rng.normal(0, 3, n_rows)

    def loop():
        order = users.argsort()
        lists = np.split(order, np.diff(users[order]).nonzero()[0] + 1)
        return np.mean([sklearn.metrics.ndcg_score([grades[r]], [scores[r]], k=10) for r in lists])

    return Case(
        partial(skconcepts.metrics.ndcg_score, grades, scores, k=10, groups=users),
        {"a loop over ndcg_score": loop},
        equal(1e-9),
    )


def gain(n_rows):
    rng = np.random.default_rng(0)
    x = rng.integers(100, size=n_rows)
    y = (x + rng.integers(100, size=n_rows)) // 50
    return Case(
        partial(skconcepts.metrics.information_gain, y, x),
        {"scikit-learn": partial(sklearn.metrics.mutual_info_score, y, x)},
        equal(1e-9),
    )


def perplexity(n_rows):
    rng = np.random.default_rng(0)
    y, chances = rng.integers(10, size=n_rows), rng.dirichlet(np.ones(10), n_rows)
    return Case(
        partial(skconcepts.metrics.perplexity, y, chances),
        {"scikit-learn": lambda: np.exp(sklearn.metrics.log_loss(y, chances))},
        equal(1e-9),
    )


def interval(n_rows):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n_rows)
    scores = y + rng.normal(size=n_rows)
    return Case(
        lambda: skconcepts.metrics.roc_auc_interval(y, scores).auc,
        {"scikit-learn, with no interval": partial(sklearn.metrics.roc_auc_score, y, scores)},
        equal(1e-9),
    )


def coverage(positives, negatives, auc):
    y = np.repeat([1, 0], [positives, negatives])
    means = y * scipy.stats.norm.ppf(auc) * np.sqrt(2)
    samples = np.random.default_rng(2).normal(means, size=(10_000, len(y)))
    interval_of = partial(skconcepts.metrics.roc_auc_interval, y)

    def share_covered(method):
        _, low, high = np.array([interval_of(scores, method=method) for scores in samples]).T
        return f"{method} {np.mean((low <= auc) & (auc <= high)):.1%}"

    return Case(
        partial(interval_of, samples[0]),
        {},
        lambda *_: f"coverage: {share_covered('probit')}, {share_covered('wald')}",
    )


def report(n_rows):
    y, predicted = np.random.default_rng(0).integers(10, size=(2, n_rows))
    theirs = partial(sklearn.metrics.classification_report, y, predicted, output_dict=True)
    return Case(
        lambda: skconcepts.metrics.classification_report(y, predicted).loc["macro avg", "f1-score"],
        {"scikit-learn": lambda: theirs()["macro avg"]["f1-score"]},
        equal(),
    )


class Recording(ClassifierMixin, BaseEstimator):
    """Predicts in no time, so that what is timed is the scorer alone."""

    classes_ = np.array([0, 1])

    def __init__(self, predictions, probabilities):
        self.predictions = predictions
        self.probabilities = probabilities

    def predict(self, X):
        return self.predictions

    def predict_proba(self, X):
        return self.probabilities


def overhead(name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"user": rng.integers(50, size=1_000), "group": rng.choice([*"abcd"], 1_000)})
    chances = rng.dirichlet([1, 1], 1_000)
    y, predicted = pd.Series(rng.random(1_000) < chances[:, 1], dtype=int), chances.argmax(axis=1)
    if name == "WassersteinScorer":
        y, predicted = pd.Series(rng.normal(size=1_000)), rng.normal(size=1_000)
    elif name == "IoUScorer":
        y, predicted = random_boxes(rng, 1_000), random_boxes(rng, 1_000)
    ours = getattr(skconcepts.metrics, name)(**SCORERS[name])
    return Case(partial(ours, Recording(predicted, chances), X, y), {}, figure("score", float))
