"""Plots, as Display classes in scikit-learn's style. Drawing one needs the ``plot`` extra."""

from skconcepts.plotting._boxes import BoxIoUDisplay
from skconcepts.plotting._dendrogram import DendrogramDisplay
from skconcepts.plotting._embedding import WordMapDisplay
from skconcepts.plotting._entities import EntityDisplay
from skconcepts.plotting._fairness import FairnessTradeoffDisplay
from skconcepts.plotting._inspection import AttributionDisplay, AttributionSummaryDisplay
from skconcepts.plotting._levels import LevelEffectDisplay
from skconcepts.plotting._matches import MatchScoreDisplay
from skconcepts.plotting._neural import (
    AttentionDisplay,
    GeneratedImagesDisplay,
    GradientNormDisplay,
    LossCurveDisplay,
)
from skconcepts.plotting._reinforcement import PolicyDisplay, ReturnCurveDisplay
from skconcepts.plotting._roc import RocIntervalDisplay
from skconcepts.plotting._search import BinLoadDisplay, SearchProgressDisplay, TourDisplay
from skconcepts.plotting._sequence import (
    DecodedStatesDisplay,
    StateDiagramDisplay,
    TransitionMatrixDisplay,
)
from skconcepts.plotting._topics import TopicDisplay
from skconcepts.plotting._trace import TraceDisplay

__all__ = [
    "AttentionDisplay",
    "AttributionDisplay",
    "AttributionSummaryDisplay",
    "BinLoadDisplay",
    "BoxIoUDisplay",
    "DecodedStatesDisplay",
    "DendrogramDisplay",
    "EntityDisplay",
    "FairnessTradeoffDisplay",
    "GeneratedImagesDisplay",
    "GradientNormDisplay",
    "LevelEffectDisplay",
    "LossCurveDisplay",
    "MatchScoreDisplay",
    "PolicyDisplay",
    "ReturnCurveDisplay",
    "RocIntervalDisplay",
    "SearchProgressDisplay",
    "StateDiagramDisplay",
    "TopicDisplay",
    "TourDisplay",
    "TraceDisplay",
    "TransitionMatrixDisplay",
    "WordMapDisplay",
]
