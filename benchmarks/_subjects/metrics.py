"""Metrics and scorers, beside scikit-learn, SciPy, fairlearn, powerboxes and pycocotools."""

from functools import partial

import fairlearn.metrics
import numpy as np
import pandas as pd
import powerboxes
import pycocotools.mask
import scipy.stats
import sklearn.metrics
from sklearn.base import BaseEstimator, ClassifierMixin

from benchmarks._subjects import MANY_CLASSES, NON_ASCII, WIDE, Subject, texts, words
from skconcepts import metrics
from skconcepts.sequence import NGramLanguageModel

USUAL = 50_000
LABELS = NON_ASCII, MANY_CLASSES
SCORERS = {
    metrics.AccuracyScorer(): "accuracy",
    metrics.AUCScorer(): "roc_auc",
    metrics.AveragePrecisionScorer(): "average_precision",
    metrics.FScorer(): "f1",
    metrics.PrecisionScorer(): "precision",
    metrics.RecallScorer(): "recall",
    metrics.PerplexityScorer(): "neg_log_loss",
    metrics.WassersteinScorer(): None,
    metrics.FairnessScorer(group_column=1): None,
    metrics.RankingScorer(group_column=1): None,
}


def classes(rng, n_rows, shape, n_classes=2):
    n_classes = 100 if shape == MANY_CLASSES else n_classes
    codes = rng.permutation(n_rows) % n_classes
    return pd.Series(np.array(["нет", "да"] * n_classes)[codes] if shape == NON_ASCII else codes)


def labels(rng, n_rows, shape):
    return classes(rng, n_rows, shape), classes(rng, n_rows, shape)


def scores(rng, n_rows, shape):
    y = classes(rng, n_rows, shape)
    if shape == MANY_CLASSES:
        return y, pd.DataFrame(rng.dirichlet(np.ones(100), n_rows))
    return y, pd.Series(rng.random(n_rows))


def by_group(rng, n_rows, shape):
    groups = pd.Series(words(rng, n_rows, shape, 100 if shape == MANY_CLASSES else 4))
    return *labels(rng, n_rows, ""), {"sensitive_features": groups}


def lists(rng, n_rows, shape):
    """Users with 20 items each (wide: 200)."""
    size = n_rows, 200 if shape == WIDE else 20
    return pd.DataFrame(rng.random(size) < 0.2), pd.DataFrame(rng.random(size))


