"""Downsampling of majority classes that keeps a model's probabilities right."""

from skconcepts.sampling._downsampler import UpweightingDownsampler
from skconcepts.sampling._selection import downsample

__all__ = ["UpweightingDownsampler", "downsample"]
