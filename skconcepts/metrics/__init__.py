"""Metrics that are NaN, with a warning, where they are undefined; and scorers made of them."""

from skconcepts.metrics._classification import (
    confusion_matrix,
    f1_score,
    fbeta_score,
    precision_score,
    recall_score,
)
from skconcepts.metrics._classifier_scorers import AUCScorer, FScorer, PrecisionScorer, RecallScorer
from skconcepts.metrics._perplexity import PerplexityScorer, perplexity
from skconcepts.metrics._roc import roc_auc_score

__all__ = [
    "AUCScorer",
    "FScorer",
    "PerplexityScorer",
    "PrecisionScorer",
    "RecallScorer",
    "confusion_matrix",
    "f1_score",
    "fbeta_score",
    "perplexity",
    "precision_score",
    "recall_score",
    "roc_auc_score",
]
