"""Metrics that are NaN, with a warning, where they are undefined; and scorers made of them."""

from skconcepts.metrics._average_precision import AveragePrecisionScorer, average_precision_score
from skconcepts.metrics._boxes import box_iou, convert_boxes, match_boxes
from skconcepts.metrics._classification import (
    confusion_matrix,
    f1_score,
    fbeta_score,
    precision_score,
    recall_score,
)
from skconcepts.metrics._classifier_scorers import AUCScorer, FScorer, PrecisionScorer, RecallScorer
from skconcepts.metrics._delong import compare_auc, roc_auc_interval
from skconcepts.metrics._fairness import (
    FairnessScorer,
    demographic_parity_difference,
    equal_opportunity_difference,
    equalized_odds_difference,
)
from skconcepts.metrics._information import entropy, information_gain, label_entropy
from skconcepts.metrics._iou_scorer import IoUScorer
from skconcepts.metrics._keystrokes import KeystrokeScorer
from skconcepts.metrics._masks import mask_iou
from skconcepts.metrics._perplexity import PerplexityScorer, perplexity
from skconcepts.metrics._ranking import RankingScorer, ndcg_score, precision_at_k, recall_at_k
from skconcepts.metrics._report import AccuracyScorer, accuracy_score, classification_report
from skconcepts.metrics._roc import roc_auc_score
from skconcepts.metrics._wasserstein import WassersteinScorer, wasserstein_distance

__all__ = [
    "AUCScorer",
    "AccuracyScorer",
    "AveragePrecisionScorer",
    "FScorer",
    "FairnessScorer",
    "IoUScorer",
    "KeystrokeScorer",
    "PerplexityScorer",
    "PrecisionScorer",
    "RankingScorer",
    "RecallScorer",
    "WassersteinScorer",
    "accuracy_score",
    "average_precision_score",
    "box_iou",
    "classification_report",
    "compare_auc",
    "confusion_matrix",
    "convert_boxes",
    "demographic_parity_difference",
    "entropy",
    "equal_opportunity_difference",
    "equalized_odds_difference",
    "f1_score",
    "fbeta_score",
    "information_gain",
    "label_entropy",
    "mask_iou",
    "match_boxes",
    "ndcg_score",
    "perplexity",
    "precision_at_k",
    "precision_score",
    "recall_at_k",
    "recall_score",
    "roc_auc_interval",
    "roc_auc_score",
    "wasserstein_distance",
]
