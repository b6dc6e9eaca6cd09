"""Explanations of any fitted model, in terms of its raw columns or words."""

from skconcepts.inspection._explanation import Explanation
from skconcepts.inspection._shapley import ShapleyExplainer
from skconcepts.inspection._surrogate import LocalSurrogateExplainer

__all__ = ["Explanation", "LocalSurrogateExplainer", "ShapleyExplainer"]
