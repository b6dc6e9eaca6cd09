"""Recommendation by matrix factorisation, from ratings or from what users did."""

from skconcepts.recommendation._explicit import MatrixFactorization
from skconcepts.recommendation._implicit import ImplicitMatrixFactorization
from skconcepts.recommendation._unseen import add_unseen_pairs

__all__ = ["ImplicitMatrixFactorization", "MatrixFactorization", "add_unseen_pairs"]
