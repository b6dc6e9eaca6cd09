"""Small statistical transformers: activations, log-odds, z-scores and information gain."""

from skconcepts.preprocessing._activation import ActivationTransformer
from skconcepts.preprocessing._information_gain import InformationGainSelector
from skconcepts.preprocessing._log_odds import LogOddsTransformer
from skconcepts.preprocessing._z_score import ZScoreOutlierDetector

__all__ = [
    "ActivationTransformer",
    "InformationGainSelector",
    "LogOddsTransformer",
    "ZScoreOutlierDetector",
]
