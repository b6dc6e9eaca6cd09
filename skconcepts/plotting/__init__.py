"""Plots, as Display classes in scikit-learn's style. Drawing one needs the ``plot`` extra."""

from skconcepts.plotting._reinforcement import PolicyDisplay, ReturnCurveDisplay

__all__ = ["PolicyDisplay", "ReturnCurveDisplay"]
