"""Neural networks as estimators. Fitting or using one needs the ``neural`` extra (PyTorch)."""

from skconcepts.neural._attention import AttentionClassifier
from skconcepts.neural._conv import ConvClassifier, ConvSegmenter
from skconcepts.neural._dense import NeuralClassifier, NeuralRegressor
from skconcepts.neural._entities import EntityEmbeddingEncoder
from skconcepts.neural._gan import GANSynthesizer
from skconcepts.neural._gated import GatedEnsembleClassifier
from skconcepts.neural._pretrained import (
    FineTunedClassifier,
    PretrainedEncoder,
    PretrainedPredictor,
)
from skconcepts.neural._semi_supervised import SemiSupervisedGAN

__all__ = [
    "AttentionClassifier",
    "ConvClassifier",
    "ConvSegmenter",
    "EntityEmbeddingEncoder",
    "FineTunedClassifier",
    "GANSynthesizer",
    "GatedEnsembleClassifier",
    "NeuralClassifier",
    "NeuralRegressor",
    "PretrainedEncoder",
    "PretrainedPredictor",
    "SemiSupervisedGAN",
]
