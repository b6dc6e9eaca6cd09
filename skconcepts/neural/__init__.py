"""Neural networks as estimators. Fitting or using one needs the ``neural`` extra (PyTorch)."""

from skconcepts.neural._dense import NeuralClassifier, NeuralRegressor

__all__ = [
    "NeuralClassifier",
    "NeuralRegressor",
]
