"""Hugging Face models as estimators. These modules import no extra until an estimator is used."""

from skconcepts.neural._pretrained.encoder import PretrainedEncoder
from skconcepts.neural._pretrained.fine_tuned import FineTunedClassifier
from skconcepts.neural._pretrained.predictor import PretrainedPredictor

__all__ = ["FineTunedClassifier", "PretrainedEncoder", "PretrainedPredictor"]
