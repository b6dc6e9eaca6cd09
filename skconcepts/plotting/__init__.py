"""Plots, as Display classes in scikit-learn's style. Drawing one needs the ``plot`` extra."""

from skconcepts.plotting._matches import MatchScoreDisplay

__all__ = ["MatchScoreDisplay"]