def samples(rng, n_rows, shape):
    return pd.Series(rng.normal(size=n_rows)), pd.Series(rng.normal(size=n_rows * 7 // 10 + 1))


def boxes(rng, n_rows, shape, n_others=50):
    corners = (rng.random((n, 2)) * 100 for n in (n_rows, n_others))
    return tuple(pd.DataFrame(np.c_[c, c + rng.uniform(1, 20, c.shape)]) for c in corners)


def masks(rng, n_rows, shape):
    """Discs on 64 x 64 pixels."""
    rows, columns = np.ogrid[:64, :64]
    discs = (rng.uniform(5, 59, (3, n, 1, 1)) for n in (n_rows, 20))
    return tuple((rows - y) ** 2 + (columns - x) ** 2 < (r / 3) ** 2 for x, y, r in discs)


def coco_mask_iou(first, second):
    encoded = (
        pycocotools.mask.encode(np.asfortranarray(stack.transpose(1, 2, 0), np.uint8))
        for stack in (first, second)
    )
    return pycocotools.mask.iou(*encoded, [0] * len(second))


class Ready(ClassifierMixin, BaseEstimator):
    """Holds its answers, so that only the scorer is timed."""

    classes_ = np.arange(2)

    def __init__(self, chances, predicted):
        self.chances, self.predicted = chances, predicted

    def predict(self, X):
        return self.predicted

    def predict_proba(self, X):
        return self.chances


def table(rng, n_rows, shape):
    X = pd.DataFrame({"chance": rng.random(n_rows), "group": rng.integers(20, size=n_rows)})
    return X, classes(rng, n_rows, shape)


def with_classifier(scorer, X, y):
    chances = np.asarray(X)[:, 0]
    return Ready(np.c_[1 - chances, chances], (chances > 0.5).astype(int)), X, y


def scorer_subjects():
    for scorer, name in SCORERS.items():
        peer = name and {"__call__": sklearn.metrics.get_scorer(name)}
        peers = {"scikit-learn": lambda X, y, peer=peer: peer} if peer else {}
        arguments = {"__call__": with_classifier}
        yield Subject(scorer, table, USUAL, fewest=100, arguments=arguments, peers=peers)
    yield Subject(
        metrics.IoUScorer(),
        lambda rng, n_rows, shape: (boxes(rng, n_rows, shape)[0],) * 2,
        USUAL,
        arguments={"__call__": lambda _, X, y: (Ready(None, np.asarray(X) + 1), X, y)},
    )
    yield Subject(
        metrics.KeystrokeScorer(),
        lambda rng, n_rows, shape: (texts(rng, n_rows, shape).to_frame(), None),
        2_000,
        (NON_ASCII,),
        ("NumPy", "polars"),
        arguments={"__call__": lambda _, X, y: (NGramLanguageModel().fit(X), X)},
    )


def beside(module, name, data, shapes=(), usual=USUAL, fewest=2, **options):
    """A function with the same name and arguments as its peer."""
    ours, theirs = (partial(getattr(owner, name), **options) for owner in (metrics, module))
    peers = {module.__name__.partition(".")[0]: theirs}
    return Subject(ours, data, usual, shapes, fewest=fewest, peers=peers)


def subjects():
    for name in ("accuracy_score", "confusion_matrix", "classification_report"):
        yield beside(sklearn.metrics, name, labels, LABELS, fewest=1)
    for name in ("precision_score", "recall_score", "f1_score"):
        yield beside(sklearn.metrics, name, labels, LABELS, fewest=1, average="macro")
    yield beside(sklearn.metrics, "fbeta_score", labels, LABELS, fewest=1, average="macro", beta=2)
    many = (MANY_CLASSES,)
    yield beside(sklearn.metrics, "roc_auc_score", scores, many, 20_000, multi_class="ovr")
    yield beside(sklearn.metrics, "average_precision_score", scores, many, 20_000)
    yield beside(sklearn.metrics, "ndcg_score", lists, (WIDE,), 2_000, 1)
    for name in ("demographic_parity", "equalized_odds", "equal_opportunity"):
        yield beside(fairlearn.metrics, f"{name}_difference", by_group, LABELS, 10_000, 100)
    yield beside(scipy.stats, "wasserstein_distance", samples, fewest=1)
    yield beside(
        scipy.stats, "entropy", lambda rng, n, _: (pd.Series(rng.random(n)),), (), USUAL, 1
    )

    peers = {"scikit-learn": sklearn.metrics.log_loss}
    yield Subject(metrics.perplexity, scores, 20_000, many, fewest=2, peers=peers)
    peers = {"scikit-learn": sklearn.metrics.mutual_info_score}
    yield Subject(metrics.information_gain, labels, USUAL, LABELS, peers=peers)
    yield Subject(metrics.information_gain, scores, USUAL, setting="best threshold")
    peers = {"pandas + SciPy": lambda y: scipy.stats.entropy(pd.Series(y).value_counts())}
    yield Subject(metrics.label_entropy, lambda *at: (classes(*at),), USUAL, LABELS, peers=peers)
    yield Subject(metrics.roc_auc_interval, scores, USUAL, fewest=4)
    yield Subject(metrics.compare_auc, lambda *at: (*scores(*at), scores(*at)[1]), USUAL, fewest=4)
    for function in (metrics.precision_at_k, metrics.recall_at_k):
        yield Subject(function, lists, 2_000, (WIDE,))

    as_array = partial(np.ascontiguousarray, dtype=np.float64)
    peers = {"powerboxes": lambda a, b: 1 - powerboxes.iou_distance(as_array(a), as_array(b))}
    yield Subject(metrics.box_iou, boxes, 10_000, peers=peers)
    yield Subject(metrics.match_boxes, boxes, 2_000)
    peers = {"powerboxes": lambda a, kind: powerboxes.box_convert(as_array(a), kind, "xyxy")}
    yield Subject(metrics.convert_boxes, lambda *at: (boxes(*at)[0], "xywh"), USUAL, peers=peers)
    yield Subject(metrics.mask_iou, masks, 500, containers=(), peers={"pycocotools": coco_mask_iou})
    yield from scorer_subjects()
