"""Splitting data, and searching for parameters."""

from skconcepts.model_selection._evolution import EvolutionarySearchCV
from skconcepts.model_selection._split import train_validation_test_split

__all__ = ["EvolutionarySearchCV", "train_validation_test_split"]
