"""Encoders that turn categorical columns into numbers."""

from skconcepts.encoding._hashing import HashingEncoder
from skconcepts.encoding._target import TargetEncoder

__all__ = ["HashingEncoder", "TargetEncoder"]
