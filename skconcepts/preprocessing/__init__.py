"""Activations, log-odds, z-scores, selection by information gain, and synthetic tables."""

from skconcepts.preprocessing._activation import ActivationTransformer
from skconcepts.preprocessing._copula import CopulaSynthesizer
from skconcepts.preprocessing._information_gain import InformationGainSelector
from skconcepts.preprocessing._log_odds import LogOddsTransformer
from skconcepts.preprocessing._z_score import ZScoreOutlierDetector

__all__ = [
    "ActivationTransformer",
    "CopulaSynthesizer",
    "InformationGainSelector",
    "LogOddsTransformer",
    "ZScoreOutlierDetector",
]
