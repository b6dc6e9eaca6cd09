"""Classifiers that keep the gap between groups small, and reports that measure it."""

from skconcepts.fairness._homogeneity import homogeneity_report
from skconcepts.fairness._logistic import FairLogisticRegression
from skconcepts.fairness._reduction import FairReductionClassifier
from skconcepts.fairness._report import group_report
from skconcepts.fairness._threshold import FairThresholdClassifier

__all__ = [
    "FairLogisticRegression",
    "FairReductionClassifier",
    "FairThresholdClassifier",
    "group_report",
    "homogeneity_report",
]
