"""Encoders that turn categorical columns into numbers."""

from skconcepts.encoding._auto import AutoCategoryEncoder
from skconcepts.encoding._contrast import ContrastEncoder
from skconcepts.encoding._hashing import HashingEncoder
from skconcepts.encoding._target import TargetEncoder

__all__ = ["AutoCategoryEncoder", "ContrastEncoder", "HashingEncoder", "TargetEncoder"]
