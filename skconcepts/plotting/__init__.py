"""Plots, as Display classes in scikit-learn's style. Drawing one needs the ``plot`` extra."""

from skconcepts.plotting._boxes import BoxIoUDisplay
from skconcepts.plotting._levels import LevelEffectDisplay
from skconcepts.plotting._roc import RocIntervalDisplay

__all__ = [
    "BoxIoUDisplay",
    "LevelEffectDisplay",
    "RocIntervalDisplay",
]
